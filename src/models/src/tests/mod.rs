//! The client's tests and their shared helpers.

mod adapting;
mod compaction;
mod decoding;
mod failures;
mod host_check;
mod limits;
mod pointing;
mod reasoning;
mod rendering;
mod scheduling;
mod server;
mod servers;
mod sharing;
mod trtllm;

use std::time::Duration;

use base::config;
use base::evidence::{LazyOcr, ModelImage, ModelImageKind};
use futures_util::FutureExt;
use picture::{EncodedImage, ImageFormat};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::{Message, ModelError, Models, Priority, Prompt, Reply, ToolCall, ToolSpec};

fn seeded() -> Config {
    Config { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn recorded(name: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/llama-server");
    std::fs::read_to_string(format!("{folder}/{name}")).unwrap()
}

fn event(delta: Value) -> String {
    format!("data: {}\n\n", json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]}))
}

fn final_events(reason: &str) -> String {
    format!("data: {}\n\ndata: [DONE]\n\n", json!({"choices": [{"delta": {}, "finish_reason": reason}]}))
}

fn prompt(messages: Vec<Message>) -> Prompt {
    let tool = ToolSpec { name: "look", description: "Looks.", parameters: json!({"type": "object"}) };
    Prompt { messages, tools: vec![tool], priority: Priority::Conversation }
}

fn user(text: &str) -> Message {
    Message::User(text.into())
}

fn answer(text: &str) -> Message {
    Message::Assistant { text: text.into(), calls: Vec::new() }
}

fn calls(ids: &[&str]) -> Message {
    let call = |id: &&str| ToolCall { id: (*id).into(), name: "look".into(), arguments: "{}".into() };
    Message::Assistant { text: String::new(), calls: ids.iter().map(call).collect() }
}

fn result(id: &str, content: &str, images: Vec<ModelImage>) -> Message {
    Message::Tool { call_id: id.into(), content: content.into(), images }
}

/// Returns an image whose bytes are its name, so that it can be recognised in a request.
fn image(name: &str, kind: ModelImageKind) -> ModelImage {
    ModelImage {
        label: format!("Label of {name}"),
        kind,
        image: EncodedImage { format: ImageFormat::Png, bytes: name.to_owned().into() },
        area: None,
        ocr: LazyOcr::ready(Some(format!("wording of {name}"))),
    }
}

fn messages(request: &Value) -> &[Value] {
    request["messages"].as_array().unwrap()
}

fn roles(request: &Value) -> Vec<&str> {
    messages(request).iter().map(|message| message["role"].as_str().unwrap()).collect()
}

/// Returns the names of a request's images, in order.
fn image_names(request: &Value) -> Vec<String> {
    use base64::prelude::*;
    let parts = messages(request).iter().filter_map(|message| message["content"].as_array()).flatten();
    let urls = parts.filter_map(|part| part["image_url"]["url"].as_str());
    let decoded = urls.map(|url| BASE64_STANDARD.decode(url.strip_prefix("data:image/png;base64,").unwrap()));
    decoded.map(|bytes| String::from_utf8(bytes.unwrap()).unwrap()).collect()
}

fn mentions(request: &Value, text: &str) -> bool {
    request["messages"].to_string().contains(text)
}

/// Returns whether every call is directly followed by its result, and there is no other result.
fn is_paired(request: &Value) -> bool {
    let mut unanswered = std::collections::VecDeque::new();
    for message in messages(request) {
        if unanswered.pop_front() != message.get("tool_call_id") {
            return false;
        }
        unanswered.extend(message["tool_calls"].as_array().into_iter().flatten().map(|call| &call["id"]));
    }
    unanswered.is_empty()
}

fn models(
    chat: config::HostConfig,
    vision: Option<config::HostConfig>,
    fallback: Option<config::HostConfig>,
) -> Models {
    Models::new(&config::ModelConfig { chat, vision, fallback, router: None }).unwrap()
}

/// Returns the outcome and the text that was streamed.
async fn chat(models: &Models, messages: Vec<Message>) -> (Result<Reply, ModelError>, String) {
    let mut streamed = String::new();
    let outcome = models.chat(&prompt(messages), &mut |text| streamed.push_str(text)).await;
    (outcome, streamed)
}

async fn greet(models: &Models) -> Result<String, ModelError> {
    chat(models, vec![user("Hello?")]).await.0.map(|reply| reply.text)
}

/// The clock is resumed at once, because a paused clock runs ahead whenever a socket is waited for.
fn advance_clock(time: Duration) {
    tokio::time::pause();
    // The first poll moves the clock; the rest only yields.
    tokio::time::advance(time).now_or_never();
    tokio::time::resume();
}
