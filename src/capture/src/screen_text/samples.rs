//! Chooses which frames of a range to read, so that none of its text is missed: periodic samples while
//! the screen changes, and one for each moment that came and went between them.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

use base::clock::Timestamp;
use protocol::Rect;

use crate::change;
use crate::change::{Moment, TILE_SIDE};
use crate::pinned::PinnedFrames;

/// A reader that has fallen behind samples less often, and so catches up.
const MAX_PERIODIC_SAMPLES: u32 = 16;
const MOMENTS_PER_SECOND: f32 = 4.0;
const MAX_MOMENTS: usize = 32;
/// A moment that scores less is a passing frame of video or of scrolling.
const MIN_SCORE: f32 = 0.12;

/// Returns the frames to read, which always include the last. `frames` must not be empty.
pub fn choose(pinned: &PinnedFrames, frames: &Range<u32>, interval: Duration) -> BTreeSet<u32> {
    let last = frames.end - 1;
    let length = pinned.duration(frames.start, frames.end);
    let mut samples = BTreeSet::from([last]);
    if frames.clone().all(|number| pinned.frame(number).meta.changes.is_empty()) {
        return samples;
    }
    let interval = interval.max(length / MAX_PERIODIC_SAMPLES);
    let offsets = (1..).map(|count| interval * count).take_while(|&back| back + interval / 2 < length);
    samples.extend(offsets.map(|back| pinned.frame_at(pinned.ago(last) + back).max(frames.start)));

    let budget = ((length.as_secs_f32().max(1.0) * MOMENTS_PER_SECOND) as usize).min(MAX_MOMENTS);
    // A moment that was clearest before the range, or lasts beyond it, is seen at one of its ends.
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

/// The times at which each tile changed between two samples, which date a line to the frame.
pub struct TileChangeTimes {
    columns: u32,
    /// A tile that did not change has `None`.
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
                let state_id = change.state.id;
                let initial = ChangeTimes { first: meta.at, last: meta.at, state_id };
                let tile = tiles[usize::from(change.tile)].get_or_insert(initial);
                // Text keeps its state id while only its backdrop moves.
                if std::mem::replace(&mut tile.state_id, state_id) != state_id {
                    tile.last = meta.at;
                }
            }
        }
        Self { columns, tiles, read_at: read.at }
    }

    /// Dates everything to `at`, for when nothing is known of the frames since the previous sample.
    pub fn at(at: Timestamp) -> Self {
        Self { columns: 0, tiles: Vec::new(), read_at: at }
    }

    /// Returns when the current content of `area` appeared.
    pub fn appeared_at(&self, area: Rect) -> Timestamp {
        self.median(area, |tile| tile.last)
    }

    /// Returns when the previous content of `area` disappeared.
    pub fn disappeared_at(&self, area: Rect) -> Timestamp {
        self.median(area, |tile| tile.first)
    }

    /// Takes the median, since a pointer may have crossed some of the tiles at another time.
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
