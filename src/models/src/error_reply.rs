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
use crate::limit::{Limit, has_phrase, numbers};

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
    "maximum model length",
    "prompt is too long",
    // Ollama drops the oldest messages that do not fit, and a template then misses the question.
    "no user query found",
];
/// llama-server ends every running request with this when their shared cache is full.
const POOL_PHRASES: &[&str] = &["context size has been exceeded", "failed to find a memory slot"];
/// The model wrote a call that the host could not read. The rest of such a message quotes the model.
const BAD_CALL_PHRASES: &[&str] = &["parse tool call", "parsing tool call", "parse input at"];
/// In an error's message, the size of the context follows one of these.
const CONTEXT_PHRASES: &[&str] = &[
    "context length",
    "context size",
    "context window",
    "max_num_tokens",
    "max_seq_len",
    "max_input_len",
    "maximum model length",
];
/// A smaller number in an overflow's message is no size.
const MIN_SIZE_TOKENS: u32 = 256;
const IMAGE_PHRASES: &[&str] = &["image input", "image_url", "images", "multimodal", "modality", "vision"];
const OTHER_MEDIA_PHRASES: &[&str] = &["audio", "video"];
const UNSUPPORTED_PHRASES: &[&str] =
    &["not support", "unsupported", "only supported", "unknown", "is not a", "is not loaded", "missing data"];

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
    let mentions = |phrases: &[&str]| has_phrase(&words, phrases);
    let status = if status == 200 { positive_u32(&error["code"]).unwrap_or(500) } else { status.into() };
    let message = format!("{} (HTTP {status})", sanitize(&summarise_body(&text))).trim_start().to_owned();

    match status {
        401 | 403 => CallError::Unauthorized(message),
        500 if mentions(BAD_CALL_PHRASES) => CallError::Failed(message),
        _ if mentions(POOL_PHRASES) => CallError::PoolFull(message),
        _ if status == 413 || mentions(OVERFLOW_PHRASES) => {
            CallError::Overflow { message, counts: token_counts(error, &text.to_lowercase()) }
        }
        408 | 429 | 502..=504 => CallError::Unavailable { status, message, retry_after },
        _ if mentions(&["not support chat", "not a chat model"]) => CallError::NotForChat(message),
        // A template's refusal often comes as a server error, which no retry would mend.
        400 | 404 | 422 | 500 if !Limit::named_by(&message, usize::MAX).is_empty() => {
            CallError::Rejected(message)
        }
        _ if mentions(OTHER_MEDIA_PHRASES) && mentions(UNSUPPORTED_PHRASES) && !mentions(&["image"]) => {
            CallError::UnsupportedInput(message)
        }
        _ if mentions(IMAGE_PHRASES) && mentions(UNSUPPORTED_PHRASES) => CallError::NoVision,
        404 | 405 => CallError::NotFound(message),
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

/// The context's size follows the words for it, and the prompt's is the largest other number.
fn token_counts(error: &Value, text: &str) -> TokenCounts {
    let sizes = |text| numbers(text).filter(|&tokens| tokens >= MIN_SIZE_TOKENS);
    let mut named = CONTEXT_PHRASES.iter().filter_map(|phrase| sizes(text.split_once(phrase)?.1).next());
    let context_tokens = positive_u32(&error["n_ctx"]).or_else(|| named.next());
    // vLLM may stop counting at the limit, or count characters.
    let is_exact = context_tokens.is_some() && !text.contains("at least") && !text.contains("characters");
    let largest = sizes(text).filter(|&tokens| is_exact && Some(tokens) != context_tokens).max();
    TokenCounts { prompt_tokens: positive_u32(&error["n_prompt_tokens"]).or(largest), context_tokens }
}
