//! Stores video on disk, as saved [`clips`] and as recordings.
//!
//! A recording's frames come from the ring ([`live`]) or from a file ([`import`], [`transcoder`]). The
//! [`segmenter`] groups them into [`segment`]s and gaps, the [`segment_store`] stores those, and the
//! [`catalog`] lists them. A [`reader`] reads any interval back.

pub mod catalog;
mod clips;
mod error;
#[cfg(feature = "testing")]
pub mod fuzz;
mod import;
pub mod interval;
mod live;
mod lookup;
mod reader;
mod recordings;
mod segment;
mod segment_store;
mod segmenter;
mod soundtrack;
mod tasks;
mod transcoder;

pub use catalog::{Gap, GapReason, LoggedAction, Origin, Recording};
pub use clips::{ClipError, Clips, SavedClip};
pub use error::RecordingError;
pub use interval::{Interval, Intervals};
pub use live::RecordingOptions;
pub use reader::RecordingReader;
pub use recordings::Recordings;
pub use segment_store::{FOLDER, listed_files};
