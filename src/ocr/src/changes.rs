//! Finds the regions in which a picture differs from the previous one.

use image::GrayImage;
use picture::dimensions;
use protocol::{Rect, Size};

const CELL: u32 = 16;
/// A cell has changed if one pixel differs by this much, or [`MIN_FAINT_PIXELS`] differ by [`FAINT_DELTA`].
const STRONG_DELTA: u8 = 64;
const FAINT_DELTA: u8 = 24;
const MIN_FAINT_PIXELS: u16 = 8;

/// Returns the changes, merging those within `merge_distance`. Both pictures must be the same size.
pub fn changed_regions(previous: &GrayImage, picture: &GrayImage, merge_distance: Size) -> Vec<Rect> {
    let size = dimensions(picture);
    let width = size.width as usize;
    let mut regions = Vec::new();
    let band = width * CELL as usize;
    for (y, (old, new)) in (0..).step_by(CELL as usize).zip(previous.chunks(band).zip(picture.chunks(band))) {
        let mut weights = vec![0u16; width];
        for (old, new) in old.chunks_exact(width).zip(new.chunks_exact(width)).filter(|(old, new)| old != new)
        {
            for ((weight, old), new) in weights.iter_mut().zip(old).zip(new) {
                let moved = old.abs_diff(*new);
                *weight +=
                    u16::from(moved > FAINT_DELTA) + MIN_FAINT_PIXELS * u16::from(moved > STRONG_DELTA);
            }
        }
        for (x, weights) in (0..).step_by(CELL as usize).zip(weights.chunks(CELL as usize)) {
            if weights.iter().sum::<u16>() >= MIN_FAINT_PIXELS {
                let cell = Rect { x, y, width: CELL, height: CELL }.intersection(size.to_rect());
                cell.merge_into(&mut regions, merge_distance, size);
            }
        }
    }
    regions
}
