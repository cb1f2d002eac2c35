//! The client for model hosts.

mod message;

pub use message::*;
