//! The client for model hosts: llama-server, trtllm-serve and others with the same chat route.
//!
//! A [`Prompt`] travels down three levels, and each deals with its own kind of trouble:
//!
//! - `models` picks the host and fits the prompt to it: words in place of pictures for a model
//!   that cannot see (`sight`), and a shorter prompt when the context overflows (`compact`).
//! - `host` waits for a slot (`gate`), tries again (`retry`) and stops calling a host that keeps
//!   failing (`breaker`).
//! - `link` makes one HTTP exchange: `request` goes out, and a `stream` or a `refusal` comes back.

mod breaker;
mod capabilities;
mod compact;
mod embedder;
mod error;
#[cfg(feature = "testing")]
pub mod fuzz;
mod gate;
mod host;
mod link;
mod message;
mod models;
mod narrator;
mod refusal;
mod request;
mod retry;
pub mod search;
mod sight;
mod status;
mod stream;
#[cfg(test)]
mod tests;
mod thinking;
mod transcript;
pub mod trial;
mod viewing;

pub use capabilities::Capabilities;
pub use embedder::Embedder;
pub use error::ModelError;
pub use message::*;
pub use models::Models;
pub use narrator::Narrator;
pub use status::{HostProbe, Role};
pub use viewing::{FailureClass, Piece, Terms, Viewing};
