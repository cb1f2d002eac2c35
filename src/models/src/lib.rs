//! The client for model hosts: llama-server, Ollama, vLLM, LM Studio, trtllm-serve and others with the same chat route.
//!
//! A [`Prompt`] passes through four layers, and each handles its own kind of failure:
//!
//! - `models` picks the host, and falls back to another.
//! - `negotiation` keeps to the host's limits, and learns each `limit` from its refusal (`lessons`). It puts text
//!   in place of images (`caption`), and shortens a prompt that overflows (`compact`).
//! - `host` waits for room (`priority_queue`), retries (`retry`) and stops calling a host that keeps failing
//!   (`breaker`). It first asks the host what it is (`discovery`).
//! - `client` makes one HTTP exchange: a `request` goes out, and a `stream` or an `error_reply` comes back.

mod breaker;
mod capabilities;
mod caption;
mod client;
mod compact;
mod discovery;
mod embedder;
mod error;
mod error_reply;
#[cfg(feature = "testing")]
pub mod fuzz;
mod health;
mod host;
pub mod host_check;
mod lessons;
mod limit;
mod message;
mod models;
mod negotiation;
pub mod pointing;
mod priority_queue;
mod readiness;
mod request;
mod retry;
pub mod search;
mod stream;
#[cfg(test)]
mod tests;
mod text_only;
mod tokens;
mod transcript;
mod video_prompt;
mod warming;

pub use capabilities::Capabilities;
pub use embedder::{Embedder, MAX_INPUT_BYTES};
pub use error::ModelError;
pub use message::*;
pub use models::Models;
pub use readiness::Reservation;
pub use text_only::TextOnlyRenderer;
pub use video_prompt::VideoPrompt;
