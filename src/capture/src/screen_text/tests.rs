//! Tests of the stream on films that are drawn in real fonts, from the change index to the transcript.

use std::collections::BTreeMap;
use std::time::Duration;

use ab_glyph::{Font, FontVec, ScaleFont, point};
use base::clock::Timestamp;
use base::config::PrivacyConfig;
use image::{GrayImage, Luma, imageops};
use ocr::{Effort, Ocr};
use tokio_util::sync::CancellationToken;

use super::transcriber::Transcriber;
use crate::change::Indexer;
use crate::deny_list::SharedDenyList;
use crate::stream::{Cutter, Transcript};
use crate::verdict::Verdict;

const WIDTH: u32 = 400;
const HEIGHT: u32 = 240;
const PERIOD: Duration = Duration::from_millis(40);

struct Film {
    ocr: Ocr,
    indexer: Indexer,
    cutter: Cutter,
    transcriber: Transcriber,
    frames: u32,
    /// The size of all the patches so far.
    patch_bytes: usize,
    transcript: Transcript,
    verdicts: Vec<Verdict>,
}

impl Film {
    fn new() -> Self {
        let ocr = Ocr::new(&["eng".into()]);
        let deny_list = SharedDenyList::new(&PrivacyConfig::default());
        Self {
            transcriber: Transcriber::new(&ocr, &deny_list, Effort::Live, CancellationToken::new()),
            ocr,
            indexer: Indexer::new(WIDTH as usize, HEIGHT as usize),
            cutter: Cutter::default(),
            frames: 0,
            patch_bytes: 0,
            transcript: Transcript::default(),
            verdicts: Vec::new(),
        }
    }

    fn show(&mut self, picture: &GrayImage, frames: u32) {
        for _ in 0..frames {
            let luma = picture::Luma::from(picture);
            let patch = self.cutter.cut(&luma, &self.indexer.index(&luma));
            self.patch_bytes += patch.bytes();
            self.transcriber.push(patch, Timestamp::default() + PERIOD * self.frames).unwrap();
            self.frames += 1;
            for update in self.transcriber.updates.drain(..) {
                self.transcript.apply(&update);
                self.verdicts.extend(update.shown.map(|shown| shown.verdict.clone()));
            }
        }
    }

    /// Returns each line with its first frame and the first without it.
    fn lines(&self) -> Vec<(&str, u32, Option<u32>)> {
        let frame = |time: Timestamp| (time.milliseconds() / PERIOD.as_millis() as i64) as u32;
        self.transcript.lines().map(|it| (it.text.as_str(), frame(it.began), it.ended.map(frame))).collect()
    }

    fn texts(&self) -> Vec<&str> {
        self.lines().into_iter().map(|(text, ..)| text).collect()
    }
}

fn blank() -> GrayImage {
    GrayImage::from_pixel(WIDTH, HEIGHT, Luma([240]))
}

/// Writes as a terminal does, at a pitch of whole pixels.
fn write(mut picture: GrayImage, (left, baseline): (i32, i32), level: u8, text: &str) -> GrayImage {
    let path = "/usr/share/fonts/truetype/dejavu/DejaVuSansMono.ttf";
    let font = FontVec::try_from_vec(std::fs::read(path).expect(path)).unwrap();
    let pitch = font.as_scaled(17.0).h_advance(font.glyph_id('m')).round() as i32;
    for (column, character) in (0..).zip(text.chars()) {
        let place = point((left + pitch * column) as f32, baseline as f32);
        let Some(outline) = font.outline_glyph(font.glyph_id(character).with_scale_and_position(17.0, place))
        else {
            continue;
        };
        let corner = outline.px_bounds().min;
        outline.draw(|x, y, cover| {
            let [x, y] = [corner.x as i32 + x as i32, corner.y as i32 + y as i32].map(|it| it as u32);
            if let Some(Luma([under])) = picture.get_pixel_mut_checked(x, y) {
                *under = (f32::from(*under) + (f32::from(level) - f32::from(*under)) * cover.min(1.0)) as u8;
            }
        });
    }
    picture
}

fn desk() -> GrayImage {
    write(blank(), (10, 30), 20, "Quarterly report of orders")
}

fn page(lines: &[String], scrolled: i32) -> GrayImage {
    let rows = (0..).map(|row| 16 + 20 * row - scrolled).zip(lines);
    let shown = rows.filter(|(baseline, _)| (-20..HEIGHT as i32 + 20).contains(baseline));
    shown.fold(blank(), |picture, (baseline, line)| write(picture, (9, baseline), 20, line))
}

fn log(lines: u32) -> Vec<String> {
    let mut rng = fastrand::Rng::with_seed(1);
    let words = ["linking", "module", "parser", "network", "storage"];
    let mut word = || rng.choice(words).unwrap();
    (0..lines).map(|number| format!("{} {} {} step {}", word(), word(), word(), 4711 + 37 * number)).collect()
}

#[test]
fn a_message_of_one_or_two_frames_is_read_with_its_own_frames() {
    let mut film = Film::new();
    film.show(&desk(), 10);
    film.show(&write(desk(), (100, 200), 20, "Sync failed with code 4127"), 2);
    film.show(&desk(), 30);
    film.show(&write(desk(), (100, 120), 20, "Disk 3 is almost full"), 1);
    film.show(&desk(), 5);
    let messages = [("Sync failed with code 4127", 10, Some(12)), ("Disk 3 is almost full", 42, Some(43))];
    assert_eq!(film.lines(), [("Quarterly report of orders", 0, None), messages[0], messages[1]]);
    assert_eq!(film.transcript.unread(), []);
}

#[test]
fn every_line_of_a_scroll_is_kept_once_and_in_order_by_rows_or_by_pixels() {
    for step in [60, 13] {
        let (mut film, lines) = (Film::new(), log(36));
        (0..=480).step_by(step).for_each(|scrolled| film.show(&page(&lines, scrolled), 1));
        film.show(&page(&lines, 484), 5);
        assert_eq!(film.texts(), lines, "by {step} pixels");
        assert!(film.ocr.status().lines_read < 50, "{:?}", film.ocr.status());
    }
}

#[test]
fn the_columns_of_a_scrolling_table_stay_in_their_rows() {
    let mut film = Film::new();
    let row =
        |(at, line): (u32, String)| format!("job {}   {}", 1000 + 271 * at, line.split_once(' ').unwrap().1);
    let rows = Vec::from_iter((0..).zip(log(30)).map(row));
    (0..=360).step_by(20).for_each(|scrolled| film.show(&page(&rows, scrolled), 1));
    film.show(&page(&rows, 360), 5);
    let mut read = BTreeMap::<_, Vec<_>>::new();
    film.transcript.lines().for_each(|line| read.entry(line.row).or_default().push(line.text.as_str()));
    let read = Vec::from_iter(read.into_values().map(|phrases| phrases.join("   ")));
    assert_eq!(read[read.len() - 18..], rows[12..]);
}

#[test]
fn a_line_is_one_entry_through_a_fade_a_slide_and_a_pointer() {
    const TEXT: &str = "Draft 82 was saved to the server";
    let mut film = Film::new();
    film.show(&desk(), 5);
    (0..8).for_each(|step| film.show(&write(desk(), (20, 200), 216 - 28 * step, TEXT), 1));
    film.show(&write(desk(), (20, 200), 20, TEXT), 5);
    (1..=10).for_each(|step| film.show(&write(desk(), (20, 200 - 6 * step), 20, TEXT), 1));
    for x in [60, 150, 240] {
        let mut pointed = write(desk(), (20, 140), 20, TEXT);
        (0..19).for_each(|row| {
            imageops::replace(&mut pointed, &GrayImage::new(1 + row * 2 / 3, 1), x, 132 + i64::from(row))
        });
        film.show(&pointed, 5);
    }
    (0..8).for_each(|step| film.show(&write(desk(), (20, 140), 44 + 28 * step, TEXT), 1));
    film.show(&desk(), 5);
    assert_eq!(film.texts(), ["Quarterly report of orders", TEXT]);
}

#[test]
fn a_banner_that_fades_in_over_a_line_keeps_none_of_its_letters() {
    const BANNER: &str = "Export stopped by the server";
    let under = write(blank(), (9, 100), 20, "in this context it means an essential part");
    let over = write(blank(), (9, 100), 20, BANNER);
    for steps in 6..12 {
        let mut film = Film::new();
        film.show(&under, 5);
        for step in 1..steps {
            // It slows towards its end, as transitions in a browser do.
            let left = (1.0 - step as f32 / steps as f32).powi(2);
            let blend =
                |x, y| f32::from(under[(x, y)].0[0]) * left + f32::from(over[(x, y)].0[0]) * (1.0 - left);
            film.show(&GrayImage::from_fn(WIDTH, HEIGHT, |x, y| Luma([blend(x, y) as u8])), 1);
        }
        film.show(&over, 15);
        let showing = film.lines().into_iter().filter(|(.., ended)| ended.is_none());
        assert_eq!(Vec::from_iter(showing.map(|(text, ..)| text)), [BANNER], "in {steps} steps");
    }
}

#[test]
fn a_line_keeps_its_last_letter_beside_something_that_flickers() {
    let mut film = Film::new();
    let line = write(blank(), (52, 50), 20, "Copying notes");
    for frame in 0..30 {
        let mut picture = line.clone();
        imageops::replace(
            &mut picture,
            &GrayImage::from_pixel(12, 8, Luma([frame % 2 * 120 + 120])),
            178,
            54,
        );
        film.show(&picture, 1);
    }
    film.transcriber.flush().unwrap();
    assert_eq!(film.lines(), [("Copying notes", 0, None)]);
}

#[test]
fn a_note_that_lies_on_a_line_is_an_entry_of_its_own() {
    const PROSE: &str = "The parcel was handed to the carrier today";
    let mut film = Film::new();
    let mut picture = write(blank(), (9, 100), 20, PROSE);
    film.show(&picture, 10);
    imageops::replace(&mut picture, &GrayImage::from_pixel(160, 26, Luma([240])), 136, 83);
    film.show(&write(picture, (144, 103), 20, "Seat 48 is taken"), 10);
    assert!(
        film.texts().starts_with(&[PROSE]) && film.lines().contains(&("Seat 48 is taken", 10, None)),
        "{:?}",
        film.lines()
    );
}

#[test]
fn a_page_that_returns_is_not_read_again_and_a_still_one_gives_no_update() {
    let (mut film, lines) = (Film::new(), log(6));
    film.show(&page(&lines, 0), 5);
    film.show(&desk(), 60);
    let (read, updates) = (film.ocr.status().lines_read, film.verdicts.len());
    film.show(&page(&lines, 0), 60);
    assert_eq!(film.texts()[7..], lines);
    assert_eq!((film.ocr.status().lines_read, film.verdicts.len()), (read, updates + 1));
}

#[test]
fn a_message_on_a_video_is_read_and_the_video_is_not() {
    let mut film = Film::new();
    let mut rng = fastrand::Rng::with_seed(1);
    for frame in 0..40 {
        let mut picture = GrayImage::from_fn(WIDTH, HEIGHT, |x, y| {
            Luma([((x + y + 9 * frame) % 128) as u8 + rng.u8(..60)])
        });
        if (30..32).contains(&frame) {
            imageops::replace(&mut picture, &GrayImage::from_pixel(260, 50, Luma([240])), 70, 150);
            picture = write(picture, (90, 180), 20, "Battery low: 4 percent");
        }
        film.show(&picture, 1);
    }
    film.transcriber.flush().unwrap();
    film.show(&blank(), 5);
    assert_eq!(film.lines(), [("Battery low: 4 percent", 30, Some(32))]);
}

#[test]
fn the_slow_parts_of_a_video_are_left_alone_but_a_caption_on_them_is_read() {
    let mut rng = fastrand::Rng::with_seed(1);
    let texture = GrayImage::from_fn(WIDTH / 2, HEIGHT / 8, |_, _| Luma([rng.u8(..140)]));
    let texture = imageops::resize(&texture, 4 * WIDTH, HEIGHT, imageops::FilterType::Triangle);
    let mut film = Film::new();
    let mut settled = 0;
    for frame in 0..90 {
        // Every second band of tiles moves in each frame, and the others in one of six.
        let shift = |y: u32| 8 * if (y / 40).is_multiple_of(2) { frame } else { frame / 6 };
        let picture = GrayImage::from_fn(WIDTH, HEIGHT, |x, y| texture[(x + shift(y), y)]);
        if frame == 30 {
            settled = film.patch_bytes;
        } else if frame == 60 {
            let copied = (film.patch_bytes - settled) as f32 / (WIDTH * HEIGHT) as f32;
            // Following the slow bands would copy the whole frame at each of their five steps.
            assert!(copied < 3.0, "{copied} frames were copied");
        }
        let caption = if (60..80).contains(&frame) { "Gate 12 closes at nine" } else { "" };
        film.show(&write(picture, (60, 186), 255, caption), 1);
    }
    film.transcriber.flush().unwrap();
    assert!(film.texts().contains(&"Gate 12 closes at nine"), "{:?}", film.texts());
}

#[test]
fn soft_text_in_one_of_many_photographs_is_read_and_judged() {
    let mut film = Film::new();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut photograph = || {
        let specks = GrayImage::from_fn(WIDTH / 3, HEIGHT / 3, |_, _| Luma([rng.u8(150..190)]));
        imageops::resize(&specks, WIDTH, HEIGHT, imageops::FilterType::Triangle)
    };
    (0..30).for_each(|_| film.show(&photograph(), 30));
    film.show(&imageops::blur(&write(photograph(), (60, 120), 70, "Online banking"), 0.7), 30);
    film.show(&photograph(), 30);
    assert!(film.texts().contains(&"Online banking"), "{:?}", film.texts());
    assert!(film.verdicts.contains(&Verdict::Denied { phrase: "Online banking".into() }));
}

#[test]
fn a_denied_page_or_a_card_that_shows_for_one_frame_gets_its_verdict() {
    let mut film = Film::new();
    for text in ["Welcome to online banking", "Pay with 4539 1488 0343 6467"] {
        film.show(&desk(), 30);
        film.show(&write(blank(), (10, 100), 20, text), 1);
    }
    film.show(&desk(), 5);
    let denied = Verdict::Denied { phrase: "Online banking".into() };
    assert_eq!(film.verdicts, [Verdict::Allowed, denied, Verdict::Allowed, Verdict::Card, Verdict::Allowed]);
    let denied_lines = film.transcript.lines().filter(|it| it.denied_phrase.is_some());
    assert_eq!(Vec::from_iter(denied_lines.map(|it| it.text.as_str())), ["Welcome to online banking"]);
}

#[test]
fn a_turned_screen_is_unread_and_its_denied_phrase_is_found_even_alone() {
    let upside_down = |picture| imageops::rotate180(&picture);
    let mut film = Film::new();
    film.show(&upside_down(write(desk(), (10, 60), 20, "Delivery takes three days")), 10);
    assert_eq!(film.verdicts.last(), Some(&Verdict::Allowed));
    assert!(film.transcript.unread().last().is_some_and(|it| it.end > Timestamp::default() + 9 * PERIOD));

    film.show(&upside_down(write(blank(), (10, 60), 20, "Online banking")), 10);
    assert_eq!(film.verdicts.last().and_then(Verdict::denied_phrase), Some("Online banking"));
    film.show(&blank(), 10);
    assert_eq!(film.verdicts.last(), Some(&Verdict::Allowed));
}

#[test]
fn a_denied_phrase_is_found_on_a_turned_screen_that_a_scaler_has_blurred() {
    let mut film = Film::new();
    film.show(&blank(), 10);
    let page = imageops::blur(&write(blank(), (10, 60), 110, "Online banking"), 1.1);
    assert!(!ocr::has_lettering(&(&page).into()), "it must be as soft as a photograph");
    film.show(&imageops::rotate180(&page), 10);
    assert_eq!(film.verdicts.last().and_then(Verdict::denied_phrase), Some("Online banking"));
}
