//! Builds the frames that we send to Gemini Live.

use base::config;
use base64::prelude::*;
use devices::audio::convert::to_bytes;
use models::{Message, ToolCall, ToolSpec};
use serde_json::{Map, Value, json};

use crate::foreground::provider::hosted::{calls_of, items, text};

/// The keywords of a JSON schema that Gemini takes as they are. It refuses any that it does not know.
const SUPPORTED_KEYWORDS: [&str; 8] =
    ["description", "required", "enum", "minimum", "maximum", "minItems", "maxItems", "pattern"];

pub fn setup(
    config: &config::HostedConfig,
    instructions: &str,
    tools: &[ToolSpec],
    history: &[Message],
) -> Value {
    let mut setup = json!({
        "model": format!("models/{}", config.model.trim_start_matches("models/")),
        "generationConfig": {"responseModalities": ["AUDIO"]},
        "systemInstruction": {"parts": [{"text": instructions}]},
        "tools": [{"functionDeclarations": tools.iter().map(declaration).collect::<Vec<_>>()}],
        "inputAudioTranscription": {},
        "outputAudioTranscription": {},
        "contextWindowCompression": {"slidingWindow": {}},
    });
    if let Some(voice) = &config.voice {
        setup["generationConfig"]["speechConfig"] =
            json!({"voiceConfig": {"prebuiltVoiceConfig": {"voiceName": voice}}});
    }
    if !history.is_empty() {
        setup["historyConfig"] = json!({"initialHistoryInClientContent": true});
    }
    json!({"setup": setup})
}

/// Builds the history. Calls go in as text, because the server closes a session that restores real ones.
pub fn restore(history: &[Message]) -> Option<Value> {
    let turns = history.iter().filter_map(|message| {
        let (role, text) = match message {
            Message::System(text) | Message::User(text) => ("user", text.clone()),
            Message::Assistant { text, .. } => ("model", text.clone()),
            Message::Tool { call_id, content, .. } => {
                ("user", call_as_text(calls_of(history).find(|call| call.id == *call_id)?, content))
            }
        };
        (!text.is_empty()).then(|| json!({"role": role, "parts": [{"text": text}]}))
    });
    (!history.is_empty())
        .then(|| json!({"clientContent": {"turns": turns.collect::<Vec<_>>(), "turnComplete": true}}))
}

pub fn call_as_text(ToolCall { name, arguments, .. }: &ToolCall, result: &str) -> String {
    models::call_as_text(name, arguments, result)
}

pub fn audio(samples: &[i16]) -> Value {
    let audio =
        json!({"data": BASE64_STANDARD.encode(to_bytes(samples)), "mimeType": "audio/pcm;rate=16000"});
    json!({"realtimeInput": {"audio": audio}})
}

fn declaration(ToolSpec { name, description, parameters }: &ToolSpec) -> Value {
    let mut declaration = json!({"name": name, "description": description, "behavior": "BLOCKING"});
    if parameters["properties"].as_object().is_some_and(|properties| !properties.is_empty()) {
        declaration["parameters"] = schema(parameters);
    }
    declaration
}

/// Converts a self-contained JSON schema to Gemini's subset of OpenAPI.
fn schema(source: &Value) -> Value {
    let mut kept = Map::new();
    for (keyword, value) in source.as_object().into_iter().flatten() {
        let (keyword, value) = match keyword.as_str() {
            "type" => {
                let kind = items(value).iter().find(|kind| **kind != "null").unwrap_or(value);
                ("type", text(kind).to_uppercase().into())
            }
            "properties" => {
                let properties = value.as_object().into_iter().flatten();
                ("properties", properties.map(|(name, inner)| (name.clone(), schema(inner))).collect())
            }
            "items" => ("items", schema(value)),
            "anyOf" | "oneOf" => ("anyOf", items(value).iter().map(schema).collect()),
            "const" => ("enum", json!([value])),
            plain if SUPPORTED_KEYWORDS.contains(&plain) => (plain, value.clone()),
            _ => continue,
        };
        kept.insert(keyword.into(), value);
    }
    kept.into()
}
