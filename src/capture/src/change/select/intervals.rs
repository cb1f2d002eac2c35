//! Turns each tile's changes into the intervals for which it held one state.

use std::collections::HashSet;
use std::ops::Range;

use protocol::Rect;

use super::ModeSpan;
use crate::change::index::{CellMask, MIN_TEXT_EDGES, TILE_SIDE, TileChange, TileState};

/// States that last a single frame, as in video, are sampled once in this many frames.
const MOTION_SAMPLE_FRAMES: u32 = 15;
/// A single frame is a flash, and not a line scrolling by, only with this much rest before and after.
const MIN_REST_FRAMES: u32 = 4;
/// A stray mark or noise gives a tile fewer edges than this.
const BLANK_EDGE_LIMIT: u8 = 8;
/// A person cannot read a word in fewer frames than this.
const FLASH_FRAMES: u32 = 15;

#[derive(Debug, Clone, Copy)]
pub struct TileInterval {
    pub start: u32,
    pub end: u32,
    pub tile: u16,
    pub state_id: u16,
    pub edge_count: u8,
    pub luma_delta: u8,
    /// The cells that changed when the interval began.
    pub initial_mask: CellMask,
    /// The initial cells, and those that changed behind the text later.
    pub total_mask: CellMask,
    /// The number of changes behind the text, up to 255.
    pub backdrop_changes: u8,
    /// The tile had been at rest. It has not where a pointer glides to a stop.
    pub after_rest: bool,
    /// The tile went back to what it had shown before, as it does after a message.
    pub overlay: bool,
    /// The tile had text, which gave way to none or to another display mode.
    pub cleared: bool,
}

impl TileInterval {
    pub fn frames(&self) -> u32 {
        self.end - self.start
    }

    pub fn has_text(&self) -> bool {
        self.edge_count >= MIN_TEXT_EDGES
    }

    pub fn is_flash(&self) -> bool {
        self.frames() < FLASH_FRAMES
    }

    /// Returns whether this is a passing frame of some motion, rather than something meant to be seen.
    pub fn is_motion(&self) -> bool {
        self.frames() == 1 && !self.overlay
    }
}

/// The intervals of one mode span that might be worth showing.
pub struct TileIntervals<'a> {
    span: &'a ModeSpan<'a>,
    start: u32,
    pub columns: usize,
    /// The intervals, sorted by tile and then by time.
    pub all: Vec<TileInterval>,
    /// The range of `all` that belongs to each tile.
    pub by_tile: Vec<Range<usize>>,
    /// The number of times that each tile changed.
    pub change_counts: Vec<u32>,
}

impl<'a> TileIntervals<'a> {
    /// `start` is the span's first frame within `window`.
    pub fn new(span: &'a ModeSpan<'a>, start: u32, window: &Range<u32>) -> Self {
        let end = start + span.changes.len() as u32;
        let tiles = (0..).zip(&span.initial_states);
        let mut histories: Vec<_> =
            tiles.map(|(tile, &state)| TileHistory::new(tile, state, start)).collect();
        for (frame, changes) in (start..).zip(&span.changes).skip(1) {
            for change in *changes {
                histories[usize::from(change.tile)].apply(change, frame, window);
            }
        }
        let columns = (span.size.width as usize).div_ceil(TILE_SIDE);
        let mut intervals =
            Self { span, start, columns, all: Vec::new(), by_tile: Vec::new(), change_counts: Vec::new() };
        for history in histories {
            let from = intervals.all.len();
            intervals.change_counts.push(history.change_count);
            intervals.all.extend(history.finish(start..end, window));
            intervals.by_tile.push(from..intervals.all.len());
        }
        intervals
    }

    pub fn members(&self, group: &[usize]) -> impl Iterator<Item = &TileInterval> {
        group.iter().map(|&member| &self.all[member])
    }

    pub fn changes_in(&self, frame: u32) -> &[TileChange] {
        self.span.changes[(frame - self.start) as usize]
    }

    /// Returns the column and row of an interval's tile.
    pub fn tile_position(&self, interval: &TileInterval) -> (usize, usize) {
        (usize::from(interval.tile) % self.columns, usize::from(interval.tile) / self.columns)
    }

    pub fn area(&self, interval: &TileInterval) -> Rect {
        interval.total_mask.area(interval.tile, self.span.size)
    }
}

/// Follows one tile through a mode span.
struct TileHistory {
    initial_id: u16,
    current: TileInterval,
    /// The state id and length of the interval before the current one.
    previous: Option<(u16, u32)>,
    /// The closed intervals, each with the length of the one before it.
    past: Vec<(TileInterval, u32)>,
    change_count: u32,
}

impl TileHistory {
    fn new(tile: u16, state: TileState, start: u32) -> Self {
        let current =
            open_interval(&TileChange { tile, state, luma_delta: u8::MAX, mask: CellMask::ALL }, start);
        Self { initial_id: state.id, current, previous: None, past: Vec::new(), change_count: 0 }
    }

    fn apply(&mut self, change: &TileChange, frame: u32, window: &Range<u32>) {
        self.change_count += 1;
        let current = &mut self.current;
        if change.state.id == current.state_id {
            current.edge_count = current.edge_count.max(change.state.edge_count);
            current.backdrop_changes = current.backdrop_changes.saturating_add(1);
            current.total_mask.columns |= change.mask.columns;
            current.total_mask.rows |= change.mask.rows;
            return;
        }
        if current.start == window.start {
            // The start of this interval was not seen, so the change that ends it has to describe it.
            current.luma_delta = change.luma_delta;
            current.initial_mask = change.mask;
            current.total_mask = change.mask;
        }
        let single = frame - current.start == 1;
        current.overlay = self.previous.is_some_and(|(state, frames)| {
            state == change.state.id && (!single || frames >= MIN_REST_FRAMES)
        });
        current.cleared = current.has_text() && change.state.edge_count < BLANK_EDGE_LIMIT;
        let after_rest = frame - current.start >= MIN_REST_FRAMES;
        self.close(frame);
        self.current = TileInterval { after_rest, ..open_interval(change, frame) };
    }

    fn close(&mut self, end: u32) {
        let interval = TileInterval { end, ..self.current };
        if interval.frames() < MIN_REST_FRAMES {
            self.past.pop_if(|(last, _)| last.overlay && last.frames() == 1 && last.end == interval.start);
        }
        if !interval.is_motion() || interval.start.is_multiple_of(MOTION_SAMPLE_FRAMES) {
            self.past.push((interval, self.previous.map_or(0, |(_, frames)| frames)));
        }
        self.previous = Some((interval.state_id, interval.frames()));
    }

    /// Returns the intervals without the backdrop, which is there at both ends or comes back when uncovered.
    fn finish(mut self, span: Range<u32>, window: &Range<u32>) -> impl Iterator<Item = TileInterval> {
        let initial_id = self.initial_id;
        let window_start = window.start;
        let throughout = span == *window && self.current.state_id == initial_id;
        self.current.cleared = self.current.has_text() && span.end < window.end;
        self.close(span.end);
        let initial_returns = self.past.iter().skip(1).any(|(interval, _)| interval.state_id == initial_id);
        let mut seen = HashSet::new();
        self.past.into_iter().filter_map(move |(interval, frames_before)| {
            let uncovered = !seen.insert(interval.state_id) && interval.frames() >= frames_before;
            let backdrop = interval.state_id == initial_id
                && (throughout || initial_returns && interval.start == window_start);
            (!uncovered && !backdrop).then_some(interval)
        })
    }
}

fn open_interval(change: &TileChange, start: u32) -> TileInterval {
    let &TileChange { tile, state, luma_delta, mask } = change;
    TileInterval {
        start,
        end: start,
        tile,
        state_id: state.id,
        edge_count: state.edge_count,
        luma_delta,
        initial_mask: mask,
        total_mask: mask,
        backdrop_changes: 0,
        after_rest: false,
        overlay: false,
        cleared: false,
    }
}
