//! Detects what changed on a screen. Everything here is a pure function of pixels.
//!
//! The [`index`] is kept for every frame as it is captured, [`select`] finds the moments in it, and
//! [`area`] says where on the screen its changes are.

mod area;
mod index;
mod select;

pub use area::{is_notable, merge_areas};
pub(crate) use index::{CELL_SIDE, CELLS_ACROSS, MIN_THRESHOLD};
pub use index::{CellMask, Indexer, MIN_TEXT_EDGES, TILE_SIDE, TileChange, TileState};
pub use select::{CROP_MARGIN, ModeSpan, Moment, select_moments, select_moments_where};
