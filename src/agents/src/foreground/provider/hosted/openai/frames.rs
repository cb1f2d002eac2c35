//! Builds the frames that we send to OpenAI Realtime.

use base::config;
use base::config::OPENAI_REALTIME_VOICE;
use base64::prelude::*;
use devices::audio::SampleRate;
use devices::audio::convert::to_bytes;
use models::{Message, ToolCall, ToolSpec};
use serde_json::{Value, json};

const TRANSCRIPTION_MODEL: &str = "gpt-transcribe";
const MAX_CALL_ID_BYTES: usize = 32;

pub fn setup(config: &config::HostedConfig, instructions: &str, tools: &[ToolSpec]) -> Value {
    let format = json!({"type": "audio/pcm", "rate": SampleRate::OUTPUT.hertz()});
    let tools = tools.iter().map(|ToolSpec { name, description, parameters }| {
        json!({"type": "function", "name": name, "description": description, "parameters": parameters})
    });
    // The server's VAD finds the user's turns, but only the conversation starts and stops responses.
    let turn_detection = json!({"type": "server_vad", "create_response": false, "interrupt_response": false});
    json!({"type": "session.update", "session": {
        "type": "realtime",
        "instructions": instructions,
        "output_modalities": ["audio"],
        "audio": {
            "input": {"format": format, "transcription": {"model": TRANSCRIPTION_MODEL}, "turn_detection": turn_detection},
            "output": {"format": format, "voice": config.voice.as_deref().unwrap_or(OPENAI_REALTIME_VOICE)},
        },
        "tools": tools.collect::<Vec<_>>(),
    }})
}

pub fn restore(message: Message) -> Vec<Value> {
    match message {
        Message::System(text) | Message::User(text) => vec![user(&text)],
        Message::Assistant { text, calls } => {
            let said = (!text.is_empty()).then(|| message_item("assistant", "output_text", &text));
            said.into_iter().chain(calls.iter().map(call)).collect()
        }
        Message::Tool { call_id, content, .. } => vec![result(short_id(&call_id), &content)],
    }
}

pub fn audio(samples: &[i16]) -> Value {
    json!({"type": "input_audio_buffer.append", "audio": BASE64_STANDARD.encode(to_bytes(samples))})
}

pub fn user(text: &str) -> Value {
    message_item("user", "input_text", text)
}

/// Builds the item for a call that the server did not make itself.
pub fn call(ToolCall { id, name, arguments }: &ToolCall) -> Value {
    item(json!({"type": "function_call", "call_id": short_id(id), "name": name, "arguments": arguments}))
}

pub fn result(call_id: &str, output: &str) -> Value {
    item(json!({"type": "function_call_output", "call_id": call_id, "output": output}))
}

/// Shortens an id, because other hosts make longer ones than the server accepts.
pub fn short_id(id: &str) -> &str {
    &id[id.ceil_char_boundary(id.len().saturating_sub(MAX_CALL_ID_BYTES))..]
}

fn message_item(role: &str, kind: &str, text: &str) -> Value {
    item(json!({"type": "message", "role": role, "content": [{"type": kind, "text": text}]}))
}

fn item(item: Value) -> Value {
    json!({"type": "conversation.item.create", "item": item})
}
