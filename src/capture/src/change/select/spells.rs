//! From a tile's changes to the stretches for which it held one look.

use std::collections::HashSet;
use std::ops::Range;

use protocol::Rect;

use super::Run;
use crate::change::index::{CELL_SIDE, Change, Footprint, Look, TILE_SIDE, WRITTEN_INK};

/// Of looks that last a single frame, as in video, only those of every so many frames are kept.
const MOTION_SAMPLING: u32 = 15;
/// A single frame is a flash, and not a line scrolling by, only with this much rest before and after.
const REST_FRAMES: u32 = 4;
/// No more than a stray mark or noise gives.
const WIPED_INK: u8 = 8;
/// Too few frames for a person to read a word.
const FLASH_FRAMES: u32 = 15;
const WHOLE_TILE: Footprint = Footprint { columns: 0b11111, rows: 0b11111 };

#[derive(Debug, Clone, Copy)]
pub struct Spell {
    pub start: u32,
    pub end: u32,
    pub tile: u16,
    pub look: u16,
    pub ink: u8,
    pub jump: u8,
    /// What changed when it began.
    pub entrance: Footprint,
    /// That, and whatever changed behind its writing later.
    pub extent: Footprint,
    /// How often that happened, up to 255.
    pub stirred: u8,
    /// Whether the tile had been at rest, as it has not where a pointer glides to a stop.
    pub sudden: bool,
    /// Whether the tile went back to what it had shown before, as it does after a message.
    pub overlay: bool,
    /// Whether it was writing, and gave way to none or to another display mode.
    pub wiped: bool,
}

impl Spell {
    pub fn frames(&self) -> u32 {
        self.end - self.start
    }

    pub fn is_written(&self) -> bool {
        self.ink >= WRITTEN_INK
    }

    pub fn is_flash(&self) -> bool {
        self.frames() < FLASH_FRAMES
    }

    /// A passing frame of some motion, rather than something that was put up to be seen.
    pub fn is_passing(&self) -> bool {
        self.frames() == 1 && !self.overlay
    }
}

/// The spells of one run that might be news.
pub struct Spells<'a> {
    run: &'a Run<'a>,
    start: u32,
    pub columns: usize,
    /// By tile, then by time.
    pub all: Vec<Spell>,
    /// Each tile's part of `all`.
    pub of_tile: Vec<Range<usize>>,
    /// How often each tile changed.
    pub changes: Vec<u32>,
}

impl<'a> Spells<'a> {
    /// `start` is the run's first frame within `window`.
    pub fn of(run: &'a Run<'a>, start: u32, window: &Range<u32>) -> Self {
        let end = start + run.changes.len() as u32;
        let mut histories: Vec<_> =
            (0..).zip(&run.opening).map(|(tile, &look)| History::new(tile, look, start)).collect();
        for (frame, changes) in (start..).zip(&run.changes).skip(1) {
            for change in *changes {
                histories[usize::from(change.tile)].apply(change, frame, window);
            }
        }
        let columns = (run.size.width as usize).div_ceil(TILE_SIDE);
        let mut spells =
            Self { run, start, columns, all: Vec::new(), of_tile: Vec::new(), changes: Vec::new() };
        for history in histories {
            let from = spells.all.len();
            spells.changes.push(history.changes);
            spells.all.extend(history.finish(start..end, window));
            spells.of_tile.push(from..spells.all.len());
        }
        spells
    }

    pub fn changes_in(&self, frame: u32) -> &[Change] {
        self.run.changes[(frame - self.start) as usize]
    }

    /// The column and row of a spell's tile.
    pub fn place(&self, spell: &Spell) -> (usize, usize) {
        (usize::from(spell.tile) % self.columns, usize::from(spell.tile) / self.columns)
    }

    pub fn area(&self, spell: &Spell) -> Rect {
        let span = |tile: usize, cells: u8| {
            let pixel = |cell: u32| (tile * TILE_SIDE) as u32 + cell * CELL_SIDE as u32;
            (pixel(cells.trailing_zeros()), pixel(u8::BITS - cells.leading_zeros()))
        };
        let (column, row) = self.place(spell);
        let ((left, right), (top, bottom)) =
            (span(column, spell.extent.columns), span(row, spell.extent.rows));
        Rect::between(left, top, right, bottom).intersection(self.run.size.whole())
    }
}

/// One tile, followed through a run.
struct History {
    opening: u16,
    present: Spell,
    /// The look and length of the spell before the present one.
    before: Option<(u16, u32)>,
    /// Each with the length of the spell before it.
    past: Vec<(Spell, u32)>,
    changes: u32,
}

impl History {
    fn new(tile: u16, look: Look, start: u32) -> Self {
        let present = begin(&Change { tile, look, jump: u8::MAX, footprint: WHOLE_TILE }, start);
        Self { opening: look.id, present, before: None, past: Vec::new(), changes: 0 }
    }

    fn apply(&mut self, change: &Change, frame: u32, window: &Range<u32>) {
        self.changes += 1;
        let present = &mut self.present;
        if change.look.id == present.look {
            present.ink = present.ink.max(change.look.ink);
            present.stirred = present.stirred.saturating_add(1);
            present.extent.columns |= change.footprint.columns;
            present.extent.rows |= change.footprint.rows;
            return;
        }
        if present.start == window.start {
            // Its coming was not seen, so its going has to describe it.
            (present.jump, present.entrance, present.extent) =
                (change.jump, change.footprint, change.footprint);
        }
        let single = frame - present.start == 1;
        present.overlay = self
            .before
            .is_some_and(|(look, frames)| look == change.look.id && (!single || frames >= REST_FRAMES));
        present.wiped = present.is_written() && change.look.ink < WIPED_INK;
        let sudden = frame - present.start >= REST_FRAMES;
        self.close(frame);
        self.present = Spell { sudden, ..begin(change, frame) };
    }

    fn close(&mut self, end: u32) {
        let spell = Spell { end, ..self.present };
        if spell.frames() < REST_FRAMES {
            self.past.pop_if(|(last, _)| last.overlay && last.frames() == 1 && last.end == spell.start);
        }
        if !spell.is_passing() || spell.start.is_multiple_of(MOTION_SAMPLING) {
            self.past.push((spell, self.before.map_or(0, |(_, frames)| frames)));
        }
        self.before = Some((spell.look, spell.frames()));
    }

    /// Leaves out the backdrop: what is there at both ends, and what comes back when uncovered.
    fn finish(mut self, run: Range<u32>, window: &Range<u32>) -> impl Iterator<Item = Spell> {
        let (opening, window_start) = (self.opening, window.start);
        let throughout = run == *window && self.present.look == opening;
        self.present.wiped = self.present.is_written() && run.end < window.end;
        self.close(run.end);
        let opening_returns = self.past.iter().skip(1).any(|(spell, _)| spell.look == opening);
        let mut seen = HashSet::new();
        self.past.into_iter().filter_map(move |(spell, frames_before)| {
            let uncovered = !seen.insert(spell.look) && spell.frames() >= frames_before;
            let backdrop =
                spell.look == opening && (throughout || opening_returns && spell.start == window_start);
            (!uncovered && !backdrop).then_some(spell)
        })
    }
}

fn begin(change: &Change, start: u32) -> Spell {
    let &Change { tile, look, jump, footprint } = change;
    Spell {
        start,
        end: start,
        tile,
        look: look.id,
        ink: look.ink,
        jump,
        entrance: footprint,
        extent: footprint,
        stirred: 0,
        sudden: false,
        overlay: false,
        wiped: false,
    }
}
