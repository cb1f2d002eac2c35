//! Keeps the last minute of each screen, and reads its text.
//!
//! Each screen has one thread. Its [`recorder`] fetches frames and turns them by their [`orientation`], [`ingest`]
//! has them indexed ([`change`]) and encoded, and the [`ring`] keeps both. Readers pin frames through a [`Capture`] handle, or
//! follow them [`live`].
//!
//! What has changed in each frame also goes into the screen's [`stream`] of text. A second thread, in
//! [`screen_text`], reads it there, and gives the frame its [`verdict`] by the [`deny_list`].

pub mod change;
pub mod deny_list;
mod error;
mod frame_index;
mod handle;
mod ingest;
mod live;
mod orientation;
mod pinned;
mod preview;
mod recorder;
mod recovery;
mod ring;
mod screen;
pub mod screen_text;
pub mod stream;
mod suspend;
mod verdict;

pub use error::CaptureError;
pub use frame_index::{CellLumas, FrameIndex};
pub use handle::{Capture, Recorders, SnapshotPermit};
pub use live::{LiveFeed, LiveUpdate};
pub use pinned::{DecodableFrame, PinnedFrames, SignalBreak};
pub use preview::Preview;
pub use ring::{DisplayMode, Frame, FrameMeta, MAX_FRAME_GAP};
pub use screen::{CaptureState, Screen};
pub use verdict::Verdict;
