//! Cuts a line out of a picture and normalises its height and contrast, as `training/examples.py` does.

use std::ops::Range;

use image::{GrayImage, Luma, imageops};
use picture::{crop, dimensions, median, scale_linearly};
use protocol::{Rect, Size};

use crate::line::TextLine;

/// The input height of the reader network.
pub const HEIGHT: u32 = 24;
/// The distances that a strip extends from the baseline and from the line's ends, in cap heights.
const TOP_MARGIN: f32 = 1.35;
const BOTTOM_MARGIN: f32 = 0.45;
pub const SIDE_MARGIN: f32 = 0.7;
/// Fainter ink is not amplified further, or noise would become letters.
pub const MIN_CONTRAST: f32 = 24.0;
pub const FULL_INK: f32 = 127.0;

pub struct Strip {
    /// The background is 0, and the strongest ink is [`FULL_INK`], whether the text was dark or light.
    pub ink: Vec<f32>,
    pub size: Size,
    /// The strip's x in the picture, whose edges it may overhang.
    left: f32,
    scale: f32,
}

impl Strip {
    /// Cuts out `line`, and pads it with background to a width that is a multiple of 4.
    pub fn cut(luma: &GrayImage, line: TextLine, height: u32, stretch: f32) -> Self {
        let [left, top, right, bottom] = [
            line.left - SIDE_MARGIN * line.cap_height,
            line.baseline - TOP_MARGIN * line.cap_height,
            line.right + SIDE_MARGIN * line.cap_height,
            line.baseline + BOTTOM_MARGIN * line.cap_height,
        ]
        .map(f32::round);
        let inside = Rect::from_edges(left as u32, top as u32, right as u32, bottom as u32);
        let inside = inside.intersection(dimensions(luma).to_rect());
        let background = median(luma, inside);
        let mut piece =
            GrayImage::from_pixel((right - left) as u32, (bottom - top) as u32, Luma([background]));
        imageops::replace(&mut piece, &crop(luma, inside), (-left).max(0.0) as i64, (-top).max(0.0) as i64);

        let width = ((right - left) * stretch * height as f32 / (bottom - top)).round().max(4.0) as u32;
        let scaled = scale_linearly(&piece, Size { width, height });
        let strongest = scaled.iter().map(|level| level.abs_diff(background)).max().unwrap_or(0);
        let sum: i64 = scaled.iter().map(|&level| i64::from(level) - i64::from(background)).sum();
        let gain = (FULL_INK / f32::from(strongest).max(MIN_CONTRAST)).copysign(sum as f32);

        let size = Size { width: (width + 8).next_multiple_of(4), height };
        let mut ink = vec![0.0; size.area() as usize];
        for (to, from) in ink.chunks_exact_mut(size.width as usize).zip(scaled.chunks_exact(width as usize)) {
            to.iter_mut()
                .zip(from)
                .for_each(|(to, &from)| *to = (f32::from(from) - f32::from(background)) * gain);
        }
        Self { ink, size, left, scale: width as f32 / (right - left) }
    }

    pub fn picture_x(&self, column: u32) -> f32 {
        self.left + column as f32 / self.scale
    }

    /// Returns the runs of columns that contain no letter.
    pub fn gaps(&self) -> Vec<Range<u32>> {
        // A rule or an underline may run along the strip's edges.
        let rows = self.size.height / 5..self.size.height * 4 / 5;
        let is_blank = |column: &u32| {
            let levels = rows.clone().map(|row| self.ink[(row * self.size.width + column) as usize]);
            levels.clone().fold(f32::MIN, f32::max) - levels.fold(f32::MAX, f32::min) < FULL_INK / 5.0
        };
        let blank = Vec::from_iter((0..self.size.width).filter(is_blank));
        blank.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len() as u32).collect()
    }
}
