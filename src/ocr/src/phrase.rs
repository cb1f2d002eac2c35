//! Phrases, which are runs of adjacent words.

use base::text::{needs_space_between, terms};
use protocol::{Doubt, Rect};

use crate::word::{DOUBT_THRESHOLD, Word};

/// Below this mean probability, a phrase is mostly icons and texture read as letters.
const MIN_CONFIDENCE: f32 = 0.7;
/// An icon is often read as a character or two, but seldom with this much confidence.
const MIN_SHORT_CONFIDENCE: f32 = 0.85;
/// The top of a `p` is an `n`, so half a line is often misread with much confidence.
const MIN_CUT_OFF_CONFIDENCE: f32 = 0.98;
/// The distance in pixels by which two readings of one word may differ.
const MAX_SHIFT: u32 = 4;
/// More doubts would fill a model's context, and say only that the text is hard to read.
const MAX_DOUBTS: usize = 4;

#[derive(Debug, Clone, PartialEq)]
pub struct Phrase {
    pub text: String,
    pub area: Rect,
    /// This is the selected or focused item.
    pub is_highlighted: bool,
    pub words: Vec<Word>,
}

impl Phrase {
    pub fn new(words: Vec<Word>) -> Self {
        let mut text = String::new();
        for word in &words {
            let is_spaced =
                text.chars().last().zip(word.text.chars().next()).is_some_and(needs_space_between);
            text.extend(is_spaced.then_some(' ').into_iter().chain(word.text.chars()));
        }
        // A word beyond the picture's edge has an empty box.
        let areas = words.iter().map(|word| word.area).filter(|area| area.size().area() > 0);
        let area = areas.reduce(Rect::union).unwrap_or_default();
        Self { text, area, is_highlighted: false, words }
    }

    /// Builds a phrase with ten pixels per letter. A word with a `#` in it is doubtful.
    #[cfg(any(test, feature = "testing"))]
    pub fn typeset(text: &str, mut x: u32, y: u32) -> Self {
        let word = |text: &str| {
            let area = Rect { x, y, width: 10 * text.chars().count() as u32, height: 16 };
            x = area.right() + 10;
            let certainty = |it| super::ctc::Certainty {
                probability: if it == '#' { 0.3 } else { 1.0 },
                alternative: None,
            };
            Word {
                text: text.into(),
                area,
                certainties: text.chars().map(certainty).collect(),
                background: 0,
                is_cut_off: false,
                track: crate::Track::default(),
            }
        };
        Self::new(text.split(' ').map(word).collect())
    }

    pub(super) fn is_legible(&self) -> bool {
        let certainties = || self.words.iter().flat_map(|word| &word.certainties);
        let count = certainties().count();
        let mean = certainties().map(|it| it.probability).sum::<f32>() / count as f32;
        mean >= match count {
            _ if self.words.iter().any(|word| word.is_cut_off) => MIN_CUT_OFF_CONFIDENCE,
            ..3 => MIN_SHORT_CONFIDENCE,
            _ => MIN_CONFIDENCE,
        }
    }

    /// Returns the number of its characters that are doubtful.
    pub fn doubt_count(&self) -> usize {
        self.words
            .iter()
            .flat_map(|word| &word.certainties)
            .filter(|it| it.probability < DOUBT_THRESHOLD)
            .count()
    }

    pub(super) fn has_letter_or_digit(&self) -> bool {
        self.text.contains(char::is_alphanumeric)
    }

    /// Returns the first few doubts. A doubt quotes a word out of context, where it could no longer be
    /// masked, so words that `mask` alters are skipped.
    pub fn doubts(&self, mask: fn(&str) -> String) -> Vec<Doubt> {
        let masked = mask(&Vec::from_iter(self.words.iter().map(|word| word.text.as_str())).join(" "));
        let open = self.words.iter().zip(masked.split(' ')).filter(|(word, masked)| word.text == *masked);
        let doubts = open.flat_map(|(word, _)| {
            let unsure =
                word.certainties.iter().enumerate().filter(|(_, it)| it.probability < DOUBT_THRESHOLD);
            unsure.map(|(index, it)| Doubt { word: word.text.clone(), index, or: it.alternative })
        });
        doubts.take(MAX_DOUBTS).collect()
    }

    /// Returns whether this adds nothing to `whole` and is in the same place: it is `whole` half typed, or
    /// partly behind a window or the pointer.
    pub fn is_fragment_of(&self, whole: &Self) -> bool {
        let row = Rect { x: self.area.x, width: self.area.width, ..whole.area };
        if self.area.fraction_inside(row) < 0.5 || !self.area.intersects(whole.area) {
            return false;
        }
        let (kept, other): (Vec<_>, Vec<_>) =
            self.words.iter().partition(|word| whole.words.iter().any(|there| word.is_part_of(there)));
        let is_obscured = |word: &&Word| {
            terms(&word.text).is_empty() || whole.words.iter().any(|it| word.is_obscured_copy_of(it))
        };
        other.iter().all(is_obscured) && kept.len() >= other.len()
    }
}

impl Word {
    /// Returns whether this is `whole`, garbled by the pointer or mostly hidden by a window. A number never
    /// counts, since it may be all that tells two errors apart.
    fn is_obscured_copy_of(&self, whole: &Self) -> bool {
        let is_aligned = self.area.x.abs_diff(whole.area.x) <= MAX_SHIFT
            && self.area.right().abs_diff(whole.area.right()) <= MAX_SHIFT;
        let is_similar = is_aligned && strsim::normalized_levenshtein(&self.text, &whole.text) >= 0.5;
        let is_sliver = self.area.intersects(whole.area) && self.area.width * 2 < whole.area.width;
        self.confidence() < DOUBT_THRESHOLD
            && self.text.matches(char::is_numeric).count() < 2
            && (is_similar || is_sliver)
    }

    fn is_part_of(&self, whole: &Self) -> bool {
        if !self.area.intersects(whole.area) {
            return false;
        }
        let (part, all) = (terms(&self.text).concat(), terms(&whole.text).concat());
        let is_cut = all.starts_with(&part) && self.area.x.abs_diff(whole.area.x) <= MAX_SHIFT
            || all.ends_with(&part) && self.area.right().abs_diff(whole.area.right()) <= MAX_SHIFT;
        part == all || is_cut && !self.text.contains(char::is_numeric)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fragment_is_a_line_half_typed_or_half_hidden_and_never_another_message() {
        let whole = Phrase::typeset("Upload failed with code 4127 disconnected", 100, 40);
        for (text, x, y, is_fragment) in [
            ("Upload fai", 100, 40, true),
            ("iled with code 4127", 190, 41, true),
            ("Upload fa#led with code 4127 disconnected", 100, 40, true),
            ("Upload failed with code 4128 disconnected", 100, 40, false),
            ("Upload failed with code 41#8 disconnected", 100, 40, false),
            ("Upload failed with code 41", 100, 40, false),
            ("Upload failed with code 4127 connected", 100, 40, false),
            ("Upload failed", 100, 60, false),
        ] {
            assert_eq!(Phrase::typeset(text, x, y).is_fragment_of(&whole), is_fragment, "{text}");
        }
    }
}
