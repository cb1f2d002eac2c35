//! The changed parts of a frame.

use image::GrayImage;
use picture::Luma;
use protocol::{Rect, Size};

/// Parts of one frame's luma, which must not overlap. The rest is as in the frame before.
#[derive(Debug)]
pub struct Patch {
    pub size: Size,
    pub(super) parts: Vec<Part>,
}

#[derive(Debug)]
pub(super) struct Part {
    pub area: Rect,
    pixels: Vec<u8>,
    /// The area shows video, which is neither copied nor read.
    pub is_video: bool,
}

impl Patch {
    pub fn new(size: Size) -> Self {
        Self { size, parts: Vec::new() }
    }

    pub fn whole(picture: &GrayImage) -> Self {
        let size = picture::dimensions(picture);
        Self { size, parts: vec![Part { area: size.to_rect(), pixels: picture.to_vec(), is_video: false }] }
    }

    /// Adds an area of the frame, which must lie within it.
    pub fn copy(&mut self, luma: &Luma<'_>, area: Rect) {
        self.parts.push(Part { area, pixels: luma.crop(area).to_grey().into_raw(), is_video: false });
    }

    /// Adds an area of video, as a plain box of the level at its centre.
    pub fn blank_out(&mut self, luma: &Luma<'_>, area: Rect) {
        let [x, y] = area.centre();
        let level = luma.sample(x as usize, y as usize);
        self.parts.push(Part { area, pixels: vec![level; area.size().area() as usize], is_video: true });
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.parts.iter().map(|part| size_of::<Part>() + part.pixels.len()).sum::<usize>()
    }

    /// Exchanges its pixels with the picture's, so that a second call undoes the first.
    pub(super) fn swap_with(&mut self, picture: &mut GrayImage) {
        let width = picture.width() as usize;
        for Part { area, pixels, .. } in self.parts.iter_mut().filter(|part| part.area.width > 0) {
            let rows = picture.chunks_exact_mut(width).skip(area.y as usize);
            for (ours, theirs) in pixels.chunks_exact_mut(area.width as usize).zip(rows) {
                ours.swap_with_slice(&mut theirs[area.x as usize..area.right() as usize]);
            }
        }
    }
}
