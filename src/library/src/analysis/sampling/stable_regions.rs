//! Finding the frames that show what stayed on the screen, however small it is.
//!
//! Replay's selection looks for what a person would have missed, and passes over anything as small
//! as a digit. Here each *stay*, a stretch in which a tile did not change, weighs its length squared,
//! so that a result which is left standing outweighs any amount of video. A look that keeps coming
//! back, as a caret's does, shares its weight among its stays.

use std::collections::HashMap;
use std::ops::Range;

use capture::change::{ModeSpan, TILE_SIDE};
use protocol::Rect;

/// In frames: about a quarter of a second.
const MIN_STABLE_FRAMES: usize = 8;
/// An encoder sharpens a new picture over about this many frames.
const SETTLING_FRAMES: usize = 6;
/// What comes within so many frames is one thing.
const GROUPING_FRAMES: usize = 4;

struct StableRegion {
    frames: Range<usize>,
    area: Rect,
    weight: i64,
}

pub struct StableRegions {
    /// Those that no chosen frame shows.
    uncovered: Vec<StableRegion>,
    /// Those that one shows by the way, without saying when they came.
    undated: Vec<StableRegion>,
    frame_count: usize,
}

impl StableRegions {
    pub fn from_spans(runs: &[ModeSpan<'_>]) -> Self {
        let (mut unseen, mut start) = (Vec::new(), 0);
        for run in runs {
            unseen.extend(find_regions(run, start));
            start += run.changes.len();
        }
        Self { uncovered: unseen, undated: Vec::new(), frame_count: start }
    }

    /// The frame that would show most, soon after all of that has come. Once all is shown, the one
    /// that would date most.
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
            return self
                .undated
                .iter()
                .max_by_key(|stay| stay.weight)
                .map(|stay| stay.frames.start + SETTLING_FRAMES);
        };
        let length = 1 + steps[first + 1..].iter().take_while(|&&step| step == 0).count();
        Some(first + SETTLING_FRAMES.min(length / 2))
    }

    /// Takes a frame as chosen. Gives when and where the thing was shown that it is best for: what
    /// `came` in that frame if it was chosen for something, else what has only just come, else the weightiest.
    pub fn mark_chosen(&mut self, frame: usize, came: Option<usize>) -> Option<(Range<usize>, Rect)> {
        let (is_in_it, is_recent) = (
            |stay: &StableRegion| stay.frames.contains(&frame),
            |stay: &StableRegion| frame - stay.frames.start < MIN_STABLE_FRAMES,
        );
        let mut news: Vec<_> = self.uncovered.extract_if(.., |stay| is_in_it(stay)).collect();
        news.extend(self.undated.extract_if(.., |stay| is_in_it(stay) && is_recent(stay)));
        news.retain(|stay| stay.frames.start > 0);
        let best = news.iter().max_by_key(|stay| (is_recent(stay), stay.weight))?;
        let came = came.unwrap_or(best.frames.start);
        let (parts, others): (Vec<_>, _) =
            news.into_iter().partition(|stay| stay.frames.start.abs_diff(came) < GROUPING_FRAMES);
        self.undated.extend(others);
        // The whole lasted only as long as the briefest of its parts.
        let whole = |(frames, area): (Range<usize>, Rect), (part, more): (Range<usize>, _)| {
            (frames.start.max(part.start)..frames.end.min(part.end), area.union(more))
        };
        parts.into_iter().map(|stay| (stay.frames, stay.area)).reduce(whole)
    }
}

fn find_regions(run: &ModeSpan<'_>, start: usize) -> Vec<StableRegion> {
    let mut present: Vec<_> = run.initial_states.iter().map(|look| (look.id, start)).collect();
    let (mut by_look, mut stayed) =
        (HashMap::<(usize, u16), Vec<Range<usize>>>::new(), vec![None; present.len()]);
    let mut close = |tile: usize, (look, since): (u16, usize), end: usize| {
        // What a flash has covered and uncovered again is no news.
        let is_uncovered = |(before, until): (u16, usize)| {
            before == look && (1..MIN_STABLE_FRAMES).contains(&(since - until))
        };
        if end - since >= MIN_STABLE_FRAMES && !stayed[tile].replace((look, end)).is_some_and(is_uncovered) {
            by_look.entry((tile, look)).or_default().push(since..end);
        }
    };
    for (frame, changes) in (start..).zip(&run.changes).skip(1) {
        for change in *changes {
            let tile = usize::from(change.tile);
            close(tile, std::mem::replace(&mut present[tile], (change.state.id, frame)), frame);
        }
    }
    present.into_iter().enumerate().for_each(|(tile, look)| close(tile, look, start + run.changes.len()));

    let (side, columns) = (TILE_SIDE as u32, (run.size.width as usize).div_ceil(TILE_SIDE));
    let mut stays = Vec::new();
    for ((tile, _), showings) in by_look {
        let (x, y) = ((tile % columns) as u32 * side, (tile / columns) as u32 * side);
        let (area, times) =
            (Rect { x, y, width: side, height: side }.intersection(run.size.to_rect()), showings.len());
        stays.extend(showings.into_iter().map(|frames| StableRegion {
            weight: (frames.len().pow(2) / times) as i64,
            frames,
            area,
        }));
    }
    stays.retain(|stay| stay.weight >= MIN_STABLE_FRAMES.pow(2) as i64);
    // A map has no order, and the same recording must give the same pictures.
    stays.sort_by_key(|stay| (stay.frames.start, stay.area.y, stay.area.x));
    stays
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
        let (size, changes) = (Size { width: 400, height: 160 }, frames.iter().map(Vec::as_slice).collect());
        let mut stays = StableRegions::from_spans(&[ModeSpan {
            size,
            initial_states: vec![TileState::default(); 40],
            changes,
        }]);
        assert_eq!(stays.mark_chosen(0, None), None);
        let picks = std::iter::from_fn(|| {
            stays.best_frame().map(|frame| (frame, stays.mark_chosen(frame, None).unwrap().0))
        });
        assert_eq!(picks.collect::<Vec<_>>(), [(266, 260..900), (206, 200..260)]);
    }
}
