//! Selects the moments to show, from the change index alone.
//!
//! 1. [`intervals`]: each tile's changes become the *intervals* for which it held one state.
//! 2. [`groups`]: neighbouring intervals that began and ended together are one object on the screen.
//!    So are lines that piled up and were cleared together. Objects no larger than a caret, a clock's
//!    digit or a pointer are dropped.
//! 3. [`score`]: an interval weighs more the more it looks like text, and the more it stands out
//!    from the other intervals of its tile. In video or scrolling text nothing stands out, until a
//!    message holds still on top of it. If it keeps time with that motion, it is first grouped with
//!    it, so intervals that far outweigh their group are grouped again by themselves.
//! 4. [`select_moments`] takes the best groups, and skips exact repeats of those it has taken.

mod groups;
mod intervals;
mod score;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::ops::Range;

use groups::Group;
use intervals::{TileInterval, TileIntervals};
use protocol::{Rect, Size};

use super::index::{TileChange, TileState};

/// This margin takes in the words beside a change, and faint ends that the index did not see.
pub const CROP_MARGIN: Size = Size { width: 72, height: 20 };

/// This is more than any budget needs, even after repeats are skipped.
const MAX_CANDIDATES_PER_SPAN: usize = 128;
/// An encoder sharpens a new picture over about this many frames.
const SETTLING_FRAMES: u32 = 5;
/// Fading in and out again seldom takes longer.
const MAX_FADE_FRAMES: usize = 24;
/// Within this many frames, another moment in the same place is likely part of the same motion.
const SAME_MOTION_FRAMES: f32 = 90.0;
/// A moment that is mostly a repeat keeps this share of its score: the new part may be an error code.
const NEAR_REPEAT_FACTOR: f32 = 0.6;
const WORD_DISTANCE: Size = Size { width: 24, height: 8 };
const LINE_DISTANCE: Size = Size { width: 80, height: 80 };

/// The change index of consecutive frames in one display mode.
pub struct ModeSpan<'a> {
    pub size: Size,
    /// The state of each tile in the first frame.
    pub initial_states: Vec<TileState>,
    /// The changes in each frame, including the first.
    pub changes: Vec<&'a [TileChange]>,
}

/// Something that was on the screen for a while. Frames count from the start of the window.
#[derive(Debug, Clone)]
pub struct Moment {
    pub frames: Range<u32>,
    /// The frame that is likely to show it best.
    pub clearest: u32,
    pub region: Rect,
    /// The region has the sharp detail of text, so a crop is worth making.
    pub has_text: bool,
    pub score: f32,
}

struct Candidate {
    moment: Moment,
    /// The span, tile and state id of each of its intervals that no selected moment shows.
    unseen: Vec<(usize, u16, u16)>,
    /// The initial length of `unseen`.
    interval_count: usize,
}

/// Returns the `budget` best moments of a window, best first. A still screen has none.
pub fn select_moments(spans: &[ModeSpan<'_>], budget: usize) -> Vec<Moment> {
    select_moments_where(spans, budget, |_| true)
}

pub fn select_moments_where(
    spans: &[ModeSpan<'_>],
    budget: usize,
    is_wanted: impl Fn(&Moment) -> bool,
) -> Vec<Moment> {
    let mut candidates = candidates(spans);
    candidates.retain(|candidate| is_wanted(&candidate.moment));
    let mut chosen = Vec::<Moment>::new();
    while chosen.len() < budget {
        let adjusted_score = |it: &Candidate| {
            let fresh = if it.unseen.len() * 4 > it.interval_count { 1.0 } else { NEAR_REPEAT_FACTOR };
            let novel = chosen.iter().map(|selected| novelty(&it.moment, selected)).fold(1.0, f32::min);
            it.moment.score * fresh * novel
        };
        // A tie goes to the last, so a message that flashed twice is dated by its latest appearance.
        let scores = candidates.iter().map(adjusted_score).enumerate();
        let Some((best, _)) = scores.max_by(|(_, a), (_, b)| a.total_cmp(b)) else { break };
        let Candidate { mut moment, unseen, .. } = candidates.remove(best);
        let mut shown = HashSet::<_>::from_iter(unseen);
        let core = moment.clone();
        for part in candidates.extract_if(.., |it| is_part_of(&it.moment, &core)) {
            moment.region = moment.region.union(part.moment.region);
            shown.extend(part.unseen);
        }
        candidates.retain_mut(|it| {
            it.unseen.retain(|key| !shown.contains(key));
            !it.unseen.is_empty()
        });
        chosen.push(moment);
    }
    chosen
}

/// Returns the candidates in order of time.
fn candidates(spans: &[ModeSpan<'_>]) -> Vec<Candidate> {
    let window = 0..spans.iter().map(|span| span.changes.len() as u32).sum();
    let mut candidates = Vec::new();
    let mut start = 0;
    for (number, span) in spans.iter().enumerate() {
        let intervals = TileIntervals::new(span, start, &window);
        let mut groups = groups::find(&intervals, |_| true);
        let weights = score::weights(&intervals, &groups, &window);
        let outliers = score::outliers(&groups, &intervals, &weights);
        groups.extend(groups::find(&intervals, |interval| outliers[interval]));
        let mut scored: Vec<_> = groups
            .iter()
            .map(|group| {
                let heaviest = score::heaviest(group, &intervals, &weights);
                (score::group_score(&heaviest, &weights), group, heaviest)
            })
            .collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (score, group, heaviest) in scored.into_iter().take(MAX_CANDIDATES_PER_SPAN) {
            let heaviest: Vec<_> = intervals.members(&heaviest).collect();
            let mut moment = to_moment(group, &heaviest, &intervals, score, &window);
            if groups::is_cleared_page(group, &intervals) {
                include_last_lines(&mut moment, &intervals);
            }
            let members = intervals.members(group).filter(|it| it.has_text() == moment.has_text);
            let unseen: Vec<_> = members.map(|it| (number, it.tile, it.state_id)).collect();
            candidates.push(Candidate { moment, interval_count: unseen.len(), unseen });
        }
        start += span.changes.len() as u32;
    }
    candidates.sort_by_key(|candidate| candidate.moment.frames.start);
    candidates
}

fn to_moment(
    group: &Group,
    heaviest: &[&TileInterval],
    intervals: &TileIntervals,
    score: f32,
    window: &Range<u32>,
) -> Moment {
    let median = |field: fn(&TileInterval) -> u32| {
        let mut values: Vec<_> = heaviest.iter().map(|interval| field(interval)).collect();
        *values.select_nth_unstable(heaviest.len() / 2).1
    };
    let frames = median(|interval| interval.start)..median(|interval| interval.end);
    // Text that grows line by line is whole only once its last part has come.
    let whole = heaviest.iter().map(|interval| interval.start).filter(|&start| start < frames.end).max();
    let clearest = if frames.end == window.end {
        frames.end - 1
    } else {
        // A fade is at its fullest in the middle.
        let settled = whole.unwrap_or(frames.start) + SETTLING_FRAMES;
        settled.max(frames.start.midpoint(frames.end)).min(frames.end - 1)
    };

    let area = |interval| intervals.area(interval);
    let text_area = intervals.members(group).filter(|it| it.has_text()).map(area).reduce(Rect::union);
    let region = text_area.or_else(|| intervals.members(group).map(area).reduce(Rect::union));
    Moment { frames, clearest, region: region.unwrap_or_default(), has_text: text_area.is_some(), score }
}

/// Extends a cleared page to show it as it stood at its end, with what was added at the last instant.
fn include_last_lines(page: &mut Moment, intervals: &TileIntervals) {
    let end = page.frames.end;
    for interval in intervals.all.iter().filter(|interval| interval.cleared && interval.end == end) {
        if is_near(intervals.area(interval), page.region, LINE_DISTANCE) {
            page.region = page.region.union(intervals.area(interval));
            page.clearest = page.clearest.max(interval.start + SETTLING_FRAMES).min(end - 1);
        }
    }
}

/// A fade crosses the threshold at different frames in different tiles, and so comes in pieces.
fn is_part_of(piece: &Moment, whole: &Moment) -> bool {
    piece.frames.contains(&whole.clearest)
        && piece.frames.len().abs_diff(whole.frames.len()) <= MAX_FADE_FRAMES
        && piece.score * 4.0 >= whole.score
        && piece.region.size().area() <= 4 * whole.region.size().area()
        && is_near(piece.region, whole.region, WORD_DISTANCE)
}

fn is_near(one: Rect, other: Rect, within: Size) -> bool {
    one.fraction_inside(other.expanded(within, Size { width: u32::MAX, height: u32::MAX })) > 0.0
}

/// Returns the share of its score that `moment` keeps once `selected` is shown.
fn novelty(moment: &Moment, selected: &Moment) -> f32 {
    // A small thing on top of a large one is not a repeat of it.
    let same_place =
        moment.region.fraction_inside(selected.region).min(selected.region.fraction_inside(moment.region));
    let later_start = moment.frames.start.max(selected.frames.start);
    let apart = later_start.saturating_sub(moment.frames.end.min(selected.frames.end));
    let same_time = (1.0 - apart as f32 / SAME_MOTION_FRAMES).max(0.0);
    1.0 - same_place * (0.3 + 0.4 * same_time)
}
