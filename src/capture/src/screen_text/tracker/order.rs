//! Puts the new phrases of a page in the order of reading.

use ocr::{OcrPage, Phrase};
use protocol::Rect;

use super::entry::has_scrolled;
use crate::stream::LineId;

/// A block's rows, each with the indexes of its phrases on the page.
type Block = Vec<Vec<usize>>;

/// Returns the phrases that have no line in `known`. A new page keeps its panes. What a log adds is read row
/// by row, however much its columns look like panes.
pub fn of_new_phrases(page: &OcrPage, known: &[Option<LineId>]) -> Vec<Block> {
    let phrases = Vec::from_iter(page.phrases());
    let mut new = Vec::from_iter((0..known.len()).filter(|&at| known[at].is_none()));
    if 2 * new.len() < known.len() || new.iter().any(|&at| has_scrolled(phrases[at])) {
        new.sort_by_key(|&at| phrases[at].area.centre()[1]);
        let mut rows = Block::from_iter(
            new.chunk_by(|a, b| are_level(phrases[*a].area, phrases[*b].area)).map(Into::into),
        );
        rows.iter_mut().for_each(|row| row.sort_by_key(|&at| phrases[at].area.x));
        return vec![rows];
    }
    let mut indexes = 0..;
    let mut new_of = |row: &Vec<Phrase>| {
        Vec::from_iter(indexes.by_ref().take(row.len()).filter(|&at| known[at].is_none()))
    };
    page.blocks()
        .iter()
        .map(|block| block.iter().map(&mut new_of).filter(|row| !row.is_empty()).collect())
        .collect()
}

pub fn are_level(a: Rect, b: Rect) -> bool {
    3 * a.centre()[1].abs_diff(b.centre()[1]) <= a.height.min(b.height)
}
