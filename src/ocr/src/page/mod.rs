//! Groups recognised words into phrases, rows and blocks.

pub mod turned;

use std::sync::Arc;

use image::GrayImage;
use picture::Planes;
use protocol::Rect;
use turned::TurnedText;

use crate::layout::{TextBlock, gap};
use crate::line::TextLine;
use crate::phrase::Phrase;
use crate::selection::Strength;
use crate::word::Word;
use crate::{layout, selection};

/// Words whose backgrounds differ by more levels than this belong to different items.
const MAX_BACKGROUND_STEP: u8 = 40;
/// Symbols further than this many heights from any word are mostly icons.
const MAX_SYMBOL_DISTANCE: u32 = 6;

#[derive(Debug, Clone, Default)]
pub struct OcrPage {
    /// The legible phrases, in reading order.
    blocks: Vec<TextBlock>,
    /// All phrases, row by row across the whole picture, including those too uncertain to show.
    all: Vec<Phrase>,
    /// Something is marked as selected for a weak clue alone.
    pub(crate) has_faint_mark: bool,
    pub(crate) turned: Option<Arc<TurnedText>>,
}

impl OcrPage {
    /// Builds a page. `luma` shows the borders of panes, and `colours`, if given, the selected item.
    pub(crate) fn from_lines(lines: &[Vec<Word>], luma: &GrayImage, colours: Option<&Planes>) -> Self {
        let parts = lines.iter().flat_map(|words| words.chunk_by(may_share_phrase));
        Self::new(parts.map(|words| Phrase::new(words.into())).collect(), Some(luma), colours)
    }

    #[cfg(any(test, feature = "testing"))]
    pub fn from_phrases(phrases: Vec<Phrase>) -> Self {
        Self::new(phrases, None, None)
    }

    /// Sets text on a grid. Two or more spaces separate phrases, and one in braces is selected.
    #[cfg(any(test, feature = "testing"))]
    pub fn typeset(screen: &str) -> Self {
        let mut phrases = Vec::new();
        let mut marks = Vec::new();
        for (row, line) in (0..).zip(screen.lines()) {
            for part in line.split("  ").map(str::trim).filter(|part| !part.is_empty()) {
                let column = line[..part.as_ptr() as usize - line.as_ptr() as usize].chars().count() as u32;
                let phrase = Phrase::typeset(part.trim_matches(['{', '}']), 10 * column, 20 * row);
                marks.extend(part.starts_with('{').then_some(phrase.area));
                phrases.push(phrase);
            }
        }
        let mut page = Self::from_phrases(phrases);
        for phrase in page.blocks.iter_mut().flatten().flatten() {
            phrase.is_highlighted = marks.contains(&phrase.area);
        }
        page
    }

    fn new(parts: Vec<Phrase>, luma: Option<&GrayImage>, colours: Option<&Planes>) -> Self {
        let mut legible = Vec::new();
        let mut all = Vec::new();
        for row in layout::rows(parts) {
            let words = Vec::from_iter(row.iter().flat_map(|part| &part.words));
            let has_card_fields = words.windows(3).any(are_card_fields);
            let phrases = row
                .chunk_by(|left, right| is_one_phrase(left, right, has_card_fields))
                .map(|parts| Phrase::new(parts.iter().flat_map(|part| part.words.clone()).collect()));
            let phrases = Vec::from_iter(phrases);
            let is_shown =
                |it: &&Phrase| it.is_legible() && phrases.iter().any(|other| is_text_near(other, it));
            legible.extend(phrases.iter().filter(is_shown).cloned());
            all.extend(phrases);
        }
        let weakest = colours.and_then(|colours| selection::mark(&mut legible, colours));
        Self {
            blocks: layout::blocks(legible, luma),
            all,
            has_faint_mark: weakest == Some(Strength::Weak),
            turned: None,
        }
    }

    pub fn text(&self) -> String {
        self.text_where(|_| true)
    }

    /// Returns the whole phrases that overlap `region`, since a number means little without its label.
    pub fn text_at(&self, region: Rect) -> String {
        self.text_where(|phrase| overlaps(phrase, region))
    }

    pub fn blocks(&self) -> &[TextBlock] {
        &self.blocks
    }

    pub fn rows(&self) -> impl Iterator<Item = &[Phrase]> {
        self.blocks.iter().flatten().map(Vec::as_slice)
    }

    /// Returns the legible phrases, in reading order.
    pub fn phrases(&self) -> impl Iterator<Item = &Phrase> {
        self.rows().flatten()
    }

    /// Returns all phrases row by row across the blocks, including those with low confidence.
    pub fn all_phrases(&self) -> impl Iterator<Item = &Phrase> {
        self.all.iter()
    }

    fn text_where(&self, wanted: impl Fn(&Phrase) -> bool) -> String {
        let rows = self.rows().map(|row| {
            Vec::from_iter(row.iter().filter(|phrase| wanted(phrase)).map(|phrase| phrase.text.as_str()))
                .join(" ")
        });
        Vec::from_iter(rows.filter(|row| !row.is_empty())).join("\n")
    }
}

fn overlaps(phrase: &Phrase, region: Rect) -> bool {
    phrase.words.iter().any(|word| word.area.fraction_inside(region) > 0.4)
}

/// A text dialog's buttons may be only a space apart, and a bracket is too thin to tell its background.
fn may_share_phrase(left: &Word, right: &Word) -> bool {
    let are_buttons = left.text.ends_with('>') && right.text.starts_with('<');
    !are_buttons && left.background.abs_diff(right.background) <= MAX_BACKGROUND_STEP
}

fn is_text_near(other: &Phrase, phrase: &Phrase) -> bool {
    other.has_letter_or_digit() && gap(other.area, phrase.area)[0] <= MAX_SYMBOL_DISTANCE * phrase.area.height
}

fn is_digits(text: &str, min: usize) -> bool {
    (min..=4).contains(&text.len()) && text.parse::<u16>().is_ok()
}

/// A form's fields for a card are evenly spaced, however wide they are.
fn are_card_fields(words: &[&Word]) -> bool {
    let [first, second, third] = words else { return false };
    let pitch = |left: &Word, right: &Word| right.area.x.abs_diff(left.area.x);
    let is_even = pitch(first, second).abs_diff(pitch(second, third)) <= 2 * first.area.height;
    is_even
        && first.text.starts_with(['2', '3', '4', '5', '6'])
        && is_digits(&first.text, 4)
        && is_digits(&second.text, 4)
        && is_digits(&third.text, 1)
}

fn is_one_phrase(left: &Phrase, right: &Phrase, has_card_fields: bool) -> bool {
    let [gap, _] = gap(left.area, right.area);
    let height = left.area.height.min(right.area.height);
    // A form may have a box for each four digits of a card, which can be masked only together.
    let neighbours = left.words.last().zip(right.words.first());
    let is_card = match neighbours {
        Some((last, first)) if has_card_fields => is_digits(&last.text, 4) && is_digits(&first.text, 1),
        _ => is_digits(&left.text, 4) && is_digits(&right.text, 1) && gap <= 9 * height,
    };
    let may_share = neighbours.is_some_and(|(a, b)| may_share_phrase(a, b));
    let is_similar_size = left.area.height.max(right.area.height) <= 2 * height;
    // A log pads what it puts in brackets, as in `[  OK  ]`.
    let is_bracketed =
        (left.text.ends_with('[') || right.text.starts_with(']')) && gap <= MAX_SYMBOL_DISTANCE * height;
    let are_level = !TextLine::of_area(left.area).steps_to(TextLine::of_area(right.area));
    is_card || (gap <= height || is_bracketed) && may_share && is_similar_size && are_level
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buttons_that_are_one_space_apart_are_two_phrases() {
        let buttons = vec![Phrase::typeset("< OK >", 0, 0), Phrase::typeset("<Cancel>", 70, 0)];
        assert_eq!(OcrPage::from_phrases(buttons).phrases().count(), 2);
    }

    #[test]
    fn the_wide_fields_of_a_card_are_one_phrase_and_uneven_columns_are_not() {
        let count_phrases = |places: [u32; 4]| {
            let groups = ["Visa 4539", "1488", "0343", "6467"].into_iter().zip(places);
            OcrPage::from_phrases(groups.map(|(text, x)| Phrase::typeset(text, x, 80)).collect())
                .phrases()
                .count()
        };
        assert_eq!(count_phrases([30, 480, 880, 1280]), 1);
        assert_eq!(count_phrases([30, 430, 1030, 1830]), 4);
    }
}
