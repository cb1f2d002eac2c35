//! Reads a PNG or a JPEG with OCR, or scales it down for a preview.

use std::io::{BufRead, Cursor, Seek};
use std::path::Path;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageReader};
use picture::{ImageFormat, Picture};
use protocol::{Rect, Size};

use super::content::Content;
use super::format::open;
use super::layout::Layout;
use super::recognizer::{Figure, Recognizer};
use super::{MAX_PIXELS, png_rows};
use crate::vault::DocumentError;

/// A typical phone photograph is read at full size.
const MAX_OCR_PIXELS: u64 = 13_000_000;
const MAX_PREVIEW_PIXELS: u64 = 1_400_000;
/// Tesseract accepts at most twice this length.
const MAX_SIDE: f64 = 16_000.0;

/// The fractions that are cut off a picture's left, top, right and bottom.
pub type Margins = [f32; 4];
/// Gives the text of a picture within a document.
pub type ReadPicture<'a> = &'a mut dyn FnMut(&[u8], Margins) -> Result<Content, DocumentError>;

pub fn read(file: &Path, ocr: &mut Recognizer) -> Result<Content, DocumentError> {
    let grey = decode(open(file)?, MAX_OCR_PIXELS)?.to_grey();
    ocr.read_picture(grey)
}

/// A picture that cannot be decoded has no text, and does not fail its document.
pub fn read_embedded(
    encoded: &[u8],
    margins: Margins,
    ocr: &mut Recognizer,
) -> Result<Content, DocumentError> {
    let grey = ocr.has_time_for_figures().then(|| decode(Cursor::new(encoded), MAX_OCR_PIXELS).ok());
    let Some(grey) = grey.flatten().map(|picture| picture.to_grey()) else { return Ok(Content::default()) };
    let [left, top, right, bottom] = margins;
    let (x, y) = (|part| (part * grey.width() as f32) as u32, |part| (part * grey.height() as f32) as u32);
    let shown = Rect::from_edges(x(left), y(top), x(1.0 - right), y(1.0 - bottom));
    if shown.size().area() == 0 {
        return Ok(Content::default());
    }
    Ok(match ocr.read_figure(picture::crop(&grey, shown))? {
        Figure::Lines(lines) => Layout::default().arrange(lines),
        Figure::Text(text) => text.into(),
    })
}

pub fn preview(file: &Path) -> Result<Vec<u8>, DocumentError> {
    Ok(decode(open(file)?, MAX_PREVIEW_PIXELS)?.encode(ImageFormat::Jpeg).bytes.into())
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
