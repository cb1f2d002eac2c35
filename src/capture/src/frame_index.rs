//! Compares any two frames of a screen by the change index, without their pixels.

use base::clock::Timestamp;
use picture::Luma;
use protocol::Rect;

use crate::change::{CellMask, TILE_SIDE, TileState};
use crate::ring::{DisplayMode, FrameMeta, MAX_FRAME_GAP};

/// A bar behind some text moves a tile's mean luma by this much, and a pointer over it by less.
const MIN_BACKDROP_DELTA: u8 = 16;

/// The state of each tile in one frame. It can be kept for longer than the ring keeps the frame.
#[derive(Debug, Clone)]
pub struct FrameIndex {
    pub at: Timestamp,
    pub mode: DisplayMode,
    pub states: Vec<TileState>,
}

/// The mean luma of each tile in one frame. A tile keeps its id when only the backdrop of its text changes, and
/// the index cannot tell whether that has changed back.
pub struct TileLumas(Vec<u8>);

impl TileLumas {
    /// Reads every second row, as the index does.
    pub fn measure(luma: &Luma<'_>) -> Self {
        let columns = luma.width.div_ceil(TILE_SIDE);
        let mut sums = vec![0; columns * luma.height.div_ceil(TILE_SIDE)];
        let mut row = vec![0; columns * TILE_SIDE];
        for y in (0..luma.height.next_multiple_of(TILE_SIDE)).step_by(2) {
            luma.copy_row(y, &mut row);
            for (sum, pixels) in sums[y / TILE_SIDE * columns..].iter_mut().zip(row.chunks_exact(TILE_SIDE)) {
                *sum += pixels.iter().map(|&it| usize::from(it)).sum::<usize>();
            }
        }
        Self(sums.into_iter().map(|sum| (2 * sum / TILE_SIDE.pow(2)) as u8).collect())
    }
}

impl FrameIndex {
    /// Returns the areas in which `later` differs. `frames` are those that the ring has from this one on. They
    /// say which cells of a tile changed; if they do not reach back so far, whole tiles count.
    pub fn changed_areas(&self, later: &Self, frames: &[FrameMeta], lumas: [&TileLumas; 2]) -> Vec<Rect> {
        if self.mode != later.mode {
            return vec![later.mode.size.to_rect()];
        }
        let is_covered = frames.first().is_some_and(|first| first.at - self.at <= MAX_FRAME_GAP);
        let unknown = if is_covered { CellMask::default() } else { CellMask::ALL };
        let mut masks = vec![unknown; self.states.len()];
        let between = frames.iter().filter(|it| it.mode == self.mode && self.at < it.at && it.at <= later.at);
        for change in between.flat_map(|frame| &frame.changes) {
            let mask = &mut masks[usize::from(change.tile)];
            *mask = mask.union(change.mask);
        }
        let has_new_backdrop =
            |tile: usize| lumas[0].0[tile].abs_diff(lumas[1].0[tile]) >= MIN_BACKDROP_DELTA;
        let differs =
            |tile: usize| has_new_backdrop(tile) || { self.states[tile].id } != { later.states[tile].id };
        let changed = (0..masks.len()).filter(|&tile| differs(tile));
        changed.map(|tile| masks[tile].area(tile as u16, self.mode.size)).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use image::GrayImage;
    use protocol::Size;

    use super::*;
    use crate::change::TileChange;

    #[test]
    fn what_came_and_went_is_no_change_and_what_the_ring_has_lost_is_a_whole_tile() {
        let mode = DisplayMode { size: Size { width: 80, height: 40 }, serial: 0 };
        let at = |seconds| Timestamp::default() + Duration::from_secs(seconds);
        let state = |id| TileState { id, edge_count: 0 };
        let frame = |seconds, changes: &[(u16, u16)]| {
            let mask = CellMask { columns: 1, rows: 1 };
            let change = |&(tile, id)| TileChange { tile, state: state(id), luma_delta: 50, mask };
            FrameMeta {
                at: at(seconds),
                period: Duration::ZERO,
                mode,
                changes: changes.iter().map(change).collect(),
            }
        };
        let first = FrameIndex { at: at(0), mode, states: vec![state(1); 2] };
        let last = FrameIndex { at: at(2), mode, states: vec![state(1), state(2)] };
        let frames = [frame(0, &[]), frame(1, &[(0, 2), (1, 2)]), frame(2, &[(0, 1)]), frame(3, &[])];
        let [dark, half_lit] = [0, 40].map(|width| {
            TileLumas::measure(
                &(&GrayImage::from_fn(80, 40, |x, _| [if x < width { 90 } else { 20 }].into())).into(),
            )
        });
        assert_eq!(first.changed_areas(&last, &frames, [&dark; 2]), [Rect::from_edges(40, 0, 48, 8)]);
        assert_eq!(first.changed_areas(&last, &frames[3..], [&dark; 2]), [Rect::from_edges(40, 0, 80, 40)]);

        // A bar comes behind some text, which keeps its id, and goes again.
        let frames = [frame(0, &[]), frame(1, &[(0, 1)]), frame(2, &[(0, 1)])];
        let later = |seconds| FrameIndex { at: at(seconds), ..first.clone() };
        assert_eq!(
            first.changed_areas(&later(1), &frames, [&dark, &half_lit]),
            [Rect::from_edges(0, 0, 8, 8)]
        );
        assert_eq!(first.changed_areas(&later(2), &frames, [&dark; 2]), []);
    }
}
