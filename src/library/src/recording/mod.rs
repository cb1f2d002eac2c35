//! Video on disk: saved [`clips`], and recordings.
//!
//! A recording's frames come from the ring ([`live`]) or from a file ([`import`], [`transcoder`]).
//! The [`cutter`] makes them into [`segment`]s and gaps, the [`shelf`] stores those, and the
//! [`catalog`] lists them. An [`excerpt`] reads any interval back.

pub mod catalog;
mod clips;
mod cutter;
mod error;
mod excerpt;
#[cfg(feature = "testing")]
pub mod fuzz;
mod import;
pub mod interval;
mod live;
mod reading;
mod recordings;
mod segment;
mod shelf;
mod soundtrack;
mod tasks;
mod transcoder;

pub use catalog::{Deed, Gap, Missing, Recording};
pub use clips::{Clip, ClipError, Clips};
pub use error::RecordingError;
pub use excerpt::Excerpt;
pub use interval::{Interval, Intervals, Millis};
pub use live::Order;
pub use recordings::Recordings;
