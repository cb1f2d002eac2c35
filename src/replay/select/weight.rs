//! How much a spell, and a group of them, deserves to be seen.

use std::ops::Range;

use super::groups::Group;
use super::spells::{Spell, Spells};

/// The ink at which a tile counts as wholly written on.
const FULL_INK: f32 = 56.0;
/// What a tile with no writing is worth, so that a screen going black is still news.
const BLANK: f32 = 0.03;
/// A line of this many tiles is worth as much as a page.
const FULL_TILES: usize = 8;
/// Too few frames for a person to read a message.
const BRIEF_FRAMES: u32 = 75;

/// The weight of every spell; zero outside `groups`.
pub fn of(spells: &Spells, groups: &[Group], window: &Range<u32>) -> Vec<f32> {
    let mut notable = vec![false; spells.all.len()];
    for &member in groups.iter().flatten() {
        notable[member] = true;
    }
    let mut weights = vec![0.0; spells.all.len()];
    for of_tile in &spells.of_tile {
        let rivals = || of_tile.clone().filter(|&at| notable[at]);
        let census = Census::of(rivals().map(|at| &spells.all[at]));
        for at in rivals() {
            let spell = &spells.all[at];
            let writing = (f32::from(spell.ink) / FULL_INK).min(1.0).powi(2);
            weights[at] = (BLANK + writing) * census.rarity(spell) * urgency(spell, window);
        }
    }
    weights
}

/// The members that speak for a group: a large one is not judged by a few outliers.
pub fn heaviest(group: &Group, weights: &[f32]) -> Vec<usize> {
    let mut members = group.clone();
    members.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
    let weighty = members.partition_point(|&member| weights[member] * 20.0 >= weights[members[0]]);
    members.truncate(weighty.min(FULL_TILES.max(weighty / 2)));
    members
}

pub fn score(group: &Group, weights: &[f32]) -> f32 {
    let heaviest = heaviest(group, weights);
    let mean = heaviest.iter().map(|&member| weights[member]).sum::<f32>() / heaviest.len() as f32;
    mean * (heaviest.len().min(FULL_TILES) as f32 / FULL_TILES as f32).sqrt()
}

/// Favours what a person is most likely to have missed.
fn urgency(spell: &Spell, window: &Range<u32>) -> f32 {
    if spell.is_passing() {
        0.2
    } else if spell.start == window.start {
        0.3
    } else if spell.end == window.end {
        0.7
    } else {
        let brief = if spell.frames() <= BRIEF_FRAMES { 1.5 } else { 1.0 };
        if spell.overlay { 1.5 * brief } else { brief }
    }
}

/// How a tile's spells are spread by length, by jump and by ink.
struct Census {
    /// For each of the three, how many spells reach each grade.
    reaching: [[u32; GRADES]; 3],
    overlays: u32,
}

const GRADES: usize = 32;

impl Census {
    fn of<'a>(spells: impl Iterator<Item = &'a Spell>) -> Self {
        let mut census = Self { reaching: [[0; GRADES]; 3], overlays: 0 };
        for spell in spells {
            for (counts, grade) in census.reaching.iter_mut().zip(grades(spell)) {
                counts[grade] += 1;
            }
            census.overlays += u32::from(spell.overlay);
        }
        for counts in &mut census.reaching {
            for grade in (1..GRADES).rev() {
                counts[grade - 1] += counts[grade];
            }
        }
        census
    }

    /// One over the number of spells that come near this one, in whichever way it is most unusual.
    fn rarity(&self, spell: &Spell) -> f32 {
        let near =
            self.reaching.iter().zip(grades(spell)).map(|(counts, grade)| counts[grade.saturating_sub(1)]);
        let fewest = near.chain(spell.overlay.then_some(self.overlays)).min();
        1.0 / fewest.unwrap_or(1) as f32
    }
}

/// Two grades to each doubling. Values too small to mean anything share the lowest.
fn grades(spell: &Spell) -> [usize; 3] {
    [spell.frames(), u32::from(spell.jump) / 4, u32::from(spell.ink) / 16]
        .map(|value| (u64::from(value.max(1)).pow(2).ilog2() as usize).min(GRADES - 1))
}
