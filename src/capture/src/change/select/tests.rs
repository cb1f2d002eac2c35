//! Tests the index and selection together on the benchmark's scenes, without an encoder or OCR.

#[path = "../../../../../benches/scenes/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the benchmark uses more of it")]
mod scenes;

use picture::Luma;
use protocol::{Rect, Size};
use scenes::{Canvas, HEIGHT, Message, Scene, WIDTH};

use super::{CROP_MARGIN, ModeSpan, Moment, select_moments};
use crate::change::index::{Indexer, TileChange};

const SIZE: Size = Size { width: WIDTH as u32, height: HEIGHT as u32 };
const BUDGET: usize = 8;

fn moments(frames: impl Iterator<Item = Canvas>) -> Vec<Moment> {
    let mut indexer = Indexer::new(WIDTH, HEIGHT);
    let index = |frame: Canvas| {
        let samples = &frame.planes[0];
        indexer.index(&Luma { samples, width: WIDTH, height: HEIGHT, stride: WIDTH, step: 1, offset: 0 })
    };
    let changes: Vec<Vec<TileChange>> = frames.map(index).collect();
    let initial_states = changes[0].iter().map(|change| change.state).collect();
    let changes = changes.iter().map(Vec::as_slice).collect();
    select_moments(&[ModeSpan { size: SIZE, initial_states, changes }], BUDGET)
}

fn area(message: &Message) -> Rect {
    let scenes::Rect { x, y, width, height } = message.rect;
    Rect { x: x as u32, y: y as u32, width: width as u32, height: height as u32 }
}

/// Returns whether a moment's crop has the message in it.
fn shows(moment: &Moment, message: &Message) -> bool {
    moment.has_text
        && message.visible().contains(&(moment.clearest as usize))
        && area(message).fraction_inside(moment.region.expanded(CROP_MARGIN, SIZE)) > 0.9
}

fn is_close_up(moment: &Moment, message: &Message) -> bool {
    shows(moment, message) && moment.region.size().area() < 4 * area(message).size().area()
}

fn assert_each_message_gets(name: &str, seed: u64, wanted: fn(&Moment, &Message) -> bool) {
    let scene = Scene::new(name, seed).unwrap();
    let moments = moments(scene.frames());
    assert_eq!(scene.messages().len(), 4);
    for message in scene.messages() {
        let found = moments.iter().any(|moment| wanted(moment, message));
        assert!(found, "{name} {seed}: {message:?} is not among {moments:#?}");
    }
}

fn assert_all_are_found(name: &str) {
    assert_each_message_gets(name, 1, is_close_up);
}

#[test]
fn a_caret_a_clock_and_a_pointer_leave_a_screen_still() {
    let moments = moments(Scene::new("still", 1).unwrap().frames());
    assert!(moments.is_empty(), "{moments:#?}");
}

#[test]
fn messages_are_found_in_the_dark_in_noise_and_on_a_phone() {
    ["dark", "noise", "phone"].into_iter().for_each(assert_all_are_found);
}

#[test]
fn messages_are_found_on_top_of_scrolling_and_video() {
    ["scroll-steps", "video-fast", "video-slow"].into_iter().for_each(assert_all_are_found);
}

#[test]
fn the_last_line_before_each_reset_is_found() {
    (1..=4).for_each(|seed| assert_each_message_gets("boot-loop", seed, is_close_up));
}

#[test]
fn a_log_that_piled_up_is_shown_whole_with_its_last_line() {
    let scene = Scene::new("boot-loop", 2).unwrap();
    let moments = moments(scene.frames());
    let logs: Vec<_> = moments.iter().filter(|moment| moment.region.height > 400).collect();
    assert_eq!(logs.len(), 1, "three boots print the same log: {moments:#?}");
    assert!(logs[0].region.y < 20, "{logs:?}");
    assert!(scene.messages().iter().any(|message| shows(logs[0], message)), "{logs:?}");
}

#[test]
fn a_log_that_scrolls_is_shown_as_it_stood_at_each_reset() {
    assert_each_message_gets("boot-scroll", 1, shows);
}

#[test]
fn a_message_is_shown_again_only_if_its_code_differs() {
    let scene = Scene::new("retries", 1).unwrap();
    let twice = moments(scene.frames().chain(scene.frames()));
    let mut starts: Vec<_> =
        twice.iter().map(|moment| moment.frames.start as usize % scenes::FRAMES).collect();
    starts.sort_unstable();
    assert_eq!(starts, Vec::from_iter(scene.messages().iter().map(|message| message.first_frame)));
}
