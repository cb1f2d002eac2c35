//! What changed on a screen. Everything here is a pure function of pixels.
//!
//! The [`index`] is kept for every frame as it is captured, [`select`] finds the moments in it, and
//! [`diff`] compares any two frames.

mod diff;
mod index;
mod select;

pub use diff::{Sketch, is_notable};
pub use index::{Change, Footprint, Indexer, Look, TILE_SIDE, WRITTEN_INK};
pub use select::{CROP_MARGIN, Moment, Run, choose, choose_among};
