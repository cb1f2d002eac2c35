//! Pictures in memory: planes of pixels, rectangles on them, and their encoded forms.

mod encoded;

pub use encoded::{Encoded, Format};
