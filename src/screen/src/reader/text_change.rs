//! Compares the text of two views: what is new, what has only scrolled, and what is as it was.

use std::collections::BTreeMap;

use ocr::{Phrase, Word};
use picture::Planes;
use protocol::Rect;

use super::cells::ChangedCells;
use super::pixels::inset;
use super::view::{Run, View, are_aligned, are_level};

/// Two readings of a word may differ in its place by this many pixels.
const MAX_SHIFT: u32 = 4;
/// A word in other colours may be read a little differently.
const MIN_SIMILARITY: f64 = 0.7;

pub struct TextChange {
    /// The phrases with a word that the earlier view did not have, in the order of reading.
    pub fresh: Vec<Run>,
    /// The words that are not where they were, whether they are new or have scrolled.
    displaced: Vec<Rect>,
    /// The share of the earlier view's words that are still shown.
    pub kept: f32,
    pub has_scrolled: bool,
}

impl TextChange {
    pub fn between(before: &View, after: &View, changed: &ChangedCells) -> Self {
        let old = Vec::from_iter(before.words());
        let is_same_size = before.picture.size() == after.picture.size();
        let had = |word: &Word, shift: i32| old.iter().any(|it| is_same(it, word, shift));
        let is_in_place = |word: &Word| {
            // A word that a list half covers is read as another, and so is one beside a new ring.
            let has_its_pixels = || is_same_size && likeness(word, 0, &before.picture, &after.picture) >= 0.9;
            !changed.touches(word.area) || had(word, 0) || has_its_pixels()
        };
        let displaced = Vec::from_iter(after.words().filter(|it| !is_in_place(it)));
        let shift = scroll_distance(&old, &displaced);
        let is_new = |word: &Word| !is_in_place(word) && shift.is_none_or(|shift| !had(word, shift));
        // A progress bar or a logo is read as letters too, but with many doubts.
        let is_fresh = |phrase: &&Phrase| {
            3 * phrase.doubt_count() <= phrase.text.len()
                && phrase.words.iter().any(|it| is_new(it) && it.text.contains(char::is_alphanumeric))
        };
        let known = after.words().filter(|it| !is_new(it)).count();
        Self {
            fresh: after.phrases().filter(is_fresh).map(Run::from).collect(),
            displaced: displaced.iter().map(|it| it.area).collect(),
            kept: known as f32 / old.len().max(1) as f32,
            has_scrolled: shift.is_some(),
        }
    }

    /// Returns whether the words in an area are those that were there.
    pub fn is_in_place(&self, area: Rect) -> bool {
        !self.displaced.iter().any(|it| it.fraction_inside(area) > 0.5)
    }

    /// Returns the whole paragraphs that have a fresh row, since a help text may share rows with the last one.
    pub fn paragraphs(&self, view: &View, is_wanted: impl Fn(Rect) -> bool) -> Vec<String> {
        let mut paragraphs = paragraphs(view.phrases().map(Run::from).filter(|it| is_wanted(it.area)));
        paragraphs.retain(|rows| rows.iter().any(|it| self.fresh.contains(it)));
        paragraphs
            .iter()
            .map(|rows| Vec::from_iter(rows.iter().map(|it| it.text.as_str())).join(" "))
            .collect()
    }
}

/// Groups the runs that follow one another closely in a column.
fn paragraphs(runs: impl Iterator<Item = Run>) -> Vec<Vec<Run>> {
    let mut paragraphs = Vec::<Vec<Run>>::new();
    for run in runs {
        let continues = |last: &Run| {
            let is_next_row =
                run.area.y > last.area.y && run.area.y <= last.area.bottom() + last.area.height / 2;
            is_next_row && !are_level(last.area, run.area) && are_aligned(last.area, run.area)
        };
        match paragraphs.iter_mut().rfind(|rows| rows.last().is_some_and(continues)) {
            Some(rows) => rows.push(run),
            None => paragraphs.push(vec![run]),
        }
    }
    paragraphs
}

fn is_same(old: &Word, new: &Word, shift: i32) -> bool {
    let moved = Rect { y: old.area.y.saturating_add_signed(shift), ..old.area };
    let letters = |it: &Word| String::from_iter(it.text.chars().filter(|it| it.is_alphanumeric()));
    let is_alike = || {
        old.text.matches(char::is_numeric).eq(new.text.matches(char::is_numeric))
            && strsim::normalized_levenshtein(&letters(old), &letters(new)) >= MIN_SIMILARITY
    };
    let is_cut = shift == 0 && old.text.starts_with(&new.text) && !new.text.contains(char::is_numeric);
    are_level(moved, new.area)
        && (old.area.x.abs_diff(new.area.x) <= MAX_SHIFT && (old.text == new.text || is_cut)
            || old.area.right().abs_diff(new.area.right()) <= MAX_SHIFT && is_alike())
}

/// Returns the distance by which a good part of the displaced words have moved up or down.
fn scroll_distance(old: &[&Word], displaced: &[&Word]) -> Option<i32> {
    let mut votes = BTreeMap::<i32, usize>::new();
    for new in displaced {
        let same = old.iter().filter(|it| it.text == new.text && it.area.x.abs_diff(new.area.x) <= MAX_SHIFT);
        for shift in same.map(|it| new.area.y.cast_signed() - it.area.y.cast_signed()) {
            (shift - 1..=shift + 1).for_each(|it| *votes.entry(it).or_default() += 1);
        }
    }
    let (shift, count) = votes.into_iter().max_by_key(|&(shift, count)| (count, -shift.abs()))?;
    (count >= 3 && 5 * count >= displaced.len()).then_some(shift)
}

/// Returns 1 if a word's letters are the same in both pictures, in whatever colours, and about 0 if they differ.
pub fn likeness(word: &Word, first_letter: u32, before: &Planes, after: &Planes) -> f32 {
    // The rim may hold a bar's edge, or a neighbour's letters.
    let area = inset(word.area, word.area.height / 8);
    let step = |picture: &Planes, (x, y): (u32, u32)| {
        f32::from(picture.luma[(x, y)].0[0]) - f32::from(picture.luma[(x.saturating_sub(1), y)].0[0])
    };
    let sums = |area: Rect| {
        area.points().fold([0.0; 3], |[both, old, new], at| {
            let (a, b) = (step(before, at), step(after, at));
            [both + a * b, old + a * a, new + b * b]
        })
    };
    // The least alike letter counts. One may be all that tells two disks apart, and a hot key has other colours.
    let letters = word.text.chars().count().max(1) as u32;
    let edge = |letter: u32| word.area.x + word.area.width * letter / letters;
    let cells = (first_letter..letters)
        .map(|it| Rect::from_edges(edge(it), area.y, edge(it + 1), area.bottom()).intersection(area));
    let cells = Vec::from_iter(cells.map(sums));
    let mean = |at: usize| cells.iter().map(|it| it[at]).sum::<f32>() / letters as f32;
    let has_ink = |[_, old, new]: &&[f32; 3]| *old > mean(1) / 8.0 || *new > mean(2) / 8.0;
    cells
        .iter()
        .filter(has_ink)
        .map(|[both, old, new]| both.abs() / (old * new).sqrt().max(1.0))
        .fold(1.0, f32::min)
}
