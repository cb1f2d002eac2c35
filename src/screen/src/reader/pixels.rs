//! Measures colours in a picture, and paints over what would mislead OCR.

use std::sync::Arc;

use picture::{Planes, Yuv};
use protocol::{Rect, Size};

/// A smaller difference in a pixel's luma is noise.
pub const MIN_PIXEL_STEP: u8 = 8;
/// A ring's line lies within this many pixels of its bounds, and its dots are no further apart.
pub const RING_DEPTH: u32 = 3;

/// Returns whether a caret of this size covers a whole cell. No letter looks like that.
pub fn is_block(Rect { width, height, .. }: Rect) -> bool {
    (12..=64).contains(&height) && (2 * height / 5..=3 * height / 4).contains(&width)
}

/// Returns the picture without the caret, which would be read as a letter. A block's letter gets its colour back.
pub fn erase_caret(picture: &Planes, caret: Rect, backdrop: Yuv) -> Planes {
    let (ink, paper) = (fill(picture, caret).luma(), backdrop.luma());
    let mut luma = (*picture.luma).clone();
    // Scaling blurs its edges.
    let blur = if is_block(caret) { 0 } else { u32::from(caret.width > 4) };
    for at in caret.expanded(Size { width: blur, height: blur }, picture.size()).points() {
        let level = &mut luma[at].0[0];
        if level.abs_diff(ink) < 2 * MIN_PIXEL_STEP || !is_block(caret) {
            *level = paper;
        } else if (ink.min(paper).saturating_sub(MIN_PIXEL_STEP)
            ..=ink.max(paper).saturating_add(MIN_PIXEL_STEP))
            .contains(level)
        {
            *level = (i32::from(ink) + i32::from(paper) - i32::from(*level)).clamp(0, 255) as u8;
        }
    }
    Planes { luma: Arc::new(luma), chroma: picture.chroma.clone() }
}

/// Returns the picture without a ring's sides, which would be read as bars or brackets.
pub fn erase_ring(picture: &Planes, ring: Rect) -> Planes {
    let paper = fill(picture, ring).luma();
    let mut luma = (*picture.luma).clone();
    let outer = ring.expanded(Size { width: 1, height: 1 }, picture.size());
    (0..=RING_DEPTH).flat_map(|depth| outline(inset(outer, depth))).for_each(|at| luma[at].0 = [paper]);
    Planes { luma: Arc::new(luma), chroma: picture.chroma.clone() }
}

/// Returns the commonest colour in an area.
pub fn fill(picture: &Planes, area: Rect) -> Yuv {
    median(samples(area).map(|(x, y)| picture.pixel(x, y)))
}

pub fn samples(area: Rect) -> impl Iterator<Item = (u32, u32)> {
    let step = (area.size().area() / 1000) as usize | 1;
    let width = area.width as usize;
    (0..area.size().area() as usize)
        .step_by(step)
        .map(move |at| (area.x + (at % width) as u32, area.y + (at / width) as u32))
}

pub fn median(colours: impl Iterator<Item = Yuv>) -> Yuv {
    let mut colours = Vec::from_iter(colours);
    colours.sort_unstable_by_key(|it| it.0);
    colours.get(colours.len() / 2).copied().unwrap_or(Yuv([0, 128, 128]))
}

pub fn outline(area: Rect) -> impl Iterator<Item = (u32, u32)> {
    let across = (area.x..area.right()).flat_map(move |x| [(x, area.y), (x, area.bottom() - 1)]);
    across.chain((area.y..area.bottom()).flat_map(move |y| [(area.x, y), (area.right() - 1, y)]))
}

pub fn inset(area: Rect, by: u32) -> Rect {
    Rect::from_edges(
        area.x + by,
        area.y + by,
        area.right().saturating_sub(by),
        area.bottom().saturating_sub(by),
    )
}

/// Returns the bar behind some text, if it has one.
pub fn bar_around(picture: &Planes, text: Rect) -> Option<Rect> {
    const TOLERANCE: u8 = 12;
    let colour = fill(picture, text);
    let has_colour = |x, y| picture.pixel(x, y).distance(colour) <= TOLERANCE;
    let limit = text.expanded(Size { width: u32::MAX / 2, height: 4 * text.height }, picture.size());
    // Letters leave much of each row free, and some of each column.
    let is_row =
        |&y: &u32| 4 * (text.x..text.right()).filter(|&x| has_colour(x, y)).count() as u32 >= text.width;
    let top = (limit.y..text.centre()[1]).rfind(|y| !is_row(y))?;
    let bottom = (text.centre()[1]..limit.bottom()).find(|y| !is_row(y))?;
    let is_edge = |&x: &u32| !(top + 1..bottom).any(|y| has_colour(x, y));
    let left = (0..text.x).rfind(is_edge).map_or(0, |x| x + 1);
    let right = (text.right()..limit.right()).find(is_edge).unwrap_or(limit.right());
    Some(Rect::from_edges(left, top + 1, right, bottom)).filter(|it| it.height >= text.height)
}
