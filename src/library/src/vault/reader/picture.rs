//! Reads a PNG or a JPEG with OCR, or scales it down for a preview.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek};
use std::path::Path;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageReader};
use ocr::DocumentOcr;
use picture::{ImageFormat, Picture};
use protocol::Size;

use super::{MAX_PIXELS, png_rows};
use crate::vault::DocumentError;

/// A typical phone photograph is read at full size.
const MAX_OCR_PIXELS: u64 = 13_000_000;
const MAX_PREVIEW_PIXELS: u64 = 1_400_000;
/// Tesseract accepts at most twice this length.
const MAX_SIDE: f64 = 16_000.0;

pub fn read(file: &Path, ocr: &mut DocumentOcr) -> Result<String, DocumentError> {
    let grey = decode(open(file)?, MAX_OCR_PIXELS)?.to_grey();
    ocr.read_picture(grey).map_err(DocumentError::internal)
}

pub fn read_scan(encoded: impl BufRead + Seek, ocr: &mut DocumentOcr) -> Result<String, DocumentError> {
    let grey = decode(encoded, MAX_OCR_PIXELS)?.to_grey();
    ocr.read(grey).map_err(DocumentError::internal)
}

pub fn preview(file: &Path) -> Result<Vec<u8>, DocumentError> {
    Ok(decode(open(file)?, MAX_PREVIEW_PIXELS)?.encode(ImageFormat::Jpeg).bytes.into())
}

fn open(file: &Path) -> Result<BufReader<File>, DocumentError> {
    File::open(file).map(BufReader::new).map_err(DocumentError::internal)
}

/// Returns the image upright, composited on white, and scaled down to at most `max_pixels`.
fn decode(mut encoded: impl BufRead + Seek, max_pixels: u64) -> Result<Picture, DocumentError> {
    let read_error = |error| match error {
        ImageError::Limits(_) => DocumentError::TooManyPixels,
        _ => DocumentError::damaged(error),
    };
    let reader = ImageReader::new(&mut encoded).with_guessed_format().map_err(DocumentError::damaged)?;
    let is_png = reader.format() == Some(image::ImageFormat::Png);
    let mut decoder = reader.into_decoder().map_err(read_error)?;
    let (width, height) = decoder.dimensions();
    let size = Size { width, height };
    if size.area() > MAX_PIXELS {
        return Err(DocumentError::TooManyPixels);
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let factor = (max_pixels as f64 / size.area() as f64).sqrt().min(MAX_SIDE / f64::from(width.max(height)));
    let reduced = size.scaled(factor.min(1.0));
    let mut image = if is_png && reduced != size {
        drop(decoder);
        png_rows::decode_reduced(encoded, reduced)?
    } else {
        DynamicImage::from_decoder(decoder).map_err(read_error)?
    };
    if (image.width(), image.height()) != (reduced.width, reduced.height) {
        image = image.thumbnail_exact(reduced.width, reduced.height);
    }
    image.apply_orientation(orientation);
    let size = Size { width: image.width(), height: image.height() };
    let mut pixels = image.into_rgba8().into_raw();
    for [colour @ .., alpha] in pixels.as_chunks_mut::<4>().0 {
        *colour = colour.map(|level| 255 - (u16::from(255 - level) * u16::from(*alpha) / 255) as u8);
    }
    Picture::from_rgbx(size, pixels).ok_or(DocumentError::NoText)
}
