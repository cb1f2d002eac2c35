//! Pictures in memory: planes of pixels, rectangles on them, and their encoded forms.

mod colour;
mod encoded;
mod geometry;
mod luma;
mod mosaic;

pub use colour::{Picture, crop, stretch};
pub use encoded::{Encoded, Format};
pub use geometry::{Rect, Size};
pub use luma::Luma;
pub use mosaic::{Thumbnail, lettering, mosaic};
