//! Learns the cells of a terminal's font from what the network reads, and then reads such cells by their
//! pixels alone, about fifty times as fast.
//!
//! A font is a grid of columns at a whole number of pixels. A cell's character is trusted once the network
//! has twice been sure of it. A word with any other cell is left to the network.

use std::collections::VecDeque;
use std::ops::Range;

use image::GrayImage;
use picture::{contrast, crop, dimensions};
use protocol::Rect;

use crate::ctc::Certainty;
use crate::line::TextLine;
use crate::strip::SIDE_MARGIN;
use crate::word::Word;

const MAX_FONTS: usize = 4;
/// Each colour of a character is a glyph of its own.
const MAX_GLYPHS: usize = 768;
const MIN_VOTES: u8 = 2;
const MIN_PROBABILITY: f32 = 0.95;
/// A shorter line may fit a grid by chance.
const MIN_FIT_CHARACTERS: usize = 20;
/// The pitch of a monospaced font lies within these multiples of its cap height.
const PITCHES: Range<f32> = 0.55..1.25;
/// A cell reaches this many cap heights above and below the baseline.
const ASCENT: f32 = 1.1;
const DESCENT: f32 = 0.36;
/// A cell with less contrast than this is blank.
const MIN_CONTRAST: u8 = 32;
/// This many cells are tried, to find a line's font and its exact height.
const PROBED_CELLS: usize = 8;

#[derive(Default)]
pub struct Glyphs {
    /// The most recently used font comes first.
    fonts: VecDeque<Font>,
}

struct Font {
    grid: Grid,
    glyphs: Vec<Glyph>,
}

#[derive(Clone, Copy)]
struct Grid {
    pitch: u32,
    /// The x of the leftmost cell.
    origin: u32,
    cap_height: f32,
}

struct Glyph {
    pixels: GrayImage,
    tolerance: u8,
    character: char,
    /// A reading that disagrees takes a vote away.
    votes: u8,
}

struct Cell {
    area: Rect,
    pixels: GrayImage,
}

impl Glyphs {
    /// Returns the words of the line whose cells are all known.
    pub fn read(&mut self, luma: &GrayImage, line: TextLine) -> Vec<Word> {
        let Some((font, line)) = self.locate(luma, line) else { return Vec::new() };
        let sure = Certainty { probability: 1.0, alternative: None };
        let word = |cells: &Vec<Cell>| {
            let letters: Option<Vec<_>> = cells.iter().map(|it| Some((font.character(it)?, sure))).collect();
            let span = span(cells);
            let place = TextLine { left: span.start as f32, right: span.end as f32, ..line };
            Some(Word::new(letters?.into_iter(), place, luma))
        };
        font.grid.words(luma, line).iter().filter_map(word).collect()
    }

    /// Learns from the words that the network has read on a line.
    pub fn learn(&mut self, luma: &GrayImage, line: TextLine, words: &[Word]) {
        let (font, line) = match self.locate(luma, line) {
            Some(found) => found,
            None => {
                let Some(grid) = Grid::fit(luma, line, words) else { return };
                self.fonts.truncate(MAX_FONTS - 1);
                self.fonts.push_front(Font { grid, glyphs: Vec::new() });
                (&mut self.fonts[0], line)
            }
        };
        for cells in font.grid.words(luma, line) {
            let Some(word) = words.iter().find(|word| font.grid.holds(&cells, word)) else { continue };
            for ((cell, character), certainty) in
                cells.into_iter().zip(word.text.chars()).zip(&word.certainties)
            {
                if certainty.probability >= MIN_PROBABILITY && character != crate::script::FOREIGN {
                    font.vote(cell, character);
                }
            }
        }
    }

    /// Finds the line's font, and returns it with the line at its exact baseline.
    fn locate(&mut self, luma: &GrayImage, line: TextLine) -> Option<(&mut Font, TextLine)> {
        // Detection tells the size of a letter or two only roughly.
        let is_near = |font: &Font| (0.7..1.4).contains(&(line.cap_height / font.grid.cap_height));
        let (at, line) =
            self.fonts.iter().enumerate().filter(|(_, it)| is_near(it)).find_map(|(at, font)| {
                let placed = [0.0, -1.0, 1.0, -2.0, 2.0].map(|down| TextLine {
                    baseline: line.baseline.round() + down,
                    cap_height: font.grid.cap_height,
                    ..line
                });
                Some((at, placed.into_iter().find(|&line| font.is_font_of(luma, line))?))
            })?;
        self.fonts.make_contiguous()[..=at].rotate_right(1);
        Some((&mut self.fonts[0], line))
    }
}

impl Font {
    fn is_font_of(&self, luma: &GrayImage, line: TextLine) -> bool {
        let probed = self.grid.cells(luma, line).filter(|cell| !cell.is_blank()).take(PROBED_CELLS);
        let known = Vec::from_iter(probed.map(|cell| self.glyphs.iter().any(|glyph| glyph.matches(&cell))));
        3 * known.iter().filter(|it| **it).count() > known.len()
    }

    fn character(&self, cell: &Cell) -> Option<char> {
        let mut matching = self.glyphs.iter().filter(|glyph| glyph.matches(cell));
        let first = matching.next().filter(|glyph| glyph.votes >= MIN_VOTES)?;
        matching.all(|other| other.character == first.character).then_some(first.character)
    }

    fn vote(&mut self, cell: Cell, character: char) {
        let has_room = self.glyphs.len() < MAX_GLYPHS;
        match self.glyphs.iter_mut().find(|glyph| glyph.matches(&cell)) {
            Some(glyph) if glyph.character == character => glyph.votes = glyph.votes.saturating_add(1),
            Some(glyph) if glyph.votes > 0 => glyph.votes /= 2,
            Some(glyph) => glyph.character = character,
            None if has_room => {
                let tolerance = contrast(&cell.pixels) / 4;
                self.glyphs.push(Glyph { pixels: cell.pixels, tolerance, character, votes: 1 });
            }
            None => self.glyphs.retain(|glyph| glyph.votes >= MIN_VOTES),
        }
    }
}

impl Grid {
    /// Finds a grid on which each word takes one cell for each of its characters.
    fn fit(luma: &GrayImage, line: TextLine, words: &[Word]) -> Option<Self> {
        if words.iter().map(|word| word.certainties.len()).sum::<usize>() < MIN_FIT_CHARACTERS {
            return None;
        }
        let area = line.area().intersection(dimensions(luma).to_rect());
        let ink = |x| {
            (area.y..area.bottom()).map(move |y| u32::from(luma[(x, y)].0[0].abs_diff(words[0].background)))
        };
        let columns = Vec::from_iter((area.x..area.right()).map(|x| ink(x).sum::<u32>()));
        let pitches =
            (PITCHES.start * line.cap_height).ceil() as u32..=(PITCHES.end * line.cap_height) as u32;
        pitches.into_iter().find_map(|pitch| {
            let ink = |phase: &u32| columns.iter().skip(*phase as usize).step_by(pitch as usize).sum::<u32>();
            let last_column = area.x + (0..pitch).min_by_key(ink)?;
            let grid = Self { pitch, origin: (last_column + 1) % pitch, cap_height: line.cap_height };
            let on_grid = grid.words(luma, line);
            let held = words.iter().filter(|word| on_grid.iter().any(|cells| grid.holds(cells, word)));
            (words.len() > 2 && held.count() == words.len()).then_some(grid)
        })
    }

    fn holds(&self, cells: &[Cell], word: &Word) -> bool {
        let span = span(cells);
        cells.len() == word.certainties.len()
            && span.start.abs_diff(word.area.x).max(span.end.abs_diff(word.area.right())) < self.pitch
    }

    /// Returns the runs of cells that are not blank.
    fn words(&self, luma: &GrayImage, line: TextLine) -> Vec<Vec<Cell>> {
        let mut words = vec![Vec::new()];
        for cell in self.cells(luma, line) {
            if cell.is_blank() {
                words.push(Vec::new());
            } else {
                words.last_mut().expect("it starts with one").push(cell);
            }
        }
        words.retain(|cells| !cells.is_empty());
        words
    }

    fn cells(&self, luma: &GrayImage, line: TextLine) -> impl Iterator<Item = Cell> {
        let Self { pitch, origin, cap_height } = *self;
        let column = |x: f32| ((x - origin as f32) / pitch as f32).round() as u32;
        let margin = SIDE_MARGIN * cap_height;
        let [ascent, descent] = [ASCENT, DESCENT].map(|it| (it * cap_height).round() as u32);
        let top = (line.baseline.round() as u32).checked_sub(ascent);
        let areas = (column(line.left - margin)..column(line.right + margin)).filter_map(move |column| {
            Some(Rect { x: origin + column * pitch, y: top?, width: pitch, height: ascent + descent })
        });
        areas
            .filter(|&area| area.intersection(dimensions(luma).to_rect()) == area)
            .map(|area| Cell { area, pixels: crop(luma, area) })
    }
}

impl Glyph {
    fn matches(&self, cell: &Cell) -> bool {
        // The top of most cells is blank, so the search ends soonest from the middle.
        let (top, bottom) = self.pixels.split_at(self.pixels.len() / 2);
        let (their_top, their_bottom) = cell.pixels.split_at(top.len());
        let chunks =
            bottom.chunks(16).zip(their_bottom.chunks(16)).chain(top.chunks(16).zip(their_top.chunks(16)));
        chunks.into_iter().all(|(ours, theirs)| {
            ours.iter().zip(theirs).map(|(a, b)| a.abs_diff(*b)).fold(0, u8::max) <= self.tolerance
        })
    }
}

impl Cell {
    fn is_blank(&self) -> bool {
        contrast(&self.pixels) < MIN_CONTRAST
    }
}

/// Returns the columns of a run of cells, which must not be empty.
fn span(cells: &[Cell]) -> Range<u32> {
    cells[0].area.x..cells[cells.len() - 1].area.right()
}
