//! Tests how Ollama, LM Studio and vLLM are recognised, how a model is chosen, and Ollama's own route.

use protocol::status::{HostState, HostStatus, ServerKind};

use super::server::{MockHost, MockResponse, ReservedPort};
use super::*;
use crate::Embedder;

fn list(names: &[&str]) -> MockResponse {
    MockResponse::status(200, json!({"data": Vec::from_iter(names.iter().map(|id| json!({"id": id})))}))
}

/// Each model's name spells its capabilities.
fn ollama(names: &'static [&'static str], reply: Vec<Value>) -> MockHost {
    ReservedPort::new().serve(move |path, body, _| match path {
        "/v1/models" => list(names),
        "/api/version" => MockResponse::status(200, json!({"version": "0.24.0"})),
        "/api/show" => {
            let name = body["model"].as_str().unwrap();
            if !names.contains(&name) {
                return MockResponse::status(404, json!({"error": format!("model '{name}' not found")}));
            }
            let shown = json!({
                "capabilities": Vec::from_iter(name.split(['+', ':'])),
                "model_info": {"general.architecture": "qwen", "qwen.context_length": 40_960},
                "remote_host": name.contains("remote").then_some("https://example.invalid"),
            });
            MockResponse::status(200, shown)
        }
        "/api/chat" => MockResponse::Stream(reply.iter().map(|line| format!("{line}\n")).collect()),
        _ => MockResponse::status(404, "404 page not found"),
    })
}

async fn found(host: config::HostConfig) -> HostStatus {
    let models = models(host, None, None);
    models.capabilities().await.unwrap();
    models.status().hosts.remove(0)
}

#[tokio::test]
async fn ollamas_ablest_local_model_is_chosen_for_each_role() {
    let names = &[
        "embedding",
        "completion+tools+vision:cloud",
        "completion+tools+vision:remote",
        "completion+vision",
        "completion+tools",
    ];
    let server = ollama(names, Vec::new());
    let chat = found(server.host()).await;
    assert_eq!((chat.server, chat.name.unwrap()), (Some(ServerKind::Ollama), "completion+tools".into()));
    assert_eq!(chat.limits, ["no pictures", "a context of 16384 tokens"]);

    let vision = models(server.host(), Some(server.host()), None).vision_capabilities().await;
    assert_eq!(vision.unwrap().name, "completion+vision");
    let embedder = Embedder::default();
    embedder.configure(Some(&server.host())).unwrap();
    assert_eq!(embedder.model().await.unwrap(), "embedding");

    let large = config::HostConfig { context_tokens: Some(65_536), ..server.host() };
    assert_eq!(found(large).await.context_tokens, Some(40_960));
    let named = config::HostConfig { name: Some("embedding".into()), ..server.host() };
    assert!(greet(&models(named, None, None)).await.unwrap_err().fix().contains("`model.name`"));
}

#[tokio::test]
async fn a_model_that_ollama_lacks_is_reported_before_any_question() {
    let server = ollama(&["completion"], Vec::new());
    let models = models(config::HostConfig { name: Some("misspelt".into()), ..server.host() }, None, None);
    let error = models.capabilities().await.unwrap_err();
    assert!(error.to_string().contains("model 'misspelt' not found"), "{error}");
    assert_eq!(models.status().state, HostState::Unavailable);
}

#[tokio::test]
async fn ollama_is_asked_on_its_own_route_with_a_context_and_no_truncation() {
    let call = json!({"id": "c1", "function": {"index": 0, "name": "look", "arguments": {"b": 1, "a": 2}}});
    let reply = vec![
        json!({"message": {"content": "", "thinking": "Hm."}, "done": false}),
        json!({"message": {"content": "Looking."}, "done": false}),
        json!({"message": {"content": "", "tool_calls": [call]}, "done": false}),
        json!({"message": {"content": ""}, "done": true, "done_reason": "stop", "prompt_eval_count": 77}),
    ];
    let server = ollama(&["completion+tools+vision"], reply);
    let models = models(server.host(), None, None);
    let images = vec![image("one", ModelImageKind::Frame), image("two", ModelImageKind::Crop)];
    let history = vec![user("What is [img-0]?"), calls(&["a"]), result("a", "found", images), user("Well?")];
    let Reply { text, calls } = chat(&models, history).await.0.unwrap();
    assert_eq!((&*text, &*calls[0].name, &*calls[0].arguments), ("Looking.", "look", r#"{"b":1,"a":2}"#));
    assert_eq!(models.status().hosts[0].usage.prompt_tokens, 77);

    let request = &server.chats()[0];
    assert_eq!(["think", "truncate", "shift"].map(|flag| &request[flag]), [false; 3]);
    assert_eq!(
        request["options"],
        json!({"num_ctx": 16_384, "num_predict": 1024, "temperature": 0.2, "top_p": 0.8})
    );
    let notice = crate::request::EVIDENCE_NOTICE;
    let expected = json!([
        {"role": "user", "content": "What is [ img-0]?"},
        {"role": "assistant", "content": "", "tool_calls": [{"id": "a", "function": {"name": "look", "arguments": {}}}]},
        {"role": "tool", "content": "found", "tool_name": "look", "tool_call_id": "a"},
        {"role": "user", "content": format!("{notice}\n\nLabel of one[img]"), "images": ["b25l"]},
        {"role": "user", "content": "Label of two[img]", "images": ["dHdv"]},
        {"role": "user", "content": "Well?"},
    ]);
    assert_eq!(request["messages"], expected);
}

#[tokio::test]
async fn a_reply_of_ollamas_that_ends_badly_is_an_error() {
    let start = json!({"message": {"content": "It"}, "done": false});
    for (end, code) in [
        (json!({"done": true, "done_reason": "length"}), "model_cut_off"),
        (json!({"error": "the runner stopped"}), "model_failed"),
        (start.clone(), "model_interrupted"),
    ] {
        let server = ollama(&["completion"], vec![start.clone(), end]);
        assert_eq!(greet(&models(server.host(), None, None)).await.unwrap_err().code(), code);
    }
}

#[tokio::test]
async fn lm_studios_loaded_model_is_chosen_with_its_loaded_context() {
    let server = ReservedPort::new().serve(|path, _, _| match path {
        "/v1/models" => list(&["vectors", "idle", "running"]),
        "/api/v0/models" => {
            let all = json!([
                {"id": "vectors", "type": "embeddings", "state": "loaded"},
                {"id": "idle", "type": "vlm", "state": "not-loaded"},
                {"id": "running", "type": "llm", "state": "loaded", "max_context_length": 131_072, "loaded_context_length": 8192},
            ]);
            MockResponse::status(200, json!({"data": all}))
        }
        _ => MockResponse::status(200, json!({"error": "Unexpected endpoint or method. Returning 200 anyway"})),
    });
    let HostStatus { server, name, vision, context_tokens, .. } = found(server.host()).await;
    assert_eq!((server, name.as_deref()), (Some(ServerKind::LmStudio), Some("running")));
    assert_eq!((vision, context_tokens), (Some(false), Some(8192)));
}

#[tokio::test]
async fn vllm_states_its_context_and_its_cached_tokens() {
    let usage = json!({"choices": [], "usage": {"prompt_tokens": 90, "prompt_tokens_details": {"cached_tokens": 64}}});
    let server = ReservedPort::new().serve(move |path, _, _| match path {
        "/v1/models" => MockResponse::status(
            200,
            json!({"data": [{"id": "m", "owned_by": "vllm", "max_model_len": 9000}]}),
        ),
        "/v1/chat/completions" => {
            MockResponse::Stream(final_events("stop").replace("[DONE]", &usage.to_string()))
        }
        _ => MockResponse::status(404, json!({"detail": "Not Found"})),
    });
    let models = models(server.host(), None, None);
    for _ in 0..2 {
        greet(&models).await.unwrap();
    }
    let HostStatus { server, context_tokens, usage, .. } = models.status().hosts.remove(0);
    assert_eq!((server, context_tokens), (Some(ServerKind::Vllm), Some(9000)));
    assert_eq!((usage.prompt_tokens, usage.cached_tokens), (180, Some(128)));
}

#[tokio::test]
async fn a_model_that_does_not_chat_is_passed_over_by_its_name_or_its_refusal() {
    let server = ReservedPort::new().serve(|path, body, _| match path {
        "/v1/models" => list(&["nomic-embed-text", "mystery", "talker"]),
        "/v1/chat/completions" if body["model"] == "talker" => MockResponse::text("Hi."),
        "/v1/chat/completions" => MockResponse::error(400, "this one does not support chat"),
        _ => MockResponse::error(404, "Not Found"),
    });
    let models = models(server.host(), None, None);
    for _ in 0..2 {
        assert_eq!(greet(&models).await.unwrap(), "Hi.");
    }
    let asked = Vec::from_iter(server.chats().into_iter().map(|mut request| request["model"].take()));
    assert_eq!(asked, ["mystery", "talker", "talker"]);
}
