//! Colour pictures: cropping, resizing and encoding.

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x4;
use fast_image_resize::{FilterType, PixelTrait, ResizeAlg, ResizeOptions, Resizer};
use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, GrayImage, ImageEncoder, RgbaImage, imageops};
use protocol::{Rect, Size};

use crate::{EncodedImage, ImageFormat};

/// This quality keeps small text legible.
const JPEG_QUALITY: u8 = 88;
/// Capture hardware and encoders leave black a little above zero.
const BLACK_THRESHOLD: u8 = 32;

/// A non-empty colour picture. Each pixel is red, green, blue and a byte of padding, which suits SIMD.
#[derive(Debug, Clone)]
pub struct Picture(pub(super) RgbaImage);

impl Picture {
    /// Returns `None` unless `size` is non-empty and `pixels` fills it.
    pub fn from_rgbx(size: Size, pixels: Vec<u8>) -> Option<Self> {
        RgbaImage::from_raw(size.width, size.height, pixels).filter(|_| size.area() > 0).map(Self)
    }

    /// Decodes an image that the box has encoded itself, so its size has no limit.
    pub fn decode(image: &EncodedImage) -> Option<Self> {
        Some(Self(image::load_from_memory(&image.bytes).ok()?.into_rgba8()))
    }

    pub fn size(&self) -> Size {
        Size { width: self.0.width(), height: self.0.height() }
    }

    pub fn rgbx(&self) -> &[u8] {
        &self.0
    }

    /// Returns `None` if `area` lies outside the picture.
    pub fn crop(&self, area: Rect) -> Option<Self> {
        let area = area.intersection(self.size().to_rect());
        (area.size().area() > 0)
            .then(|| Self(imageops::crop_imm(&self.0, area.x, area.y, area.width, area.height).to_image()))
    }

    /// Crops to `area`, and resamples the crop to `size`.
    pub fn resized(&self, area: Rect, size: Size) -> Self {
        let pixels = resample::<U8x4>(&self.0, self.size(), area, size, FilterType::CatmullRom);
        Self::from_rgbx(size, pixels).expect("resampling fills the picture")
    }

    /// Returns the area between the black bars at both sides, such as a phone in portrait mode leaves.
    pub fn content_area(&self) -> Rect {
        let Size { width, height } = self.size();
        let is_black = |x| (0..height).step_by(4).all(|y| luma(&self.0[(x, y)].0) < BLACK_THRESHOLD);
        let bar = (0..width * 2 / 5).take_while(|&x| is_black(x) && is_black(width - 1 - x)).count() as u32;
        if bar < width / 10 { self.size().to_rect() } else { Rect::from_edges(bar, 0, width - bar, height) }
    }

    pub fn to_grey(&self) -> GrayImage {
        let levels = self.0.as_chunks().0.iter().map(luma).collect();
        GrayImage::from_raw(self.0.width(), self.0.height(), levels).expect("one level for each pixel")
    }

    pub fn encode(&self, format: ImageFormat) -> EncodedImage {
        let Size { width, height } = self.size();
        let mut bytes = Vec::new();
        match format {
            ImageFormat::Jpeg => {
                let mut encoder = jpeg_encoder::Encoder::new(&mut bytes, JPEG_QUALITY);
                encoder.set_sampling_factor(jpeg_encoder::SamplingFactor::F_2_2);
                encoder
                    .encode(&self.0, width as u16, height as u16, jpeg_encoder::ColorType::Rgba)
                    .expect("sources are refused above JPEG's size limit");
            }
            ImageFormat::Png => {
                let rgb: Vec<u8> = self.0.as_chunks().0.iter().flat_map(|&[r, g, b, _]| [r, g, b]).collect();
                PngEncoder::new(&mut bytes)
                    .write_image(&rgb, width, height, ExtendedColorType::Rgb8)
                    .expect("writing to memory cannot fail");
            }
        }
        EncodedImage { format, bytes: bytes.into() }
    }
}

fn luma(&[red, green, blue, _]: &[u8; 4]) -> u8 {
    ((54 * u16::from(red) + 183 * u16::from(green) + 19 * u16::from(blue)) >> 8) as u8
}

pub(super) fn resample<P: PixelTrait>(
    pixels: &[u8],
    from: Size,
    area: Rect,
    to: Size,
    filter: FilterType,
) -> Vec<u8> {
    let options = ResizeOptions::new()
        .resize_alg(ResizeAlg::Convolution(filter))
        .crop(area.x.into(), area.y.into(), area.width.into(), area.height.into())
        .use_alpha(false);
    let mut out = vec![0; to.area() as usize * size_of::<P>()];
    let source = TypedImageRef::<P>::from_buffer(from.width, from.height, pixels).expect("sized to fit");
    let mut target = TypedImage::<P>::from_buffer(to.width, to.height, &mut out).expect("sized to fit");
    Resizer::new().resize_typed(&source, &mut target, &options).expect("the area is within the picture");
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lit(area: Rect) -> Picture {
        Picture(RgbaImage::from_fn(400, 200, |x, y| {
            let inside = Rect { x, y, width: 1, height: 1 }.fraction_inside(area) > 0.0;
            image::Rgba(if inside { [20, 90, 200, 0] } else { [9, 9, 9, 0] })
        }))
    }

    #[test]
    fn bars_are_trimmed_only_when_both_sides_have_them() {
        let phone = Rect { x: 150, y: 0, width: 100, height: 200 };
        assert_eq!(lit(phone).content_area(), phone);
        let console = lit(Rect { x: 0, y: 0, width: 100, height: 40 });
        assert_eq!(console.content_area(), console.size().to_rect());
    }

    #[test]
    fn a_png_keeps_colours_and_ignores_padding() {
        let png = lit(Rect { x: 0, y: 0, width: 5, height: 5 }).encode(ImageFormat::Png);
        assert_eq!(image::load_from_memory(&png.bytes).unwrap().to_rgba8()[(1, 1)].0, [20, 90, 200, 255]);
    }

    #[test]
    fn a_crop_is_kept_within_the_picture() {
        let picture = lit(Rect::default());
        let corner = picture.crop(Rect { x: 390, y: 190, width: 50, height: 50 }).unwrap();
        assert_eq!(corner.size(), Size { width: 10, height: 10 });
        assert!(picture.crop(Rect { x: 400, y: 0, width: 5, height: 5 }).is_none());
    }
}
