//! Tests the model client against a real Ollama, and a real llama-server whose slots share their cache.
//! `make test-models` runs these tests.

#![allow(clippy::unwrap_used, reason = "test code")]

mod support;

use std::time::Duration;

use base::config::{HostConfig, ModelConfig};
use futures_util::future::join_all;
use models::{Embedder, Message, Models, Priority, Prompt};
use protocol::status::{ServerKind, TokenUsage};
use serde_json::{Value, json};
use support::llama::LlamaServer;
use support::service::{Service, http_client};
use support::until;

const MODEL: &str = "SmolLM2-135M-Instruct";
/// The same model, which has no tools.
const OLLAMA_MODEL: &str = "smollm2-135m:latest";
const CONTEXT_TOKENS: u32 = 1024;
const TIMEOUT: Duration = Duration::from_secs(1800);

fn ollama_url() -> String {
    std::env::var("AFTERIMAGE_TEST_OLLAMA_URL").expect("`make test-models` provides Ollama")
}

fn host(url: &str) -> HostConfig {
    HostConfig { max_tokens: 8, timeout: TIMEOUT, attempts: 1, ..HostConfig::new(url.parse().unwrap()) }
}

async fn start_with_shared_cache() -> LlamaServer {
    LlamaServer::start(MODEL, &["--parallel", "2", "--kv-unified", "--ctx-size", &CONTEXT_TOKENS.to_string()])
        .await
}

/// Returns a question of about 600 tokens, which begins differently for each subject.
fn long_question(subject: &str) -> String {
    format!("The {subject} was up and we went out. ").repeat(66) + "Tell a long story about that."
}

fn prompt(messages: Vec<Message>) -> Prompt {
    Prompt { messages, tools: Vec::new(), priority: Priority::Conversation }
}

/// Asserts that the model wrote something, and was stopped by nothing but the limit on its reply.
async fn ask(models: &Models, prompt: Prompt) {
    let mut text = String::new();
    let outcome = models.chat(&prompt, &mut |more| text += more).await;
    assert!(outcome.as_ref().map_or_else(|error| error.is_cut_off(), |_| true), "{outcome:?}");
    assert!(!text.is_empty());
}

fn usage(models: &Models) -> TokenUsage {
    models.status().hosts[0].usage
}

#[tokio::test]
#[ignore = "needs real models: make test-models"]
async fn two_large_calls_at_once_both_finish_where_plain_requests_end_each_other() {
    let llama = start_with_shared_cache().await;
    let post = async |subject| {
        let body = json!({"messages": [{"role": "user", "content": long_question(subject)}], "max_tokens": 64, "ignore_eos": true});
        let request = http_client().post(format!("http://{}/v1/chat/completions", llama.address));
        request.timeout(TIMEOUT).json(&body).send().await.unwrap().text().await.unwrap()
    };
    let plain = join_all(["sun", "moon"].map(post)).await.concat();
    assert!(plain.contains("Context size has been exceeded"), "{plain}");

    let models = Models::new(&ModelConfig::new(host(&llama.address))).unwrap();
    join_all(
        ["wind", "tide"].map(|subject| ask(&models, prompt(vec![Message::User(long_question(subject))]))),
    )
    .await;
    assert!(usage(&models).prompt_tokens > u64::from(CONTEXT_TOKENS));
}

#[tokio::test]
#[ignore = "needs real models: make test-models"]
async fn a_question_that_comes_during_a_warming_finds_its_prompt_in_the_cache() {
    let llama = LlamaServer::start(MODEL, &["--parallel", "2", "--kv-unified", "--batch-size", "32"]).await;
    let models = Models::new(&ModelConfig::new(host(&llama.address))).unwrap();
    let ending_with =
        |question: &str| prompt(vec![Message::System(long_question("sun")), Message::User(question.into())]);
    let question = async {
        let slots = format!("http://{}/slots", llama.address);
        let is_busy = async || {
            http_client()
                .get(&slots)
                .send()
                .await
                .unwrap()
                .text()
                .await
                .unwrap()
                .contains(r#""is_processing":true"#)
        };
        until("the warming to begin", async || is_busy().await.then_some(())).await;
        ask(&models, ending_with("What was up?")).await;
    };
    let warmed = ending_with("?");
    tokio::join!(models.warm(&warmed), question);
    assert!(usage(&models).cached_tokens.unwrap() > 550, "{:?}", usage(&models));
}

#[tokio::test]
#[ignore = "needs real models: make test-models"]
async fn ollama_gets_the_context_that_is_set_and_a_prompt_that_fits_it() {
    let config = HostConfig {
        name: Some(OLLAMA_MODEL.into()),
        context_tokens: Some(CONTEXT_TOKENS),
        ..host(&ollama_url())
    };
    let models = Models::new(&ModelConfig::new(config)).unwrap();
    // Each digit is a token, so these have far more than their estimate, and Ollama has to refuse them.
    let turn = |_| {
        [
            Message::User("1234567890".repeat(20)),
            Message::Assistant { text: "Noted.".into(), calls: Vec::new() },
        ]
    };
    ask(&models, prompt((0..8).flat_map(turn).chain([Message::User("Hello?".into())]).collect())).await;
    assert!((200..u64::from(CONTEXT_TOKENS)).contains(&usage(&models).prompt_tokens), "{:?}", usage(&models));

    let status = models.status().hosts.remove(0);
    assert_eq!(status.server, Some(ServerKind::Ollama));
    let base = host(&ollama_url()).url;
    let loaded: Value = http_client().get(base.route("api/ps")).send().await.unwrap().json().await.unwrap();
    let loaded = loaded["models"]
        .as_array()
        .unwrap()
        .iter()
        .find(|model| model["name"].as_str() == status.name.as_deref());
    assert_eq!(loaded.unwrap()["context_length"], CONTEXT_TOKENS);

    let error = models.chat(&prompt(vec![Message::User("1".repeat(2000))]), &mut |_| {}).await.unwrap_err();
    assert_eq!(error.code(), "model_context_overflow", "a question is never dropped in silence");
}

#[tokio::test]
#[ignore = "needs real models: make test-models"]
async fn the_service_answers_through_an_ollama_model_without_tools() {
    let seconds = TIMEOUT.as_secs();
    let keys = format!(
        "name = {OLLAMA_MODEL:?}\nmax_tokens = 16\ntimeout_seconds = {seconds}\n[conversation]\ntimeout_seconds = {seconds}"
    );
    let service = Service::start("none", &format!("[model]\nurl = {:?}\n{keys}", ollama_url())).await;
    let reply = service.ask("What is the capital of France?").await;
    println!("{}", reply["response"]);
    assert!(reply["state"] == "completed" || reply["error"]["code"] == "model_cut_off", "{reply:#}");
    let host = service.status().await["model"]["hosts"][0].take();
    assert!(
        host["server"] == "ollama"
            && host["tools"] == false
            && host["usage"]["prompt_tokens"].as_u64() > Some(0),
        "{host:#}"
    );
    assert!(host["context_tokens"].as_u64() > Some(4096), "Ollama's default is too small: {host:#}");
}

#[tokio::test]
#[ignore = "needs real models: make test-models"]
async fn with_only_its_url_ollamas_models_are_chosen_by_what_they_can_do() {
    let chosen = Models::new(&ModelConfig::new(host(&ollama_url()))).unwrap().capabilities().await.unwrap();
    assert_eq!((&*chosen.name, chosen.tools, chosen.vision), ("smollm2-1.7b:latest", true, false));
    let embedder = Embedder::default();
    embedder.configure(Some(&host(&ollama_url()))).unwrap();
    let model = embedder.model().await.unwrap();
    assert_eq!(
        embedder.embed(&model, vec!["Hello".into()], Priority::Conversation).await.unwrap()[0].len(),
        384
    );
}
