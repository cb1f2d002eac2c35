//! Judges how much a group of lines is like a message: brief, small, and unlike what goes on around it.

use std::collections::HashSet;
use std::ops::Range;
use std::time::Duration;

use base::clock::Timestamp;
use capture::stream::Arrival;

use super::group::Group;
use super::sighting::{Role, Sighting};
use super::{FLASH, INSTANT, MAX_MESSAGE_LINES, Moment, MomentKind, Window, length};

/// A message that nothing speaks against has 1. Below this, a moment is no more than a page.
pub const SALIENT: f32 = 0.35;
/// Below this, a moment is given only to a question that it bears on.
pub const NOTABLE: f32 = 0.12;
const PAGE: f32 = 0.25;
/// This is for the last screen of a log before a reset, and for a large dialog that only flashed.
const MISSED_PAGE: f32 = 0.7;
const NOISE: f32 = 0.05;

/// Messages that go away by themselves do so within this time.
const BRIEF: Duration = Duration::from_secs(6);
/// What begins this near to a moment is part of the same commotion.
const SURROUNDINGS: Duration = Duration::from_millis(300);
/// A screen with fewer lines is too empty for its clearing to mean anything.
const MIN_CLEARED_LINES: usize = 6;
/// More messages than this without a word are a running figure, such as the time in a video.
const MAX_WORDLESS: usize = 6;

/// When the lines of a window came and went. Each list is sorted.
pub struct Activity<'a> {
    window: &'a Window,
    starts: Vec<Timestamp>,
    ends: Vec<Timestamp>,
    /// The starts of new lines that held still.
    still_starts: Vec<Timestamp>,
}

impl<'a> Activity<'a> {
    /// The sightings must be in the order in which they began.
    pub fn new(sightings: &[Sighting], window: &'a Window) -> Self {
        let mut ends = Vec::from_iter(sightings.iter().map(|it| it.span.end));
        ends.sort_unstable();
        let still = sightings.iter().filter(|it| !it.line.has_scrolled && it.role == Role::Content);
        Self {
            window,
            starts: sightings.iter().map(|it| it.span.start).collect(),
            ends,
            still_starts: still.map(|it| it.span.start).collect(),
        }
    }

    /// Returns whether the signal broke, or most of the text was cleared, at that time.
    pub fn is_reset(&self, time: Timestamp) -> bool {
        let shown = |at: Timestamp| {
            self.starts.partition_point(|it| *it <= at) - self.ends.partition_point(|it| *it <= at)
        };
        let before = shown(time.earlier_by(Duration::from_nanos(1)));
        let is_cleared = || before >= MIN_CLEARED_LINES && shown(time) * 4 <= before;
        self.window.breaks.iter().any(|it| (it.start..=it.end + INSTANT).contains(&time))
            || time < self.window.span.end && is_cleared()
    }
}

/// Counts the times within `reach` of a group's start that are not its own.
fn others(times: &[Timestamp], group: &Group, reach: Duration) -> usize {
    let span: Range<_> = group.span.start.earlier_by(reach)..group.span.start + reach;
    let all = times.partition_point(|it| *it < span.end) - times.partition_point(|it| *it < span.start);
    all.saturating_sub(group.lines.iter().filter(|it| span.contains(&it.span.start)).count())
}

pub fn judge(groups: Vec<Group>, activity: &Activity<'_>) -> Vec<Moment> {
    let is_page = |group: &Group| group.has_scrolled || group.lines.len() > MAX_MESSAGE_LINES;
    let scrolled = groups.iter().filter(|it| it.has_scrolled).flat_map(|it| &it.lines);
    let scrolled_texts = HashSet::from_iter(scrolled.map(|it| it.line.text.clone()));
    let has_running_figure =
        groups.iter().filter(|it| it.lines[0].role == Role::Content && is_wordless(it)).count()
            > MAX_WORDLESS;
    let to_moment = |group: Group| {
        let ends_in_reset = activity.is_reset(group.span.end);
        let (kind, salience) = if is_page(&group) {
            (MomentKind::Page, of_page(&group, ends_in_reset, activity))
        } else {
            (MomentKind::Message, of_message(&group, &scrolled_texts, activity))
        };
        let is_noise = group.lines.iter().all(|it| it.role != Role::Content)
            || has_running_figure && is_wordless(&group);
        let salience = if is_noise { NOISE } else { salience };
        Moment { kind, span: group.span, salience, ends_in_reset, lines: group.lines }
    };
    groups.into_iter().map(to_moment).collect()
}

fn is_wordless(group: &Group) -> bool {
    !group.lines.iter().any(Sighting::has_word)
}

fn of_page(group: &Group, ends_in_reset: bool, activity: &Activity<'_>) -> f32 {
    let is_log = group.has_scrolled || group.lines.iter().any(|it| it.span.start - group.span.start > FLASH);
    let is_overlay = !group.has_scrolled
        && length(&group.span) < FLASH
        && others(&activity.still_starts, group, SURROUNDINGS) * 2 < group.lines.len();
    if is_log && ends_in_reset || is_overlay { MISSED_PAGE } else { PAGE }
}

fn of_message(group: &Group, scrolled_texts: &HashSet<String>, activity: &Activity<'_>) -> f32 {
    let Group { lines, span, .. } = group;
    let all = |is: &dyn Fn(&Sighting) -> bool| lines.iter().all(is);
    let letters: usize = lines.iter().map(Sighting::letters).sum();
    let doubts: usize = lines.iter().map(|it| it.line.doubts.len()).sum();
    let is_glimpse = length(span) < INSTANT && others(&activity.starts, group, SURROUNDINGS) > 0;
    // Text that scrolls is no commotion: a message is all the plainer for holding still over it.
    let came_with_page = span.start > activity.window.span.start
        && others(&activity.still_starts, group, INSTANT) > MAX_MESSAGE_LINES;
    let factors = [
        (length(span) > FLASH, 0.85),
        (length(span) > BRIEF, 0.8),
        (span.end == activity.window.span.end, 0.9),
        (span.start == activity.window.span.start, 0.4),
        (lines.len() > MAX_MESSAGE_LINES / 2, 0.8),
        (letters < 8, 0.6),
        (is_wordless(group), if letters < 3 || doubts > 0 { 0.1 } else { 0.5 }),
        (doubts * 8 > letters, 0.15),
        (is_glimpse, if letters < 16 { 0.15 } else { 0.5 }),
        (came_with_page, 0.4),
        (others(&activity.still_starts, group, SURROUNDINGS) > 0, 0.85),
        (all(&|it| it.arrival == Arrival::Typed), 0.3),
        (all(&|it| it.arrival == Arrival::Changed), 0.5),
        (all(&|it| scrolled_texts.contains(&it.line.text)), 0.1),
    ];
    factors.into_iter().filter_map(|(applies, factor)| applies.then_some(factor)).product()
}
