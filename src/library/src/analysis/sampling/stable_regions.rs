//! Finds the frames that show what stayed on the screen, however small it is.
//!
//! Replay's selection looks for what a person would have missed, and ignores anything as small as a digit.
//! Here each stable region, a tile over an interval in which it did not change, is weighted by its length
//! squared, so that a result which stays on the screen outweighs any amount of video. A tile state that keeps
//! recurring, as a caret's does, shares its weight among its occurrences.

use std::collections::HashMap;
use std::ops::Range;

use capture::change::{ModeSpan, TILE_SIDE};
use protocol::Rect;

/// This is about a quarter of a second.
const MIN_STABLE_FRAMES: usize = 8;
/// An encoder refines new content over about this many frames.
const SETTLING_FRAMES: usize = 6;
/// Regions that appear within this many frames of each other are treated as one.
const GROUPING_FRAMES: usize = 4;

struct StableRegion {
    frames: Range<usize>,
    area: Rect,
    weight: i64,
}

pub struct StableRegions {
    /// The regions that no chosen frame shows.
    uncovered: Vec<StableRegion>,
    /// The regions that a chosen frame shows incidentally, without telling when they appeared.
    undated: Vec<StableRegion>,
    frame_count: usize,
}

impl StableRegions {
    pub fn from_spans(spans: &[ModeSpan<'_>]) -> Self {
        let mut uncovered = Vec::new();
        let mut start = 0;
        for span in spans {
            uncovered.extend(find_regions(span, start));
            start += span.changes.len();
        }
        Self { uncovered, undated: Vec::new(), frame_count: start }
    }

    /// Returns the frame that shows the most uncovered weight, shortly after it has all appeared. Once
    /// everything is covered, returns the frame that dates the heaviest undated region.
    pub fn best_frame(&self) -> Option<usize> {
        let mut steps = vec![0; self.frame_count + 1];
        for StableRegion { frames, weight, .. } in &self.uncovered {
            steps[frames.start] += weight;
            steps[frames.end] -= weight;
        }
        let gains = steps.iter().scan(0, |gain, step| {
            *gain += step;
            Some(*gain)
        });
        let Some((first, _)) = gains.enumerate().filter(|&(_, gain)| gain > 0).min_by_key(|&(_, gain)| -gain)
        else {
            let heaviest = self.undated.iter().max_by_key(|region| region.weight);
            return heaviest.map(|region| region.frames.start + SETTLING_FRAMES);
        };
        let length = 1 + steps[first + 1..].iter().take_while(|&&step| step == 0).count();
        Some(first + SETTLING_FRAMES.min(length / 2))
    }

    /// Marks a frame as chosen, and returns the frames and area of its main content. That is what appeared at
    /// frame `appeared` if given, else what has only just appeared, else the heaviest region.
    pub fn mark_chosen(&mut self, frame: usize, appeared: Option<usize>) -> Option<(Range<usize>, Rect)> {
        let is_shown = |region: &StableRegion| region.frames.contains(&frame);
        let is_recent = |region: &StableRegion| frame - region.frames.start < MIN_STABLE_FRAMES;
        let mut shown: Vec<_> = self.uncovered.extract_if(.., |region| is_shown(region)).collect();
        shown.extend(self.undated.extract_if(.., |region| is_shown(region) && is_recent(region)));
        shown.retain(|region| region.frames.start > 0);
        let best = shown.iter().max_by_key(|region| (is_recent(region), region.weight))?;
        let appeared = appeared.unwrap_or(best.frames.start);
        let (parts, others): (Vec<_>, _) =
            shown.into_iter().partition(|region| region.frames.start.abs_diff(appeared) < GROUPING_FRAMES);
        self.undated.extend(others);
        // The merged region lasts only while all its parts do.
        let merge = |(frames, area): (Range<usize>, Rect), (part, more): (Range<usize>, _)| {
            (frames.start.max(part.start)..frames.end.min(part.end), area.union(more))
        };
        parts.into_iter().map(|region| (region.frames, region.area)).reduce(merge)
    }
}

fn find_regions(span: &ModeSpan<'_>, start: usize) -> Vec<StableRegion> {
    let mut current: Vec<_> = span.initial_states.iter().map(|state| (state.id, start)).collect();
    let mut by_state = HashMap::<(usize, u16), Vec<Range<usize>>>::new();
    let mut last_stable = vec![None; current.len()];
    let mut close = |tile: usize, (state, since): (u16, usize), end: usize| {
        // Content that reappears after a brief flash has covered it is not new.
        let reappears = |(before, until): (u16, usize)| {
            before == state && (1..MIN_STABLE_FRAMES).contains(&(since - until))
        };
        if end - since >= MIN_STABLE_FRAMES && !last_stable[tile].replace((state, end)).is_some_and(reappears)
        {
            by_state.entry((tile, state)).or_default().push(since..end);
        }
    };
    for (frame, changes) in (start..).zip(&span.changes).skip(1) {
        for change in *changes {
            let tile = usize::from(change.tile);
            close(tile, std::mem::replace(&mut current[tile], (change.state.id, frame)), frame);
        }
    }
    current.into_iter().enumerate().for_each(|(tile, state)| close(tile, state, start + span.changes.len()));

    let side = TILE_SIDE as u32;
    let columns = (span.size.width as usize).div_ceil(TILE_SIDE);
    let mut regions = Vec::new();
    for ((tile, _), occurrences) in by_state {
        let (x, y) = ((tile % columns) as u32 * side, (tile / columns) as u32 * side);
        let area = Rect { x, y, width: side, height: side }.intersection(span.size.to_rect());
        let count = occurrences.len();
        regions.extend(occurrences.into_iter().map(|frames| StableRegion {
            weight: (frames.len().pow(2) / count) as i64,
            frames,
            area,
        }));
    }
    regions.retain(|region| region.weight >= MIN_STABLE_FRAMES.pow(2) as i64);
    // A hash map has no order, and the same recording must always give the same frames.
    regions.sort_by_key(|region| (region.frames.start, region.area.y, region.area.x));
    regions
}

#[cfg(test)]
mod tests {
    use capture::change::{CellMask, TileChange, TileState};
    use protocol::Size;

    use super::*;

    #[test]
    fn one_digit_that_stays_is_found_beside_video_and_a_caret() {
        let change = |tile, id: usize| TileChange {
            tile,
            state: TileState { id: id as u16, edge_count: 30 },
            luma_delta: 9,
            mask: CellMask::default(),
        };
        let frames: Vec<Vec<_>> = (0..900)
            .map(|frame| {
                let digit = [200, 260].contains(&frame).then(|| change(0, frame));
                let caret = (frame % 15 == 0).then(|| change(1, frame / 15 % 2));
                digit.into_iter().chain(caret).chain((2..40).map(|tile| change(tile, frame))).collect()
            })
            .collect();
        let size = Size { width: 400, height: 160 };
        let changes = frames.iter().map(Vec::as_slice).collect();
        let span = ModeSpan { size, initial_states: vec![TileState::default(); 40], changes };
        let mut regions = StableRegions::from_spans(&[span]);
        assert_eq!(regions.mark_chosen(0, None), None);
        let picks = std::iter::from_fn(|| {
            regions.best_frame().map(|frame| (frame, regions.mark_chosen(frame, None).unwrap().0))
        });
        assert_eq!(picks.collect::<Vec<_>>(), [(266, 260..900), (206, 200..260)]);
    }
}
