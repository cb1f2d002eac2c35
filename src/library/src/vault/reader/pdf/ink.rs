//! Compares a page's text layer with a small picture of the page.
//!
//! A word with no ink under it is hidden, whether it is white, covered, clipped or never drawn. Ink that looks
//! like writing and has no word over it is a figure, which only OCR can read.

use image::GrayImage;
use picture::{contrast, dimensions};
use protocol::{Rect, Size};

use super::layer::PAGE_SIDE;
use crate::vault::reader::layout::{Line, Word};

const REDUCTION: u32 = 4;
pub const THUMBNAIL_SIDE: u32 = PAGE_SIDE / REDUCTION;
/// Even pale, small print has this many levels between its ink and its paper.
const MIN_CONTRAST: u8 = 10;
const TILE_SIDE: u32 = 8;
/// A tile of writing has this many corners, each of this many levels. A rule or a plain area has none.
const MIN_CORNERS: u8 = 6;
const MIN_CORNER_LEVELS: u16 = 20;
/// Writing that is no further apart than this, in a thumbnail's pixels, is one figure.
const FIGURE_GAP: Size = Size { width: THUMBNAIL_SIDE, height: 40 };
/// The ends of a figure's lines may have too few corners to be found.
const FIGURE_MARGIN: Size = Size { width: 48, height: 16 };

pub struct Ink(pub GrayImage);

impl Ink {
    pub fn is_blank(&self) -> bool {
        contrast(&self.0) < MIN_CONTRAST
    }

    /// Removes the hidden words, and returns whether there were any.
    pub fn remove_hidden(&self, lines: &mut Vec<Line>) -> bool {
        let words = || lines.iter().flat_map(|line| &line.words);
        if words().all(|word| !is_legible(word) || self.shows(word)) {
            return false;
        }
        // A font that is neither embedded nor installed draws nothing, which happens beyond the Latin script.
        let is_latin = |word: &Word| word.text.chars().all(|it| it < '\u{250}' || !it.is_alphabetic());
        let lacks_fonts = !words().any(|word| !is_latin(word) && self.shows(word));
        let is_shown = |word: &Word| self.shows(word) || lacks_fonts && !is_latin(word);
        let shown = |mut line: Line| {
            line.words.retain(|word| is_shown(word) || !is_legible(word));
            Line::new(line.words, line.paragraph).filter(|line| line.words.iter().any(is_shown))
        };
        *lines = std::mem::take(lines).into_iter().filter_map(shown).collect();
        true
    }

    /// Returns the areas of the page with writing that is not one of `lines`.
    pub fn figures(&self, lines: &[Line]) -> Vec<Rect> {
        let size = dimensions(&self.0);
        let (width, columns) = (size.width as usize, size.width.div_ceil(TILE_SIDE) as usize);
        let mut is_covered = vec![false; self.0.len()];
        for line in lines {
            let area = self.reduce(line.area).expanded(Size { width: 2, height: 2 }, size);
            (area.y..area.bottom()).for_each(|y| {
                is_covered[y as usize * width..][area.x as usize..area.right() as usize].fill(true)
            });
        }
        let mut corners = vec![0u8; columns * size.height.div_ceil(TILE_SIDE) as usize];
        let rows = self.0.chunks_exact(width.max(1));
        for (y, (above, below)) in rows.clone().zip(rows.skip(1)).enumerate().filter(|(_, (a, b))| a != b) {
            for x in (1..width).filter(|x| !is_covered[y * width + x]) {
                let diagonal = |a: u8, b: u8| u16::from(a) + u16::from(b);
                let twist = diagonal(above[x - 1], below[x]).abs_diff(diagonal(above[x], below[x - 1]));
                corners[y / TILE_SIDE as usize * columns + x / TILE_SIDE as usize] +=
                    u8::from(twist >= MIN_CORNER_LEVELS);
            }
        }
        let mut figures = Vec::new();
        for (row, tiles) in (0..).zip(corners.chunks(columns.max(1))) {
            // Where two rules cross there are corners too, but in one tile alone.
            for (column, _) in
                (0..).zip(tiles.windows(2)).filter(|(_, pair)| pair.iter().all(|it| *it >= MIN_CORNERS))
            {
                let pair = Rect {
                    x: column * TILE_SIDE,
                    y: row * TILE_SIDE,
                    width: 2 * TILE_SIDE,
                    height: TILE_SIDE,
                };
                pair.merge_into(&mut figures, FIGURE_GAP, size);
            }
        }
        let enlarge = |Rect { x, y, width, height }| Rect {
            x: x * REDUCTION,
            y: y * REDUCTION,
            width: width * REDUCTION,
            height: height * REDUCTION,
        };
        figures.into_iter().map(|figure| enlarge(figure.expanded(FIGURE_MARGIN, size))).collect()
    }

    /// Looks only at the middle of the word, clear of its neighbours and of the edge of a box that covers it.
    fn shows(&self, word: &Word) -> bool {
        let area = self.reduce(word.area);
        let (inset_x, inset_y) = ((area.width / 6).min(2), area.height / 4);
        let middle = Rect::from_edges(
            area.x + inset_x,
            area.y + inset_y,
            area.right() - inset_x,
            area.bottom() - inset_y,
        );
        middle.size().area() > 0 && contrast(&picture::crop(&self.0, middle)) >= MIN_CONTRAST
    }

    fn reduce(&self, area: Rect) -> Rect {
        let (right, bottom) = (area.right().div_ceil(REDUCTION), area.bottom().div_ceil(REDUCTION));
        Rect::from_edges(area.x / REDUCTION, area.y / REDUCTION, right, bottom)
            .intersection(dimensions(&self.0).to_rect())
    }
}

/// A full stop or a quotation mark is too small to be looked for.
fn is_legible(word: &Word) -> bool {
    word.text.contains(char::is_alphanumeric)
}
