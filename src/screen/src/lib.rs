//! What the box can tell about a screen: its last minute, its present text, its history and what to wait for.

pub mod companion_link;
pub mod eyes;
pub mod replay;
pub mod timeline;
pub mod watch;
