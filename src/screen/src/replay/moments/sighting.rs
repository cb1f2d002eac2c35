//! Turns the stream's lines into sightings: one for each time that a person would say a text was shown.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use base::text::is_unspaced;
use capture::stream::{Arrival, Line};

use super::{FLASH, Window, length};

/// A fade or a slide may be unreadable for this long between two readings.
const MAX_COPY_GAP: Duration = Duration::from_millis(300);
/// A pointer hides this many letters.
const MAX_HIDDEN_LETTERS: usize = 2;
/// A line lists no more doubts than this, however garbled it is.
const GARBLED_DOUBTS: usize = 4;
/// In a line this long, a letter or two that change are a pointer at rest, and no news.
const MIN_PROSE_LETTERS: usize = 32;

#[derive(Debug, Clone)]
pub struct Sighting {
    /// The best of its readings.
    pub line: Arc<Line>,
    /// From its first copy to its last, within the window.
    pub span: Range<Timestamp>,
    /// How its first copy came.
    pub arrival: Arrival,
    pub role: Role,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Content,
    /// One value of a clock, a counter or a progress figure.
    Counter,
    /// It is there for most of the time, and only something else has come and gone.
    Backdrop,
}

impl Sighting {
    pub fn new(line: &Arc<Line>, window: &Window) -> Self {
        Self { line: Arc::clone(line), span: window.clamp(line), arrival: line.arrival, role: Role::Content }
    }

    pub fn letters(&self) -> usize {
        self.line.text.chars().filter(|it| it.is_alphanumeric()).count()
    }

    /// Returns whether this is an icon, a texture or a row that an edge has cut.
    pub fn is_scrap(&self) -> bool {
        let is_sign = !self.line.text.contains(|it: char| it.is_numeric() || is_unspaced(it));
        let letters = self.letters();
        letters < 2 && is_sign || self.line.doubts.len() * 3 > letters
    }

    pub fn has_word(&self) -> bool {
        let mut runs = self.line.text.split(|it: char| !it.is_alphabetic());
        runs.any(|run| run.chars().map(|it| 1 + usize::from(is_unspaced(it))).sum::<usize>() >= 3)
    }

    fn is_flash(&self) -> bool {
        length(&self.span) < FLASH
    }

    /// Returns whether `next`, in the same place, is this text again.
    fn is_copied_by(&self, next: &Self) -> bool {
        let is_misreading = |it: &Self| match it.line.doubts.len() {
            _ if !it.is_flash() => false,
            0 => self.is_partly_hidden_in(next),
            GARBLED_DOUBTS.. => true,
            doubts => self.is_within_edits(next, MAX_HIDDEN_LETTERS * (1 + doubts)),
        };
        self.line.text == next.line.text
            || next.arrival == Arrival::Changed && (is_misreading(self) || is_misreading(next))
    }

    fn is_partly_hidden_in(&self, next: &Self) -> bool {
        self.line.text.matches(char::is_numeric).eq(next.line.text.matches(char::is_numeric))
            && self.is_within_edits(next, MAX_HIDDEN_LETTERS)
    }

    fn is_within_edits(&self, other: &Self, edits: usize) -> bool {
        let letters = |it: &Self| String::from_iter(it.line.text.chars().filter(|it| it.is_alphanumeric()));
        self.letters().abs_diff(other.letters()) <= edits
            && strsim::levenshtein(&letters(self), &letters(other)) <= edits
    }

    fn absorb(&mut self, copy: Self) {
        let quality = |it: &Self| (!it.is_flash(), std::cmp::Reverse(it.line.doubts.len()), length(&it.span));
        let is_better = quality(&copy) > quality(self);
        self.span.end = self.span.end.max(copy.span.end);
        if is_better {
            self.line = copy.line;
        }
    }

    /// Returns whether `next`, in the same place, differs only in its figures.
    fn is_counted_on_by(&self, next: &Self) -> bool {
        let [ours, theirs] = [self, next].map(|it| it.line.text.matches(char::is_alphabetic));
        ours.eq(theirs) || !self.has_word() && !next.has_word()
    }
}

/// Returns the sightings in the order in which they began.
pub fn collect(lines: &[Arc<Line>], window: &Window) -> Vec<Sighting> {
    let whole = lines.iter().filter(|line| line.arrival != Arrival::Fragment);
    let mut readings = Vec::from_iter(whole.map(|line| Sighting::new(line, window)));
    readings.retain(|it| !it.span.is_empty() && !it.is_scrap());
    readings.sort_by_key(|it| it.span.start);

    let mut sightings = Vec::<Sighting>::new();
    // These are the sightings that a copy could still follow, each with the value that it replaced.
    let mut recent = Vec::<(usize, Option<usize>)>::new();
    for mut next in readings {
        if next.line.has_scrolled {
            sightings.push(next);
            continue;
        }
        recent.retain(|&(at, _)| next.span.start - sightings[at].span.end <= MAX_COPY_GAP);
        let in_place = Vec::from_iter(recent.iter().rev().copied().filter(|&(at, _)| {
            let Line { area, denied_phrase, .. } = &*sightings[at].line;
            area.intersects(next.line.area) && *denied_phrase == next.line.denied_phrase
        }));
        if let Some(&(at, _)) = in_place.iter().find(|(at, _)| sightings[*at].is_copied_by(&next)) {
            sightings[at].absorb(next);
            continue;
        }
        let replaced = in_place.iter().find(|(at, _)| sightings[*at].is_counted_on_by(&next));
        // Words with a figure that changes once, as a status code does, are no counter.
        if let Some(&(at, before)) = replaced.filter(|(_, before)| before.is_some() || !next.has_word()) {
            before.into_iter().chain([at]).for_each(|at| sightings[at].role = Role::Counter);
            next.role = Role::Counter;
        }
        let is_prose = next.letters() >= MIN_PROSE_LETTERS;
        if let Some(&(at, _)) =
            in_place.iter().find(|it| is_prose && sightings[it.0].is_partly_hidden_in(&next))
        {
            next.role = Role::Backdrop;
            // A message that has only just come is still one, whatever then covers it.
            if sightings[at].arrival == Arrival::AtStart {
                sightings[at].role = Role::Backdrop;
            }
        }
        recent.push((sightings.len(), replaced.map(|&(at, _)| at)));
        sightings.push(next);
    }
    mark_backdrop(&mut sightings, window);
    sightings
}

/// Marks the texts that come back to their place, and are there at both ends or for most of the window.
fn mark_backdrop(sightings: &mut [Sighting], window: &Window) {
    let mut by_text = HashMap::<&str, Vec<Vec<usize>>>::new();
    for (at, it) in sightings.iter().enumerate().filter(|(_, it)| !it.line.has_scrolled) {
        let places = by_text.entry(&it.line.text).or_default();
        match places.iter_mut().find(|place| sightings[place[0]].line.area.intersects(it.line.area)) {
            Some(place) => place.push(at),
            None => places.push(vec![at]),
        }
    }
    let is_backdrop = |place: &Vec<usize>| {
        let [first, .., last] = place[..] else { return false };
        let shown: Duration = place.iter().map(|&at| length(&sightings[at].span)).sum();
        (sightings[first].span.start..sightings[last].span.end) == window.span
            || shown * 2 > length(&window.span)
    };
    let backdrop = Vec::from_iter(by_text.into_values().flatten().filter(is_backdrop).flatten());
    backdrop.into_iter().for_each(|at| sightings[at].role = Role::Backdrop);
}
