//! Generates seeded 1080p30 scenes in which short messages flash, each with a code that proves it was seen.
//!
//! A scene is a background that depends only on the frame's number, with notices drawn over it. This module
//! uses nothing of the product, so tests can include it too.

mod canvas;
mod desktop;
mod devices;
mod notice;
mod text;
mod video;
mod vocabulary;
pub mod work;

pub use canvas::{Canvas, Rect};
use fastrand::Rng;
pub use notice::Message;
use notice::{Notice, Notices};
pub use vocabulary::Vocabulary;

pub const WIDTH: usize = 1920;
pub const HEIGHT: usize = 1080;
pub const FPS: usize = 30;
pub const FRAMES: usize = 12 * FPS;

type Background = Box<dyn Fn(usize) -> Canvas + Send + Sync>;
type SceneBuilder = fn(&mut Rng, &mut Notices) -> Background;

const SCENE_BUILDERS: [(&str, SceneBuilder); 18] = [
    ("desktop", desktop::busy),
    ("typing", desktop::typing),
    ("dark", desktop::dark),
    ("scroll-smooth", desktop::smooth_scroll),
    ("scroll-steps", desktop::stepped_scroll),
    ("fades", desktop::fades),
    ("status-line", desktop::status_line),
    ("noise", devices::noisy),
    ("phone", devices::phone),
    ("boot-loop", devices::boot_loop),
    ("video-fast", video::fast),
    ("video-slow", video::slow),
    ("video-doubled", video::doubled),
    ("video-cuts", video::cuts),
    ("video-fine", video::fine),
    ("still", desktop::still),
    ("retries", desktop::retries),
    ("boot-scroll", devices::scrolling_boot),
];

pub struct Scene {
    background: Background,
    notices: Vec<Notice>,
    messages: Vec<Message>,
}

impl Scene {
    pub fn names() -> impl Iterator<Item = &'static str> {
        SCENE_BUILDERS.iter().map(|(name, _)| *name)
    }

    /// The seed moves the messages in time and space, and changes their codes and the background.
    pub fn new(name: &str, seed: u64) -> Option<Self> {
        let position = SCENE_BUILDERS.iter().position(|(known, _)| *known == name)?;
        let mut rng = Rng::with_seed(seed.wrapping_mul(1000).wrapping_add(position as u64));
        let mut notices = Notices::new(rng.fork());
        let background = SCENE_BUILDERS[position].1(&mut rng, &mut notices);
        let notices = notices.finish();
        Some(Self {
            background,
            messages: notices.iter().map(|notice| notice.message.clone()).collect(),
            notices,
        })
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub fn frame(&self, number: usize) -> Canvas {
        let mut canvas = (self.background)(number);
        self.notices.iter().for_each(|notice| notice.draw(&mut canvas, number));
        canvas
    }

    pub fn frames(&self) -> impl Iterator<Item = Canvas> {
        (0..FRAMES).map(|number| self.frame(number))
    }
}
