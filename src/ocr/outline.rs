//! What is left of a rounded outline. Its level lines pass for paper and its tall ones are erased, so
//! that its corners would be read as letters, and the sides of a low box as brackets.

use image::GrayImage;

use super::blots::FAINTEST;
use crate::picture::{Rect, Size};

/// In pixels, of an outline.
const THICKEST: u32 = 4;

/// Whether `blot` joins two lines: two level ones of the `paper`, or one and an upright.
/// An underlined letter has only one.
pub fn is_bend(blot: Rect, paper: &GrayImage, uprights: &[Rect]) -> bool {
    // A letter in a tight cell has lines at both its ends too, but they pass over all of it.
    let ends_a_line = |edge: u32| {
        let has_line = |x: u32| (edge.saturating_sub(2)..edge + 2).any(|y| is_line(paper, x, y));
        !has_line(blot.x) && has_line(blot.right() + THICKEST)
            || !has_line(blot.right() - 1) && has_line(blot.x.saturating_sub(THICKEST))
    };
    let near =
        blot.grown(Size { width: 1, height: 1 }, Size { width: paper.width(), height: paper.height() });
    match [blot.y, blot.bottom()].map(ends_a_line) {
        [true, true] if blot.height > 2 * THICKEST => true,
        [false, false] => false,
        _ => uprights.iter().any(|upright| upright.touches(near)),
    }
}

/// It stands out from the paper above it and below.
fn is_line(paper: &GrayImage, x: u32, y: u32) -> bool {
    let level = |y: u32| Some(paper.get_pixel_checked(x, y)?.0[0]);
    let differs = |other: Option<u32>| Some(level(y)?.abs_diff(level(other?)?) > FAINTEST);
    [y.checked_sub(THICKEST), Some(y + THICKEST)].into_iter().all(|other| differs(other) == Some(true))
}
