//! The types that cross the wire, shared by the service, the command line and the companion.

mod button;
mod chat;
mod citation;
mod doubt;
mod event;
mod forget;
mod geometry;
mod recording;
#[cfg(feature = "sql")]
mod sql;
mod task;
mod time;
mod tool_result;

pub use self::button::*;
pub use self::chat::*;
pub use self::citation::*;
pub use self::doubt::*;
pub use self::event::*;
pub use self::forget::*;
pub use self::geometry::*;
pub use self::recording::*;
pub use self::task::*;
pub use self::time::*;
pub use self::tool_result::*;
