//! Tests of the engine on text that is drawn in real fonts.

mod incremental;
mod reading;
mod selection;
mod turned;

use ab_glyph::{Font, FontVec, ScaleFont, point};
use image::{GrayImage, Luma, imageops};
use protocol::Rect;

use crate::Ocr;

const SANS: &str = "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf";
const BOLD: &str = "/usr/share/fonts/truetype/dejavu/DejaVuSans-Bold.ttf";
const MONO: &str = "/usr/share/fonts/truetype/dejavu/DejaVuSansMono.ttf";

struct Canvas(GrayImage);

impl Canvas {
    fn new(level: u8) -> Self {
        Self::sized(560, 180, level)
    }

    fn sized(width: u32, height: u32, level: u8) -> Self {
        Self(GrayImage::from_pixel(width, height, Luma([level])))
    }

    /// Draws text in the VGA BIOS's font, at a text-mode column and row.
    fn print(mut self, (column, row): (u32, u32), level: u8, text: &str) -> Self {
        let rom = std::fs::read("/usr/share/seabios/vgabios-stdvga.bin").expect("SeaBIOS is needed");
        let smiley = [0, 0, 0x7e, 0x81, 0xa5, 0x81, 0x81, 0xbd, 0x99, 0x81, 0x81, 0x7e, 0, 0, 0, 0];
        let font = &rom[rom.windows(16).position(|glyph| glyph == smiley).unwrap() - 16..];
        for (column, letter) in (column..).zip(text.bytes()) {
            for (x, y) in (Rect { x: 0, y: 0, width: 8, height: 16 }).points() {
                if font[16 * usize::from(letter) + y as usize] & 0x80 >> x != 0 {
                    self.0[(9 * column + x, 16 * row + y)] = Luma([level]);
                }
            }
        }
        self
    }

    fn fill(mut self, x: i64, y: i64, width: u32, height: u32, level: u8) -> Self {
        imageops::replace(&mut self.0, &GrayImage::from_pixel(width, height, Luma([level])), x, y);
        self
    }

    fn round(mut self, area: Rect, radius: u32, level: u8) -> Self {
        for (x, y) in area.points() {
            let across = x.abs_diff(x.clamp(area.x + radius, area.right() - 1 - radius));
            let down = y.abs_diff(y.clamp(area.y + radius, area.bottom() - 1 - radius));
            if across * across + down * down <= radius * (radius + 1) {
                self.0[(x, y)] = Luma([level]);
            }
        }
        self
    }

    fn write(
        mut self,
        font: &str,
        pixels: f32,
        (mut x, baseline): (f32, f32),
        level: u8,
        text: &str,
    ) -> Self {
        let font = FontVec::try_from_vec(std::fs::read(font).expect(font)).unwrap();
        for character in text.chars() {
            let glyph = font.glyph_id(character).with_scale_and_position(pixels, point(x, baseline));
            x += font.as_scaled(pixels).h_advance(glyph.id);
            let Some(outline) = font.outline_glyph(glyph) else { continue };
            let corner = outline.px_bounds().min;
            outline.draw(|across, down, cover| {
                let under = &mut self.0[(corner.x as u32 + across, corner.y as u32 + down)].0[0];
                *under = (f32::from(*under) + (f32::from(level) - f32::from(*under)) * cover.min(1.0)) as u8;
            });
        }
        self
    }

    async fn read(self) -> super::OcrPage {
        english().read(self.0).await.unwrap()
    }
}

fn english() -> Ocr {
    Ocr::new(&["eng".into()])
}
