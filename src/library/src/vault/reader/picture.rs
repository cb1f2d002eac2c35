//! Reads a PNG or a JPEG with OCR, or scales it down for a preview.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek};
use std::path::Path;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageReader};
use ocr::DocumentOcr;
use picture::{ImageFormat, Picture};
use protocol::Size;

use super::MAX_PIXELS;
use crate::vault::DocumentError;

/// A typical phone photograph is read at full size.
const MAX_OCR_PIXELS: u64 = 13_000_000;
const MAX_PREVIEW_PIXELS: u64 = 1_400_000;
/// Tesseract accepts at most twice this length.
const MAX_SIDE: f64 = 16_000.0;

pub fn read(file: &Path, ocr: &mut DocumentOcr) -> Result<String, DocumentError> {
    ocr.read_picture(decode(open(file)?, MAX_OCR_PIXELS)?.to_grey()).map_err(DocumentError::internal)
}

pub fn read_scan(encoded: impl BufRead + Seek, ocr: &mut DocumentOcr) -> Result<String, DocumentError> {
    ocr.read(decode(encoded, MAX_OCR_PIXELS)?.to_grey()).map_err(DocumentError::internal)
}

pub fn preview(file: &Path) -> Result<Vec<u8>, DocumentError> {
    Ok(decode(open(file)?, MAX_PREVIEW_PIXELS)?.encode(ImageFormat::Jpeg).bytes.into())
}

fn open(file: &Path) -> Result<BufReader<File>, DocumentError> {
    File::open(file).map(BufReader::new).map_err(DocumentError::internal)
}

/// Returns the image upright, composited on white, and scaled down to at most `max_pixels`.
fn decode(encoded: impl BufRead + Seek, max_pixels: u64) -> Result<Picture, DocumentError> {
    let read_error = |error| match error {
        ImageError::Limits(_) => DocumentError::TooManyPixels,
        _ => DocumentError::damaged(error),
    };
    let reader = ImageReader::new(encoded).with_guessed_format().map_err(DocumentError::damaged)?;
    let mut decoder = reader.into_decoder().map_err(read_error)?;
    let (width, height) = decoder.dimensions();
    let size = Size { width, height };
    if size.area() > MAX_PIXELS {
        return Err(DocumentError::TooManyPixels);
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder).map_err(read_error)?;
    let factor = (max_pixels as f64 / size.area() as f64).sqrt().min(MAX_SIDE / f64::from(width.max(height)));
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
    Picture::from_rgbx(size, pixels).ok_or(DocumentError::NoText)
}
