//! Pictures in memory: planes of pixels, rectangles on them, and their encoded forms.

mod colour;
mod encoded;
mod grey;
mod luma;
mod mosaic;
mod planes;
mod reference;
mod turn;

pub use colour::Picture;
pub use encoded::{EncodedImage, ImageFormat};
pub use grey::{contrast, crop, dimensions, enlarge, median, scale_linearly, shrink};
pub use luma::Luma;
pub use mosaic::{Thumbnail, mosaic, text_card};
pub use planes::{Planes, Yuv};
pub use reference::{Reference, ReferenceError, Search};
