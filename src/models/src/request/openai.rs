//! Writes a request for the OpenAI-style chat route.
//!
//! Some servers refuse fields that they do not know. Only common ones are sent, and each that can be is left out
//! once a host has refused it.

use base64::display::Base64Display;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use picture::EncodedImage;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::Request;
use super::messages::{Call, Message, Part, Role};
use crate::limit::Field;

#[derive(Serialize)]
pub struct Body<'a> {
    model: &'a str,
    stream: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Value>,
    messages: Vec<WireMessage<'a>>,
    /// These come last, so that a warming and the call that continues it begin with the same bytes.
    #[serde(flatten)]
    options: Map<String, Value>,
}

#[derive(Serialize)]
struct WireMessage<'a> {
    role: Role,
    #[serde(serialize_with = "string_or_parts")]
    content: Vec<WirePart<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<String>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum WirePart<'a> {
    Text { text: String },
    ImageUrl { image_url: ImageUrl<'a> },
    InputAudio { input_audio: Media<'a> },
    InputVideo { input_video: Media<'a> },
}

#[derive(Serialize)]
struct ImageUrl<'a> {
    #[serde(serialize_with = "data_url")]
    url: &'a EncodedImage,
}

#[derive(Serialize)]
struct Media<'a> {
    #[serde(serialize_with = "base64_string")]
    data: &'a Bytes,
    format: &'static str,
}

pub fn body(request: Request<'_>) -> Body<'_> {
    let Request { host, config, tools, schema, messages, max_tokens } = request;
    let format = schema
        .map(|schema| json!({"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}));
    let optional = [
        (Field::ChatTemplateKwargs, json!({"enable_thinking": false})),
        (Field::StreamOptions, json!({"include_usage": true})),
        (Field::Temperature, config.temperature.into()),
        (Field::TopP, config.top_p.into()),
        (Field::ResponseFormat, format.into()),
        (Field::MaxTokens, max_tokens.into()),
    ];
    let sent = optional.into_iter().filter(|(field, value)| host.takes(*field) && !value.is_null());
    let mut options = Map::from_iter(sent.map(|(field, value)| (field.to_string(), value)));
    if !host.takes(Field::MaxTokens) {
        options.insert("max_completion_tokens".into(), max_tokens.into());
    }
    Body {
        model: &host.name,
        stream: true,
        tools,
        messages: messages.into_iter().map(write_message).collect(),
        options,
    }
}

fn write_message(Message { role, parts, calls, answers }: Message<'_>) -> WireMessage<'_> {
    let write_part = |part| match part {
        Part::Text(text) => WirePart::Text { text },
        Part::Image(url) => WirePart::ImageUrl { image_url: ImageUrl { url } },
        Part::Audio(data) => WirePart::InputAudio { input_audio: Media { data, format: "wav" } },
        Part::Video(data) => WirePart::InputVideo { input_video: Media { data, format: "mp4" } },
    };
    let write_call = |Call { id, name, arguments }| json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
    WireMessage {
        role,
        content: parts.into_iter().map(write_part).collect(),
        tool_calls: calls.into_iter().map(write_call).collect(),
        tool_call_id: answers.map(|call| call.id),
    }
}

/// Writes plain text as a string, because some templates take nothing else.
fn string_or_parts<S: Serializer>(parts: &[WirePart<'_>], serializer: S) -> Result<S::Ok, S::Error> {
    match parts {
        [] => serializer.serialize_str(""),
        [WirePart::Text { text }] => serializer.serialize_str(text),
        _ => parts.serialize(serializer),
    }
}

/// Encodes straight into the body, with no intermediate copy of the image.
fn data_url<S: Serializer>(image: &&EncodedImage, serializer: S) -> Result<S::Ok, S::Error> {
    let base64 = Base64Display::new(&image.bytes, &BASE64_STANDARD);
    serializer.collect_str(&format_args!("data:{};base64,{base64}", image.format.media_type()))
}

fn base64_string<S: Serializer>(data: &&Bytes, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&Base64Display::new(data, &BASE64_STANDARD))
}
