//! Turns one plane of a picture by right angles.
//!
//! This runs on every frame of a turned screen. So it reads packed planes in place and works in blocks that stay in
//! the cache, neither of which `image::imageops` does.

use image::GrayImage;
use protocol::{Rotation, Size};

use crate::Luma;

/// This many rows are read at a time, and become as many adjacent columns.
const BAND_ROWS: usize = 16;

impl Luma<'_> {
    pub fn turned(&self, rotation: Rotation) -> GrayImage {
        let size = rotation.turn_size(Size { width: self.width as u32, height: self.height as u32 });
        let mut turned = GrayImage::new(size.width, size.height);
        self.turn_into(rotation, &mut turned, size.width as usize);
        turned
    }

    /// Writes the turned plane into `out`, whose rows are `stride` bytes apart.
    pub fn turn_into(&self, rotation: Rotation, out: &mut [u8], stride: usize) {
        match rotation {
            Rotation::None => {
                (0..self.height).for_each(|y| self.copy_row(y, &mut out[y * stride..][..self.width]));
            }
            Rotation::Half => {
                for y in 0..self.height {
                    let row = &mut out[y * stride..][..self.width];
                    self.copy_row(self.height - 1 - y, row);
                    row.reverse();
                }
            }
            Rotation::Quarter => self.transpose(out, |column| self.height - 1 - column, |x| x * stride),
            Rotation::ThreeQuarters => {
                self.transpose(out, |column| column, |x| (self.width - 1 - x) * stride)
            }
        }
    }

    /// `source_row` gives the row that becomes a column, and `row_start` the place in `out` of the row that a column
    /// becomes.
    fn transpose(
        &self,
        out: &mut [u8],
        source_row: impl Fn(usize) -> usize,
        row_start: impl Fn(usize) -> usize,
    ) {
        let mut band = vec![0; BAND_ROWS * self.width];
        for first in (0..self.height).step_by(BAND_ROWS) {
            let columns = first..self.height.min(first + BAND_ROWS);
            for (column, row) in columns.clone().zip(band.chunks_exact_mut(self.width)) {
                self.copy_row(source_row(column), row);
            }
            let rows: [&[u8]; BAND_ROWS] = std::array::from_fn(|at| &band[at * self.width..][..self.width]);
            for x in 0..self.width {
                let to = &mut out[row_start(x)..][columns.clone()];
                match <&mut [u8; BAND_ROWS]>::try_from(&mut *to) {
                    // With a fixed length, the compiler unrolls the loop.
                    Ok(whole) => whole.iter_mut().zip(&rows).for_each(|(to, row)| *to = row[x]),
                    Err(_) => to.iter_mut().zip(&rows).for_each(|(to, row)| *to = row[x]),
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use image::imageops::{rotate90, rotate180, rotate270};
    use protocol::Rect;

    use super::*;
    use crate::{crop, dimensions};

    #[test]
    fn a_packed_plane_and_an_area_of_it_turn_as_the_image_crate_turns_them() {
        let grey = GrayImage::from_fn(37, 35, |x, y| image::Luma([(7 * x + 31 * y) as u8]));
        let packed = Vec::from_iter(grey.iter().flat_map(|&level| [128, level]));
        let luma = Luma { samples: &packed, stride: 2 * 37, step: 2, offset: 1, ..Luma::from(&grey) };
        let area = Rect { x: 3, y: 5, width: 20, height: 9 };
        let expected = [grey.clone(), rotate90(&grey), rotate180(&grey), rotate270(&grey)];
        for (rotation, expected) in Rotation::ALL.into_iter().zip(expected) {
            assert_eq!(luma.turned(rotation), expected, "{rotation:?}");
            assert_eq!(Luma::from(&expected).turned(-rotation), grey, "{rotation:?}");
            let moved = rotation.turn_rect(area, dimensions(&grey));
            assert_eq!(crop(&expected, moved), luma.crop(area).turned(rotation), "{rotation:?}");
        }
    }
}
