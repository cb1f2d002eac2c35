//! Caches recently read lines, and looks them up by their pixels.
//!
//! A hash would not work: a line never has quite the same pixels after an encoder, and detection boxes it a
//! little differently each time. So a cached line is compared with the picture at each nearby offset, and
//! must roughly agree in every pixel. One changed digit flips some pixels, and so is a miss.

use std::collections::VecDeque;

use image::GrayImage;
use picture::{crop, dimensions};
use protocol::{Rect, Size};

use crate::line::TextLine;
use crate::word::{DOUBT_THRESHOLD, Word};

/// This holds about ten screens full of text.
const MAX_BYTES: usize = 8 << 20;
const MAX_LINES: usize = 4096;
/// A large table has thousands of lines of one size, and trying all costs more than reading one.
const MAX_CANDIDATES: usize = 256;
/// The distance in pixels by which a detected box may differ from the cached one.
const MAX_SHIFT: Size = Size { width: 4, height: 1 };
/// A pixel may differ by a quarter of the line's contrast, up to this limit.
const MAX_TOLERANCE: u8 = 40;
/// The tolerance is lower for a doubtful line, so that it is read again when a frame shows it more clearly.
const MAX_DOUBTFUL_TOLERANCE: u8 = 16;

/// An LRU cache of lines, with the most recently used first.
#[derive(Default)]
pub struct LineCache {
    entries: VecDeque<CachedLine>,
    bytes: usize,
}

struct CachedLine {
    line: TextLine,
    overhang: f32,
    /// The area that `pixels` came from, which extends beyond the line's ends by [`MAX_SHIFT`].
    area: Rect,
    pixels: GrayImage,
    tolerance: u8,
    words: Vec<Word>,
}

impl LineCache {
    /// Returns the cached words of a matching line, moved to their positions in this picture.
    pub fn find(&mut self, luma: &GrayImage, line: TextLine) -> Option<Vec<Word>> {
        let candidates = self.entries.iter().enumerate().filter(|(_, entry)| entry.is_candidate(luma, line));
        let (at, area) =
            candidates.take(MAX_CANDIDATES).find_map(|(at, it)| Some((at, it.find(luma, line)?)))?;
        let entry = self.entries.remove(at)?;
        let moved = |word: &Word| Word {
            area: Rect {
                x: (word.area.x + area.x).saturating_sub(entry.area.x),
                y: (word.area.y + area.y).saturating_sub(entry.area.y),
                ..word.area
            }
            .intersection(dimensions(luma).to_rect()),
            ..word.clone()
        };
        let words = entry.words.iter().map(moved).collect();
        self.entries.push_front(entry);
        Some(words)
    }

    pub fn insert(&mut self, luma: &GrayImage, line: TextLine, words: Vec<Word>) {
        let area = line.area().expanded(Size { height: 0, ..MAX_SHIFT }, dimensions(luma));
        let pixels = crop(luma, area);
        let Some((darkest, lightest)) = pixels.iter().min().zip(pixels.iter().max()) else { return };
        let is_sure = words.iter().all(|word| word.confidence() >= DOUBT_THRESHOLD);
        let tolerance =
            ((lightest - darkest) / 4).min(if is_sure { MAX_TOLERANCE } else { MAX_DOUBTFUL_TOLERANCE });
        self.bytes += pixels.len();
        self.entries.push_front(CachedLine {
            line,
            overhang: line.overhang(luma.height()),
            area,
            pixels,
            tolerance,
            words,
        });
        while self.bytes > MAX_BYTES || self.entries.len() > MAX_LINES {
            self.bytes -= self.entries.pop_back().map_or(0, |oldest| oldest.pixels.len());
        }
    }
}

impl CachedLine {
    /// A line that was clipped by the picture's edge stops being a candidate once more of it shows.
    fn is_candidate(&self, luma: &GrayImage, line: TextLine) -> bool {
        (line.width() - self.line.width()).abs() <= 2.0 * MAX_SHIFT.width as f32
            && (line.cap_height / self.line.cap_height - 1.0).abs() < 0.15
            && self.overhang <= line.overhang(luma.height()) + 1.0
    }

    /// Returns the area of the picture that matches the cached pixels and covers `line`.
    fn find(&self, luma: &GrayImage, line: TextLine) -> Option<Rect> {
        let whole = dimensions(luma).to_rect();
        let y = (self.area.y as f32 + line.baseline - self.line.baseline).round() as u32;
        let core = line.core().intersection(whole);
        let top = y.saturating_sub(MAX_SHIFT.height);
        let corners = Rect::from_edges(
            core.right().saturating_sub(self.area.width),
            top,
            core.x + 1,
            y + MAX_SHIFT.height + 1,
        );
        let mut places = corners.points().map(|(x, y)| Rect { x, y, ..self.area });
        places.find(|&area| area.intersection(whole) == area && self.matches_at(luma, area))
    }

    fn matches_at(&self, luma: &GrayImage, area: Rect) -> bool {
        // Different lines differ soonest in the middle.
        (area.height / 2..area.height).chain(0..area.height / 2).all(|row| {
            let known = &self.pixels.as_raw()[(row * area.width) as usize..][..area.width as usize];
            let there = &luma.as_raw()[((area.y + row) * luma.width() + area.x) as usize..];
            known.chunks(64).zip(there.chunks(64)).all(|(known, there)| {
                known.iter().zip(there).map(|(a, b)| a.abs_diff(*b)).fold(0, u8::max) <= self.tolerance
            })
        })
    }
}
