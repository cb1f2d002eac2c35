//! Drives the tracker on virtual time, with drawn screens whose text needs no OCR.

use std::time::Duration;

use base::clock::Timestamp;
use base::messages::Messages;
use image::GrayImage;
use ocr::OcrPage;
use proptest::prelude::*;
use protocol::Rect;

use super::announcement::Announcement;
use super::output;
use super::pixels::outline;
use super::tracker::Tracker;
use super::view::View;
use super::words::{Medium, Words};

const TICK: Duration = Duration::from_millis(10);
const ROWS: [&str; 4] = ["Devices", "Boot order", "Security", "Power"];

/// Draws [`OcrPage::typeset`]'s screen. What is in braces gets a bar, and `ring` a line around it.
fn draw(page: &OcrPage, ring: Option<Rect>) -> GrayImage {
    let mut luma = GrayImage::from_pixel(480, 400, [200].into());
    for phrase in page.phrases() {
        let (paper, ink) = if phrase.is_highlighted { (30, 200) } else { (200, 30) };
        Rect { height: 20, ..phrase.area }.points().for_each(|at| luma[at].0 = [paper]);
        for (column, letter) in (0..).zip(phrase.text.chars()).filter(|(_, it)| *it != ' ') {
            let mut strokes = fastrand::Rng::with_seed(letter.into());
            let glyph =
                Rect { x: phrase.area.x + 10 * column + 2, y: phrase.area.y + 4, width: 6, height: 10 };
            glyph.points().filter(|_| strokes.u8(..5) < 2).for_each(|at| luma[at].0 = [ink]);
        }
    }
    ring.into_iter().flat_map(outline).for_each(|at| luma[at].0 = [90]);
    luma
}

#[derive(Default)]
struct Listener {
    tracker: Tracker,
    now: Timestamp,
    ocr_time: Duration,
    reading: Option<(OcrPage, Timestamp)>,
}

impl Listener {
    /// Shows a screen for some milliseconds, and returns what is said with the milliseconds until then.
    fn watch(&mut self, screen: &str, ring: Option<Rect>, millis: u64) -> Vec<(String, u128)> {
        let (page, began) = (OcrPage::typeset(screen), self.now);
        let mut announcements = self.tracker.on_frame(draw(&page, ring).into(), began);
        let mut said = Vec::new();
        while self.now - began < Duration::from_millis(millis) {
            if self.tracker.picture_to_read(self.now).is_some() {
                self.reading = Some((page.clone(), self.now + self.ocr_time));
            }
            if let Some((page, _)) = self.reading.take_if(|(_, done)| *done <= self.now) {
                announcements.extend(self.tracker.on_page(page, self.now));
            }
            announcements.extend(self.tracker.poll(self.now));
            let words = Words { messages: &Messages::default(), medium: Medium::Text };
            said.extend(announcements.drain(..).map(|it| (words.of(&it), (self.now - began).as_millis())));
            self.now = self.now + TICK;
        }
        said
    }

    fn hear(&mut self, screen: &str) -> Vec<String> {
        self.watch(screen, None, 1200).into_iter().map(|(words, _)| words).collect()
    }
}

fn menu(selected: usize) -> String {
    let row =
        |(at, row): (usize, &&str)| if at == selected { format!("  {{{row}}}") } else { format!("  {row}") };
    let rows = Vec::from_iter(ROWS.iter().enumerate().map(row)).join("\n");
    format!(
        "\n                Setup\n\n\n\n{rows}\n\n\n\n                All about {}",
        ROWS[selected].to_lowercase()
    )
}

#[test]
fn a_new_screen_gets_its_title_and_a_move_is_said_before_any_ocr_with_its_help_after() {
    let mut listener = Listener { ocr_time: Duration::from_millis(100), ..Listener::default() };
    assert_eq!(listener.hear(&menu(0)), ["Setup", "Devices, 1 of 4", "All about devices"]);
    assert_eq!(
        listener.watch(&menu(1), None, 1000),
        [("Boot order, 2 of 4".into(), 0), ("All about boot order".into(), 150)]
    );
}

#[test]
fn a_selection_that_vanishes_is_not_guessed_but_one_that_is_painted_in_two_steps_is_no_doubt() {
    let mut listener = Listener::default();
    let without_bar = menu(0).replace(['{', '}'], "");
    listener.hear(&menu(0));
    assert_eq!(listener.watch(&without_bar, None, 150), []);
    assert_eq!(listener.hear(&menu(2))[0], "Security, 3 of 4");
    assert_eq!(listener.hear(&menu(2).replace(['{', '}'], "")), ["I cannot tell what is selected."]);
}

#[test]
fn a_row_that_moves_with_the_bar_is_not_named_as_the_one_whose_place_it_takes() {
    let mut listener = Listener::default();
    listener.hear("\n  Boot order\n\n\n\n  Disk sda1\n  {Disk sda2}\n  Network");
    assert_eq!(
        listener.hear("\n  Boot order\n\n\n\n  {Disk sda2}\n  Disk sda1\n  Network"),
        ["Disk sda2, 1 of 3"]
    );
}

#[test]
fn a_button_is_not_labelled_by_the_one_beside_it() {
    let mut listener = Listener::default();
    listener.hear("\n  Erase the disk now?\n\n  {<Yes>}    <No>");
    assert_eq!(listener.hear("\n  Erase the disk now?\n\n  <Yes>    {<No>}"), ["No"]);
}

#[test]
fn a_ring_names_an_empty_field_by_its_label_and_a_button_by_itself() {
    let form = "\n  Name\n\n  Town    Leeds\n\n\n  Back      Send";
    let mut listener = Listener::default();
    listener.hear(form);
    for (ring, said) in [
        (Rect::from_edges(90, 16, 300, 40), "Name, blank"),
        (Rect::from_edges(90, 56, 300, 80), "Town, Leeds"),
        (Rect::from_edges(110, 116, 170, 140), "Send"),
    ] {
        assert_eq!(listener.watch(form, Some(ring), 500), [(said.into(), 0)]);
    }
}

#[test]
fn a_terminal_gives_its_new_lines_sums_up_a_flood_and_does_not_count_down() {
    let mut listener = Listener::default();
    listener.hear("first line here\nsecond line here\nRestart in 9 seconds");
    assert_eq!(listener.hear("first line here\nsecond line here\nRestart in 8 seconds"), [""; 0]);
    assert_eq!(
        listener.hear("first line here\nsecond line here\nRestart in 8 seconds\nno such disk"),
        ["no such disk"]
    );
    let flood = Vec::from_iter((100..118).map(|it| format!("probe {it}"))).join("\n");
    assert_eq!(listener.hear(&flood), ["18 new lines. The last are: probe 115\nprobe 116\nprobe 117"]);
}

#[test]
fn a_prompt_of_signs_is_repeated_by_the_output_above_it_and_a_blank_line_is_not() {
    let page = OcrPage::typeset("the first line here\nno such disk\n$\n\nbox:~$ uname\n\n\nthe status bar");
    let view = View::new(draw(&page, None).into(), page);
    let line_at = |column: u32, row: u32| {
        let caret = Rect { x: 10 * column, y: 20 * row, width: 10, height: 20 };
        output::line_at(&view, caret).map(|line| line.text)
    };
    assert_eq!(line_at(2, 2).as_deref(), Some("no such disk"));
    assert_eq!(line_at(12, 4).as_deref(), Some("box:~$ uname"));
    assert_eq!(line_at(0, 5), None);
}

#[test]
fn a_screen_that_comes_during_a_slow_reading_is_said_and_the_one_that_it_replaced_is_not() {
    let mut listener = Listener { ocr_time: Duration::from_millis(500), ..Listener::default() };
    assert_eq!(listener.watch("Loading the setup", None, 100), []);
    assert_eq!(listener.hear(&menu(0)), ["Setup", "Devices, 1 of 4", "All about devices"]);
}

#[test]
fn a_signal_that_goes_while_a_withheld_screen_is_read_is_still_said_to_be_lost() {
    let mut listener = Listener { ocr_time: Duration::from_secs(1), ..Listener::default() };
    listener.watch(&menu(0), None, 100);
    listener.tracker.on_no_signal(listener.now);
    listener.tracker.on_withheld_page();
    assert_eq!(listener.tracker.poll(listener.now + Duration::from_secs(2)), [Announcement::SignalLost]);
}

#[test]
fn a_lost_signal_is_said_unless_it_is_only_a_change_of_mode() {
    let mut listener = Listener::default();
    listener.hear(&menu(0));
    for (seconds, is_said) in [(1, false), (2, true)] {
        listener.tracker.on_no_signal(listener.now);
        listener.now = listener.now + Duration::from_secs(seconds);
        assert_eq!(!listener.tracker.poll(listener.now).is_empty(), is_said);
        assert_eq!(listener.hear(&menu(0)).first().is_some_and(|it| it == "The signal is back."), is_said);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 12, rng_seed: proptest::test_runner::RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn however_keys_and_readings_interleave_each_move_is_said_once_and_rightly(
        moves in prop::collection::vec((1..ROWS.len(), prop::sample::select(&[30, 60, 120, 500][..])), 1..8),
        ocr_millis in 0..300u64,
    ) {
        let mut listener = Listener { ocr_time: Duration::from_millis(ocr_millis), ..Listener::default() };
        listener.hear(&menu(0));
        let mut selected = 0;
        for (step, millis) in moves {
            selected = (selected + step) % ROWS.len();
            let said = listener.watch(&menu(selected), None, millis).into_iter().map(|(words, _)| words);
            let items = Vec::from_iter(said.filter(|it| !it.starts_with("All about")));
            prop_assert_eq!(items, [format!("{}, {} of 4", ROWS[selected], selected + 1)]);
        }
    }
}
