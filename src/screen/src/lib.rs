//! Answers questions about a screen: its last minute, its current text and its history. Also runs watches.

pub mod companion_link;
pub mod eyes;
pub mod incidents;
pub mod matcher;
pub mod reader;
pub mod replay;
pub mod scrollback;
pub mod timeline;
pub mod watch;
mod withholding;
