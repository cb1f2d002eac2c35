//! Words and lines with their places on a page, from a PDF's text layer or from OCR.

use base::text::{is_unspaced, needs_space_between};
use protocol::Rect;

use crate::vault::reader::table::SEPARATOR;

#[derive(Debug, Clone)]
pub struct Word {
    pub text: String,
    pub area: Rect,
}

/// A run of words with no wide gap, so a row of a table has one for each cell.
#[derive(Debug, Clone)]
pub struct Line {
    /// They run from left to right, and there is at least one.
    pub words: Vec<Word>,
    pub area: Rect,
    /// Consecutive lines with the same number are one paragraph.
    pub paragraph: usize,
    /// Its place in the order of reading.
    pub(super) order: usize,
}

impl Line {
    pub fn new(words: Vec<Word>, paragraph: usize) -> Option<Self> {
        let area = words.iter().map(|word| word.area).reduce(Rect::union)?;
        Some(Self { words, area, paragraph, order: 0 })
    }

    pub fn text(&self) -> String {
        let mut words = Vec::from_iter(&self.words);
        if 2 * words.iter().filter(|word| word.text.contains(is_right_to_left)).count() >= words.len() {
            words.reverse();
            let is_left_to_right = |word: &&Word| word.text.contains(|it: char| it.is_ascii_alphabetic());
            words.chunk_by_mut(|a, b| is_left_to_right(a) && is_left_to_right(b)).for_each(<[_]>::reverse);
        }
        let mut text = String::new();
        for (index, word) in words.iter().enumerate() {
            match index.checked_sub(1).map(|before| words[before].area.right()) {
                Some(end) if word.area.x > end + 2 * self.area.height => text += SEPARATOR,
                _ if needs_space(&text, &word.text) => text.push(' '),
                _ => {}
            }
            text += &word.text;
        }
        text
    }

    /// Adds a line that stands to its right.
    pub(super) fn extend(&mut self, other: Self) {
        self.area = self.area.union(other.area);
        self.words.extend(other.words);
    }

    /// Takes the words from `first` on, which must leave some on both sides.
    pub(super) fn split_off(&mut self, first: usize) -> Self {
        let part =
            |words| Self { order: self.order, ..Self::new(words, self.paragraph).expect("it has words") };
        let (left, right) = (part(self.words[..first].into()), part(self.words[first..].into()));
        *self = left;
        right
    }

    /// Returns whether it is only a bullet, or the number of a list's item.
    pub(super) fn is_marker(&self) -> bool {
        let [Word { text, .. }] = &self.words[..] else { return false };
        let label = text.trim_start_matches('(').strip_suffix(['.', ')']);
        let is_bullet =
            text.chars().count() == 1 && text.starts_with(|it| "•◦▪■●○‣·".contains(it) || is_private(it));
        is_bullet
            || label.is_some_and(|label| {
                label.len() == 1 || label.chars().all(|it| "0123456789.ivx".contains(it))
            })
    }

    pub(super) fn begins_in_lower_case(&self) -> bool {
        self.words[0].text.starts_with(|it: char| it.is_alphabetic() && !it.is_uppercase())
    }

    /// Returns whether `next` could be here because its first word did not fit before `edge`.
    pub(super) fn wraps_to(&self, next: &Self, edge: u32) -> bool {
        let first = &next.words[0];
        let width = if first.text.starts_with(is_unspaced) { next.area.height } else { first.area.width };
        let is_prose =
            self.words.len() > 1 && self.words.iter().any(|word| word.text.contains(char::is_alphabetic));
        self.area.right() + self.area.height / 3 + width > edge && (is_prose || next.begins_in_lower_case())
    }
}

/// Adds the next line of a paragraph, and mends a word that was hyphenated.
pub fn push_line(text: &mut String, line: &str, separator: char) {
    let last = text
        .strip_suffix(['-', '\u{ad}'])
        .and_then(|it| it.chars().next_back())
        .filter(|it| it.is_alphabetic());
    let goes_on = |last: char| {
        line.starts_with(|next: char| next.is_lowercase() || next.is_uppercase() && last.is_uppercase())
    };
    if last.is_some_and(goes_on) {
        text.pop();
    } else if needs_space(text, line) {
        text.push(separator);
    }
    text.push_str(line);
}

/// Matches Hebrew and Arabic letters.
pub fn is_right_to_left(character: char) -> bool {
    matches!(character, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
        && !character.is_numeric()
}

/// Matches the characters that mean something only in one font.
pub fn is_private(character: char) -> bool {
    matches!(character, '\u{e000}'..='\u{f8ff}' | '\u{f0000}'..)
}

fn needs_space(before: &str, after: &str) -> bool {
    before.chars().next_back().zip(after.chars().next()).is_some_and(needs_space_between)
}
