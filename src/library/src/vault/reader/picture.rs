//! A PNG or a JPEG, read by OCR or reduced for showing.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek};
use std::path::Path;

use base::picture::{Format, Picture};
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageReader};
use ocr::Scanner;
use protocol::Size;

use super::MOST_PIXELS;
use crate::vault::Flaw;

/// A phone's usual photograph is read as it is.
const READ_PIXELS: u64 = 13_000_000;
const SHOWN_PIXELS: u64 = 1_400_000;
/// Twice this is as much as Tesseract takes.
const LONGEST_SIDE: f64 = 16_000.0;

pub fn read(file: &Path, scanner: &mut Scanner) -> Result<String, Flaw> {
    scanner.read_picture(decode(open(file)?, READ_PIXELS)?.grey()).map_err(Flaw::unequipped)
}

pub fn scan(encoded: impl BufRead + Seek, scanner: &mut Scanner) -> Result<String, Flaw> {
    scanner.read(decode(encoded, READ_PIXELS)?.grey()).map_err(Flaw::unequipped)
}

pub fn draw(file: &Path) -> Result<Vec<u8>, Flaw> {
    Ok(decode(open(file)?, SHOWN_PIXELS)?.encode(Format::Jpeg).bytes.into())
}

fn open(file: &Path) -> Result<BufReader<File>, Flaw> {
    File::open(file).map(BufReader::new).map_err(Flaw::unequipped)
}

/// Upright, on white paper, and reduced to `most_pixels`.
fn decode(encoded: impl BufRead + Seek, most_pixels: u64) -> Result<Picture, Flaw> {
    let flaw = |error| {
        if matches!(error, ImageError::Limits(_)) { Flaw::TooManyPixels } else { Flaw::damaged(error) }
    };
    let reader = ImageReader::new(encoded).with_guessed_format().map_err(Flaw::damaged)?;
    let mut decoder = reader.into_decoder().map_err(flaw)?;
    let (width, height) = decoder.dimensions();
    let size = Size { width, height };
    if size.area() > MOST_PIXELS {
        return Err(Flaw::TooManyPixels);
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder).map_err(flaw)?;
    let factor =
        (most_pixels as f64 / size.area() as f64).sqrt().min(LONGEST_SIDE / f64::from(width.max(height)));
    if factor < 1.0 {
        let Size { width, height } = size.scaled(factor);
        image = image.thumbnail_exact(width, height);
    }
    image.apply_orientation(orientation);
    let size = Size { width: image.width(), height: image.height() };
    let mut pixels = image.into_rgba8().into_raw();
    for [colour @ .., alpha] in pixels.as_chunks_mut::<4>().0 {
        *colour = colour.map(|level| 255 - (u16::from(255 - level) * u16::from(*alpha) / 255) as u8);
    }
    Picture::from_rgbx(size, pixels).ok_or(Flaw::NoText)
}
