//! A line that is being tracked, and what the reader knows of its phrase.

use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use ocr::{Phrase, Track, Word};

use crate::stream::Line;

/// A doubtful reading that is replaced this soon was of a passing frame of a fade.
pub const PASSING_TIME: Duration = Duration::from_millis(300);

pub struct Entry {
    pub line: Arc<Line>,
    /// The line's text as it was read, in the place where it was last seen.
    pub phrase: Phrase,
    /// When the line began, or last came back.
    pub shown_since: Timestamp,
    pub growth_steps: u8,
    pub is_seen: bool,
}

impl Entry {
    pub fn is_open(&self) -> bool {
        self.line.ended.is_none()
    }

    /// Two texts that fade into each other, or a line that an edge cuts, are read with many doubts.
    pub fn was_passing(&self) -> bool {
        self.line.ended.is_some_and(|ended| ended - self.line.began < PASSING_TIME)
            && self.line.doubts.len() > 1
            && 6 * self.phrase.doubt_count() > self.phrase.text.chars().count()
    }

    pub fn shares_track(&self, phrase: &Phrase) -> bool {
        let ends = |phrase: &Phrase| {
            [tracks(phrase).next(), tracks(phrase).next_back()].map(|track| Some(track?.line))
        };
        ends(&self.phrase).into_iter().any(|track| track.is_some() && ends(phrase).contains(&track))
    }

    /// A scroll brings another line to the same place.
    pub fn is_in_place_of(&self, phrase: &Phrase) -> bool {
        self.shares_track(phrase)
            || !self.line.has_scrolled && !has_scrolled(phrase) && self.phrase.area.intersects(phrase.area)
    }
}

/// Returns the tracks of a phrase's words. A lone bracket has too many likes for its own to be trusted.
fn tracks(phrase: &Phrase) -> impl DoubleEndedIterator<Item = Track> {
    let is_symbol = |word: &Word| word.text.len() == 1 && !word.text.contains(char::is_alphanumeric);
    let has_others = !phrase.words.iter().all(is_symbol);
    phrase.words.iter().filter(move |word| !(has_others && is_symbol(word))).map(|word| word.track)
}

pub fn track_of(phrase: &Phrase) -> u64 {
    tracks(phrase).next_back().map_or(0, |track| track.line)
}

pub fn since(phrase: &Phrase) -> Timestamp {
    tracks(phrase).map(|track| track.since).max().unwrap_or_default()
}

pub fn has_scrolled(phrase: &Phrase) -> bool {
    tracks(phrase).any(|track| track.has_scrolled)
}
