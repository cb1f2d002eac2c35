//! Classifies a host's error reply.
//!
//! The HTTP status says little. A context overflow comes as 400, as 500, or as 200 with an error body, and
//! llama-server refuses an image with a 500 that no retry will fix. So the message is checked first.

use std::time::Duration;

use base::http::summarise_body;
use base::privacy::Redactor;
use serde_json::Value;

use crate::capabilities::positive_u32;
use crate::error::{CallError, TokenCounts};

const MAX_QUOTED_CHARS: usize = 300;

const OVERFLOW_PHRASES: &[&str] = &[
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
const IMAGE_PHRASES: &[&str] = &["image input", "image_url", "images", "multimodal", "modality", "vision"];
const OTHER_MEDIA_PHRASES: &[&str] = &["audio", "video"];
const UNSUPPORTED_PHRASES: &[&str] = &["not support", "unsupported", "only supported", "unknown", "is not a"];

/// Recognises both forms of error: nested as llama-server writes it, and flat as trtllm-serve does.
pub fn is_error(body: &Value) -> bool {
    !body["error"].is_null() || body["object"] == "error"
}

pub fn classify(status: u16, body: &[u8], retry_after: Option<Duration>) -> CallError {
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    let error = if json["error"].is_null() { &json } else { &json["error"] };
    let text = [&error["message"], error, &error["detail"]].into_iter().find_map(Value::as_str);
    let text = text.map_or_else(|| String::from_utf8_lossy(body), Into::into);

    let words = format!("{text} {} {}", error["type"], error["code"]).to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    let status = if status == 200 { positive_u32(&error["code"]).unwrap_or(500) } else { status.into() };
    let message = format!("{} (HTTP {status})", sanitize(&summarise_body(&text))).trim_start().to_owned();

    match status {
        401 | 403 => CallError::Unauthorized(message),
        _ if status == 413 || mentions(OVERFLOW_PHRASES) => CallError::Overflow {
            message,
            counts: counts_from_fields(error).or_else(|| counts_from_message(&text)),
        },
        _ if mentions(OTHER_MEDIA_PHRASES) && mentions(UNSUPPORTED_PHRASES) && !mentions(&["image"]) => {
            CallError::UnsupportedInput(message)
        }
        _ if mentions(IMAGE_PHRASES) && mentions(UNSUPPORTED_PHRASES) => CallError::NoVision,
        404 | 405 => CallError::NotFound(message),
        408 | 429 | 502..=504 => CallError::Unavailable { status, message, retry_after },
        500 | 505.. => CallError::Failed(message),
        _ => CallError::Rejected(message),
    }
}

/// Makes a host's message safe for one line of a log or a terminal. Some hosts echo the key that they refuse.
pub fn sanitize(text: &str) -> String {
    let text = Redactor::text(text);
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.flat_map(|word| " ".chars().chain(word.chars())).skip(1).take(MAX_QUOTED_CHARS).collect()
}

fn counts_from_fields(error: &Value) -> Option<TokenCounts> {
    Some(TokenCounts {
        prompt_tokens: positive_u32(&error["n_prompt_tokens"])?,
        context_tokens: positive_u32(&error["n_ctx"])?,
    })
}

/// However an overflow is worded, its two largest numbers are the prompt's size and the context's.
fn counts_from_message(text: &str) -> Option<TokenCounts> {
    let numbers = text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
    let mut sizes: Vec<u32> = numbers.filter(|&tokens| tokens >= 512).collect();
    sizes.sort_unstable();
    sizes.dedup();
    Some(TokenCounts { prompt_tokens: sizes.pop()?, context_tokens: sizes.pop()? })
}
