//! Frames for the console and the API: live, one at a time, and held still for scrubbing.

mod frame_export;
mod live;
mod scrub;

pub(super) use scrub::ScrubSessions;
pub use scrub::{MomentMap, ScrubResponse, ScrubSession};
