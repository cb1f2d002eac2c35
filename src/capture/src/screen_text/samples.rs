//! Which frames of a stretch to read, so that all its text is met: one now and then while the screen
//! changes, and one of each thing that came and went in between.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

use base::clock::Timestamp;
use protocol::Rect;

use crate::change;
use crate::change::{Moment, TILE_SIDE};
use crate::pinned::Footage;

/// A reader that has fallen behind takes longer steps, and so catches up.
const MOST_STEPS: u32 = 16;
const MOMENTS_PER_SECOND: f32 = 4.0;
const MOST_MOMENTS: usize = 32;
/// What scores less is a passing frame of video or of scrolling.
const LEAST_SCORE: f32 = 0.12;

/// In order, and ending with the stretch's last frame. `frames` must not be empty.
pub fn choose(footage: &Footage, frames: &Range<u32>, step: Duration) -> BTreeSet<u32> {
    let (last, length) = (frames.end - 1, footage.duration(frames.start, frames.end));
    let mut samples = BTreeSet::from([last]);
    if frames.clone().all(|number| footage.frame(number).capture.changes.is_empty()) {
        return samples;
    }
    let step = step.max(length / MOST_STEPS);
    let steps = (1..).map(|count| step * count).take_while(|&back| back + step / 2 < length);
    samples.extend(steps.map(|back| footage.frame_at(footage.ago(last) + back).max(frames.start)));

    let budget = ((length.as_secs_f32().max(1.0) * MOMENTS_PER_SECOND) as usize).min(MOST_MOMENTS);
    // What was at its clearest before the stretch, or lasts beyond it, is seen at one of its ends.
    let is_wanted = |it: &Moment| {
        it.written && it.score >= LEAST_SCORE && it.clearest >= frames.start && it.frames.end <= last
    };
    for moment in change::choose_among(&footage.runs(), budget, is_wanted) {
        let whole = moment.clearest..moment.frames.end;
        if samples.range(whole.clone()).next().is_none() {
            samples.insert(whole.start);
        }
    }
    samples
}

/// When each tile changed between two readings. That dates a line to the frame.
pub struct Dates {
    columns: u32,
    /// Of each tile that changed.
    tiles: Vec<Option<TileDates>>,
    pub read_at: Timestamp,
}

#[derive(Clone, Copy)]
struct TileDates {
    first: Timestamp,
    last: Timestamp,
    look: u16,
}

impl Dates {
    pub fn of(footage: &Footage, frames: Range<u32>) -> Self {
        let read = &footage.frame(frames.end - 1).capture;
        let side = TILE_SIDE as u32;
        let columns = read.mode.size.width.div_ceil(side);
        let mut tiles = vec![None::<TileDates>; (columns * read.mode.size.height.div_ceil(side)) as usize];
        let captures = frames.map(|number| &footage.frame(number).capture);
        for capture in captures.filter(|capture| capture.mode == read.mode) {
            for change in &capture.changes {
                let (at, look) = (capture.at, change.look.id);
                let tile =
                    tiles[usize::from(change.tile)].get_or_insert(TileDates { first: at, last: at, look });
                // Writing keeps its look while only its backdrop moves.
                if std::mem::replace(&mut tile.look, look) != look {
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
    pub fn coming(&self, area: Rect) -> Timestamp {
        self.median(area, |tile| tile.last)
    }

    /// When what was at `area` went.
    pub fn going(&self, area: Rect) -> Timestamp {
        self.median(area, |tile| tile.first)
    }

    /// A pointer may have crossed some of the tiles at another time.
    fn median(&self, area: Rect, date: fn(TileDates) -> Timestamp) -> Timestamp {
        let side = TILE_SIDE as u32;
        let tiles = Rect::between(
            area.x / side,
            area.y / side,
            area.right().div_ceil(side),
            area.bottom().div_ceil(side),
        );
        let changed = tiles.points().filter_map(|(x, y)| *self.tiles.get((y * self.columns + x) as usize)?);
        let mut dates: Vec<_> = changed.map(date).collect();
        dates.sort_unstable();
        dates.get(dates.len() / 2).copied().unwrap_or(self.read_at)
    }
}
