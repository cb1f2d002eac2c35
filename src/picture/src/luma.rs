//! A borrowed view of a video frame's luma.

use protocol::Rect;

/// Eight-bit luma samples inside a planar or packed frame.
#[derive(Debug, Clone, Copy)]
pub struct Luma<'a> {
    /// The frame's bytes, starting at the first pixel.
    pub samples: &'a [u8],
    pub width: usize,
    pub height: usize,
    /// The number of bytes from one row to the next.
    pub stride: usize,
    /// The number of bytes from one sample to the next: 1 if planar, 2 if packed with chroma.
    pub step: usize,
    /// The place of the sample within its step, which is 1 in UYVY. Rows are read from the start of a step, since
    /// a capture device's memory may be uncached, where an unaligned load costs two.
    pub offset: usize,
}

impl<'a> From<&'a image::GrayImage> for Luma<'a> {
    fn from(grey: &'a image::GrayImage) -> Self {
        let width = grey.width() as usize;
        Self { samples: grey, width, height: grey.height() as usize, stride: width, step: 1, offset: 0 }
    }
}

impl Luma<'_> {
    /// Returns a view of `area`, which must lie within the frame and not be empty.
    pub fn crop(self, area: Rect) -> Self {
        let start = area.y as usize * self.stride + area.x as usize * self.step;
        Self {
            samples: &self.samples[start..],
            width: area.width as usize,
            height: area.height as usize,
            ..self
        }
    }

    pub fn sample(&self, x: usize, y: usize) -> u8 {
        self.samples[y * self.stride + x * self.step + self.offset]
    }

    pub fn to_grey(self) -> image::GrayImage {
        let mut grey = image::GrayImage::new(self.width as u32, self.height as u32);
        grey.chunks_exact_mut(self.width).enumerate().for_each(|(y, row)| self.copy_row(y, row));
        grey
    }

    /// Fills `out` with row `y`. Past the picture's right or bottom edge, the edge repeats.
    #[inline(never)] // So that `scripts/check-neon` finds it.
    pub fn copy_row(&self, y: usize, out: &mut [u8]) {
        let row = &self.samples[y.min(self.height - 1) * self.stride..][..self.width * self.step];
        let (inside, beyond) = out.split_at_mut(self.width);
        match self.step {
            1 => inside.copy_from_slice(row),
            // Taking one byte of a word is a form that compilers vectorise.
            2 => {
                let shift = 8 * (self.offset % 2);
                for (sample, pair) in inside.iter_mut().zip(row.as_chunks().0) {
                    *sample = (u16::from_le_bytes(*pair) >> shift) as u8;
                }
            }
            step => {
                inside.iter_mut().zip(row.chunks_exact(step)).for_each(|(to, from)| *to = from[self.offset])
            }
        }
        beyond.fill(inside[self.width - 1]);
    }
}
