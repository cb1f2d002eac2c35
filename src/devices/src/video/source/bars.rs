//! Recognises the eight colour bars that a capture stick shows when it has no signal.
//!
//! Such frames are not recorded, so the test is strict: bars with anything written on them count as screen
//! content. An ordinary screen fails the test within a few samples.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use picture::Luma;

use crate::media::RawFrame;

/// The U component of white, yellow, cyan, green, magenta, red, blue and black, compared with grey.
const BAR_CHROMA_SIGNS: [Ordering; 8] = [Equal, Less, Greater, Less, Greater, Less, Greater, Equal];
/// The error that JPEG compression adds to a flat colour, in levels.
const TOLERANCE: u8 = 10;
const GREY: u8 = 128;
/// JPEG rings this far from an edge, in pixels.
const RINGING_WIDTH: usize = 16;

pub fn shows_colour_bars(frame: &RawFrame) -> bool {
    let chroma_sign = |level: u8| if level.abs_diff(GREY) <= TOLERANCE { Equal } else { level.cmp(&GREY) };
    frame.read_component(1, |blue| bar_centres(blue).map(chroma_sign) == BAR_CHROMA_SIGNS).unwrap_or(false)
        && frame.read_luma(has_flat_descending_bars).unwrap_or(false)
}

fn bar_centres(plane: &Luma<'_>) -> [u8; 8] {
    std::array::from_fn(|bar| plane.sample((2 * bar + 1) * plane.width / 16, plane.height / 2))
}

fn has_flat_descending_bars(luma: &Luma<'_>) -> bool {
    let levels = bar_centres(luma);
    let mut row = vec![0; luma.width];
    levels.is_sorted_by(|left, right| left > right)
        && (0..luma.height).step_by(4).all(|y| {
            luma.copy_row(y, &mut row);
            levels.iter().enumerate().all(|(bar, level)| {
                let inside = bar * luma.width / 8 + RINGING_WIDTH
                    ..((bar + 1) * luma.width / 8).saturating_sub(RINGING_WIDTH);
                row.get(inside)
                    .is_some_and(|bar| bar.iter().all(|sample| sample.abs_diff(*level) <= TOLERANCE))
            })
        })
}

#[cfg(test)]
mod tests {
    use base::clock::Timestamp;
    use picture::Picture;
    use protocol::Size;

    use super::*;
    use crate::media;

    fn frame(colour_at: impl Fn(u32, u32) -> [u8; 3]) -> RawFrame {
        media::init().unwrap();
        let pixels =
            (0..640 * 480).map(|at| colour_at(at % 640, at / 640)).flat_map(|[r, g, b]| [r, g, b, 0]);
        let picture = Picture::from_rgbx(Size { width: 640, height: 480 }, pixels.collect()).unwrap();
        RawFrame::from_picture(&picture, Timestamp::default()).unwrap()
    }

    #[test]
    fn only_bare_bars_count() {
        let bar = |x: u32, level: u8| [2, 4, 1].map(|bit| if (x / 80) & bit == 0 { level } else { 0 });
        assert!(shows_colour_bars(&frame(|x, _| bar(x, 255))));
        assert!(shows_colour_bars(&frame(|x, _| bar(x, 191))));
        let is_label = |x, y| (200..300).contains(&x) && (40..52).contains(&y);
        assert!(!shows_colour_bars(&frame(|x, y| if is_label(x, y) { [0; 3] } else { bar(x, 255) })));
        assert!(!shows_colour_bars(&frame(|x, _| [255 - (x / 80 * 32) as u8; 3])));
    }
}
