//! How much a spell, and a group of them, deserves to be seen.

use std::ops::Range;

use super::groups::{Group, is_wiped_page};
use super::spells::{Spell, Spells};

/// The ink at which a tile counts as wholly written on.
const FULL_INK: f32 = 56.0;
/// What a tile with no writing is worth, so that a screen going black is still news.
const BLANK: f32 = 0.03;
/// A line of this many tiles is worth as much as a page.
const FULL_TILES: usize = 8;
/// Too few frames for a person to read a whole message.
const BRIEF_FRAMES: u32 = 75;

/// In scrolling text, some tiles return to an earlier look by chance. Under a message nearly all do.
const OVERLAY_SHARE: f32 = 0.6;
/// Writing whose backdrop moves may be a subtitle, but is more often text that scrolls slowly.
const STIRRED: f32 = 0.7;
const OUTSTANDING: f32 = 2.0;
/// In levels: more than moving text changes a tile by.
const BOX_JUMP: f32 = 32.0;

/// The weight of every spell; zero outside `groups`.
pub fn of(spells: &Spells, groups: &[Group], window: &Range<u32>) -> Vec<f32> {
    let mut roles = vec![None; spells.all.len()];
    for group in groups {
        let role = Role::of(group, spells);
        group.iter().for_each(|&member| roles[member] = Some(role));
    }
    let mut weights = vec![0.0; spells.all.len()];
    for of_tile in &spells.of_tile {
        let notable = || of_tile.clone().filter_map(|at| Some((at, &spells.all[at], roles[at]?)));
        // Writing has only other writing for rivals: the gaps between scrolling lines hold still too.
        let all = Census::of(notable().map(|(_, spell, role)| (spell, role)));
        let written = Census::of(
            notable().map(|(_, spell, role)| (spell, role)).filter(|(spell, _)| spell.is_written()),
        );
        for (at, spell, role) in notable() {
            let writing = (f32::from(spell.ink) / FULL_INK).min(1.0).powi(2);
            let rarity = if spell.is_written() { &written } else { &all }.rarity(spell, role);
            let steadiness = if spell.stirred > 0 { STIRRED } else { 1.0 };
            weights[at] = (BLANK + writing) * rarity * steadiness * urgency(spell, role, window);
        }
    }
    weights
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Plain,
    /// Part of something that covered the screen for a while, and left it as it was.
    Overlay,
    /// Part of a page as it stood when it was wiped, as a log does at a reset.
    LastWords,
}

impl Role {
    fn of(group: &Group, spells: &Spells) -> Self {
        let overlays = group.iter().filter(|&&member| spells.all[member].overlay).count();
        if is_wiped_page(group, spells) {
            Self::LastWords
        } else if overlays as f32 >= OVERLAY_SHARE * group.len() as f32 {
            Self::Overlay
        } else {
            Self::Plain
        }
    }
}

/// The members that speak for a group: a large one is not judged by a few outliers.
pub fn heaviest(group: &Group, spells: &Spells, weights: &[f32]) -> Vec<usize> {
    let mut members: Vec<_> =
        group.iter().copied().filter(|&member| spells.all[member].is_written()).collect();
    if members.is_empty() {
        members.clone_from(group);
    }
    members.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
    members.truncate(FULL_TILES.max(members.len() / 3));
    members
}

/// For every spell, whether it far outweighs those that speak for its group, or jumps far more than
/// the rest, as every tile of a box does.
pub fn outstanding(groups: &[Group], spells: &Spells, weights: &[f32]) -> Vec<bool> {
    let mut outstanding = vec![false; spells.all.len()];
    for group in groups.iter().filter(|group| group.len() > 3 * FULL_TILES) {
        let bar = OUTSTANDING * mean(&heaviest(group, spells, weights), weights);
        let jump = |member: usize| f32::from(spells.all[member].jump);
        let usual_jump = group.iter().map(|&member| jump(member)).sum::<f32>() / group.len() as f32;
        let box_jump = BOX_JUMP.max(OUTSTANDING * usual_jump);
        group
            .iter()
            .for_each(|&member| outstanding[member] = weights[member] > bar || jump(member) > box_jump);
    }
    outstanding
}

pub fn score(heaviest: &[usize], weights: &[f32]) -> f32 {
    mean(heaviest, weights) * (heaviest.len().min(FULL_TILES) as f32 / FULL_TILES as f32).sqrt()
}

fn mean(members: &[usize], weights: &[f32]) -> f32 {
    members.iter().map(|&member| weights[member]).sum::<f32>() / members.len() as f32
}

/// Favours what a person is most likely to have missed.
fn urgency(spell: &Spell, role: Role, window: &Range<u32>) -> f32 {
    if spell.is_passing() {
        0.2
    } else if spell.start == window.start {
        0.3
    } else if spell.end == window.end {
        0.7
    } else {
        let brief = match spell.frames() {
            _ if spell.is_flash() => 1.5,
            ..BRIEF_FRAMES => 1.1,
            BRIEF_FRAMES.. => 1.0,
        };
        if role == Role::Plain { brief } else { 1.5 * brief }
    }
}

/// How a tile's spells are spread by length, by how long they hold quite still, by jump and by ink.
struct Census {
    /// For each of the four, how many spells reach each grade.
    reaching: [[u32; GRADES]; 4],
    overlays: u32,
}

const GRADES: usize = 32;

impl Census {
    fn of<'a>(spells: impl Iterator<Item = (&'a Spell, Role)>) -> Self {
        let mut census = Self { reaching: [[0; GRADES]; 4], overlays: 0 };
        for (spell, role) in spells {
            for (counts, grade) in census.reaching.iter_mut().zip(grades(spell)) {
                counts[grade] += 1;
            }
            census.overlays += u32::from(role == Role::Overlay);
        }
        for counts in &mut census.reaching {
            for grade in (1..GRADES).rev() {
                counts[grade - 1] += counts[grade];
            }
        }
        census
    }

    /// One over the number of spells that come near this one, in whichever way it is most unusual.
    fn rarity(&self, spell: &Spell, role: Role) -> f32 {
        // However many times a screen is wiped, each may be the one that matters.
        if role == Role::LastWords {
            return 1.0;
        }
        let near =
            self.reaching.iter().zip(grades(spell)).map(|(counts, grade)| counts[grade.saturating_sub(1)]);
        let fewest = near.chain((role == Role::Overlay).then_some(self.overlays)).min();
        1.0 / fewest.unwrap_or(1) as f32
    }
}

/// Two grades to each doubling. Values too small to mean anything share the lowest.
fn grades(spell: &Spell) -> [usize; 4] {
    [
        spell.frames(),
        spell.frames() / (1 + u32::from(spell.stirred)),
        u32::from(spell.jump) / 4,
        u32::from(spell.ink) / 16,
    ]
    .map(|value| (u64::from(value.max(1)).pow(2).ilog2() as usize).min(GRADES - 1))
}
