//! Finds how far the content of a screen has scrolled or been dragged from one frame to the next.

use std::collections::HashMap;

use image::GrayImage;

use super::segment::{self, Segment};
use crate::known_line::Offset;

/// Fewer changed segments are a pointer, a caret or a word.
const MIN_SEGMENTS: usize = 96;
/// Offsets are proposed by probes, and judged on samples.
const PROBES: usize = 12;
const SAMPLES: usize = 192;
const MIN_PROBE_EDGES: u32 = 4;
const JUDGED_OFFSETS: usize = 4;
/// A window is dragged by at most this many pixels from one frame to the next.
const MAX_DRAG: i32 = 64;
const DRAG_PROBES: usize = 3;
/// An offset must explain the first share of the samples. With the second, no other is looked for.
const MIN_SHARE: f32 = 0.3;
const CERTAIN_SHARE: f32 = 0.75;

/// Returns the offset by which most of the `changed` segments have moved. `previous` is tried first.
pub fn estimate(
    old: &GrayImage,
    new: &GrayImage,
    changed: &[Segment],
    previous: Option<Offset>,
) -> Option<Offset> {
    let spread = changed.iter().copied().step_by(changed.len() / (4 * SAMPLES) | 1);
    let samples = Vec::from_iter(spread.filter(|it| segment::edge_count(it.pixels(new)) > 1));
    if changed.len() < MIN_SEGMENTS || samples.len() < MIN_SEGMENTS / 4 {
        return None;
    }
    let share = |[right, down]: Offset| {
        samples.iter().filter(|it| it.is_found(new, old, [-right, -down])).count() as f32
            / samples.len() as f32
    };
    if previous.is_some_and(|offset| share(offset) >= CERTAIN_SHARE) {
        return previous;
    }
    let detailed =
        Vec::from_iter(samples.iter().filter(|it| segment::edge_count(it.pixels(new)) >= MIN_PROBE_EDGES));
    let best = |probes: usize, offsets: &mut dyn Iterator<Item = Offset>| {
        let probes = Vec::from_iter(detailed.iter().step_by(detailed.len() / probes + 1));
        let mut votes = HashMap::<Offset, usize>::new();
        for [right, down] in offsets {
            for _ in probes.iter().filter(|probe| probe.is_found(new, old, [-right, -down])) {
                *votes.entry([right, down]).or_default() += 1;
            }
        }
        let mut votes = Vec::from_iter(votes);
        votes.sort_by_key(|&(offset, count)| (std::cmp::Reverse(count), offset.map(i32::abs), offset));
        let judged = votes.into_iter().take(JUDGED_OFFSETS).map(|(offset, _)| offset).chain(previous);
        let (share, offset) = judged.map(|it| (share(it), it)).rev().max_by(|a, b| a.0.total_cmp(&b.0))?;
        (share >= MIN_SHARE).then_some(offset)
    };
    let around = |limit: i32| -limit..=limit;
    best(PROBES, &mut around(old.height() as i32).map(|down| [0, down]))
        .or_else(|| best(PROBES, &mut around(old.width() as i32 / 4).map(|right| [right, 0])))
        .or_else(|| {
            best(
                DRAG_PROBES,
                &mut around(MAX_DRAG).flat_map(|down| around(MAX_DRAG).map(move |right| [right, down])),
            )
        })
}
