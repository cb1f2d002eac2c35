//! Choosing what to show, from the change index alone.
//!
//! 1. [`spells`]: each tile's changes become *spells*, the stretches for which it held one look.
//! 2. [`groups`]: neighbouring spells that began and ended together are one thing on the screen.
//!    Things no larger than a caret, a clock's digit or a pointer are dropped.
//! 3. [`weight`]: a spell weighs more the more it looks like writing, and the more it stands out
//!    from the other spells of its tile. In video or scrolling text nothing stands out, until a
//!    message holds still on top of it. If it keeps time with that motion, it is first taken for a
//!    part of it, so spells that far outweigh their group are grouped again by themselves.
//! 4. [`choose`] takes the heaviest things, passing over repeats of those it has taken.

mod groups;
mod spells;
#[cfg(test)]
mod tests;
mod weight;

use std::collections::HashSet;
use std::ops::Range;

use groups::Group;
use spells::{Spell, Spells};

use super::index::{Change, Look};
use crate::picture::{Rect, Size};

/// More than any budget needs, after repeats are passed over.
const CANDIDATES_PER_RUN: usize = 128;
/// An encoder sharpens a new picture over about this many frames.
const SETTLING_FRAMES: u32 = 5;
/// Fading in and out again seldom takes longer.
const FADE_FRAMES: usize = 24;
/// Within this many frames, another thing in the same place is likely a step of the same motion.
const SAME_MOTION_FRAMES: f32 = 90.0;

/// Consecutive frames of one display mode.
pub struct Run<'a> {
    pub size: Size,
    /// What each tile shows in the first frame.
    pub opening: Vec<Look>,
    /// For each frame, the first included.
    pub changes: Vec<&'a [Change]>,
}

/// Something that was on the screen for a while. Frames count from the start of the window.
#[derive(Debug, Clone)]
pub struct Moment {
    pub frames: Range<u32>,
    /// The frame that is likely to show it best.
    pub clearest: u32,
    pub region: Rect,
    /// Whether it has the sharp detail of writing, so that a closer look is worth having.
    pub written: bool,
    pub score: f32,
}

struct Candidate {
    moment: Moment,
    /// Its run, and the tile and look of each of its heaviest spells.
    marks: Vec<(usize, u16, u16)>,
}

/// The `budget` most telling moments of a window, best first. None means that the screen was still.
pub fn choose(runs: &[Run<'_>], budget: usize) -> Vec<Moment> {
    let mut candidates = candidates(runs);
    let mut chosen = Vec::<Moment>::new();
    let mut shown = HashSet::new();
    while chosen.len() < budget {
        candidates.retain(|it| {
            it.marks.iter().filter(|mark| shown.contains(*mark)).count() * 4 < it.marks.len() * 3
        });
        let worth = |it: &Candidate| {
            it.moment.score * chosen.iter().map(|taken| novelty(&it.moment, taken)).fold(1.0, f32::min)
        };
        // Of equals this takes the last, so a message that flashed twice is dated by its latest showing.
        let Some(best) =
            (0..candidates.len()).max_by(|&a, &b| worth(&candidates[a]).total_cmp(&worth(&candidates[b])))
        else {
            break;
        };
        let Candidate { mut moment, marks } = candidates.remove(best);
        shown.extend(marks);
        let core = moment.clone();
        for part in candidates.extract_if(.., |it| is_part_of(&it.moment, &core)) {
            moment.region = moment.region.union(part.moment.region);
            shown.extend(part.marks);
        }
        chosen.push(moment);
    }
    chosen
}

/// In order of time.
fn candidates(runs: &[Run<'_>]) -> Vec<Candidate> {
    let window = 0..runs.iter().map(|run| run.changes.len() as u32).sum();
    let mut candidates = Vec::new();
    let mut start = 0;
    for (number, run) in runs.iter().enumerate() {
        let spells = Spells::of(run, start, &window);
        let mut groups = groups::find(&spells, |_| true);
        let weights = weight::of(&spells, &groups, &window);
        let outstanding = weight::outstanding(&groups, &spells, &weights);
        groups.extend(groups::find(&spells, |spell| outstanding[spell]));
        let mut scored: Vec<_> = groups
            .iter()
            .map(|group| {
                let heaviest = weight::heaviest(group, &spells, &weights);
                (weight::score(&heaviest, &weights), group, heaviest)
            })
            .collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (score, group, heaviest) in scored.into_iter().take(CANDIDATES_PER_RUN) {
            let heaviest: Vec<_> = heaviest.into_iter().map(|member| &spells.all[member]).collect();
            candidates.push(Candidate {
                moment: describe(group, &heaviest, &spells, score, &window),
                marks: heaviest.iter().map(|spell| (number, spell.tile, spell.look)).collect(),
            });
        }
        start += run.changes.len() as u32;
    }
    candidates.sort_by_key(|candidate| candidate.moment.frames.start);
    candidates
}

fn describe(group: &Group, heaviest: &[&Spell], spells: &Spells, score: f32, window: &Range<u32>) -> Moment {
    let median = |of: fn(&Spell) -> u32| {
        let mut values: Vec<_> = heaviest.iter().map(|spell| of(spell)).collect();
        *values.select_nth_unstable(heaviest.len() / 2).1
    };
    let frames = median(|spell| spell.start)..median(|spell| spell.end);
    // Text that grows line by line is whole only once its last part has come.
    let whole = heaviest.iter().map(|spell| spell.start).filter(|&start| start < frames.end).max();
    let clearest = if frames.end == window.end {
        frames.end - 1
    } else {
        // A fade is at its fullest in the middle.
        let settled = whole.unwrap_or(frames.start) + SETTLING_FRAMES;
        settled.max(frames.start.midpoint(frames.end)).min(frames.end - 1)
    };

    let members = || group.iter().map(|&member| &spells.all[member]);
    let written =
        members().filter(|spell| spell.is_written()).map(|spell| spells.area(spell)).reduce(Rect::union);
    let region = written.or_else(|| members().map(|spell| spells.area(spell)).reduce(Rect::union));
    Moment { frames, clearest, region: region.unwrap_or_default(), written: written.is_some(), score }
}

/// A fade crosses the threshold at different frames in different tiles, and so comes in pieces.
fn is_part_of(piece: &Moment, whole: &Moment) -> bool {
    let (near, everywhere) = (Size { width: 24, height: 8 }, Size { width: u32::MAX, height: u32::MAX });
    piece.frames.contains(&whole.clearest)
        && piece.frames.len() <= whole.frames.len() + FADE_FRAMES
        && piece.score * 4.0 >= whole.score
        && piece.region.size().area() <= 4 * whole.region.size().area()
        && piece.region.share_within(whole.region.grown(near, everywhere)) > 0.0
}

/// How much of its worth a moment keeps once `taken` is shown.
fn novelty(moment: &Moment, taken: &Moment) -> f32 {
    // A small thing on top of a large one is not a repeat of it.
    let same_place = moment.region.share_within(taken.region).min(taken.region.share_within(moment.region));
    let apart = moment
        .frames
        .start
        .saturating_sub(taken.frames.end)
        .max(taken.frames.start.saturating_sub(moment.frames.end));
    let same_time = (1.0 - apart as f32 / SAME_MOTION_FRAMES).max(0.0);
    1.0 - same_place * (0.3 + 0.4 * same_time)
}
