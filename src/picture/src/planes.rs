//! Pictures as luma and chroma planes, the input format of OCR.

use std::sync::Arc;

use image::GrayImage;
use protocol::Size;

use crate::grey::dimensions;

/// A planar YUV picture. Clones share the pixels.
#[derive(Debug, Clone)]
pub struct Planes {
    pub luma: Arc<GrayImage>,
    /// The Cb and Cr planes, which may have half the width or height. A grey picture has none.
    pub chroma: Option<Arc<[GrayImage; 2]>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Yuv(pub [u8; 3]);

impl Planes {
    pub fn size(&self) -> Size {
        dimensions(&self.luma)
    }

    /// Returns the pixel at `(x, y)`, which must lie within the picture.
    pub fn pixel(&self, x: u32, y: u32) -> Yuv {
        let sample = |plane: &GrayImage| {
            let halved = |side, of_luma| u32::from(side < of_luma);
            plane[(
                x >> halved(plane.width(), self.luma.width()),
                y >> halved(plane.height(), self.luma.height()),
            )]
                .0[0]
        };
        let [blue, red] = self.chroma.as_ref().map_or([128; 2], |planes| planes.each_ref().map(sample));
        Yuv([sample(&self.luma), blue, red])
    }
}

impl From<GrayImage> for Planes {
    fn from(luma: GrayImage) -> Self {
        Self { luma: luma.into(), chroma: None }
    }
}

impl Yuv {
    pub fn luma(self) -> u8 {
        self.0[0]
    }

    /// Returns the largest difference in any component. Chroma has less weight, since video smears it.
    pub fn distance(self, other: Self) -> u8 {
        let [luma, blue, red] = [0, 1, 2].map(|at| self.0[at].abs_diff(other.0[at]));
        luma.max((f32::from(blue.max(red)) * 0.4) as u8)
    }

    pub fn saturation(self) -> u8 {
        self.0[1].abs_diff(128).max(self.0[2].abs_diff(128))
    }
}
