//! Video on disk.

mod clips;

pub use clips::{ClipError, Clips};
