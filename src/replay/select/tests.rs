//! The index and selection together, on the benchmark's scenes. No encoder or OCR is involved.

#[path = "../../../benches/scenes/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the benchmark uses more of it")]
mod scenes;

use scenes::{HEIGHT, Scene, WIDTH};

use super::{Moment, Run, choose};
use crate::picture::{Luma, Rect, Size};
use crate::replay::darkroom::CROP_MARGIN;
use crate::replay::index::{Change, Indexer};

const SIZE: Size = Size { width: WIDTH as u32, height: HEIGHT as u32 };
const BUDGET: usize = 8;

fn moments(scene: &Scene) -> Vec<Moment> {
    let mut indexer = Indexer::new(WIDTH, HEIGHT);
    let index = |frame: scenes::Canvas| {
        indexer.index(&Luma {
            samples: &frame.planes[0],
            width: WIDTH,
            height: HEIGHT,
            stride: WIDTH,
            step: 1,
        })
    };
    let changes: Vec<Vec<Change>> = scene.frames().map(index).collect();
    let opening = changes[0].iter().map(|change| change.look).collect();
    choose(&[Run { size: SIZE, opening, changes: changes.iter().map(Vec::as_slice).collect() }], BUDGET)
}

/// Each message must get a close-up of its own, from a frame that shows it.
fn assert_all_are_found(name: &str) {
    let scene = Scene::new(name, 1).unwrap();
    let moments = moments(&scene);
    assert_eq!(scene.messages().len(), 4);
    for message in scene.messages() {
        let scenes::Rect { x, y, width, height } = message.rect;
        let area = Rect { x: x as u32, y: y as u32, width: width as u32, height: height as u32 };
        let shows = |moment: &Moment| {
            moment.written
                && message.visible().contains(&(moment.clearest as usize))
                && area.share_within(moment.region.grown(CROP_MARGIN, SIZE)) > 0.9
                && moment.region.size().area() < 4 * area.size().area()
        };
        assert!(moments.iter().any(shows), "{name}: {message:?} is not among {moments:#?}");
    }
}

#[test]
fn a_caret_a_clock_and_a_pointer_leave_a_screen_still() {
    let moments = moments(&Scene::new("still", 1).unwrap());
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
