//! Serves frames to the console and the API: live, one at a time, or pinned for scrubbing.

mod frame_export;
mod live;
mod scrub;

pub(super) use scrub::ScrubSessions;
pub use scrub::{MomentMap, ScrubResponse, ScrubSession};
