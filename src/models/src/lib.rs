//! The client for model hosts: llama-server, trtllm-serve and others with the same chat route.
//!
//! A [`Prompt`] travels down three levels, and each deals with its own kind of trouble:
//!
//! - `models` picks the host and fits the prompt to it: words in place of pictures for a model
//!   that cannot see (`caption`), and a shorter prompt when the context overflows (`compact`).
//! - `host` waits for a slot (`priority_queue`), tries again (`retry`) and stops calling a host that keeps
//!   failing (`breaker`).
//! - `client` makes one HTTP exchange: `request` goes out, and a `stream` or a `error_reply` comes back.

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
mod priority_queue;
mod request;
mod retry;
pub mod search;
mod status;
mod stream;
#[cfg(test)]
mod tests;
mod text_only;
mod thinking;
mod transcript;
mod video_prompt;

pub use capabilities::Capabilities;
pub use embedder::Embedder;
pub use error::ModelError;
pub use message::*;
pub use models::Models;
pub use status::{HostProbe, HostRole};
pub use text_only::TextOnlyRenderer;
pub use video_prompt::{FailureClass, MediaPart, VideoOptions, VideoPrompt};
