//! Joins the intervals of neighbouring tiles into groups, each of which is one object on the screen.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::unionfind::UnionFind;

use super::intervals::{TileInterval, TileIntervals};

/// Neighbours reach far enough to cross a wide space, a blank line, or a pointer resting on a message.
const NEIGHBOUR_COLUMNS: usize = 3;
const NEIGHBOUR_ROWS: usize = 2;
/// A large pointer covers fewer cells than this while it moves.
const MIN_NOTABLE_WIDTH: u32 = 8;
const MIN_NOTABLE_HEIGHT: u32 = 11;
/// The width in cells of a word of four small letters.
const MIN_WORD_WIDTH: u32 = 4;
/// A tile that changes more often than this holds a clock or lies in a pointer's way.
const MAX_QUIET_CHANGES: u32 = 4;
/// A few lines of text cover this many tiles.
const MIN_PAGE_TILES: usize = 48;
/// Scrolling blanks some tiles too, at the ragged ends of lines.
const MIN_CLEARED_SHARE: f32 = 0.9;

/// A list of indices into [`TileIntervals::all`].
pub type Group = Vec<usize>;

/// Finds the groups among the intervals that `include` accepts.
pub fn find(intervals: &TileIntervals, include: impl Fn(usize) -> bool) -> Vec<Group> {
    let mut sets = UnionFind::<u32>::new(intervals.all.len());
    for (tile, ours) in intervals.by_tile.iter().enumerate().filter(|(_, ours)| !ours.is_empty()) {
        for theirs in later_neighbours(tile, intervals.columns).filter_map(|at| intervals.by_tile.get(at)) {
            // Both lists are in order of time, so one pass meets every pair that overlaps.
            let (mut a, mut b) = (ours.start, theirs.start);
            while a < ours.end && b < theirs.end {
                if include(a) && include(b) && belong_together(&intervals.all[a], &intervals.all[b]) {
                    sets.union(a as u32, b as u32);
                }
                if intervals.all[a].end <= intervals.all[b].end { a += 1 } else { b += 1 }
            }
        }
    }
    let roots = sets.into_labeling();
    let mut members: Vec<usize> = (0..roots.len()).filter(|&member| include(member)).collect();
    members.sort_by_key(|&member| roots[member]);
    members
        .chunk_by(|&a, &b| roots[a] == roots[b])
        .filter(|group| is_notable(group, intervals) && !is_edge_of_motion(group, intervals))
        .map(<[usize]>::to_vec)
        .collect()
}

/// Returns whether a group is large and mostly text, nearly all of which was then cleared.
pub fn is_cleared_page(group: &Group, intervals: &TileIntervals) -> bool {
    let count = |is: fn(&TileInterval) -> bool| intervals.members(group).filter(|it| is(it)).count();
    let cleared = count(|interval| interval.cleared);
    cleared >= MIN_PAGE_TILES.max(group.len() / 2)
        && cleared as f32 >= MIN_CLEARED_SHARE * count(TileInterval::has_text) as f32
}

/// Detects the long lines of scrolling text, which flash through the blank beside it. The sign is that
/// the tiles next to them change in the same frame.
fn is_edge_of_motion(group: &[usize], intervals: &TileIntervals) -> bool {
    if !intervals.members(group).all(|interval| interval.frames() == 1 && interval.overlay) {
        return false;
    }
    let tiles: BTreeSet<_> = intervals.members(group).map(|interval| usize::from(interval.tile)).collect();
    let touches = |tile: usize| {
        let around = [1, intervals.columns].map(|step| [tile + step, tile.wrapping_sub(step)]);
        around.as_flattened().iter().any(|other| tiles.contains(other))
    };
    let changed =
        intervals.changes_in(intervals.all[group[0]].start).iter().map(|change| usize::from(change.tile));
    changed.filter(|&tile| !tiles.contains(&tile) && touches(tile)).count() * 4 >= tiles.len()
}

/// Returns the neighbours that come after `tile` in reading order.
fn later_neighbours(tile: usize, columns: usize) -> impl Iterator<Item = usize> {
    let (column, row) = (tile % columns, tile / columns);
    let across = column.saturating_sub(NEIGHBOUR_COLUMNS)..columns.min(column + NEIGHBOUR_COLUMNS + 1);
    (row..=row + NEIGHBOUR_ROWS)
        .flat_map(move |row| across.clone().map(move |column| row * columns + column))
        .filter(move |&other| other > tile)
}

/// Lines that piled up and were cleared together are one page. A flash at its end is a separate event.
fn belong_together(a: &TileInterval, b: &TileInterval) -> bool {
    coincide(a, b) || a.end == b.end && [a, b].iter().all(|interval| interval.cleared && !interval.is_flash())
}

/// Returns whether two intervals share three quarters of their time. Brief ones must then match exactly,
/// while long ones may differ by a fade or by the time it takes to type a word.
fn coincide(a: &TileInterval, b: &TileInterval) -> bool {
    let shared = a.end.min(b.end).saturating_sub(a.start.max(b.start));
    shared * 4 >= (a.end.max(b.end) - a.start.min(b.start)) * 3
}

/// Returns whether a group is more than a caret, a clock's digit or a pointer.
fn is_notable(group: &[usize], intervals: &TileIntervals) -> bool {
    let members = || intervals.members(group);
    let (mut columns, mut rows) = (BTreeMap::<usize, u8>::new(), BTreeMap::<usize, u8>::new());
    let cells = |lines: &BTreeMap<usize, u8>| lines.values().map(|cells| cells.count_ones()).sum::<u32>();
    for interval in members() {
        let (column, row) = intervals.tile_position(interval);
        *columns.entry(column).or_default() |= interval.initial_mask.columns;
        *rows.entry(row).or_default() |= interval.initial_mask.rows;
        if cells(&columns) >= MIN_NOTABLE_WIDTH || cells(&rows) >= MIN_NOTABLE_HEIGHT {
            return true;
        }
    }
    // A short word is as small as a pointer, but is wider than tall and appears where nothing else changes.
    let is_word =
        cells(&columns) >= MIN_WORD_WIDTH.max(cells(&rows) + 1) && members().any(TileInterval::has_text);
    let is_quiet = |interval: &TileInterval| {
        interval.after_rest && intervals.change_counts[usize::from(interval.tile)] <= MAX_QUIET_CHANGES
    };
    is_word && members().all(|interval| interval.frames() > 1 && is_quiet(interval))
}
