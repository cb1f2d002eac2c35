//! Composes captioned thumbnails into one picture.

use image::{Rgba, RgbaImage, imageops};
use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster};
use protocol::Size;

use crate::Picture;

const CELL: Size = Size { width: 424, height: 240 };
const CAPTION_HEIGHT: u32 = 28;
const GUTTER: u32 = 4;
const BACKGROUND: u8 = 40;

/// A picture that fits one cell of a mosaic.
#[derive(Debug)]
pub struct Thumbnail(Picture);

impl Thumbnail {
    pub fn new(picture: &Picture) -> Self {
        let size = picture.size();
        let fit = (f64::from(CELL.width) / f64::from(size.width))
            .min(f64::from(CELL.height) / f64::from(size.height));
        Self(picture.resized(size.to_rect(), size.scaled(fit)))
    }
}

/// Lays the pictures out in reading order, each under its caption.
pub fn mosaic<'a>(panels: impl ExactSizeIterator<Item = (String, &'a Thumbnail)>) -> Picture {
    let count = panels.len().max(1) as u32;
    let columns = f64::from(count).sqrt().ceil() as u32;
    let pitch = Size { width: CELL.width + GUTTER, height: CELL.height + CAPTION_HEIGHT + GUTTER };
    let (width, height) = (columns * pitch.width - GUTTER, count.div_ceil(columns) * pitch.height - GUTTER);
    let mut canvas = RgbaImage::from_pixel(width, height, Rgba([BACKGROUND; 4]));
    for (index, (caption, Thumbnail(small))) in (0..).zip(panels) {
        let (left, top) = (index % columns * pitch.width, index / columns * pitch.height);
        imageops::replace(&mut canvas, &small.0, left.into(), (top + CAPTION_HEIGHT).into());
        write_caption(&mut canvas, &caption, left, top);
    }
    Picture(canvas)
}

/// Renders a short text as a picture.
pub fn text_card(words: &str) -> Picture {
    let mut card = RgbaImage::from_pixel(CELL.width, 3 * CAPTION_HEIGHT, Rgba([BACKGROUND; 4]));
    write_caption(&mut card, words, 0, CAPTION_HEIGHT);
    Picture(card)
}

fn write_caption(canvas: &mut RgbaImage, caption: &str, left: u32, top: u32) {
    let mut pen = left + GUTTER;
    for glyph in caption.chars().filter_map(|c| get_raster(c, FontWeight::Regular, RasterHeight::Size24)) {
        let advance = glyph.width() as u32;
        if pen + advance > left + CELL.width {
            break;
        }
        for (y, row) in (top + 2..).zip(glyph.rows()) {
            for (x, &ink) in (pen..).zip(row) {
                canvas[(x, y)] = Rgba([ink.max(BACKGROUND); 4]);
            }
        }
        pen += advance;
    }
}
