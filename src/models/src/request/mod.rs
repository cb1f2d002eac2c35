//! Writes the body of a chat request, for the route that suits the host.

mod messages;
mod ollama;
mod openai;

use base::config::HostConfig;
use bytes::Bytes;
pub use messages::EVIDENCE_NOTICE;
use protocol::status::ServerKind;
use serde_json::{Value, json};

use crate::capabilities::Capabilities;
use crate::limit::Field;
use crate::transcript::Transcript;

/// What both routes are sent.
struct Request<'a> {
    host: &'a Capabilities,
    config: &'a HostConfig,
    tools: Vec<Value>,
    schema: Option<&'a Value>,
    messages: Vec<messages::Message<'a>>,
    max_tokens: u32,
}

pub fn route(host: &Capabilities) -> &'static str {
    if host.server == ServerKind::Ollama { "api/chat" } else { "v1/chat/completions" }
}

pub fn max_tokens(transcript: &Transcript, host: &Capabilities, config: &HostConfig) -> u32 {
    host.reply_tokens(transcript.max_tokens.unwrap_or(config.max_tokens))
}

pub fn body(transcript: &Transcript, host: &Capabilities, config: &HostConfig) -> Bytes {
    let offered = transcript.tools.iter().filter(|_| host.tools);
    let options = transcript.video_options.as_ref().filter(|_| host.takes(Field::ResponseFormat));
    let request = Request {
        host,
        config,
        tools: offered.map(|tool| json!({"type": "function", "function": tool})).collect(),
        schema: options.map(|options| &options.reply_schema),
        messages: messages::lay_out(transcript, host),
        max_tokens: max_tokens(transcript, host, config),
    };
    let body = match host.server {
        ServerKind::Ollama => serde_json::to_vec(&ollama::body(request)),
        _ => serde_json::to_vec(&openai::body(request)),
    };
    body.expect("a request has only string keys").into()
}
