//! Separates cells that are no further apart than words are, as in a browser's table without padding.
//!
//! A line's spaces are all alike, even if it is justified. So a gap of another width is the edge of a cell if
//! the word after it lines up with the start of a line nearby, or with more such gaps.

use protocol::Rect;

use super::line::Line;

/// Places that differ by no more than this many pixels are the same, but for rounding.
const TOLERANCE: u32 = 1;
/// An edge is looked for within this many heights above and below.
const REACH: u32 = 6;

/// The places must be exact, which those from OCR are not.
pub fn separate_tight_cells(lines: Vec<Line>) -> Vec<Line> {
    let after_odd_gaps = Vec::from_iter(lines.iter().map(words_after_odd_gaps));
    // The start of a line counts double.
    let mut edges = Vec::from_iter(lines.iter().flat_map(|line| [line.area; 2]));
    for (line, words) in lines.iter().zip(&after_odd_gaps) {
        edges.extend(words.iter().map(|&index| line.words[index].area));
    }
    edges.sort_by_key(|edge| edge.x);
    let is_at_edge = |word: Rect| {
        let from = edges.partition_point(|edge| edge.x + TOLERANCE < word.x);
        let aligned = edges[from..].iter().take_while(|edge| edge.x <= word.x + TOLERANCE);
        aligned.filter(|edge| edge.y.abs_diff(word.y) <= REACH * word.height).count() > 2
    };
    let mut cells = Vec::new();
    for (mut line, mut firsts) in lines.into_iter().zip(after_odd_gaps) {
        firsts.retain(|&index| is_at_edge(line.words[index].area));
        let later = Vec::from_iter(firsts.iter().rev().map(|&first| line.split_off(first)));
        cells.push(line);
        cells.extend(later.into_iter().rev());
    }
    cells
}

fn words_after_odd_gaps(line: &Line) -> Vec<usize> {
    let gaps =
        Vec::from_iter(line.words.windows(2).map(|pair| pair[1].area.x.saturating_sub(pair[0].area.right())));
    let mut sorted = gaps.clone();
    sorted.sort_unstable();
    let usual = sorted.get(sorted.len() / 2).copied().filter(|_| gaps.len() > 2);
    let is_odd = |gap: u32| usual.is_some_and(|usual| gap.abs_diff(usual) > TOLERANCE);
    (1..line.words.len()).filter(|&index| is_odd(gaps[index - 1])).collect()
}
