//! The client for model hosts: llama-server, trtllm-serve and others with the same chat route.
//!
//! A [`Prompt`] passes through three layers, and each handles its own kind of failure:
//!
//! - `models` picks the host and fits the prompt to it: text in place of images for a model without vision
//!   (`caption`), and a shorter prompt when the context overflows (`compact`).
//! - `host` waits for a slot (`priority_queue`), retries (`retry`) and stops calling a host that keeps
//!   failing (`breaker`).
//! - `client` makes one HTTP exchange: a `request` goes out, and a `stream` or an `error_reply` comes back.

mod breaker;
mod capabilities;
mod caption;
mod client;
mod compact;
mod embedder;
mod error;
mod error_reply;
#[cfg(feature = "testing")]
pub mod fuzz;
mod host;
pub mod host_check;
mod message;
mod models;
pub mod pointing;
mod priority_queue;
mod request;
mod retry;
pub mod search;
mod stream;
#[cfg(test)]
mod tests;
mod text_only;
mod thinking;
mod tokens;
mod transcript;
mod video_prompt;
mod warming;

pub use capabilities::Capabilities;
pub use embedder::{Embedder, MAX_INPUT_BYTES};
pub use error::ModelError;
pub use message::*;
pub use models::{HostProbe, Models};
pub use text_only::TextOnlyRenderer;
pub use video_prompt::VideoPrompt;
pub use warming::Reservation;
