//! Finds text on a screen, for waits, watches and the pointer's targets.
//!
//! The phrases of a block are joined into each [`passage`] that a person would read as one. A [`literal`] or a
//! regular expression is then looked for within a passage.

mod literal;
mod passage;
#[cfg(test)]
mod tests;

use std::ops::Range;

use literal::Literal;
use ocr::OcrPage;
pub use passage::Piece;
use protocol::Rect;
use regex::{Regex, RegexBuilder};

const MAX_CHARS: usize = 200;
/// A search takes time in proportion to the text and to the compiled expression.
const MAX_REGEX_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum MatcherError {
    #[error("text: it must have 1 to {MAX_CHARS} characters")]
    TextLength,
    #[error("regex: it must have at most {MAX_CHARS} characters")]
    RegexLength,
    #[error("regex: it matches the empty text, and so any screen")]
    MatchesAnything,
    #[error("regex: {0}")]
    Regex(#[from] regex::Error),
}

#[derive(Debug, Clone)]
pub struct TextMatcher(Pattern);

#[derive(Debug, Clone)]
enum Pattern {
    Literal(Literal),
    Regex(Regex),
}

#[derive(Debug, Clone, PartialEq)]
pub struct TextMatch {
    /// The bounds of the words that matched.
    pub area: Rect,
    /// The indexes of the pieces that have them.
    pub pieces: Vec<usize>,
    /// Those pieces have no other word, as on a button.
    is_whole: bool,
}

/// How much of a label a match takes up, apart from its punctuation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Coverage {
    Part,
    Whole,
}

impl TextMatcher {
    pub fn literal(text: &str) -> Result<Self, MatcherError> {
        let literal = (text.chars().count() <= MAX_CHARS).then(|| Literal::new(text)).flatten();
        literal.map(|it| Self(Pattern::Literal(it))).ok_or(MatcherError::TextLength)
    }

    pub fn regex(pattern: &str) -> Result<Self, MatcherError> {
        if pattern.chars().count() > MAX_CHARS {
            return Err(MatcherError::RegexLength);
        }
        let regex = RegexBuilder::new(pattern).multi_line(true).size_limit(MAX_REGEX_BYTES).build()?;
        if regex.is_match("") { Err(MatcherError::MatchesAnything) } else { Ok(Self(Pattern::Regex(regex))) }
    }

    /// Searches the pieces of one block, which are in reading order. Words outside `region` are left out.
    pub fn find(&self, block: &[Piece<'_>], region: Option<Rect>) -> Vec<TextMatch> {
        let mut found = Vec::new();
        for passage in passage::join(block, region) {
            found.extend(self.ranges(&passage.text).into_iter().filter_map(|range| {
                let (area, pieces) = passage.locate(&range)?;
                Some(TextMatch { area, is_whole: passage.is_all_of(&range, &pieces), pieces })
            }));
        }
        found
    }

    pub fn coverage(&self, label: &str) -> Option<Coverage> {
        let coverage = |range: Range<usize>| {
            let rest = [&label[..range.start], &label[range.end..]];
            if rest.iter().any(|it| it.contains(char::is_alphanumeric)) {
                Coverage::Part
            } else {
                Coverage::Whole
            }
        };
        self.ranges(label).into_iter().map(coverage).max()
    }

    fn ranges(&self, text: &str) -> Vec<Range<usize>> {
        match &self.0 {
            Pattern::Literal(literal) => literal.find(text),
            Pattern::Regex(regex) => regex.find_iter(text).map(|it| it.range()).collect(),
        }
    }

    /// Returns the places to aim at. If the text stands alone anywhere, longer phrases with it are left out.
    pub fn targets(&self, page: &OcrPage) -> Vec<Rect> {
        let blocks =
            page.blocks().iter().map(|block| Vec::from_iter(block.iter().flatten().map(Piece::from)));
        let mut found = Vec::from_iter(blocks.flat_map(|block| self.find(&block, None)));
        if found.is_empty() {
            // A short label is easily too uncertain to be in a block.
            found.extend(page.all_phrases().flat_map(|phrase| self.find(&[phrase.into()], None)));
        }
        let some_are_whole = found.iter().any(|it| it.is_whole);
        found.into_iter().filter(|it| it.is_whole == some_are_whole).map(|it| it.area).collect()
    }

    /// Returns whether doubtful words on the page may be the text, misread or partly behind the pointer.
    pub fn may_be_misread_on(&self, page: &OcrPage, region: Option<Rect>) -> bool {
        let is_inside = |area: Rect| region.is_none_or(|region| passage::is_inside(area, region));
        let mut doubtful = page.all_phrases().filter(|it| it.doubt_count() > 0 && is_inside(it.area));
        doubtful.any(|phrase| match &self.0 {
            Pattern::Literal(literal) => literal.resembles(&phrase.words),
            Pattern::Regex(regex) => regex.is_match(&phrase.text),
        })
    }
}
