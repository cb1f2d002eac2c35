//! Where a picture differs from the one that was read before.

use image::GrayImage;
use protocol::{Rect, Size};

const CELL: u32 = 16;
/// A cell has changed if one pixel moved by the first, or [`FAINT_PIXELS`] by the second.
const STRONG: u8 = 64;
const FAINT: u8 = 24;
const FAINT_PIXELS: u16 = 8;

/// Changes within `reach` of each other are given as one. Both pictures must have one size.
pub fn between(seen: &GrayImage, picture: &GrayImage, reach: Size) -> Vec<Rect> {
    let size = Size::of(picture);
    let (width, mut regions) = (size.width as usize, Vec::new());
    let band = width * CELL as usize;
    for (y, (old, new)) in (0..).step_by(CELL as usize).zip(seen.chunks(band).zip(picture.chunks(band))) {
        let mut weights = vec![0u16; width];
        for (old, new) in old.chunks_exact(width).zip(new.chunks_exact(width)).filter(|(old, new)| old != new)
        {
            for ((weight, old), new) in weights.iter_mut().zip(old).zip(new) {
                let moved = old.abs_diff(*new);
                *weight += u16::from(moved > FAINT) + FAINT_PIXELS * u16::from(moved > STRONG);
            }
        }
        for (x, weights) in (0..).step_by(CELL as usize).zip(weights.chunks(CELL as usize)) {
            if weights.iter().sum::<u16>() >= FAINT_PIXELS {
                let cell = Rect { x, y, width: CELL, height: CELL }.intersection(size.whole());
                cell.join(&mut regions, reach, size);
            }
        }
    }
    regions
}
