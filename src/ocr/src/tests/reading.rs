//! Tests of reading a single picture.

use image::imageops::{self, FilterType};
use image::{GrayImage, Luma};
use protocol::{Doubt, Rect};

use super::{BOLD, Canvas, MONO, SANS, english};
use crate::word::DOUBT_THRESHOLD;
use crate::{Ocr, OcrError, OcrPage};

const CJK: &str = "/usr/share/fonts/truetype/wqy/wqy-microhei.ttc";

#[tokio::test]
async fn a_dark_terminal_and_a_light_dialog_are_both_read() {
    let canvas = Canvas::new(12)
        .write(MONO, 18.0, (4.0, 20.0), 200, "mount: unknown filesystem type")
        .fill(100, 80, 260, 50, 235)
        .write(SANS, 18.0, (103.0, 110.0), 20, "Error 7351 while saving");
    assert_eq!(canvas.read().await.text(), "mount: unknown filesystem type\nError 7351 while saving");
}

#[tokio::test]
async fn the_inverted_row_of_a_menu_is_read_with_the_others() {
    let canvas = Canvas::new(170)
        .write(MONO, 18.0, (20.0, 34.0), 30, "Boot from network")
        .fill(16, 40, 400, 20, 30)
        .write(MONO, 18.0, (20.0, 55.0), 255, "Virtualization enabled")
        .write(MONO, 18.0, (20.0, 76.0), 30, "Save and exit");
    let page = canvas.read().await;
    assert_eq!(page.text(), "Boot from network\nVirtualization enabled\nSave and exit");
    assert_eq!(page.phrases().map(|phrase| phrase.is_highlighted).collect::<Vec<_>>(), [false, true, false]);
}

#[tokio::test]
async fn faint_small_text_and_a_headline_are_read() {
    let faint = Canvas::new(30).write(SANS, 15.0, (20.0, 40.0), 85, "Connection refused by peer");
    assert_eq!(faint.read().await.text(), "Connection refused by peer");
    let headline = Canvas::new(250).write(SANS, 64.0, (20.0, 100.0), 0, "Test FAILED");
    assert_eq!(headline.read().await.text(), "Test FAILED");
}

#[tokio::test]
async fn a_note_that_lies_on_prose_is_a_phrase_of_its_own() {
    for drop in [-3.0, 3.0] {
        let canvas = Canvas::new(255)
            .write(
                SANS,
                16.0,
                (10.0, 60.0),
                30,
                "The parcel was handed to the carrier on Monday and should arrive this week",
            )
            .fill(168, 42, 220, 28, 255)
            .write(SANS, 15.0, (174.0, 60.0 + drop), 60, "Seat 48 is no longer available");
        let page = canvas.read().await;
        assert!(page.phrases().any(|it| it.text == "Seat 48 is no longer available"), "{}", page.text());
    }
}

#[tokio::test]
async fn a_line_that_the_edge_cuts_in_half_is_not_shown_misread() {
    let canvas = Canvas::new(255).write(SANS, 16.0, (10.0, 30.0), 30, "Shipping and payment").write(
        SANS,
        16.0,
        (10.0, 60.0),
        30,
        "Please supply a copy of your passport by Friday",
    );
    for height in 55..=60 {
        let cut = Canvas(imageops::crop_imm(&canvas.0, 0, 0, 560, height).to_image());
        assert_eq!(cut.read().await.text(), "Shipping and payment", "{height}");
    }
}

#[tokio::test]
async fn a_region_gives_the_whole_phrases_that_reach_into_it() {
    let canvas = Canvas::new(250)
        .write(SANS, 20.0, (20.0, 40.0), 0, "Exit code 137")
        .write(SANS, 20.0, (400.0, 40.0), 0, "Settings")
        .write(SANS, 20.0, (20.0, 100.0), 0, "Another line");
    assert_eq!(canvas.read().await.text_at(Rect { x: 100, y: 20, width: 50, height: 28 }), "Exit code 137");
}

#[tokio::test]
async fn a_stroke_that_opens_a_sentence_is_an_i_and_a_terminals_bar_is_not() {
    for (font, text) in [(SANS, "I agree"), (SANS, "I accept the terms"), (MONO, "| grep error")] {
        for pixels in [15.0, 18.6, 22.0] {
            assert_eq!(Canvas::new(255).write(font, pixels, (73.0, 60.0), 0, text).read().await.text(), text);
        }
    }
}

#[tokio::test]
async fn noise_is_not_text() {
    let mut rng = fastrand::Rng::with_seed(3);
    assert_eq!(Canvas(GrayImage::from_fn(300, 100, |_, _| Luma([rng.u8(110..140)]))).read().await.text(), "");
    assert_eq!(Canvas(GrayImage::new(1, 1)).read().await.text(), "");
}

#[tokio::test]
async fn a_small_button_and_a_line_beside_a_caret_are_read() {
    let canvas = Canvas::new(240)
        .fill(30, 30, 44, 24, 60)
        .write(SANS, 14.0, (36.0, 47.0), 250, "Save")
        .write(SANS, 14.0, (200.0, 120.0), 20, "some typing")
        .fill(280, 105, 2, 22, 20);
    assert_eq!(canvas.read().await.text(), "Save\nsome typing");
}

#[tokio::test]
async fn a_rounded_outline_is_not_read_whatever_its_height() {
    let ocr = english();
    for (height, border) in [(36, 3), (60, 1), (100, 2), (150, 3)] {
        let outer = Rect { x: 80, y: 14, width: 360, height };
        let inner = Rect::from_edges(
            outer.x + border,
            outer.y + border,
            outer.right() - border,
            outer.bottom() - border,
        );
        let dialog = Canvas::new(250).round(outer, 10, 90).round(inner, 10 - border, 238);
        let canvas =
            dialog.write(SANS, 20.0, (104.0, 20.0 + height as f32 / 2.0), 20, "Error 7351 while saving");
        assert_eq!(ocr.read(canvas.0).await.unwrap().text(), "Error 7351 while saving", "{height} high");
    }
}

#[tokio::test]
async fn the_outer_letters_of_a_tight_cell_are_not_taken_for_its_outline() {
    let cell = Canvas::new(245).fill(19, 25, 99, 17, 20).fill(20, 26, 97, 15, 245);
    assert_eq!(cell.write(SANS, 20.0, (21.0, 40.0), 20, "Disk failed").read().await.text(), "Disk failed");
}

#[tokio::test]
async fn underlined_text_is_read_even_in_bold() {
    let text = "Privacy policy and signing keys";
    let read = async |font, width| {
        Canvas::new(245)
            .write(font, 22.0, (20.0, 40.0), 20, text)
            .fill(20, 41, width, 1, 20)
            .read()
            .await
            .text()
    };
    assert_eq!(read(SANS, 296).await, text);
    assert_eq!(read(BOLD, 340).await, text);
}

#[tokio::test]
async fn another_language_is_read_and_a_missing_one_is_named() {
    let canvas = || Canvas::new(250).write(SANS, 20.0, (20.0, 40.0), 0, "Größe der Datei überschritten").0;
    let read = async |second: &str| Ocr::new(&["eng".into(), second.into()]).read(canvas()).await;
    assert_eq!(read("deu").await.unwrap().text(), "Größe der Datei überschritten");
    assert!(matches!(read("xyz").await, Err(OcrError::NoLanguageData(name)) if name == "xyz"));
}

#[tokio::test]
async fn codes_in_the_vga_font_are_exact_however_a_capture_stick_stretches_them() {
    let lines = [
        "Connecting to 10.0.2.2:20063 from 80.168.0.86",
        "RIP: 0010:native_safe_halt+0xb/0x10 CR2: 00007f08b6d0c008",
        "Service Tag 8B0QD51  Board S/N PF2O0I1Z",
        "Kernel panic - not syncing: Attempted to kill init! exitcode=0x00000100",
    ];
    let console =
        (0..).zip(lines).fold(Canvas::sized(720, 80, 0), |it, (row, text)| it.print((0, row), 170, text));
    let ocr = english();
    for (width, height, filter) in [
        (720, 80, FilterType::Nearest),
        (1280, 144, FilterType::Triangle),
        (1920, 216, FilterType::CatmullRom),
        (1440, 160, FilterType::Nearest),
        (1024, 154, FilterType::Triangle),
        (800, 120, FilterType::Triangle),
    ] {
        let page = ocr.read(imageops::resize(&console.0, width, height, filter)).await.unwrap();
        assert_eq!(page.text(), lines.join("\n").replace("  ", " "), "at {width}x{height}");
    }
    // Doubling some columns and not others deforms the digits. What is misread then must be in doubt.
    let page = ocr.read(imageops::resize(&console.0, 1024, 154, FilterType::Nearest)).await.unwrap();
    let words = Vec::from_iter(page.phrases().flat_map(|phrase| &phrase.words));
    assert_eq!(words.len(), lines.join(" ").split_whitespace().count());
    for (word, shown) in words.iter().zip(lines.join(" ").split_whitespace()) {
        assert!(word.text == shown || word.confidence() < DOUBT_THRESHOLD, "{word:?}");
    }
}

#[tokio::test]
async fn a_digit_in_a_word_stays_a_digit() {
    let text = "Passw0rd f1le upd4te 5erver l0gin 9a1eac46 fa1cffe4";
    assert_eq!(Canvas::new(250).write(MONO, 18.0, (20.0, 40.0), 0, text).read().await.text(), text);
}

#[tokio::test]
async fn each_word_has_its_own_box() {
    let page = Canvas::new(0).print((3, 2), 170, "Press F10 to continue").read().await;
    let words = &page.phrases().next().unwrap().words;
    assert_eq!(words.len(), 4);
    for (word, (first, end)) in words.iter().zip([(3, 8), (9, 12), (13, 15), (16, 24)]) {
        let Rect { x, y, height, .. } = word.area;
        let misses =
            [x.abs_diff(9 * first), word.area.right().abs_diff(9 * end), y.abs_diff(32), height.abs_diff(16)];
        assert!(misses.iter().all(|&miss| miss <= 3) && word.confidence() > 0.9, "{word:?}");
    }
}

#[tokio::test]
async fn a_covered_character_is_marked_as_doubtful_and_clear_ones_are_not() {
    let canvas = || Canvas::new(0).print((2, 2), 170, "Order 73194625 failed");
    let doubts_on = |page: OcrPage| Vec::from_iter(page.phrases().flat_map(|it| it.doubts(str::to_owned)));
    assert_eq!(doubts_on(canvas().read().await), []);
    let doubts = doubts_on(canvas().fill(9 * 12, 32, 8, 11, 170).read().await);
    // The covered digit may be read as a space, which splits the number.
    let is_beside =
        |it: &Doubt| matches!((it.word.starts_with("7319"), it.index), (true, 3..=5) | (false, 0));
    assert!(!doubts.is_empty() && doubts.iter().all(is_beside), "{doubts:?}");
}

#[tokio::test]
async fn very_large_letters_and_the_far_corner_of_a_4k_screen_are_read() {
    let canvas = Canvas::sized(3840, 2160, 20).write(BOLD, 220.0, (300.0, 700.0), 240, "No Signal");
    let canvas = canvas.write(SANS, 28.0, (3560.0, 2150.0), 240, "Build 26100.4");
    assert_eq!(canvas.read().await.text(), "No Signal\nBuild 26100.4");
}

#[tokio::test]
async fn panes_are_read_one_after_the_other() {
    let panes = [
        "make: Entering directory build",
        "cc -O2 -c main.c -o main.o",
        "Mem: 7953 total, 412 free",
        "Swap: 2047 total, 2047 free",
    ];
    let canvas =
        (0..).zip(panes).fold(Canvas::sized(720, 64, 0).fill(355, 0, 1, 64, 170), |it, (at, text)| {
            it.print((1 + at / 2 * 40, 1 + at % 2), 170, text)
        });
    assert_eq!(canvas.read().await.text(), panes.join("\n"));
}

#[tokio::test]
async fn russian_is_read_by_the_networks_and_its_codes_stay_latin() {
    let text = "Ошибка записи на диск: 0xC0A3E";
    let ocr = Ocr::new(&["rus".into(), "eng".into()]);
    assert_eq!(
        ocr.read(Canvas::new(250).write(SANS, 20.0, (20.0, 40.0), 0, text).0).await.unwrap().text(),
        text
    );
}

#[tokio::test]
async fn chinese_is_read_without_spaces_if_it_is_listed_and_is_never_taken_for_latin() {
    let canvas = || Canvas::new(250).write(CJK, 26.0, (20.0, 50.0), 0, "无法连接到网络 0x80070005").0;
    let ocr = Ocr::new(&["chi_sim".into(), "eng".into()]);
    assert_eq!(ocr.read(canvas()).await.unwrap().text(), "无法连接到网络 0x80070005");
    assert_eq!(english().read(canvas()).await.unwrap().text(), "0x80070005");
}
