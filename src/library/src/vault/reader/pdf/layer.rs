//! Parses the table of words that `pdftotext -tsv` writes of a PDF's text layer.

use std::ops::RangeInclusive;

use protocol::{Rect, Size};

use crate::vault::reader::content::{Content, Script};
use crate::vault::reader::layout::{Line, Word, is_right_to_left, separate_tight_cells};

/// Places are given in pixels of a page whose longer side has this many. That is 256 dpi on A4.
pub const PAGE_SIDE: u32 = 3000;
/// Nobody can read a word that is lower than this many points.
const MIN_HEIGHT: f32 = 1.5;

/// Returns the lines of each of `wanted` up to the document's last page, in the order of reading.
pub fn parse(table: &str, wanted: &RangeInclusive<u32>) -> Vec<Vec<Line>> {
    let mut pages: Vec<Vec<Line>> = Vec::new();
    let mut words = Vec::new();
    let (mut scale, mut paragraph) = (1.0, 0);
    let mut end_line = |words: &mut Vec<Word>, pages: &mut Vec<Vec<Line>>, begins_paragraph: bool| {
        if let Some(page) = pages.last_mut() {
            page.extend(Line::new(join_pieces(std::mem::take(words)), paragraph));
        }
        paragraph += usize::from(begins_paragraph);
    };
    for (level, page, [left, top, width, height], text) in table.split('\n').filter_map(parse_row) {
        if level != "5" {
            end_line(&mut words, &mut pages, level != "4");
        }
        if level == "1" && wanted.contains(&page) {
            // Poppler leaves out a damaged page, and the later ones must keep their numbers.
            pages.resize(pages.len().max((page - wanted.start() + 1) as usize), Vec::new());
            scale = PAGE_SIDE as f32 / width.max(height);
        } else if level == "5" && height >= MIN_HEIGHT && !text.trim().is_empty() {
            let [left, top, right, bottom] =
                [left, top, left + width, top + height].map(|it| (it * scale) as u32);
            let page = Size { width: PAGE_SIDE, height: PAGE_SIDE }.to_rect();
            let area =
                Rect::from_edges(left, top, right.max(left.saturating_add(1)), bottom).intersection(page);
            words.extend((area.size().area() > 0).then(|| Word { text: in_logical_order(text), area }));
        }
    }
    end_line(&mut words, &mut pages, false);
    pages.into_iter().map(separate_tight_cells).collect()
}

/// The levels are 1 for a page, 3 for a paragraph, 4 for a line and 5 for a word.
fn parse_row(row: &str) -> Option<(&str, u32, [f32; 4], &str)> {
    let mut fields = row.splitn(12, '\t');
    let (level, page) = (fields.next()?, fields.next()?.parse().ok()?);
    let mut fields = fields.skip(4);
    let mut number = || fields.next()?.parse().ok();
    let place = [number()?, number()?, number()?, number()?];
    Some((level, page, place, fields.nth(1)?))
}

/// Poppler gives a word's letters from left to right.
fn in_logical_order(word: &str) -> String {
    if !word.contains(is_right_to_left) {
        return word.into();
    }
    let mut letters = Vec::from_iter(word.chars().rev());
    let is_left_to_right = |it: &char| it.is_numeric() || it.is_ascii_alphabetic();
    letters.chunk_by_mut(|a, b| is_left_to_right(a) && is_left_to_right(b)).for_each(<[_]>::reverse);
    letters.into_iter().collect()
}

/// Joins the pieces into which a change of font cuts a word, and marks those that are raised or lowered.
fn join_pieces(pieces: Vec<Word>) -> Vec<Word> {
    let touch =
        |a: &Word, b: &Word| 10 * b.area.x.abs_diff(a.area.right()) < a.area.height.max(b.area.height);
    let word = |pieces: &[Word]| {
        let body = pieces.iter().map(|piece| piece.area).max_by_key(|area| area.height).unwrap_or_default();
        let mut text = Content::default();
        for Word { text: piece, area } in pieces {
            let script = match area.centre()[1] < body.centre()[1] {
                _ if 10 * area.height > 9 * body.height => Script::Normal,
                true => Script::Superscript,
                false => Script::Subscript,
            };
            text.push_in(script, piece);
        }
        let (first, last) = (pieces[0].area, pieces[pieces.len() - 1].area);
        Word {
            text: text.to_string(),
            area: Rect::from_edges(first.x, body.y, last.right(), body.bottom()).union(body),
        }
    };
    if pieces.is_sorted_by(|a, b| !touch(a, b)) { pieces } else { pieces.chunk_by(touch).map(word).collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_of_a_word_are_joined_but_a_raised_number_is_not() {
        let rows = [
            "1 0 0 600 800 ###PAGE###",
            "4 0 0 0 0 ###LINE###",
            "5 10 50 10 12 De",
            "5 20 50 30 12 posit",
            "5 54 50 24 12 1500",
            "5 78 48 4 8 2",
            "5 90 50 4 0.5 tiny",
            "4 0 0 0 0 ###LINE###",
            "5 10 70 20 12 םלוע",
            "5 34 70 20 12 םולש",
        ];
        let row = |row: &str| {
            let fields = Vec::from_iter(row.split(' '));
            [&fields[..1], &["2"; 5], &fields[1..5], &["100", fields[5]]].concat().join("\t")
        };
        let pages = parse(&rows.map(row).join("\n"), &(1..=9));
        let texts = Vec::from_iter(pages.iter().map(|page| Vec::from_iter(page.iter().map(Line::text))));
        assert_eq!(texts, [vec![], vec!["Deposit 1500^2", "שלום עולם"]]);
    }
}
