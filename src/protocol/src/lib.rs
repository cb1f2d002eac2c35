//! The types that cross the wire, shared by the service, the command line and the companion.

mod access;
mod analysis;
mod button;
mod chat;
mod citation;
pub mod companion;
mod doubt;
mod error;
mod event;
mod eyes;
mod forget;
mod gap;
mod geometry;
mod id;
mod millis;
pub mod pin;
mod recording;
mod scrollback;
#[cfg(feature = "sql")]
mod sql;
pub mod status;
mod task;
pub mod text;
mod time;
mod tool_result;
mod word_enum;

pub use self::access::*;
pub use self::analysis::*;
pub use self::button::*;
pub use self::chat::*;
pub use self::citation::*;
pub use self::doubt::*;
pub use self::error::*;
pub use self::event::*;
pub use self::eyes::*;
pub use self::forget::*;
pub use self::gap::*;
pub use self::geometry::*;
pub use self::id::*;
pub use self::millis::*;
pub use self::recording::*;
pub use self::scrollback::*;
pub use self::status::VoiceState;
pub use self::task::*;
pub use self::time::*;
pub use self::tool_result::*;
