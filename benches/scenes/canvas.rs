//! An I420 frame that can be drawn on. Drawing outside it is clipped.

use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rect {
    pub x: usize,
    pub y: usize,
    pub width: usize,
    pub height: usize,
}

pub const fn rect(x: usize, y: usize, width: usize, height: usize) -> Rect {
    Rect { x, y, width, height }
}

/// A color as Y, U and V, in video range.
#[derive(Clone, Copy)]
pub struct Color([u8; 3]);

/// Converts `0xRRGGBB` with the BT.709 matrix.
pub const fn rgb(hex: u32) -> Color {
    let (r, g, b) = ((hex >> 16) as i32, (hex >> 8 & 255) as i32, (hex & 255) as i32);
    Color([
        (16 + (47 * r + 157 * g + 16 * b) / 256) as u8,
        (128 + (-26 * r - 86 * g + 112 * b) / 256) as u8,
        (128 + (112 * r - 102 * g - 10 * b) / 256) as u8,
    ])
}

pub const BLACK: Color = rgb(0x000000);
pub const WHITE: Color = rgb(0xffffff);
pub const OPAQUE: u8 = 255;

/// The right shift that maps the frame's coordinates to each plane's.
pub const SUBSAMPLING: [usize; 3] = [0, 1, 1];

#[derive(Clone)]
pub struct Canvas {
    pub width: usize,
    pub height: usize,
    /// The Y, U and V planes, with no padding between rows.
    pub planes: [Vec<u8>; 3],
}

impl Canvas {
    /// Returns a canvas of one color. The width and height must be even.
    pub fn new(width: usize, height: usize, color: Color) -> Self {
        let planes =
            std::array::from_fn(|plane| vec![color.0[plane]; (width * height) >> (2 * SUBSAMPLING[plane])]);
        Self { width, height, planes }
    }

    pub fn luma(&self) -> &[u8] {
        &self.planes[0]
    }

    pub fn fill(&mut self, area: Rect, color: Color) {
        self.for_each_row(area, |plane, _, row| row.fill(color.0[plane]));
    }

    pub fn tint(&mut self, area: Rect, color: Color, opacity: u8) {
        self.for_each_row(area, |plane, _, row| {
            row.iter_mut().for_each(|under| *under = blend(*under, color.0[plane], opacity))
        });
    }

    /// Paints through a mask that has one byte for each pixel of `area`.
    pub fn paint_mask(&mut self, area: Rect, mask: &[u8], color: Color, opacity: u8) {
        self.for_each_row(area, |plane, line, row| {
            let shift = SUBSAMPLING[plane];
            let coverage = mask[(line << shift) * area.width..].iter().step_by(1 << shift);
            for (under, &coverage) in row.iter_mut().zip(coverage) {
                *under = blend(*under, color.0[plane], blend(0, coverage, opacity));
            }
        });
    }

    /// Fills `area` from `source`, starting at its point `(x, y)`. The source wraps around at its edges.
    pub fn copy(&mut self, area: Rect, source: &Canvas, (x, y): (usize, usize)) {
        self.for_each_row(area, |plane, line, mut row| {
            let shift = SUBSAMPLING[plane];
            let (width, height) = (source.width >> shift, source.height >> shift);
            let source_row = &source.planes[plane][((y >> shift) + line) % height * width..][..width];
            let mut from = (x >> shift) % width;
            while !row.is_empty() {
                let (now, later) = row.split_at_mut(row.len().min(width - from));
                now.copy_from_slice(&source_row[from..][..now.len()]);
                (row, from) = (later, 0);
            }
        });
    }

    /// Calls `draw` with each plane's number, the row's number within `area`, and its samples.
    fn for_each_row(&mut self, area: Rect, mut draw: impl FnMut(usize, usize, &mut [u8])) {
        for (plane, samples) in self.planes.iter_mut().enumerate() {
            let shift = SUBSAMPLING[plane];
            let clip = |start: usize, length: usize, limit: usize| -> Range<usize> {
                start.min(limit) >> shift..(start + length).min(limit) >> shift
            };
            let columns = clip(area.x, area.width, self.width);
            for (line, y) in clip(area.y, area.height, self.height).enumerate() {
                draw(plane, line, &mut samples[y * (self.width >> shift)..][columns.clone()]);
            }
        }
    }
}

pub fn blend(under: u8, over: u8, opacity: u8) -> u8 {
    let opacity = u32::from(opacity);
    ((u32::from(under) * (255 - opacity) + u32::from(over) * opacity + 127) / 255) as u8
}
