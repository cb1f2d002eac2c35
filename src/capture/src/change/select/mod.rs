//! Choosing what to show, from the change index alone.
//!
//! 1. [`spells`]: each tile's changes become *spells*, the stretches for which it held one look.
//! 2. [`groups`]: neighbouring spells that began and ended together are one thing on the screen.
//!    So are lines that piled up and were wiped together. Things no larger than a caret, a clock's
//!    digit or a pointer are dropped.
//! 3. [`weight`]: a spell weighs more the more it looks like writing, and the more it stands out
//!    from the other spells of its tile. In video or scrolling text nothing stands out, until a
//!    message holds still on top of it. If it keeps time with that motion, it is first taken for a
//!    part of it, so spells that far outweigh their group are grouped again by themselves.
//! 4. [`choose`] takes the heaviest things, passing over exact repeats of those it has taken.

mod groups;
mod spells;
#[cfg(test)]
mod tests;
mod weight;

use std::collections::HashSet;
use std::ops::Range;

use groups::Group;
use protocol::{Rect, Size};
use spells::{Spell, Spells};

use super::index::{Change, Look};

/// Room for the words beside a change, and for faint ends that the index did not see.
pub const CROP_MARGIN: Size = Size { width: 72, height: 20 };

/// More than any budget needs, after repeats are passed over.
const CANDIDATES_PER_RUN: usize = 128;
/// An encoder sharpens a new picture over about this many frames.
const SETTLING_FRAMES: u32 = 5;
/// Fading in and out again seldom takes longer.
const FADE_FRAMES: usize = 24;
/// Within this many frames, another thing in the same place is likely a step of the same motion.
const SAME_MOTION_FRAMES: f32 = 90.0;
/// What a moment is still worth when only a little of it is new: that little may be its error code.
const VARIANT: f32 = 0.6;
const NEXT_WORD: Size = Size { width: 24, height: 8 };
const NEXT_LINE: Size = Size { width: 80, height: 80 };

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
    /// The run, tile and look of each of its spells that no chosen moment shows.
    unseen: Vec<(usize, u16, u16)>,
    /// How many there were at first.
    spells: usize,
}

/// The `budget` most telling moments of a window, best first. None means that the screen was still.
pub fn choose(runs: &[Run<'_>], budget: usize) -> Vec<Moment> {
    choose_among(runs, budget, |_| true)
}

pub fn choose_among(runs: &[Run<'_>], budget: usize, is_wanted: impl Fn(&Moment) -> bool) -> Vec<Moment> {
    let mut candidates = candidates(runs);
    candidates.retain(|candidate| is_wanted(&candidate.moment));
    let mut chosen = Vec::<Moment>::new();
    while chosen.len() < budget {
        let worth = |it: &Candidate| {
            let fresh = if it.unseen.len() * 4 > it.spells { 1.0 } else { VARIANT };
            let novel = chosen.iter().map(|taken| novelty(&it.moment, taken)).fold(1.0, f32::min);
            it.moment.score * fresh * novel
        };
        // Of equals this takes the last, so a message that flashed twice is dated by its latest showing.
        let Some(best) =
            (0..candidates.len()).max_by(|&a, &b| worth(&candidates[a]).total_cmp(&worth(&candidates[b])))
        else {
            break;
        };
        let Candidate { mut moment, unseen, .. } = candidates.remove(best);
        let mut shown = HashSet::<_>::from_iter(unseen);
        let core = moment.clone();
        for part in candidates.extract_if(.., |it| is_part_of(&it.moment, &core)) {
            moment.region = moment.region.union(part.moment.region);
            shown.extend(part.unseen);
        }
        candidates.retain_mut(|it| {
            it.unseen.retain(|mark| !shown.contains(mark));
            !it.unseen.is_empty()
        });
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
            let mut moment = describe(group, &heaviest, &spells, score, &window);
            if groups::is_wiped_page(group, &spells) {
                take_in_last_lines(&mut moment, &spells);
            }
            let members = group.iter().map(|&member| &spells.all[member]);
            let unseen: Vec<_> = members
                .filter(|spell| spell.is_written() == moment.written)
                .map(|spell| (number, spell.tile, spell.look))
                .collect();
            candidates.push(Candidate { moment, spells: unseen.len(), unseen });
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

/// A page is shown as it stood at its end, with whatever was added to it at the last instant.
fn take_in_last_lines(page: &mut Moment, spells: &Spells) {
    let end = page.frames.end;
    for spell in spells.all.iter().filter(|spell| spell.wiped && spell.end == end) {
        if is_near(spells.area(spell), page.region, NEXT_LINE) {
            page.region = page.region.union(spells.area(spell));
            page.clearest = page.clearest.max(spell.start + SETTLING_FRAMES).min(end - 1);
        }
    }
}

/// A fade crosses the threshold at different frames in different tiles, and so comes in pieces.
fn is_part_of(piece: &Moment, whole: &Moment) -> bool {
    piece.frames.contains(&whole.clearest)
        && piece.frames.len().abs_diff(whole.frames.len()) <= FADE_FRAMES
        && piece.score * 4.0 >= whole.score
        && piece.region.size().area() <= 4 * whole.region.size().area()
        && is_near(piece.region, whole.region, NEXT_WORD)
}

fn is_near(one: Rect, other: Rect, within: Size) -> bool {
    one.share_within(other.grown(within, Size { width: u32::MAX, height: u32::MAX })) > 0.0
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
