//! Tests of reading one screen repeatedly as it changes.

use image::GrayImage;
use tokio_util::sync::CancellationToken;

use super::{Canvas, MONO, SANS, english};
use crate::line::TextLine;
use crate::{Effort, OcrPage, ReadCost, ScreenReader};

fn reader() -> ScreenReader {
    ScreenReader::new(&english(), Effort::Exhaustive)
}

fn read(reader: &mut ScreenReader, picture: GrayImage) -> (OcrPage, ReadCost) {
    reader.read_picture(&picture.into(), &CancellationToken::new()).unwrap()
}

#[test]
fn text_that_has_scrolled_is_not_read_again_and_keeps_its_new_place() {
    let lines = ["Mounting the root file system", "Starting the network", "Reached the login"];
    let from = |top: f32| {
        (0..3).fold(Canvas::new(10), |it, row| {
            it.write(MONO, 16.0, (8.0, top + 21.0 * row as f32), 200, lines[row])
        })
    };
    let mut reader = reader();
    let (before, cost) = read(&mut reader, from(100.0).0);
    assert_eq!((before.text(), cost), (lines.join("\n"), ReadCost::Recognised));

    let mut noisy = from(37.0).0;
    let mut rng = fastrand::Rng::with_seed(1);
    noisy.iter_mut().for_each(|level| *level = level.saturating_add_signed(rng.i8(-6..=6)));
    let (after, cost) = read(&mut reader, noisy);
    assert_eq!((after.text(), cost), (before.text(), ReadCost::Cached));
    let top = |page: &crate::OcrPage| page.phrases().next().unwrap().area.y;
    assert!(top(&after).abs_diff(top(&before) - 63) <= 1);
}

#[test]
fn one_changed_digit_of_small_text_is_never_taken_from_the_cache() {
    let mut reader = reader();
    for digit in 0..10 {
        let text = format!("Exit code 4{digit}7");
        let canvas = Canvas::new(245).write(SANS, 14.0, (20.0, 40.0), 60, &text);
        let canvas = canvas.write(SANS, 14.0, (20.0, 140.0), 60, "Untouched");
        let (page, cost) = read(&mut reader, canvas.0);
        assert_eq!((page.text(), cost), (format!("{text}\nUntouched"), ReadCost::Recognised));
    }
}

#[test]
fn a_change_anywhere_in_a_long_line_leaves_the_rest_of_it_whole() {
    let mut reader = reader();
    for text in [
        "copied seven files from the server to drive 31",
        "copied eight files from the server to drive 31",
        "copied eight files from the laptop to drive 31",
        "copied eight files from the laptop to drive 32 today",
        "merged eight files from the laptop to drive 32 today",
    ] {
        let canvas = Canvas::new(245).write(MONO, 18.0, (20.0, 40.0), 30, text);
        assert_eq!(read(&mut reader, canvas.0).0.text(), text);
    }
}

#[test]
fn lines_in_a_window_stay_whole_while_they_grow_and_a_pointer_wanders_over_its_border() {
    const LINES: [&str; 5] = [
        "mounting the disks",
        "starting the network",
        "loading the keys",
        "checking the clock",
        "ready to serve",
    ];
    let mut reader = reader();
    let mut rng = fastrand::Rng::with_seed(1);
    let window = |lengths: [usize; 5]| {
        let empty = Canvas::new(90).fill(98, 0, 462, 180, 200).fill(100, 0, 460, 180, 15);
        (0..5).fold(empty, |canvas, row| {
            canvas.write(MONO, 18.0, (106.0, 50.0 + 22.0 * row as f32), 220, &LINES[row][..lengths[row]])
        })
    };
    for _ in 0..12 {
        let mut lengths = LINES.map(str::len);
        lengths[rng.usize(..5)] -= 3;
        for _ in 0..3 {
            let (x, y) = (rng.i64(40..110), rng.i64(10..150));
            let pointed =
                (0..18).fold(window(lengths), |it, row| it.fill(x, y + row, 1 + row as u32 * 2 / 3, 1, 255));
            read(&mut reader, pointed.0);
        }
        read(&mut reader, window(lengths).0);
        let (page, _) = read(&mut reader, window(LINES.map(str::len)).0);
        assert_eq!(page.text(), LINES.join("\n"));
    }
}

#[test]
fn whatever_changes_a_reader_sees_what_a_new_one_would() {
    let mut reader = reader();
    let mut rng = fastrand::Rng::with_seed(2);
    let mut rows = vec![String::new(); 10];
    for _ in 0..25 {
        let (row, code) = (rng.usize(..rows.len()), rng.u32(..));
        match rng.u8(..4) {
            0 => rows[row].clear(),
            1 => rows.rotate_left(1),
            2 if rows[row].len() < 40 => rows[row] += &format!(" at {code:x}"),
            _ => rows[row] = format!("paging request {code}"),
        }
        let canvas = (0..).zip(&rows).fold(Canvas::new(0), |it, (row, text)| it.print((0, row), 170, text));
        let shown = Vec::from_iter(rows.iter().map(|row| row.trim()).filter(|row| !row.is_empty()));
        assert_eq!(read(&mut reader, canvas.0).0.text(), shown.join("\n"));
    }
}

#[test]
fn a_line_that_the_edge_cut_is_read_again_when_it_has_scrolled_into_view() {
    let mut reader = reader();
    let text = "Error EE7 jumping to page";
    for hidden in 0..4 {
        let cut = Canvas::new(245).write(MONO, 18.0, (20.0, 100.0), 20, text).0;
        let cut = image::imageops::crop_imm(&cut, 0, 0, 560, 100 - hidden).to_image();
        read(&mut reader, cut);
    }
    let whole = Canvas::new(245).write(MONO, 18.0, (20.0, 60.0), 20, text).0;
    let (page, cost) = read(&mut reader, whole);
    assert_eq!((page.text().as_str(), cost), (text, ReadCost::Recognised));
}

#[test]
fn a_terminal_whose_glyphs_are_known_needs_the_reader_network_no_more() {
    let ocr = english();
    let mut rng = fastrand::Rng::with_seed(3);
    let mut word = || {
        String::from_iter(
            (0..5).map(|_| rng.choice("acdeghkmnpstw23479".chars().collect::<Vec<_>>()).unwrap()),
        )
    };
    let mut line = || Vec::from_iter((0..7).map(|_| word())).join(" ");
    let draw = |rows: &[String]| {
        (0..).zip(rows).fold(Canvas::new(0), |it, (row, text)| it.print((1, row), 170, text)).0
    };
    let known = Vec::from_iter((0..8).map(|_| line()));
    read(&mut ScreenReader::new(&ocr, Effort::Exhaustive), draw(&known));

    let new = [line(), line().replacen(' ', " Q5 ", 1)];
    let picture = draw(&new);
    let by_glyphs = |row: usize| {
        let place =
            TextLine { left: 9.0, right: 410.0, baseline: 12.0 + 16.0 * row as f32, cap_height: 10.0 };
        Vec::from_iter(ocr.0.glyphs.lock().read(&picture, place).into_iter().map(|word| word.text)).join(" ")
    };
    assert_eq!([by_glyphs(0), by_glyphs(1)], [new[0].clone(), new[1].replace(" Q5 ", " ")]);
    assert_eq!(read(&mut ScreenReader::new(&ocr, Effort::Exhaustive), picture).0.text(), new.join("\n"));
}
