//! Caches recently read lines, and looks them up by their pixels.

use std::collections::VecDeque;

use image::GrayImage;
use picture::dimensions;
use protocol::{Rect, Size};

use crate::known_line::KnownLine;
use crate::line::TextLine;

/// This holds about eight screens full of text.
const MAX_BYTES: usize = 6 << 20;
const MAX_LINES: usize = 4096;
/// A large table has thousands of lines of one size, and trying all costs more than reading one.
const MAX_CANDIDATES: usize = 256;
/// Detection boxes a line a little differently each time, by up to this many pixels.
const MAX_SHIFT: Size = Size { width: 4, height: 1 };

/// An LRU cache of lines, with the most recently used first. Each is in the place where it was last seen.
#[derive(Default)]
pub struct LineCache {
    lines: VecDeque<KnownLine>,
    bytes: usize,
}

impl LineCache {
    /// Returns a cached line with the pixels of `line`, moved to its place.
    pub fn find(&self, luma: &GrayImage, line: TextLine) -> Option<KnownLine> {
        let is_candidate = |known: &&KnownLine| {
            let known = known.line();
            (line.width() - known.width()).abs() <= 2.0 * MAX_SHIFT.width as f32
                && (line.cap_height / known.cap_height - 1.0).abs() < 0.15
        };
        let area = line.area().expanded(MAX_SHIFT, dimensions(luma));
        let [across, down] = [MAX_SHIFT.width as i32, MAX_SHIFT.height as i32];
        self.lines.iter().filter(is_candidate).take(MAX_CANDIDATES).find_map(|known| {
            let offset = [line.left - known.line().left, line.baseline - known.line().baseline];
            let [x, y] = offset.map(|it| it.round() as i32);
            let mut places =
                (y - down..=y + down).flat_map(|y| (x - across..=x + across).map(move |x| [x, y]));
            places.find_map(|offset| {
                Some(known.moved(offset))
                    .filter(|it| it.is_shown_within(luma, area.x..area.right()) && !it.may_show_more())
            })
        })
    }

    /// Returns the lines that the picture shows where they were last seen, among those that `is_wanted`.
    pub fn shown_in_place(&self, luma: &GrayImage, is_wanted: impl Fn(Rect) -> bool) -> Vec<KnownLine> {
        let is_shown =
            |it: &&KnownLine| is_wanted(it.line().core()) && it.is_shown(luma) && !it.may_show_more();
        self.lines.iter().filter(is_shown).cloned().collect()
    }

    pub fn insert(&mut self, line: KnownLine) {
        match self.lines.iter().position(|it| it.is_same_reading(&line)) {
            Some(at) => drop(self.lines.remove(at)),
            None => self.bytes += line.bytes(),
        }
        self.lines.push_front(line);
        while self.bytes > MAX_BYTES || self.lines.len() > MAX_LINES {
            self.bytes -= self.lines.pop_back().map_or(0, |oldest| oldest.bytes());
        }
    }
}
