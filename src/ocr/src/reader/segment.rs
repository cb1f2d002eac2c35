//! Compares pictures by *segments*: runs of sixteen pixels in one row.
//!
//! A segment is one vector to the processor. Being one row high, it also follows a scroll exactly.

use image::GrayImage;
use picture::{Luma, contrast};
use protocol::Rect;

use crate::known_line::Offset;

pub const WIDTH: u32 = 16;
/// An encoder moves a pixel by up to this many levels.
const NOISE: u8 = 12;
/// Two segments differ if their pixels are this far apart in sum, beyond the noise.
const MAX_DISTANCE: u32 = 32;
/// A step of this many levels between neighbouring pixels may be the edge of a letter.
const MIN_STEP: u8 = 20;

pub type Pixels = [u8; WIDTH as usize];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Segment {
    pub column: u32,
    pub y: u32,
}

impl Segment {
    pub fn area(self) -> Rect {
        Rect { x: self.column * WIDTH, y: self.y, width: WIDTH, height: 1 }
    }

    /// Returns its pixels. The picture must be at least one segment wide, and its last column overlaps the
    /// one before.
    pub fn pixels(self, picture: &GrayImage) -> &Pixels {
        self.moved_pixels(picture, [0, 0]).expect("it lies within the picture")
    }

    /// Returns the pixels at an offset from it, unless they lie outside the picture.
    pub fn moved_pixels(self, picture: &GrayImage, [right, down]: Offset) -> Option<&Pixels> {
        let last = picture.width() - WIDTH;
        let x = (self.column * WIDTH).min(last).checked_add_signed(right).filter(|x| *x <= last)?;
        let start = self.y.checked_add_signed(down)? as usize * picture.width() as usize + x as usize;
        picture.as_raw().get(start..)?.first_chunk()
    }

    /// Returns whether `to` shows this segment of `from` at that offset. An encoder that has lost track of a
    /// scroll distorts the letters far beyond its usual noise, so they need only be much alike.
    pub fn is_found(self, from: &GrayImage, to: &GrayImage, offset: Offset) -> bool {
        self.moved_pixels(to, offset).is_some_and(|there| {
            let here = self.pixels(from);
            let distance = distance(here, there);
            distance <= MAX_DISTANCE || distance <= max_distortion(here).min(max_distortion(there))
        })
    }

    /// Adds a vote to each of the offsets at which `to` may show this segment of `from`.
    pub fn vote(self, from: &GrayImage, to: &GrayImage, offsets: &[Offset], votes: &mut [u8]) {
        let here = self.pixels(from);
        let limit = max_distortion(here);
        let width = from.width() as i32;
        let start = self.y as i32 * width + ((self.column * WIDTH) as i32).min(width - WIDTH as i32);
        for ([right, down], votes) in offsets.iter().zip(votes) {
            let there =
                to.as_raw().get((start + down * width + right) as usize..).and_then(<[u8]>::first_chunk);
            *votes += u8::from(there.is_some_and(|there| distance(here, there) <= limit));
        }
    }

    pub fn copy(self, from: &GrayImage, to: &mut GrayImage) {
        let start = (self.y * from.width() + (self.column * WIDTH).min(from.width() - WIDTH)) as usize;
        (**to)[start..][..WIDTH as usize].copy_from_slice(self.pixels(from));
    }
}

#[inline]
pub fn differ(a: &Pixels, b: &Pixels) -> bool {
    distance(a, b) > MAX_DISTANCE
}

/// Adds up how far the pixels are apart, beyond the noise.
#[inline(always)]
fn distance(a: &Pixels, b: &Pixels) -> u32 {
    let mut apart = [0; WIDTH as usize];
    for at in 0..apart.len() {
        apart[at] = a[at].abs_diff(b[at]).max(NOISE);
    }
    apart.into_iter().map(u32::from).sum::<u32>() - WIDTH * u32::from(NOISE)
}

fn max_distortion(pixels: &Pixels) -> u32 {
    3 * u32::from(contrast(pixels)) / 2
}

/// Counts the steps that may be the edges of letters.
pub fn edge_count(row: &[u8]) -> u32 {
    row.iter().zip(&row[1..]).map(|(a, b)| u32::from(a.abs_diff(*b) >= MIN_STEP)).sum()
}

/// Returns whether the segment has as many edges as one that crosses letters mostly has.
pub fn is_detailed(pixels: &Pixels) -> bool {
    edge_count(pixels) >= 4
}

pub fn has_ink(pixels: &Pixels) -> bool {
    contrast(pixels) >= MIN_STEP
}

/// Returns whether `new` has the edges of `old`, only stronger, as text has while it fades in.
pub fn is_fading_in(old: &Pixels, new: &Pixels) -> bool {
    let step = |row: &Pixels, at: usize| i64::from(row[at]) - i64::from(row[at - 1]);
    let [both, before, after] = (1..old.len()).fold([0; 3], |[both, before, after], at| {
        let (a, b) = (step(old, at), step(new, at));
        [both + a * b, before + a * a, after + b * b]
    });
    both > before && 10 * both * both >= 9 * before * after
}

/// Returns whether many pixels equal the next, as they do around rendered text and seldom in a photograph.
pub fn is_on_plain_background(luma: &Luma<'_>) -> bool {
    const MAX_PLAIN_STEP: u8 = 2;
    let mut row = vec![0; luma.width];
    let rows = (0..luma.height).step_by(5);
    let pairs = rows.len() * (luma.width - 1);
    let plain = rows.map(|y| {
        luma.copy_row(y, &mut row);
        row.iter().zip(&row[1..]).filter(|(a, b)| a.abs_diff(**b) <= MAX_PLAIN_STEP).count()
    });
    3 * plain.sum::<usize>() >= pairs
}
