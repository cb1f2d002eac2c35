//! Writes a request for Ollama's own chat route. Its OpenAI-style route cannot set the context.

use base64::display::Base64Display;
use base64::prelude::BASE64_STANDARD;
use picture::EncodedImage;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::Request;
use super::messages::{Call, Message, Part, Role};

/// Ollama otherwise unloads a model after five idle minutes, and the next question waits for it.
const KEEP_ALIVE: &str = "24h";
/// Ollama puts an image where its message has this mark.
const IMAGE_MARK: &str = "[img]";

#[derive(Serialize)]
pub struct Body<'a> {
    model: &'a str,
    think: bool,
    /// By default, Ollama silently drops what does not fit, which may be the question.
    truncate: bool,
    shift: bool,
    keep_alive: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<&'a Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Value>,
    messages: Vec<WireMessage<'a>>,
    options: Value,
}

#[derive(Serialize)]
struct WireMessage<'a> {
    role: Role,
    content: String,
    #[serde(rename = "images", skip_serializing_if = "Option::is_none", serialize_with = "base64_list")]
    image: Option<&'a EncodedImage>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<String>,
}

pub fn body(request: Request<'_>) -> Body<'_> {
    let Request { host, config, tools, schema, messages, max_tokens } = request;
    Body {
        model: &host.name,
        think: false,
        truncate: false,
        shift: false,
        keep_alive: KEEP_ALIVE,
        format: schema,
        tools,
        messages: messages.into_iter().flat_map(split_after_images).collect(),
        options: json!({
            "num_ctx": host.context_tokens,
            "num_predict": max_tokens,
            "temperature": config.temperature,
            "top_p": config.top_p,
        }),
    }
}

/// A message lists its images apart from its text, so each image gets a message of its own, with its label.
fn split_after_images(Message { role, parts, calls, answers }: Message<'_>) -> Vec<WireMessage<'_>> {
    let write_call = |Call { id, name, arguments }| {
        let arguments = serde_json::from_str::<Value>(arguments).expect("the arguments were checked");
        json!({"id": id, "function": {"name": name, "arguments": arguments}})
    };
    let blank = || WireMessage {
        role,
        content: String::new(),
        image: None,
        tool_calls: Vec::new(),
        tool_name: answers.as_ref().map(|call| call.name),
        tool_call_id: answers.as_ref().map(|call| call.id.clone()),
    };
    let mut messages =
        vec![WireMessage { tool_calls: calls.into_iter().map(write_call).collect(), ..blank() }];
    for part in parts {
        if messages.last().is_some_and(|last| last.image.is_some()) {
            messages.push(blank());
        }
        let message = messages.last_mut().expect("there is one from the start");
        match part {
            // A screen may show the mark too.
            Part::Text(text) => message.content += &text.replace("[img", "[ img"),
            Part::Image(image) => {
                message.content += IMAGE_MARK;
                message.image = Some(image);
            }
            // Its capabilities rule these out.
            Part::Audio(_) | Part::Video(_) => {}
        }
    }
    messages
}

fn base64_list<S: Serializer>(image: &Option<&EncodedImage>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer
        .collect_seq(image.iter().map(|image| Base64Display::new(&image.bytes, &BASE64_STANDARD).to_string()))
}
