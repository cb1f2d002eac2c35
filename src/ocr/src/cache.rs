//! The lines that were read lately, found again by their pixels.
//!
//! A hash would not do: the same line never has quite the same pixels after an encoder, and the
//! finder frames it a little differently each time. So a known line is laid over the picture at each
//! place nearby, and must agree roughly in every pixel. One changed digit blackens or blanks some.

use std::collections::VecDeque;

use base::picture::crop;
use image::GrayImage;
use protocol::{Rect, Size};

use crate::line::TextLine;
use crate::word::{DOUBT_THRESHOLD, Word};

/// About ten screens full of text.
const MAX_BYTES: usize = 8 << 20;
const MAX_LINES: usize = 4096;
/// A large table has thousands of lines of one size, and trying all costs more than reading one.
const MAX_CANDIDATES: usize = 256;
/// How far the finder's frame may be from where it was, in pixels.
const MAX_SHIFT: Size = Size { width: 4, height: 1 };
/// A pixel may differ by a quarter of the line's contrast, up to this.
const MAX_TOLERANCE: u8 = 40;
/// A doubtful line is read again when a frame shows it more clearly.
const MAX_DOUBTFUL_TOLERANCE: u8 = 16;

/// The most recently used comes first.
#[derive(Default)]
pub struct LineCache {
    entries: VecDeque<CachedLine>,
    bytes: usize,
}

struct CachedLine {
    line: TextLine,
    overhang: f32,
    /// Where the pixels were. They reach beyond the line's ends by the slack.
    area: Rect,
    pixels: GrayImage,
    tolerance: u8,
    words: Vec<Word>,
}

impl LineCache {
    /// The words get their places in this picture.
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
            .intersection(Size::from_image(luma).to_rect()),
            ..word.clone()
        };
        let words = entry.words.iter().map(moved).collect();
        self.entries.push_front(entry);
        Some(words)
    }

    pub fn insert(&mut self, luma: &GrayImage, line: TextLine, words: Vec<Word>) {
        let area = line.area().expanded(Size { height: 0, ..MAX_SHIFT }, Size::from_image(luma));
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
    /// A line that was read while an edge cut it is read again once more of it shows.
    fn is_candidate(&self, luma: &GrayImage, line: TextLine) -> bool {
        (line.width() - self.line.width()).abs() <= 2.0 * MAX_SHIFT.width as f32
            && (line.cap_height / self.line.cap_height - 1.0).abs() < 0.15
            && self.overhang <= line.overhang(luma.height()) + 1.0
    }

    /// Where its pixels stand in the picture, if they cover that line.
    fn find(&self, luma: &GrayImage, line: TextLine) -> Option<Rect> {
        let whole = Size::from_image(luma).to_rect();
        let y = (self.area.y as f32 + line.baseline - self.line.baseline).round() as u32;
        let (core, top) = (line.core().intersection(whole), y.saturating_sub(MAX_SHIFT.height));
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
