//! Joins the phrases of a block that continue each other, along a row or on the next line.

use std::ops::Range;

use ocr::Phrase;
use protocol::Rect;

/// Phrases of a row that are further apart than this many heights are unrelated, unless one labels the other.
const MAX_GAP_HEIGHTS: u32 = 4;
/// A line with fewer words has not been wrapped, if a capital follows it.
const MIN_WRAPPED_WORDS: usize = 4;
/// A piece is compared with the ends of this many passages, which is one for each column.
const MAX_COLUMNS: usize = 8;

/// One phrase as words, each with its place.
pub struct Piece<'a> {
    words: Vec<(&'a str, Rect)>,
    area: Rect,
}

#[derive(Default)]
pub struct Passage {
    /// Words are parted by a space, and rows by a line end.
    pub text: String,
    words: Vec<PlacedWord>,
}

struct PlacedWord {
    bytes: Range<usize>,
    area: Rect,
    piece: usize,
}

impl<'a> From<&'a Phrase> for Piece<'a> {
    fn from(phrase: &'a Phrase) -> Self {
        Self {
            words: phrase.words.iter().map(|word| (word.text.as_str(), word.area)).collect(),
            area: phrase.area,
        }
    }
}

impl<'a> Piece<'a> {
    /// Places the words as if all characters were equally wide.
    pub fn estimate(text: &'a str, area: Rect) -> Self {
        let length = text.chars().count().max(1) as u32;
        let mut start = 0;
        let words = text.split(' ').map(|word| {
            let end = start + word.chars().count() as u32;
            let [left, right] =
                [std::mem::replace(&mut start, end + 1), end].map(|it| it * area.width / length);
            (word, Rect { x: area.x + left, width: right - left, ..area })
        });
        Self { words: words.filter(|(word, _)| !word.is_empty()).collect(), area }
    }

    /// Returns what stands between the two, if `next` continues this one.
    fn separator_before(&self, next: &Self) -> Option<char> {
        let (&(last, _), &(first, _)) = self.words.last().zip(next.words.first())?;
        let (here, there) = (self.area, next.area);
        let height = here.height.max(there.height);
        if here.centre()[1].abs_diff(there.centre()[1]) * 2 <= height {
            let is_label = last.ends_with(':') || first.starts_with(['[', '<', ':']);
            let is_near = there.x.saturating_sub(here.right()) <= MAX_GAP_HEIGHTS * height;
            return (here.x < there.x && (is_near || is_label)).then_some(' ');
        }
        let is_below = here.y < there.y && there.y <= here.bottom() + height;
        let is_next_item = self.words.len() < MIN_WRAPPED_WORDS
            && last.ends_with(char::is_alphanumeric)
            && first.starts_with(char::is_uppercase);
        (is_below && here.x < there.right() && there.x < here.right() && !is_next_item).then_some('\n')
    }
}

pub fn is_inside(area: Rect, region: Rect) -> bool {
    let [x, y] = area.centre();
    region.intersects(Rect { x, y, width: 1, height: 1 })
}

pub fn join(block: &[Piece<'_>], region: Option<Rect>) -> Vec<Passage> {
    let mut passages = Vec::<Passage>::new();
    for (index, piece) in block.iter().enumerate() {
        let continued = passages.iter().enumerate().rev().take(MAX_COLUMNS).find_map(|(at, passage)| {
            Some((at, block[passage.words.last()?.piece].separator_before(piece)?))
        });
        let (mut passage, mut separator) = match continued {
            Some((at, separator)) => (passages.remove(at), Some(separator)),
            None => (Passage::default(), None),
        };
        for &(word, area) in
            piece.words.iter().filter(|it| region.is_none_or(|region| is_inside(it.1, region)))
        {
            passage.text.extend(separator.replace(' '));
            let start = passage.text.len();
            passage.text.push_str(word);
            passage.words.push(PlacedWord { bytes: start..passage.text.len(), area, piece: index });
        }
        passages.extend((!passage.words.is_empty()).then_some(passage));
    }
    passages
}

impl Passage {
    /// Returns the bounds of the words that `range` touches, and their pieces.
    pub fn locate(&self, range: &Range<usize>) -> Option<(Rect, Vec<usize>)> {
        let touched = || self.words.iter().filter(|word| word.overlaps(range));
        let mut pieces = Vec::from_iter(touched().map(|word| word.piece));
        pieces.dedup();
        Some((touched().map(|word| word.area).reduce(Rect::union)?, pieces))
    }

    /// Returns whether `pieces` have nothing but signs outside `range`.
    pub fn is_all_of(&self, range: &Range<usize>, pieces: &[usize]) -> bool {
        let mut others =
            self.words.iter().filter(|word| pieces.contains(&word.piece) && !word.overlaps(range));
        !others.any(|word| self.text[word.bytes.clone()].contains(char::is_alphanumeric))
    }
}

impl PlacedWord {
    fn overlaps(&self, range: &Range<usize>) -> bool {
        self.bytes.start < range.end && range.start < self.bytes.end
    }
}
