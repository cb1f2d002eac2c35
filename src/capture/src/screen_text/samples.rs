//! Which frames of a stretch to read, so that all its text is met: one now and then while the screen
//! changes, and one of each thing that came and went in between.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

use base::clock::Timestamp;
use protocol::Rect;

use crate::change;
use crate::change::{Moment, TILE_SIDE};
use crate::pinned::PinnedFrames;

/// A reader that has fallen behind takes longer steps, and so catches up.
const MAX_PERIODIC_SAMPLES: u32 = 16;
const MOMENTS_PER_SECOND: f32 = 4.0;
const MAX_MOMENTS: usize = 32;
/// What scores less is a passing frame of video or of scrolling.
const MIN_SCORE: f32 = 0.12;

/// In order, and ending with the stretch's last frame. `frames` must not be empty.
pub fn choose(pinned: &PinnedFrames, frames: &Range<u32>, interval: Duration) -> BTreeSet<u32> {
    let (last, length) = (frames.end - 1, pinned.duration(frames.start, frames.end));
    let mut samples = BTreeSet::from([last]);
    if frames.clone().all(|number| pinned.frame(number).meta.changes.is_empty()) {
        return samples;
    }
    let interval = interval.max(length / MAX_PERIODIC_SAMPLES);
    let offsets = (1..).map(|count| interval * count).take_while(|&back| back + interval / 2 < length);
    samples.extend(offsets.map(|back| pinned.frame_at(pinned.ago(last) + back).max(frames.start)));

    let budget = ((length.as_secs_f32().max(1.0) * MOMENTS_PER_SECOND) as usize).min(MAX_MOMENTS);
    // What was at its clearest before the stretch, or lasts beyond it, is seen at one of its ends.
    let is_wanted = |it: &Moment| {
        it.has_text && it.score >= MIN_SCORE && it.clearest >= frames.start && it.frames.end <= last
    };
    for moment in change::select_moments_where(&pinned.mode_spans(), budget, is_wanted) {
        let whole = moment.clearest..moment.frames.end;
        if samples.range(whole.clone()).next().is_none() {
            samples.insert(whole.start);
        }
    }
    samples
}

/// When each tile changed between two readings. That dates a line to the frame.
pub struct TileChangeTimes {
    columns: u32,
    /// Of each tile that changed.
    tiles: Vec<Option<ChangeTimes>>,
    pub read_at: Timestamp,
}

#[derive(Clone, Copy)]
struct ChangeTimes {
    first: Timestamp,
    last: Timestamp,
    state_id: u16,
}

impl TileChangeTimes {
    pub fn new(pinned: &PinnedFrames, frames: Range<u32>) -> Self {
        let read = &pinned.frame(frames.end - 1).meta;
        let side = TILE_SIDE as u32;
        let columns = read.mode.size.width.div_ceil(side);
        let mut tiles = vec![None::<ChangeTimes>; (columns * read.mode.size.height.div_ceil(side)) as usize];
        let metas = frames.map(|number| &pinned.frame(number).meta);
        for meta in metas.filter(|meta| meta.mode == read.mode) {
            for change in &meta.changes {
                let (at, state_id) = (meta.at, change.state.id);
                let tile = tiles[usize::from(change.tile)].get_or_insert(ChangeTimes {
                    first: at,
                    last: at,
                    state_id,
                });
                // Writing keeps its look while only its backdrop moves.
                if std::mem::replace(&mut tile.state_id, state_id) != state_id {
                    tile.last = at;
                }
            }
        }
        Self { columns, tiles, read_at: read.at }
    }

    /// For a reading with nothing known between it and the one before.
    pub fn at(at: Timestamp) -> Self {
        Self { columns: 0, tiles: Vec::new(), read_at: at }
    }

    /// When what is now at `area` came.
    pub fn appeared_at(&self, area: Rect) -> Timestamp {
        self.median(area, |tile| tile.last)
    }

    /// When what was at `area` went.
    pub fn disappeared_at(&self, area: Rect) -> Timestamp {
        self.median(area, |tile| tile.first)
    }

    /// A pointer may have crossed some of the tiles at another time.
    fn median(&self, area: Rect, time: fn(ChangeTimes) -> Timestamp) -> Timestamp {
        let side = TILE_SIDE as u32;
        let tiles = Rect::from_edges(
            area.x / side,
            area.y / side,
            area.right().div_ceil(side),
            area.bottom().div_ceil(side),
        );
        let changed = tiles.points().filter_map(|(x, y)| *self.tiles.get((y * self.columns + x) as usize)?);
        let mut times: Vec<_> = changed.map(time).collect();
        times.sort_unstable();
        times.get(times.len() / 2).copied().unwrap_or(self.read_at)
    }
}
