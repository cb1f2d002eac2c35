//! Recognised words, each with its bounding box and the certainty of its characters.

use std::ops::Range;

use base::clock::Timestamp;
use image::GrayImage;
use picture::{dimensions, median};
use protocol::{Rect, Size};

use crate::ctc::{Certainty, Letter};
use crate::line::TextLine;
use crate::script::FOREIGN;
use crate::strip::Strip;

/// Below this probability, a character is marked as doubtful.
pub const DOUBT_THRESHOLD: f32 = 0.8;
/// The reader network takes one step for every two columns of a strip.
const COLUMNS_PER_STEP: u32 = 2;
/// The network is trained to emit each letter this many columns after the letter's middle.
const LAG_COLUMNS: u32 = 11;
/// A letter ends within this many columns of where its middle seems to be.
const MAX_LETTER_RADIUS: u32 = 18;

#[derive(Debug, Clone, PartialEq)]
pub struct Word {
    pub text: String,
    pub area: Rect,
    /// The certainty of each character of `text`.
    pub(super) certainties: Vec<Certainty>,
    /// The luma behind the word.
    pub(super) background: u8,
    /// The picture's edge hid a part of its letters.
    pub(super) is_cut_off: bool,
    pub track: Track,
}

/// What a [`ScreenReader`](crate::ScreenReader) knows of a word's line from earlier frames.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Track {
    /// The id stays the same while the line moves, fades, grows or changes in part.
    pub line: u64,
    /// The time of the first frame in which the line read as it does now.
    pub since: Timestamp,
    /// The line has moved along with much of the screen.
    pub has_scrolled: bool,
}

impl Word {
    pub(super) fn new(
        letters: impl Iterator<Item = (char, Certainty)>,
        place: TextLine,
        luma: &GrayImage,
    ) -> Self {
        let (text, certainties) = letters.unzip();
        let area = place.area().intersection(dimensions(luma).to_rect());
        // The box of a narrow letter is nearly all ink.
        let around = area.expanded(Size { width: area.height / 4, height: 0 }, dimensions(luma));
        let is_cut_off = place.is_cut_off(luma.height());
        Self {
            text,
            area,
            certainties,
            background: median(luma, around),
            is_cut_off,
            track: Track::default(),
        }
    }

    /// Splits the letters of a strip at its spaces.
    pub(super) fn from_letters(
        letters: &[Letter],
        strip: &Strip,
        line: TextLine,
        luma: &GrayImage,
    ) -> Vec<Self> {
        let words = Vec::from_iter(letters.split(|it| it.character == ' ').flat_map(split_off_codes));
        let middle = |letter: &Letter| (letter.step * COLUMNS_PER_STEP + 1).saturating_sub(LAG_COLUMNS);
        let gaps = strip.gaps();
        let widest_gap = |near: Range<u32>| {
            let gaps = gaps.iter().filter(|gap| gap.start < near.end && near.start < gap.end);
            gaps.max_by_key(|gap| gap.len()).cloned()
        };
        let word = |(at, letters): (usize, &&[Letter])| {
            let (first, last) = (middle(&letters[0]), middle(&letters[letters.len() - 1]));
            let before = words[..at].last().and_then(|word| word.last()).map_or(0, middle);
            let after = words.get(at + 1).map_or(u32::MAX, |word| middle(&word[0]));
            let left =
                widest_gap(before.max(first.saturating_sub(MAX_LETTER_RADIUS))..first).map(|gap| gap.end);
            let right = widest_gap(last..after.min(last + MAX_LETTER_RADIUS)).map(|gap| gap.start);
            // Italics and underlined words may have no gaps.
            let found = left.zip(right).filter(|(left, right)| left < right);
            let (left, right) =
                found.unwrap_or((first.saturating_sub(MAX_LETTER_RADIUS / 3), last + MAX_LETTER_RADIUS / 3));
            let place = TextLine { left: strip.picture_x(left), right: strip.picture_x(right), ..line };
            Self::new(letters.iter().map(|it| (it.character, it.certainty)), place, luma)
        };
        words.iter().enumerate().map(word).collect()
    }

    /// An icon before a line may be read as one symbol or letter. A digit is kept even so.
    pub(super) fn is_icon(&self) -> bool {
        self.certainties.len() == 1
            && self.confidence() < 0.5
            && !self.text.contains(|it: char| it.is_numeric() || it == FOREIGN)
    }

    /// Without serifs, `I`, `l` and `|` are one stroke. Where it opens a sentence, as in "I agree", it is the first.
    pub(super) fn is_pronoun_before(&self, next: &Self) -> bool {
        let alternative = self.certainties.first().and_then(|it| it.alternative);
        matches!((self.text.as_str(), alternative), ("I" | "l", _) | ("|", Some('I' | 'l')))
            && self.is_doubtful()
            && next.text.starts_with(|it: char| it.is_ascii_lowercase())
            && next.area.x <= self.area.right() + next.area.height
    }

    /// Makes this stroke an `I`. It stays doubtful.
    pub(super) fn make_pronoun(&mut self) {
        let read = std::mem::replace(&mut self.text, "I".into());
        if read != self.text {
            self.certainties[0].alternative = read.chars().next();
        }
    }

    /// Trims unknown symbols, which are mostly icons, from both ends. A word with no letter is emptied.
    pub(super) fn trim_foreign(&mut self) {
        let is_void = self.text.contains(FOREIGN) && !self.text.contains(char::is_alphanumeric);
        let kept = if is_void { "" } else { self.text.trim_matches(FOREIGN) };
        let start = self.text.chars().take_while(|&it| it == FOREIGN).count();
        self.certainties = self.certainties[start..][..kept.chars().count()].into();
        self.text = kept.into();
    }

    pub fn is_doubtful(&self) -> bool {
        self.confidence() < DOUBT_THRESHOLD
    }

    /// Returns the probability of the least certain character, from 0 to 1.
    pub fn confidence(&self) -> f32 {
        self.certainties.iter().map(|it| it.probability).fold(1.0, f32::min)
    }
}

/// Chinese and Japanese have no space around a code, and Tesseract would not read the code accurately.
fn split_off_codes(word: &[Letter]) -> Vec<&[Letter]> {
    let runs = word.chunk_by(|a, b| (a.character == FOREIGN) == (b.character == FOREIGN));
    if word.iter().filter(|it| it.character.is_numeric()).count() >= 2 {
        runs.collect()
    } else {
        Vec::from_iter(Some(word).filter(|word| !word.is_empty()))
    }
}
