//! A picture of the screen with its text, and the geometry of that text.

use std::sync::Arc;

use ocr::{OcrPage, Phrase, Word};
use picture::{Planes, Yuv};
use protocol::Rect;

use super::pixels::fill;

/// Backgrounds this close are one.
pub const COLOUR_TOLERANCE: u8 = 12;
/// These symbols precede the selected row of a text menu, or a row that opens another.
const MARKERS: [char; 7] = ['*', '>', '»', '→', '▶', '►', '▸'];

const OPENING: [char; 3] = ['<', '[', '«'];
const CLOSING: [char; 3] = ['>', ']', '»'];

#[derive(Clone)]
pub struct View {
    pub picture: Planes,
    pub page: Arc<OcrPage>,
    /// The page's phrases, without what only draws a field.
    phrases: Arc<[Phrase]>,
    /// The letters have one width, as in text mode.
    pub is_monospaced: bool,
}

/// Some words of one row.
#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    pub text: String,
    pub area: Rect,
}

impl View {
    pub fn new(picture: Planes, page: OcrPage) -> Self {
        let is_monospaced = is_monospaced(&page);
        let cleaned = |word| {
            let word = without_filler(word);
            if is_monospaced {
                Vec::from_iter(word)
            } else {
                word.iter().flat_map(split_at_borders).collect()
            }
        };
        let phrases = page.phrases().map(|it| Phrase::new(it.words.iter().flat_map(cleaned).collect()));
        Self {
            picture,
            phrases: phrases.filter(|it| !it.words.is_empty()).collect(),
            page: page.into(),
            is_monospaced,
        }
    }

    /// Returns this text on a later picture of the same size.
    pub fn with_picture(&self, picture: Planes) -> Self {
        Self { picture, ..self.clone() }
    }

    pub fn phrases(&self) -> impl Iterator<Item = &Phrase> {
        self.phrases.iter()
    }

    pub fn words(&self) -> impl Iterator<Item = &Word> {
        self.phrases().flat_map(|phrase| &phrase.words)
    }

    /// Returns the words of each phrase that `is_wanted`, in the order of reading.
    pub fn runs(&self, is_wanted: impl Fn(&Word) -> bool) -> Vec<Run> {
        let parts = self.phrases().flat_map(|it| it.words.chunk_by(|a, b| is_wanted(a) == is_wanted(b)));
        parts
            .filter(|words| is_wanted(&words[0]))
            .map(|words| Run::from(&Phrase::new(words.into())))
            .collect()
    }

    /// Returns the text within an area, row by row.
    pub fn rows_in(&self, area: Rect) -> Vec<Run> {
        rows(self.runs(|word| is_inside(word, area)))
    }

    /// Returns the text of the row through `area`, across the screen.
    pub fn row_at(&self, area: Rect) -> Option<Run> {
        let middle = area.centre()[1];
        // A caret may lie just below its letters.
        let is_on_row = |it: &Word| (it.area.y..it.area.bottom() + it.area.height / 4).contains(&middle);
        rows(self.runs(is_on_row)).into_iter().next()
    }

    pub fn background(&self, text: Rect) -> Yuv {
        fill(&self.picture, text)
    }

    /// Returns whether nothing but the background of `from` lies between it and the column `to`.
    pub fn is_plain_between(&self, from: Rect, to: u32) -> bool {
        let (background, y) = (self.background(from), from.y + from.height / 3);
        let margin = from.height / 4;
        let columns = if to > from.x {
            from.right() + margin..to.saturating_sub(margin)
        } else {
            to + margin..from.x.saturating_sub(margin)
        };
        columns.into_iter().all(|x| self.picture.pixel(x, y).distance(background) <= 2 * COLOUR_TOLERANCE)
    }
}

impl From<&Phrase> for Run {
    fn from(phrase: &Phrase) -> Self {
        Self { text: phrase.text.clone(), area: phrase.area }
    }
}

impl Run {
    pub fn has_letter_or_digit(&self) -> bool {
        self.text.contains(char::is_alphanumeric)
    }

    pub fn has_marker(&self) -> bool {
        self.text.starts_with(MARKERS)
    }

    /// Returns whether it is in brackets, as text mode draws a button or a setting's value. OCR may lose one.
    pub fn is_bracketed(&self) -> bool {
        let count = |brackets: [char; 3]| self.text.matches(brackets).count();
        match (self.text.starts_with(OPENING), self.text.ends_with(CLOSING)) {
            (true, true) => count(OPENING) == 1,
            (true, false) => count(CLOSING) == 0,
            (false, true) => count(OPENING) == 0,
            (false, false) => false,
        }
    }

    /// Returns the text without the signs that only draw a menu or a field.
    pub fn name(&self) -> String {
        let mut text = self.text.as_str();
        if self.is_bracketed() {
            text = text.trim_start_matches(OPENING).trim_end_matches(CLOSING);
        }
        let unmarked = text.strip_prefix(MARKERS).filter(|it| !it.starts_with(MARKERS));
        match unmarked.unwrap_or(text).trim_matches([' ', '_', '|']).trim_end_matches(':') {
            // In a console's font, these differ by one dot.
            "0k" | "0K" => "OK".into(),
            name => name.into(),
        }
    }
}

/// A word is narrower than its cells by about a quarter of one.
fn is_monospaced(page: &OcrPage) -> bool {
    let words =
        page.phrases().flat_map(|it| &it.words).map(|it| (it.area.width as f32, it.text.chars().count()));
    let mut widths =
        Vec::from_iter(words.filter(|it| it.1 >= 5).map(|(width, letters)| width / (letters as f32 - 0.25)));
    widths.sort_by(f32::total_cmp);
    let Some(typical) = widths.get(widths.len() / 2) else { return true };
    6 * widths.iter().filter(|&it| (it / typical - 1.0).abs() > 0.06).count() <= widths.len()
}

/// Text mode fills the rest of a field with underscores.
fn without_filler(word: &Word) -> Option<Word> {
    let mut word = word.clone();
    word.text = word.text.split("___").next().unwrap_or_default().trim_end_matches('_').into();
    Some(word).filter(|it| !it.text.is_empty() && !it.text.starts_with("-----"))
}

/// OCR reads the side of a field or a button as `|`, and may join the words on both sides of it.
fn split_at_borders(word: &Word) -> Vec<Word> {
    let x = |letters: usize| {
        word.area.x + word.area.width * letters as u32 / word.text.chars().count().max(1) as u32
    };
    let mut start = 0;
    let parts = word.text.split('|').map(|text| {
        let (mut part, end) = (word.clone(), start + text.chars().count());
        part.text = text.into();
        part.area = Rect::from_edges(x(start), word.area.y, x(end), word.area.bottom());
        start = end + 1;
        part
    });
    parts.filter(|it| !it.text.is_empty()).collect()
}

pub fn is_inside(word: &Word, area: Rect) -> bool {
    word.area.fraction_inside(area) > 0.5
}

pub fn are_level(a: Rect, b: Rect) -> bool {
    2 * a.centre()[1].abs_diff(b.centre()[1]) <= a.height.min(b.height)
}

/// A marker may shift a row by a letter.
pub fn are_aligned(a: Rect, b: Rect) -> bool {
    a.x.abs_diff(b.x) <= a.height.min(b.height)
}

/// Joins runs into rows, from top to bottom.
pub fn rows(mut runs: Vec<Run>) -> Vec<Run> {
    runs.sort_by_key(|it| it.area.centre()[1]);
    let join = |row: &mut [Run]| {
        row.sort_by_key(|it| it.area.x);
        let text = Vec::from_iter(row.iter().map(|it| it.text.as_str())).join(" ");
        Run { text, area: row.iter().map(|it| it.area).reduce(Rect::union).unwrap_or_default() }
    };
    runs.chunk_by_mut(|a, b| are_level(a.area, b.area)).map(join).collect()
}
