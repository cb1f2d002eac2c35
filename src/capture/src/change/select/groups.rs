//! Joining the spells of neighbouring tiles into things on the screen.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::unionfind::UnionFind;

use super::spells::{Spell, Spells};

/// In tiles: enough to cross a wide space, a blank line, or a pointer resting on a message.
const REACH_ACROSS: usize = 3;
const REACH_DOWN: usize = 2;
/// In cells: more than a large pointer covers while it moves.
const NOTABLE_WIDTH: u32 = 8;
const NOTABLE_HEIGHT: u32 = 11;
/// In cells: a word of four small letters.
const WORD_WIDTH: u32 = 4;
/// A tile that changes more often than this holds a clock or lies in a pointer's way.
const QUIET_CHANGES: u32 = 4;
/// In tiles: a few lines of text.
const PAGE_TILES: usize = 48;
/// Scrolling blanks some tiles too, at the ragged ends of lines.
const WIPED_SHARE: f32 = 0.9;

/// Indexes into [`Spells::all`].
pub type Group = Vec<usize>;

/// Among the spells that `admit` takes.
pub fn find(spells: &Spells, admit: impl Fn(usize) -> bool) -> Vec<Group> {
    let mut sets = UnionFind::<u32>::new(spells.all.len());
    for (tile, ours) in spells.of_tile.iter().enumerate().filter(|(_, ours)| !ours.is_empty()) {
        for theirs in later_neighbours(tile, spells.columns).filter_map(|other| spells.of_tile.get(other)) {
            // Both lists are in order of time, so one pass meets every pair that overlaps.
            let (mut a, mut b) = (ours.start, theirs.start);
            while a < ours.end && b < theirs.end {
                if admit(a) && admit(b) && belong_together(&spells.all[a], &spells.all[b]) {
                    sets.union(a as u32, b as u32);
                }
                if spells.all[a].end <= spells.all[b].end { a += 1 } else { b += 1 }
            }
        }
    }
    let roots = sets.into_labeling();
    let mut members: Vec<usize> = (0..roots.len()).filter(|&member| admit(member)).collect();
    members.sort_by_key(|&member| roots[member]);
    members
        .chunk_by(|&a, &b| roots[a] == roots[b])
        .filter(|group| is_notable(group, spells) && !is_fringe_of_motion(group, spells))
        .map(<[usize]>::to_vec)
        .collect()
}

/// Whether a group is large and mostly writing, nearly all of which gave way to none.
pub fn is_wiped_page(group: &Group, spells: &Spells) -> bool {
    let count = |is: fn(&Spell) -> bool| group.iter().filter(|&&member| is(&spells.all[member])).count();
    let wiped = count(|spell| spell.wiped);
    wiped >= PAGE_TILES.max(group.len() / 2) && wiped as f32 >= WIPED_SHARE * count(Spell::is_written) as f32
}

/// The long lines of scrolling text flash through the blank beside it. What gives them away is
/// that the tiles next to them change in the same frame.
fn is_fringe_of_motion(group: &[usize], spells: &Spells) -> bool {
    let members = || group.iter().map(|&member| &spells.all[member]);
    if !members().all(|spell| spell.frames() == 1 && spell.overlay) {
        return false;
    }
    let tiles: BTreeSet<_> = members().map(|spell| usize::from(spell.tile)).collect();
    let touches = |tile: usize| {
        let around = [1, spells.columns].map(|step| [tile + step, tile.wrapping_sub(step)]);
        around.as_flattened().iter().any(|other| tiles.contains(other))
    };
    let changed = spells.changes_in(spells.all[group[0]].start).iter().map(|change| usize::from(change.tile));
    changed.filter(|&tile| !tiles.contains(&tile) && touches(tile)).count() * 4 >= tiles.len()
}

/// The tiles within reach that come after `tile` in reading order.
fn later_neighbours(tile: usize, columns: usize) -> impl Iterator<Item = usize> {
    let (column, row) = (tile % columns, tile / columns);
    let across = column.saturating_sub(REACH_ACROSS)..columns.min(column + REACH_ACROSS + 1);
    (row..=row + REACH_DOWN)
        .flat_map(move |row| across.clone().map(move |column| row * columns + column))
        .filter(move |&other| other > tile)
}

/// Lines that piled up and were wiped together are one page. A flash at its end is news of its own.
fn belong_together(a: &Spell, b: &Spell) -> bool {
    coincide(a, b) || a.end == b.end && [a, b].iter().all(|spell| spell.wiped && !spell.is_flash())
}

/// Whether two spells share three quarters of their time. Brief ones must then match exactly,
/// while long ones may differ by a fade or by the time it takes to type a word.
fn coincide(a: &Spell, b: &Spell) -> bool {
    let shared = a.end.min(b.end).saturating_sub(a.start.max(b.start));
    shared * 4 >= (a.end.max(b.end) - a.start.min(b.start)) * 3
}

/// Whether a group is more than a caret, a clock's digit or a pointer.
fn is_notable(group: &[usize], spells: &Spells) -> bool {
    let members = || group.iter().map(|&member| &spells.all[member]);
    let (mut columns, mut rows) = (BTreeMap::<usize, u8>::new(), BTreeMap::<usize, u8>::new());
    let cells = |lines: &BTreeMap<usize, u8>| lines.values().map(|cells| cells.count_ones()).sum::<u32>();
    for spell in members() {
        let (column, row) = spells.place(spell);
        *columns.entry(column).or_default() |= spell.entrance.columns;
        *rows.entry(row).or_default() |= spell.entrance.rows;
        if cells(&columns) >= NOTABLE_WIDTH || cells(&rows) >= NOTABLE_HEIGHT {
            return true;
        }
    }
    // A short word is as small as a pointer, but it lies flat, and it comes where nothing else goes on.
    let is_word = cells(&columns) >= WORD_WIDTH.max(cells(&rows) + 1) && members().any(Spell::is_written);
    let is_quiet = |spell: &Spell| spell.sudden && spells.changes[usize::from(spell.tile)] <= QUIET_CHANGES;
    is_word && members().all(|spell| spell.frames() > 1 && is_quiet(spell))
}
