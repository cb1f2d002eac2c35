//! Joins sightings into the things that a person sees: a message, a page, or a log that scrolls.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use base::clock::Timestamp;
use petgraph::unionfind::UnionFind;
use protocol::Rect;

use super::sighting::{Role, Sighting};
use super::{FLASH, INSTANT, MAX_MESSAGE_LINES, distance, length};

/// The lines of one message come, and go, within this time of each other.
const MAX_FADE: Duration = Duration::from_millis(800);
/// These distances are in heights of a line. A dialog's buttons stand far from its text.
const NEAR: u32 = 3;
const NEAR_IF_SIMULTANEOUS: u32 = 10;
/// A scroll has ended when no line has left the screen for this long.
const SCROLL_PAUSE: Duration = Duration::from_millis(700);

pub struct Group {
    pub lines: Vec<Sighting>,
    pub span: Range<Timestamp>,
    pub has_scrolled: bool,
}

impl Group {
    /// A message lasts from its first line to its last. A page is dated by the lines of its last screen.
    fn new(mut lines: Vec<Sighting>, has_scrolled: bool) -> Self {
        lines.sort_by_key(|it| it.line.id);
        let end = lines.iter().map(|it| it.span.end).max().expect("a group is never empty");
        let is_page = has_scrolled || lines.len() > MAX_MESSAGE_LINES;
        let last_screen = lines.iter().filter(|it| !is_page || end - it.span.end <= INSTANT);
        let mut starts = Vec::from_iter(last_screen.map(|it| it.span.start));
        starts.sort_unstable();
        Self { span: starts[if is_page { starts.len() / 2 } else { 0 }]..end, lines, has_scrolled }
    }
}

/// `is_reset` says whether the screen started over at a time.
pub fn find(sightings: Vec<Sighting>, is_reset: impl Fn(Timestamp) -> bool) -> Vec<Group> {
    let has_scrolled =
        |lines: &Vec<Sighting>| lines.iter().filter(|it| it.line.has_scrolled).count() * 2 > lines.len();
    let (scrolled, still): (Vec<_>, Vec<_>) = neighbours(sightings).into_iter().partition(has_scrolled);
    let mut groups = join_pages(still.into_iter().map(|lines| Group::new(lines, false)).collect());
    groups.extend(scrolls(scrolled.into_iter().flatten().collect(), is_reset));
    groups
}

fn neighbours(mut sightings: Vec<Sighting>) -> Vec<Vec<Sighting>> {
    sightings.sort_by_key(|it| it.span.end);
    let mut sets = UnionFind::<usize>::new(sightings.len());
    for (first, one) in sightings.iter().enumerate() {
        let later = sightings.iter().enumerate().skip(first + 1);
        for (second, other) in later.take_while(|(_, it)| it.span.end - one.span.end <= MAX_FADE) {
            if belong_together(one, other) {
                sets.union(first, second);
            }
        }
    }
    let mut groups = BTreeMap::<usize, Vec<Sighting>>::new();
    for (root, sighting) in sets.into_labeling().into_iter().zip(sightings) {
        groups.entry(root).or_default().push(sighting);
    }
    groups.into_values().collect()
}

fn belong_together(one: &Sighting, other: &Sighting) -> bool {
    let (ours, theirs) = (one.line.area, other.line.area);
    let gap = gap_in_lines(ours, theirs);
    if gap > NEAR_IF_SIMULTANEOUS || !are_alike(one, other) {
        return false;
    }
    let apart = distance(one.span.start, other.span.start);
    let (came_together, went_together) =
        (apart <= INSTANT, distance(one.span.end, other.span.end) <= INSTANT);
    let shared = one.span.end.min(other.span.end) - one.span.start.max(other.span.start);
    let coincide = apart <= MAX_FADE && shared * 3 >= length(&one.span).max(length(&other.span)) * 2;
    let is_next_row = gap == 0 && ours.x.abs_diff(theirs.x) * 2 <= ours.height;
    // Rows that pile up are one log, but a line that flashes at its end is an event of its own.
    let have_piled_up = went_together && length(&one.span).min(length(&other.span)) >= FLASH;
    coincide && (gap <= NEAR || came_together && went_together)
        || is_next_row && !shared.is_zero() && (came_together || have_piled_up)
}

fn are_alike(one: &Sighting, other: &Sighting) -> bool {
    one.role == other.role && one.line.denied_phrase == other.line.denied_phrase
}

fn gap_in_lines(one: Rect, other: Rect) -> u32 {
    let across = one.x.max(other.x).saturating_sub(one.right().min(other.right()));
    let down = one.y.max(other.y).saturating_sub(one.bottom().min(other.bottom()));
    across.max(down) / one.height.max(other.height).max(1)
}

/// Joins the groups that came and went at once, however far apart, if they add up to a page.
fn join_pages(mut groups: Vec<Group>) -> Vec<Group> {
    groups.sort_by_key(|it| std::cmp::Reverse(it.lines.len()));
    let mut sets = Vec::<Vec<Group>>::new();
    for group in groups {
        let is_simultaneous = |set: &&mut Vec<Group>| {
            distance(set[0].span.start, group.span.start) <= INSTANT
                && distance(set[0].span.end, group.span.end) <= INSTANT
                && are_alike(&set[0].lines[0], &group.lines[0])
                && group.lines[0].role != Role::Counter
        };
        match sets.iter_mut().find(is_simultaneous) {
            Some(set) => set.push(group),
            None => sets.push(vec![group]),
        }
    }
    let join = |set: Vec<Group>| {
        if set.iter().map(|it| it.lines.len()).sum::<usize>() <= MAX_MESSAGE_LINES {
            return set;
        }
        vec![Group::new(set.into_iter().flat_map(|it| it.lines).collect(), false)]
    };
    sets.into_iter().flat_map(join).collect()
}

/// Makes one group of each run of scrolling, which ends at a pause or a reset.
fn scrolls(mut lines: Vec<Sighting>, is_reset: impl Fn(Timestamp) -> bool) -> Vec<Group> {
    lines.sort_by_key(|it| (it.line.denied_phrase.is_some(), it.span.end));
    let mut runs = Vec::<Vec<Sighting>>::new();
    for next in lines {
        let goes_on = |run: &&mut Vec<Sighting>| {
            let last = &run[run.len() - 1];
            let pause = next.span.end - last.span.end;
            last.line.denied_phrase == next.line.denied_phrase
                && (pause <= SCROLL_PAUSE || run.len() <= MAX_MESSAGE_LINES)
                && (pause.is_zero() || !is_reset(last.span.end))
        };
        match runs.last_mut().filter(goes_on) {
            Some(run) => run.push(next),
            None => runs.push(vec![next]),
        }
    }
    runs.into_iter().map(|run| Group::new(run, true)).collect()
}
