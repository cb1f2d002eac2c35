//! Keeps the last minute of each screen, and reads its text.
//!
//! Each screen has one thread. Its [`recorder`] fetches frames, [`ingest`] has them indexed ([`change`])
//! and encoded, and the [`ring`] keeps both. Readers pin frames through a [`Capture`] handle, and
//! [`screen_text`] reads them and checks them against the [`deny_list`].

pub mod change;
pub mod deny_list;
mod error;
mod handle;
mod ingest;
mod pinned;
mod recorder;
mod recovery;
mod ring;
mod screen;
pub mod screen_text;
mod suspend;

pub use error::CaptureError;
pub use handle::{Capture, Recorders, SnapshotPermit};
pub use pinned::{DecodableFrame, PinnedFrames, SignalBreak};
pub use ring::{DisplayMode, Frame, FrameMeta, MAX_FRAME_GAP};
pub use screen::{CaptureState, Screen};
