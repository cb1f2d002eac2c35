//! Reads a host's error reply.
//!
//! The status says little. A context overflow comes as 400, as 500, or as 200 with an error for a
//! body, and llama-server refuses a picture with a 500 that no retry will cure. So words come first.

use std::time::Duration;

use base::config::Secret;
use base::http::gist;
use serde_json::Value;

use crate::capabilities::count;
use crate::error::{Excess, Fault};

const MAX_QUOTED_CHARS: usize = 300;

const OVERFLOW: &[&str] = &[
    "context size",
    "context length",
    "context window",
    "exceed_context_size",
    "context_length_exceeded",
    "max_num_tokens",
    "max_seq_len",
    "max_input_len",
    "maximum input length",
    "prompt is too long",
];
const PICTURES: &[&str] = &["image input", "image_url", "images", "multimodal", "modality", "vision"];
const OTHER_MEDIA: &[&str] = &["audio", "video"];
const DENIALS: &[&str] = &["not support", "unsupported", "only supported", "unknown", "is not a"];

/// Whether a reply or an event is an error: nested as llama-server writes it, or flat as trtllm-serve does.
pub fn is_error(body: &Value) -> bool {
    !body["error"].is_null() || body["object"] == "error"
}

pub fn classify(status: u16, body: &[u8], retry_after: Option<Duration>, key: Option<&Secret>) -> Fault {
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    let error = if json["error"].is_null() { &json } else { &json["error"] };
    let said = [&error["message"], error, &error["detail"]].into_iter().find_map(Value::as_str);
    let said = said.map_or_else(|| String::from_utf8_lossy(body), Into::into);

    let words = format!("{said} {} {}", error["type"], error["code"]).to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    let status = if status == 200 { count(&error["code"]).unwrap_or(500) } else { status.into() };
    let message = format!("{} (HTTP {status})", quote(&gist(&said), key)).trim_start().to_owned();

    match status {
        401 | 403 => Fault::Unauthorized(message),
        _ if status == 413 || mentions(OVERFLOW) => {
            Fault::Overflow { message, excess: stated_excess(error).or_else(|| worded_excess(&said)) }
        }
        _ if mentions(OTHER_MEDIA) && mentions(DENIALS) && !mentions(&["image"]) => Fault::Refuses(message),
        _ if mentions(PICTURES) && mentions(DENIALS) => Fault::Blind,
        404 | 405 => Fault::NotFound(message),
        408 | 429 | 502..=504 => Fault::Unavailable { message, retry_after },
        500 | 505.. => Fault::Failed(message),
        _ => Fault::Rejected(message),
    }
}

/// A host's words, made fit for one line of a log or a terminal. Some hosts repeat the key that they refuse.
pub fn quote(said: &str, key: Option<&Secret>) -> String {
    let said = key.map_or_else(|| said.into(), |key| key.hidden_in(said));
    let words = said.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.flat_map(|word| " ".chars().chain(word.chars())).skip(1).take(MAX_QUOTED_CHARS).collect()
}

fn stated_excess(error: &Value) -> Option<Excess> {
    Some(Excess { prompt_tokens: count(&error["n_prompt_tokens"])?, context_tokens: count(&error["n_ctx"])? })
}

/// However an overflow is worded, its two largest numbers are what was asked for and what there is.
fn worded_excess(said: &str) -> Option<Excess> {
    let numbers = said.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
    let mut sizes: Vec<u32> = numbers.filter(|&tokens| tokens >= 512).collect();
    sizes.sort_unstable();
    sizes.dedup();
    Some(Excess { prompt_tokens: sizes.pop()?, context_tokens: sizes.pop()? })
}
