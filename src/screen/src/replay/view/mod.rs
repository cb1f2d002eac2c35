//! Serves frames to the console and the API: live, one at a time, or pinned for scrubbing.

mod frame_export;
mod holds;
mod live;
mod moment_map;
mod scrub;

pub use moment_map::MomentMap;
pub(super) use scrub::ScrubSessions;
pub use scrub::{ScrubResponse, ScrubSession};
