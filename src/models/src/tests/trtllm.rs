//! Tests the client against a mock that is as strict as trtllm-serve's request models.

use serde::Deserialize;

use super::server::{MockHost, MockResponse, ReservedPort};
use super::*;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "parsing is the check")]
struct StrictRequest {
    model: String,
    messages: Vec<StrictMessage>,
    stream: bool,
    max_tokens: u32,
    temperature: Option<f64>,
    top_p: Option<f64>,
    stream_options: Option<Value>,
    tools: Option<Vec<StrictTool>>,
    chat_template_kwargs: Option<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "parsing is the check")]
struct StrictMessage {
    role: String,
    content: Value,
    tool_calls: Option<Vec<Value>>,
    tool_call_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, tag = "type", content = "function", rename_all = "lowercase")]
#[expect(dead_code, reason = "parsing is the check")]
enum StrictTool {
    Function { name: String, description: String, parameters: Value },
}

fn flat_error(message: &str) -> MockResponse {
    MockResponse::status(
        400,
        json!({"object": "error", "message": message, "type": "BadRequestError", "param": null, "code": 400}),
    )
}

fn validate(body: &Value) -> serde_json::Result<()> {
    let request = StrictRequest::deserialize(body)?;
    for call in request.messages.iter().flat_map(|message| message.tool_calls.iter().flatten()) {
        let arguments = <&str>::deserialize(&call["function"]["arguments"])?;
        serde_json::from_str::<serde_json::Map<_, _>>(arguments)?;
    }
    Ok(())
}

fn trtllm(chat: impl Fn(&Value) -> MockResponse + Send + Sync + 'static) -> MockHost {
    ReservedPort::new().serve(move |path, body, _| match path {
        "/health" => MockResponse::status(200, ""),
        "/v1/models" => {
            MockResponse::status(200, json!({"data": [{"id": "Qwen3", "owned_by": "tensorrt_llm"}]}))
        }
        "/v1/chat/completions" => {
            validate(body).map_or_else(|error| flat_error(&error.to_string()), |()| chat(body))
        }
        _ => MockResponse::status(404, json!({"detail": "Not Found"})),
    })
}

fn text_response(text: &str) -> MockResponse {
    let delta = json!({"role": null, "content": text, "reasoning_content": null, "tool_calls": []});
    MockResponse::Stream(event(delta) + &final_events("stop"))
}

fn turn() -> Vec<Message> {
    vec![user("What?"), calls(&["a"]), result("a", "found", vec![image("crop", ModelImageKind::Crop)])]
}

#[test]
fn the_mock_refuses_unknown_fields() {
    let mut body = json!({"model": "m", "messages": [], "stream": true, "max_tokens": 1});
    validate(&body).unwrap();
    body["cache_prompt"] = true.into();
    assert!(validate(&body).unwrap_err().to_string().contains("cache_prompt"));
}

#[tokio::test]
async fn a_turn_with_a_malformed_call_and_an_image() {
    let server = trtllm(|request| match image_names(request).len() {
        0 => {
            let call = json!({"index": 0, "id": null, "function": {"name": "look", "arguments": "{\"n\":"}});
            let stream = event(json!({"content": null, "tool_calls": [call]})) + &final_events("tool_calls");
            MockResponse::Stream(stream)
        }
        _ => text_response("Disk full."),
    });
    let models = models(server.host(), None, None);
    let known = models.capabilities().await.unwrap();
    assert_eq!(known.name, "Qwen3");
    assert_eq!((known.tools, known.vision, known.context_tokens), (true, true, None));

    let mut history = vec![Message::System("Be brief.".into()), user("What?")];
    let Reply { text, calls } = chat(&models, history.clone()).await.0.unwrap();
    let found = result(&calls[0].id, "found", vec![image("crop", ModelImageKind::Crop)]);
    history.extend([Message::Assistant { text, calls }, found]);
    assert_eq!(chat(&models, history).await.0.unwrap().text, "Disk full.");
}

#[tokio::test]
async fn a_configured_name_is_sent_as_it_is() {
    let server = trtllm(|request| text_response(request["model"].as_str().unwrap()));
    let models = models(config::HostConfig { name: Some("mine".into()), ..server.host() }, None, None);
    assert_eq!(greet(&models).await.unwrap(), "mine");
}

#[tokio::test]
async fn a_flat_error_is_quoted() {
    let server = trtllm(|_| flat_error("The template raised an exception"));
    let error = greet(&models(server.host(), None, None)).await.unwrap_err();
    assert!(error.to_string().ends_with("refused the request: The template raised an exception (HTTP 400)"));
}

#[tokio::test]
async fn images_refused_with_any_message_are_sent_as_text() {
    for (refusal, remembered) in [("Unknown modality: image", true), ("KeyError: 'qwen3'", false)] {
        let server = trtllm(move |request| {
            if image_names(request).is_empty() { text_response("Read.") } else { flat_error(refusal) }
        });
        let models = models(server.host(), None, None);
        assert_eq!(chat(&models, turn()).await.0.unwrap().text, "Read.");
        assert!(mentions(&server.chats().pop().unwrap(), "wording of crop"));
        assert_eq!(models.capabilities().await.unwrap().vision, !remembered);
    }
}

#[tokio::test]
async fn an_overflow_is_sized_from_its_message() {
    let server = trtllm(|request| match mentions(request, "first") {
        true => flat_error(
            "The sum of prompt length (9000.0), query length (0) should not exceed max_num_tokens (8192)",
        ),
        false => text_response("Fits."),
    });
    let long = "x".repeat(9000);
    let turns = ["first", "second", "third"].into_iter().flat_map(|question| [user(question), answer(&long)]);
    chat(&models(server.host(), None, None), turns.chain([user("Now?")]).collect()).await.0.unwrap();
    assert!(mentions(&server.chats()[1], "second"), "halving would have taken two turns");
}
