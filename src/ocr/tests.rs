use ab_glyph::{Font, FontVec, ScaleFont, point};
use image::{GrayImage, Luma, imageops};

use super::Ocr;
use crate::picture::Rect;

const SANS: &str = "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf";
const MONO: &str = "/usr/share/fonts/truetype/dejavu/DejaVuSansMono.ttf";

struct Sheet(GrayImage);

impl Sheet {
    fn new(level: u8) -> Self {
        Self(GrayImage::from_pixel(560, 180, Luma([level])))
    }

    fn fill(mut self, x: i64, y: i64, width: u32, height: u32, level: u8) -> Self {
        imageops::replace(&mut self.0, &GrayImage::from_pixel(width, height, Luma([level])), x, y);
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
        let font = FontVec::try_from_vec(std::fs::read(font).expect("the DejaVu fonts are needed")).unwrap();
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

    async fn read(self) -> super::Page {
        Ocr::start().unwrap().read(self.0).await.unwrap()
    }
}

#[tokio::test]
async fn a_dark_terminal_and_a_light_dialog_are_both_read() {
    let sheet = Sheet::new(12)
        .write(MONO, 18.0, (4.0, 20.0), 200, "mount: unknown filesystem type")
        .fill(100, 80, 260, 50, 235)
        .write(SANS, 18.0, (103.0, 110.0), 20, "Error 7351 while saving");
    assert_eq!(sheet.read().await.text(), "mount: unknown filesystem type\nError 7351 while saving");
}

#[tokio::test]
async fn the_inverted_row_of_a_menu_is_read_with_the_others() {
    let sheet = Sheet::new(170)
        .write(MONO, 18.0, (20.0, 34.0), 30, "Boot from network")
        .fill(16, 40, 400, 20, 30)
        .write(MONO, 18.0, (20.0, 55.0), 255, "Virtualization enabled")
        .write(MONO, 18.0, (20.0, 76.0), 30, "Save and exit");
    assert_eq!(sheet.read().await.text(), "Boot from network\nVirtualization enabled\nSave and exit");
}

#[tokio::test]
async fn faint_small_text_and_a_headline_are_read() {
    let faint = Sheet::new(30).write(SANS, 15.0, (20.0, 40.0), 85, "Connection refused by peer");
    assert_eq!(faint.read().await.text(), "Connection refused by peer");
    let headline = Sheet::new(250).write(SANS, 64.0, (20.0, 100.0), 0, "Test FAILED");
    assert_eq!(headline.read().await.text(), "Test FAILED");
}

#[tokio::test]
async fn a_region_gives_the_whole_phrases_that_reach_into_it() {
    let sheet = Sheet::new(250)
        .write(SANS, 20.0, (20.0, 40.0), 0, "Exit code 137")
        .write(SANS, 20.0, (400.0, 40.0), 0, "Settings")
        .write(SANS, 20.0, (20.0, 100.0), 0, "Another line");
    assert_eq!(sheet.read().await.text_at(Rect { x: 100, y: 20, width: 50, height: 28 }), "Exit code 137");
}

#[tokio::test]
async fn noise_is_not_text() {
    let mut rng = fastrand::Rng::with_seed(3);
    assert_eq!(Sheet(GrayImage::from_fn(300, 100, |_, _| Luma([rng.u8(110..140)]))).read().await.text(), "");
    assert_eq!(Sheet(GrayImage::new(1, 1)).read().await.text(), "");
}
