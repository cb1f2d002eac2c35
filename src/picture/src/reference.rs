//! Finds a reference image in a picture, at its own scale and within what an encoder alters.
//!
//! Correlating every place costs seconds on a board, and averages away the one letter that tells two buttons
//! apart. So a few telling pixels reject nearly every place, and the rest are compared block by block.

use std::io::Cursor;

use image::{GrayImage, ImageError, ImageReader, Limits};
use protocol::{Rect, Size};

use crate::Picture;

const BLOCK_SIDE: u32 = 8;
const MAX_SIDE: u32 = 1920;
/// A pixel with less alpha than this is not compared.
const MIN_ALPHA: u8 = 128;
const PROBES: usize = 32;
const MAX_MISSED_PROBES: usize = 3;
/// The mean luma error that a quarter of a block may have: a third of the image's contrast, within these bounds.
const LUMA_TOLERANCE: [u8; 2] = [10, 28];
/// The error that a block's mean red, green or blue may have. Video has colour at half the resolution.
const COLOUR_TOLERANCE: u32 = 48;
/// One search compares at most this many blocks.
const MAX_BLOCKS: u32 = 3_000_000;

#[derive(Debug, thiserror::Error)]
pub enum ReferenceError {
    #[error("it must be a PNG or a JPEG")]
    Format,
    #[error("each of its sides must have {BLOCK_SIDE} to {MAX_SIDE} pixels")]
    Size,
    #[error("all of it is transparent")]
    Transparent,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Search {
    Found(Rect),
    Absent,
    /// Too many places nearly matched.
    Abandoned,
}

#[derive(Debug)]
pub struct Reference {
    /// The fourth byte of each pixel is its alpha.
    picture: Picture,
    luma: GrayImage,
    /// The x, y and luma of pixels from all over its range of luma, with dark and bright ones in turn.
    probes: Vec<(u32, u32, u8)>,
    tolerance: u8,
}

impl Reference {
    pub fn decode(file: &[u8]) -> Result<Self, ReferenceError> {
        let mut reader =
            ImageReader::new(Cursor::new(file)).with_guessed_format().map_err(|_| ReferenceError::Format)?;
        let mut limits = Limits::default();
        limits.max_image_width = Some(MAX_SIDE);
        limits.max_image_height = Some(MAX_SIDE);
        reader.limits(limits);
        match reader.decode() {
            Ok(image) => Self::new(Picture(image.into_rgba8())),
            Err(ImageError::Limits(_)) => Err(ReferenceError::Size),
            Err(_) => Err(ReferenceError::Format),
        }
    }

    fn new(picture: Picture) -> Result<Self, ReferenceError> {
        if picture.size().width.min(picture.size().height) < BLOCK_SIDE {
            return Err(ReferenceError::Size);
        }
        let luma = picture.to_grey();
        let opaque = || picture.size().to_rect().points().filter(|&at| picture.0[at].0[3] >= MIN_ALPHA);
        let levels = || opaque().map(|at| luma[at].0[0]);
        let (darkest, brightest) = levels().min().zip(levels().max()).ok_or(ReferenceError::Transparent)?;
        let spread = |level: u8| {
            let near = || opaque().filter(|&at| luma[at].0[0].abs_diff(level) <= (brightest - darkest) / 4);
            let chosen = near().step_by(near().count().div_ceil(PROBES / 2));
            Vec::from_iter(chosen.map(|(x, y)| (x, y, luma[(x, y)].0[0])))
        };
        let (dark, bright) = (spread(darkest), spread(brightest));
        let probes =
            (0..PROBES / 2).flat_map(|at| [dark.get(at), bright.get(at)]).flatten().copied().collect();
        let tolerance = ((brightest - darkest) / 3).clamp(LUMA_TOLERANCE[0], LUMA_TOLERANCE[1]);
        Ok(Self { picture, luma, probes, tolerance })
    }

    pub fn size(&self) -> Size {
        self.picture.size()
    }

    /// Finds the first place that shows all of the image within `region`.
    pub fn find(&self, picture: &Picture, region: Option<Rect>) -> Search {
        let whole = picture.size().to_rect();
        let region = region.map_or(whole, |region| region.intersection(whole));
        let Size { width, height } = self.size();
        let corners = Rect {
            width: (region.width + 1).saturating_sub(width),
            height: (region.height + 1).saturating_sub(height),
            ..region
        };
        let luma = picture.to_grey();
        let mut blocks_left = MAX_BLOCKS;
        for (x, y) in corners.points() {
            let is_missed = |&&(right, down, level): &&(u32, u32, u8)| {
                luma[(x + right, y + down)].0[0].abs_diff(level) > 2 * self.tolerance
            };
            if self.probes.iter().filter(is_missed).nth(MAX_MISSED_PROBES).is_some() {
                continue;
            }
            let matches = |block| {
                blocks_left = blocks_left.saturating_sub(1);
                self.block_matches(block, picture, &luma, (x, y))
            };
            if self.blocks().all(matches) {
                return Search::Found(Rect { x, y, width, height });
            } else if blocks_left == 0 {
                return Search::Abandoned;
            }
        }
        Search::Absent
    }

    /// Returns the corners of the blocks. The last of a row or column overlaps its neighbour.
    fn blocks(&self) -> impl Iterator<Item = (u32, u32)> {
        let starts =
            |side: u32| (0..side).step_by(BLOCK_SIDE as usize).map(move |it| it.min(side - BLOCK_SIDE));
        let Size { width, height } = self.size();
        starts(height).flat_map(move |y| starts(width).map(move |x| (x, y)))
    }

    fn block_matches(
        &self,
        (x, y): (u32, u32),
        picture: &Picture,
        luma: &GrayImage,
        origin: (u32, u32),
    ) -> bool {
        const HALF: u32 = BLOCK_SIDE / 2;
        let mut colour_errors = [0; 3];
        for (x, y) in [(x, y), (x + HALF, y), (x, y + HALF), (x + HALF, y + HALF)] {
            let mut luma_error = 0;
            for here in (Rect { x, y, width: HALF, height: HALF }).points() {
                let there = (origin.0 + here.0, origin.1 + here.1);
                let (wanted, shown) = (self.picture.0[here].0, picture.0[there].0);
                if wanted[3] >= MIN_ALPHA {
                    luma_error += u32::from(self.luma[here].0[0].abs_diff(luma[there].0[0]));
                    (0..3).for_each(|it| colour_errors[it] += i32::from(wanted[it]) - i32::from(shown[it]));
                }
            }
            if luma_error > u32::from(self.tolerance) * HALF * HALF {
                return false;
            }
        }
        colour_errors.iter().all(|error| error.unsigned_abs() <= COLOUR_TOLERANCE * BLOCK_SIDE * BLOCK_SIDE)
    }
}

#[cfg(test)]
mod tests {
    use image::{Rgba, RgbaImage};

    use super::*;
    use crate::{ImageFormat, text_card};

    fn through_jpeg(picture: &Picture) -> Picture {
        Picture(image::load_from_memory(&picture.encode(ImageFormat::Jpeg).bytes).unwrap().into_rgba8())
    }

    #[test]
    fn an_image_is_found_through_an_encoder_but_not_with_another_letter_or_outside_its_region() {
        let screen = text_card("Erase disk sdb");
        let luma = screen.to_grey();
        let ink = screen.size().to_rect().points().filter(|&at| luma[at] != luma[(0, 0)]);
        let area = ink.map(|(x, y)| Rect { x, y, width: 1, height: 1 }).reduce(Rect::union).unwrap();
        let reference =
            Reference::decode(&screen.crop(area).unwrap().encode(ImageFormat::Png).bytes).unwrap();
        assert_eq!(reference.find(&through_jpeg(&screen), None), Search::Found(area));
        assert_eq!(reference.find(&screen, Some(area)), Search::Found(area));
        assert_eq!(reference.find(&screen, Some(Rect { x: area.x + 4, ..area })), Search::Absent);
        assert_eq!(reference.find(&text_card("Erase disk sda"), None), Search::Absent);
    }

    #[test]
    fn colour_counts_and_transparent_pixels_do_not() {
        let square =
            |left, right| Picture(RgbaImage::from_fn(16, 16, |x, _| Rgba(if x < 8 { left } else { right })));
        let (red, green) = ([220, 40, 40, 255], [30, 130, 30, 255]);
        let reference = Reference::new(square(red, [0; 4])).unwrap();
        assert!(matches!(reference.find(&square(red, green), None), Search::Found(_)));
        assert_eq!(reference.find(&square(green, green), None), Search::Absent);
        assert!(matches!(Reference::new(square([0; 4], [0; 4])), Err(ReferenceError::Transparent)));
        assert!(matches!(Reference::decode(b"GIF89a"), Err(ReferenceError::Format)));
    }
}
