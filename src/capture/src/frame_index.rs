//! Compares any two frames of a screen by the change index, without their pixels.

use base::clock::Timestamp;
use protocol::Rect;

use crate::change::{CellMask, TileState};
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

impl FrameIndex {
    /// Returns the areas in which `later` differs. `frames` are those that the ring has from this one on. They
    /// say which cells of a tile changed; if they do not reach back so far, whole tiles count.
    pub fn changed_areas(&self, later: &Self, frames: &[FrameMeta]) -> Vec<Rect> {
        if self.mode != later.mode {
            return vec![later.mode.size.to_rect()];
        }
        let is_covered = frames.first().is_some_and(|first| first.at - self.at <= MAX_FRAME_GAP);
        let unknown = if is_covered { CellMask::default() } else { CellMask::ALL };
        let mut tiles = Vec::from_iter(self.states.iter().map(|state| (state.id, unknown, false)));
        let between = frames.iter().filter(|it| it.mode == self.mode && self.at < it.at && it.at <= later.at);
        for change in between.flat_map(|frame| &frame.changes) {
            let (id, mask, has_new_backdrop) = &mut tiles[usize::from(change.tile)];
            *has_new_backdrop |= *id == { change.state.id } && change.luma_delta >= MIN_BACKDROP_DELTA;
            *id = change.state.id;
            *mask = mask.union(change.mask);
        }
        let differs = |tile: usize| tiles[tile].2 || { self.states[tile].id } != { later.states[tile].id };
        let changed = (0..tiles.len()).filter(|&tile| differs(tile));
        changed.map(|tile| tiles[tile].1.area(tile as u16, self.mode.size)).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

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
        assert_eq!(first.changed_areas(&last, &frames), [Rect::from_edges(40, 0, 48, 8)]);
        assert_eq!(first.changed_areas(&last, &frames[3..]), [Rect::from_edges(40, 0, 80, 40)]);
    }
}
