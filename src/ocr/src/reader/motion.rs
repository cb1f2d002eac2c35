//! Finds how far the content of a screen has scrolled or been dragged from one frame to the next.

use image::GrayImage;
use protocol::Rect;

use super::segment::{self, Segment};
use crate::known_line::Offset;

/// Fewer changed segments are a pointer, a caret or a word.
pub const MIN_SEGMENTS: usize = 96;
/// Offsets are proposed by probes, and judged on samples.
const PROBES: usize = 12;
const SAMPLES: usize = 768;
/// The rows of a table look alike, so several offsets may find the probes.
const JUDGED_OFFSETS: usize = 6;
/// A window is dragged by at most this many pixels from one frame to the next.
const MAX_DRAG: i32 = 64;
const DRAG_PROBES: usize = 3;
/// An offset must find this share of the samples.
const MIN_SHARE: f32 = 0.45;
/// Motion over this share of the screen's height is a scroll, and not a message that slides in.
const MIN_SCROLL_SHARE: f32 = 0.25;

#[derive(Clone, Copy)]
pub struct Motion {
    pub offset: Offset,
    /// The part of the screen from which and to which things have moved.
    pub region: Rect,
    pub is_scroll: bool,
    /// The most by which an encoder has altered a pixel on its way.
    pub noise: u8,
}

/// Returns the motion of most of the `changed` segments.
pub fn estimate(old: &GrayImage, new: &GrayImage, changed: &[Segment]) -> Option<Motion> {
    let spread = changed.iter().copied().step_by((changed.len() / SAMPLES) | 1);
    let samples = Vec::from_iter(spread.filter(|it| segment::edge_count(it.pixels(new)) > 1));
    if samples.len() < MIN_SEGMENTS / 4 {
        return None;
    }
    let around = |limit: u32| -(limit as i32)..=limit as i32;
    let drags =
        || (-MAX_DRAG..=MAX_DRAG).flat_map(|down| (-MAX_DRAG..=MAX_DRAG).map(move |right| [right, down]));
    let back = find_source(old, new, &samples, PROBES, around(old.height()).map(|down| [0, down]))
        .or_else(|| find_source(old, new, &samples, PROBES, around(old.width() / 4).map(|right| [right, 0])))
        .or_else(|| find_source(old, new, &samples, DRAG_PROBES, drags()))?;

    let moved = Vec::from_iter(samples.into_iter().filter(|it| it.is_found(new, old, back)));
    let arrived = moved.iter().map(|it| it.area()).reduce(Rect::union)?;
    let region = arrived.union(Rect { y: arrived.y.saturating_add_signed(back[1]), ..arrived });
    let error = |it: &Segment| {
        it.pixels(new).iter().zip(it.moved_pixels(old, back)?).map(|(a, b)| a.abs_diff(*b)).max()
    };
    let mut errors = Vec::from_iter(moved.iter().filter_map(error));
    // The worst few are chance likenesses, and a line has many more pixels than a segment.
    let typical = errors.len() * 9 / 10;
    let noise = errors.select_nth_unstable(typical).1.saturating_mul(3);
    let is_scroll = back[0] == 0 && region.height as f32 >= MIN_SCROLL_SHARE * new.height() as f32;
    Some(Motion { offset: back.map(|it| -it), region, is_scroll, noise })
}

/// Returns the one of `offsets` at which `old` has the samples of `new`.
fn find_source(
    old: &GrayImage,
    new: &GrayImage,
    samples: &[Segment],
    probes: usize,
    offsets: impl Iterator<Item = Offset>,
) -> Option<Offset> {
    let detailed = Vec::from_iter(samples.iter().filter(|it| segment::is_detailed(it.pixels(new))));
    let offsets = Vec::from_iter(offsets.filter(|it| *it != [0, 0]));
    let mut votes = vec![0; offsets.len()];
    for probe in detailed.iter().step_by(detailed.len() / probes + 1) {
        probe.vote(new, old, &offsets, &mut votes);
    }
    let enough = votes.iter().max()?.div_ceil(2).max(1);
    let mut votes = Vec::from_iter(votes.into_iter().zip(offsets).filter(|(count, _)| *count >= enough));
    votes.sort_by_key(|&(count, offset)| (std::cmp::Reverse(count), offset.map(i32::abs)));
    let judged = votes
        .into_iter()
        .take(JUDGED_OFFSETS)
        .map(|(_, offset)| (samples.iter().filter(|it| it.is_found(new, old, offset)).count(), offset));
    let (found, offset) = judged.rev().max_by_key(|(found, _)| *found)?;
    (found as f32 >= MIN_SHARE * samples.len() as f32).then_some(offset)
}
