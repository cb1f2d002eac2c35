//! Crops, scales and measures one plane of a picture.

use fast_image_resize::FilterType;
use fast_image_resize::pixels::U8;
use image::GrayImage;
use protocol::{Rect, Size};

use crate::colour::resample;

pub fn dimensions(grey: &GrayImage) -> Size {
    Size { width: grey.width(), height: grey.height() }
}

/// Copies `area`, which must lie within the picture or be empty.
pub fn crop(grey: &GrayImage, area: Rect) -> GrayImage {
    let rows = Vec::from_iter(rows(grey, area));
    GrayImage::from_raw(area.width, area.height, rows.concat()).expect("one level for each pixel")
}

/// Returns the median level within `area`. In a box of text, that is the background's level.
pub fn median(grey: &GrayImage, area: Rect) -> u8 {
    let mut levels =
        Vec::from_iter(rows(grey, area).step_by(2).flat_map(|row| row.iter().step_by(2).copied()));
    let middle = levels.len() / 2;
    if levels.is_empty() { 0 } else { *levels.select_nth_unstable(middle).1 }
}

/// Returns the difference between the lightest and the darkest level.
#[inline]
pub fn contrast(levels: &[u8]) -> u8 {
    levels.iter().copied().fold(0, u8::max).saturating_sub(levels.iter().copied().fold(u8::MAX, u8::min))
}

pub fn enlarge(grey: &GrayImage, times: u32) -> GrayImage {
    scale(grey, dimensions(grey).scaled(times.into()), FilterType::CatmullRom)
}

pub fn shrink(grey: &GrayImage, times: u32) -> GrayImage {
    scale(grey, dimensions(grey).scaled(1.0 / f64::from(times)), FilterType::Box)
}

pub fn scale_linearly(grey: &GrayImage, to: Size) -> GrayImage {
    scale(grey, to, FilterType::Bilinear)
}

fn scale(grey: &GrayImage, to: Size, filter: FilterType) -> GrayImage {
    let from = dimensions(grey);
    GrayImage::from_raw(to.width, to.height, resample::<U8>(grey, from, from.to_rect(), to, filter))
        .expect("resampling fills the picture")
}

fn rows(grey: &GrayImage, area: Rect) -> impl Iterator<Item = &[u8]> {
    let starts =
        (area.y..area.bottom()).filter(move |_| area.width > 0).map(move |y| y * grey.width() + area.x);
    starts.map(move |start| &grey.as_raw()[start as usize..][..area.width as usize])
}
