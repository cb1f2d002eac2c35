//! Keeps our copy of the server's screen, and knows which of its rows have changed.

use std::ops::Range;

use protocol::{Rect, Size};

use super::VncFault;
use crate::media::BGRX_BYTES;

/// This holds a 4K screen. A server must not be able to make us allocate gigabytes.
const MAX_PIXELS: u64 = 4096 * 2560;
/// Changes are noted in bands of this many rows. It is even, since two rows share their colour in a frame.
const BAND_ROWS: u32 = 16;

pub struct Framebuffer {
    size: Size,
    pixels: Vec<u8>,
    changed_bands: Vec<bool>,
    /// The number of pixels that must still come before this is a picture of the screen.
    missing_pixels: u64,
}

impl Framebuffer {
    pub fn new(size: Size) -> Result<Self, VncFault> {
        if size.area() > MAX_PIXELS {
            return Err(VncFault::TooLarge(size));
        }
        Ok(Self {
            size,
            pixels: vec![0; size.area() as usize * BGRX_BYTES],
            changed_bands: vec![true; size.height.div_ceil(BAND_ROWS) as usize],
            missing_pixels: size.area(),
        })
    }

    pub fn size(&self) -> Size {
        self.size
    }

    pub fn is_complete(&self) -> bool {
        self.missing_pixels == 0
    }

    pub fn is_blank(&self) -> bool {
        self.missing_pixels == self.size.area()
    }

    pub fn check(&self, area: Rect) -> Result<(), VncFault> {
        let fits = area.right() <= self.size.width && area.bottom() <= self.size.height;
        fits.then_some(()).ok_or(VncFault::Malformed("a rectangle outside its screen"))
    }

    /// Returns the rows of `area`, all of which the caller must fill.
    pub fn paint(&mut self, area: Rect) -> Result<impl Iterator<Item = &mut [u8]>, VncFault> {
        self.check(area)?;
        self.mark_changed(area);
        self.missing_pixels = self.missing_pixels.saturating_sub(area.size().area());
        let (stride, columns) = (self.offset(0, 1), self.offset(area.x, 0)..self.offset(area.right(), 0));
        let rows = self.offset(0, area.y)..self.offset(0, area.bottom());
        Ok(self.pixels[rows].chunks_exact_mut(stride.max(1)).map(move |row| &mut row[columns.clone()]))
    }

    /// Copies the pixels at `x` and `y` to `area`, which may overlap them.
    pub fn copy(&mut self, [x, y]: [u32; 2], area: Rect) -> Result<(), VncFault> {
        self.check(area)?;
        self.check(Rect { x, y, ..area })?;
        self.mark_changed(area);
        for step in 0..area.height {
            let row = if area.y > y { area.height - 1 - step } else { step };
            let from = self.offset(x, y + row)..self.offset(x + area.width, y + row);
            let to = self.offset(area.x, area.y + row);
            self.pixels.copy_within(from, to);
        }
        Ok(())
    }

    pub fn mark_changed(&mut self, area: Rect) {
        let area = area.intersection(self.size.to_rect());
        if area.size().area() > 0 {
            let bands = (area.y / BAND_ROWS) as usize..area.bottom().div_ceil(BAND_ROWS) as usize;
            self.changed_bands[bands].fill(true);
        }
    }

    /// Returns the runs of rows that have changed since the last call.
    pub fn take_changes(&mut self) -> Vec<Range<u32>> {
        let mut changes = Vec::new();
        let mut top = 0;
        for run in self.changed_bands.chunk_by(bool::eq) {
            let bottom = self.size.height.min(top + run.len() as u32 * BAND_ROWS);
            changes.extend(run[0].then_some(top..bottom));
            top = bottom;
        }
        self.changed_bands.fill(false);
        changes
    }

    pub fn rows(&self, rows: Range<u32>) -> &[u8] {
        &self.pixels[self.offset(0, rows.start)..self.offset(0, rows.end)]
    }

    fn offset(&self, x: u32, y: u32) -> usize {
        (y as usize * self.size.width as usize + x as usize) * BGRX_BYTES
    }
}
