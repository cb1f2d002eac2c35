use ab_glyph::{Font, FontVec, ScaleFont, point};
use image::{GrayImage, Luma, imageops};

use super::{Effort, Ocr, OcrError, Reader, Urgency};
use crate::picture::Rect;

const SANS: &str = "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf";
const BOLD: &str = "/usr/share/fonts/truetype/dejavu/DejaVuSans-Bold.ttf";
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
        english().read(self.0).await.unwrap()
    }
}

fn english() -> Ocr {
    Ocr::start(&["eng".into()]).unwrap()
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
    let page = sheet.read().await;
    assert_eq!(page.text(), "Boot from network\nVirtualization enabled\nSave and exit");
    assert_eq!(page.phrases().map(|phrase| phrase.is_highlighted).collect::<Vec<_>>(), [false, true, false]);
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

#[tokio::test]
async fn a_small_button_and_a_line_beside_a_caret_are_read() {
    let sheet = Sheet::new(240)
        .fill(30, 30, 44, 24, 60)
        .write(SANS, 14.0, (36.0, 47.0), 250, "Save")
        .write(SANS, 14.0, (200.0, 120.0), 20, "some typing")
        .fill(280, 105, 2, 22, 20);
    assert_eq!(sheet.read().await.text(), "Save\nsome typing");
}

#[tokio::test]
async fn a_rounded_outline_is_not_read_whatever_its_height() {
    let ocr = english();
    for (height, border) in [(36, 3), (60, 1), (100, 2), (150, 3)] {
        let outer = Rect { x: 80, y: 14, width: 360, height };
        let inner = Rect::between(
            outer.x + border,
            outer.y + border,
            outer.right() - border,
            outer.bottom() - border,
        );
        let dialog = Sheet::new(250).round(outer, 10, 90).round(inner, 10 - border, 238);
        let sheet =
            dialog.write(SANS, 20.0, (104.0, 20.0 + height as f32 / 2.0), 20, "Error 7351 while saving");
        assert_eq!(ocr.read(sheet.0).await.unwrap().text(), "Error 7351 while saving", "{height} high");
    }
}

#[tokio::test]
async fn the_outer_letters_of_a_tight_cell_are_not_taken_for_its_outline() {
    let cell = Sheet::new(245).fill(19, 25, 99, 17, 20).fill(20, 26, 97, 15, 245);
    assert_eq!(cell.write(SANS, 20.0, (21.0, 40.0), 20, "Disk failed").read().await.text(), "Disk failed");
}

#[tokio::test]
async fn underlined_text_is_read_and_bold_text_is_at_least_not_lost() {
    let text = "Privacy policy and signing keys";
    let read = async |font, width| {
        Sheet::new(245)
            .write(font, 22.0, (20.0, 40.0), 20, text)
            .fill(20, 41, width, 1, 20)
            .read()
            .await
            .text()
    };
    assert_eq!(read(SANS, 296).await, text);
    assert!(strsim::levenshtein(&read(BOLD, 340).await, text) <= 3);
}

#[tokio::test]
async fn text_that_has_scrolled_is_not_read_again_and_keeps_its_new_place() {
    let (ocr, lines) =
        (english(), ["Mounting the root file system", "Starting the network", "Reached the login"]);
    let from = |top: f32| {
        (0..3).fold(Sheet::new(10), |it, row| {
            it.write(MONO, 16.0, (8.0, top + 21.0 * row as f32), 200, lines[row])
        })
    };
    let reader = Reader::new(ocr);
    let (before, effort) = reader.read(from(100.0).0, Urgency::Awaited).await.unwrap();
    assert_eq!((before.text(), effort), (lines.join("\n"), Effort::Read));

    let (mut noisy, mut rng) = (from(37.0).0, fastrand::Rng::with_seed(1));
    noisy.iter_mut().for_each(|level| *level = level.saturating_add_signed(rng.i8(-6..=6)));
    let (after, effort) = reader.read(noisy, Urgency::Awaited).await.unwrap();
    assert_eq!((after.text(), effort), (before.text(), Effort::Recalled));
    assert!(after.find("network")[0].area.y.abs_diff(before.find("network")[0].area.y - 63) <= 1);
}

#[tokio::test]
async fn one_changed_digit_of_small_text_is_never_taken_from_the_cache() {
    let reader = Reader::new(english());
    for digit in 0..10 {
        let text = format!("Exit code 4{digit}7");
        let sheet = Sheet::new(245).write(SANS, 14.0, (20.0, 40.0), 60, &text).write(
            SANS,
            14.0,
            (20.0, 140.0),
            60,
            "Untouched",
        );
        let (page, effort) = reader.read(sheet.0, Urgency::Awaited).await.unwrap();
        assert_eq!((page.text(), effort), (format!("{text}\nUntouched"), Effort::Read));
    }
}

#[tokio::test]
async fn another_language_is_read_and_a_missing_one_is_named() {
    let sheet = || Sheet::new(250).write(SANS, 20.0, (20.0, 40.0), 0, "Größe der Datei überschritten").0;
    let read = async |second: &str| Ocr::start(&["eng".into(), second.into()]).unwrap().read(sheet()).await;
    assert_eq!(read("deu").await.unwrap().text(), "Größe der Datei überschritten");
    assert!(matches!(read("xyz").await, Err(OcrError::NoLanguageData(name)) if name == "xyz"));
}

#[tokio::test]
async fn a_change_anywhere_in_a_long_line_leaves_the_rest_of_it_whole() {
    let reader = Reader::new(english());
    for text in [
        "copied seven files from the server to drive 31",
        "copied eight files from the server to drive 31",
        "copied eight files from the laptop to drive 31",
        "copied eight files from the laptop to drive 32 today",
        "merged eight files from the laptop to drive 32 today",
    ] {
        let sheet = Sheet::new(245).write(MONO, 18.0, (20.0, 40.0), 30, text);
        assert_eq!(reader.read(sheet.0, Urgency::Awaited).await.unwrap().0.text(), text);
    }
}

#[tokio::test]
async fn lines_in_a_window_stay_whole_while_they_grow_and_a_pointer_wanders_over_its_border() {
    const LINES: [&str; 5] = [
        "mounting the disks",
        "starting the network",
        "loading the keys",
        "checking the clock",
        "ready to serve",
    ];
    let (reader, mut rng) = (Reader::new(english()), fastrand::Rng::with_seed(1));
    let window = |lengths: [usize; 5]| {
        let empty = Sheet::new(90).fill(98, 0, 462, 180, 200).fill(100, 0, 460, 180, 15);
        (0..5).fold(empty, |sheet, row| {
            sheet.write(MONO, 18.0, (106.0, 50.0 + 22.0 * row as f32), 220, &LINES[row][..lengths[row]])
        })
    };
    for _ in 0..12 {
        let mut lengths = LINES.map(str::len);
        lengths[rng.usize(..5)] -= 3;
        for _ in 0..3 {
            let (x, y) = (rng.i64(40..110), rng.i64(10..150));
            let pointed =
                (0..18).fold(window(lengths), |it, row| it.fill(x, y + row, 1 + row as u32 * 2 / 3, 1, 255));
            reader.read(pointed.0, Urgency::Awaited).await.unwrap();
        }
        reader.read(window(lengths).0, Urgency::Awaited).await.unwrap();
        let (page, _) = reader.read(window(LINES.map(str::len)).0, Urgency::Awaited).await.unwrap();
        assert_eq!(page.text(), LINES.join("\n"));
    }
}
