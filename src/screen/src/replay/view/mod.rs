//! Frames for the console and the API: live, one at a time, and held still for scrubbing.

mod frame_export;
mod live;
mod scrub;

pub(super) use scrub::Reels;
pub use scrub::{Chart, HeldReel, Reel};
