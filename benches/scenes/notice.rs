//! The messages that flash over a backdrop: how they look, and when and where they show.

use std::ops::Range;

use fastrand::Rng;

use super::canvas::{BLACK, Canvas, Color, OPAQUE, Rect, WHITE, mix, rect};
use super::text::{Face, Lettering};
use super::{FPS, FRAMES, WIDTH};

const CODE_WORDS: [&str; 12] = [
    "badger", "copper", "dragon", "garnet", "hazard", "jasper", "magnet", "nutmeg", "parrot", "quartz",
    "tundra", "walnut",
];
const COMPLAINTS: [&str; 6] =
    ["Sync failed", "Disk error", "Access denied", "Update stopped", "Link lost", "Timed out"];
const PER_SCENE: usize = 4;

/// The truth about one message.
#[derive(Debug, Clone)]
pub struct Message {
    /// A word and four digits that appear nowhere else in the scene.
    pub code: String,
    /// The first frame that shows it fully, and how many do.
    pub first_frame: usize,
    pub frames: usize,
    /// The frames before those, and again after them, in which it fades or slides.
    pub ramp: usize,
    pub rect: Rect,
}

impl Message {
    /// Every frame that shows any of it.
    pub fn visible(&self) -> Range<usize> {
        self.first_frame - self.ramp..self.first_frame + self.frames + self.ramp
    }
}

#[derive(Clone, Copy)]
pub enum Look {
    /// Text in a padded box.
    Boxed { paper: Color, ink: Color },
    /// White text on a dark veil that lets the backdrop through.
    Translucent,
    /// Text alone.
    Bare(Color),
    /// White text with a thin dark edge.
    Subtitle,
}

#[derive(Clone, Copy)]
pub enum Entrance {
    Cut,
    /// Over this many frames.
    Fade(usize),
    /// From the right edge, over this many frames.
    Slide(usize),
}

/// Collects a scene's messages.
pub struct Notices {
    rng: Rng,
    words: Vec<&'static str>,
    /// What a message may say before its code.
    pub complaints: &'static [&'static str],
    /// Each message gets a quarter of the scene to itself, in random order.
    quarters: Vec<usize>,
    notices: Vec<Notice>,
}

impl Notices {
    pub fn new(mut rng: Rng) -> Self {
        let (mut words, mut quarters) = (CODE_WORDS.to_vec(), Vec::from_iter(0..PER_SCENE));
        rng.shuffle(&mut words);
        rng.shuffle(&mut quarters);
        Self { rng, words, complaints: &COMPLAINTS, quarters, notices: Vec::new() }
    }

    /// Shows a message for `frames` frames, somewhere in `area`, at a random time.
    pub fn flash(&mut self, frames: usize, face: Face, look: Look, area: Rect) -> &mut Notice {
        let quarter = self.quarters.pop().expect("a scene has four messages at most");
        let length = (FRAMES - 2 * FPS) / PER_SCENE;
        let first_frame = FPS + quarter * length + self.rng.usize(10..length - 10 - frames);
        self.flash_at(first_frame..first_frame + frames, face, look, area)
    }

    pub fn flash_at(&mut self, frames: Range<usize>, face: Face, look: Look, area: Rect) -> &mut Notice {
        let code = format!("{} {}", self.words[self.notices.len()], self.rng.u32(2000..10_000));
        let complaint = self.complaints[self.rng.usize(..self.complaints.len())];
        let lettering = Lettering::new(&format!("{complaint}: {code}"), face);
        let padding = match look {
            Look::Boxed { .. } | Look::Translucent => lettering.height * 2 / 3,
            Look::Bare(_) | Look::Subtitle => 2,
        };
        let (width, height) = (lettering.width + 2 * padding, lettering.height + 2 * padding);
        let x = area.x + self.rng.usize(..=area.width.saturating_sub(width));
        let y = area.y + self.rng.usize(..=area.height.saturating_sub(height));
        let message = Message {
            code,
            first_frame: frames.start,
            frames: frames.len(),
            ramp: 0,
            rect: rect(x, y, width, height),
        };
        self.notices.push(Notice { message, lettering, padding, look, entrance: Entrance::Cut });
        self.notices.last_mut().expect("one was just added")
    }

    pub fn finish(mut self) -> Vec<Notice> {
        self.notices.sort_by_key(|notice| notice.message.first_frame);
        self.notices
    }
}

pub struct Notice {
    pub message: Message,
    lettering: Lettering,
    padding: usize,
    look: Look,
    entrance: Entrance,
}

impl Notice {
    pub fn enter(&mut self, entrance: Entrance) {
        self.entrance = entrance;
        self.message.ramp = match entrance {
            Entrance::Cut => 0,
            Entrance::Fade(frames) | Entrance::Slide(frames) => frames,
        };
    }

    pub fn draw(&self, canvas: &mut Canvas, frame: usize) {
        let (visible, mut area) = (self.message.visible(), self.message.rect);
        if !visible.contains(&frame) {
            return;
        }
        let steps = self.message.ramp + 1;
        let step = (frame - visible.start + 1).min(visible.end - frame).min(steps);
        let mut opacity = OPAQUE;
        match self.entrance {
            Entrance::Cut => {}
            Entrance::Fade(_) => opacity = (255 * step / steps) as u8,
            Entrance::Slide(_) => area.x += (WIDTH - area.x) * (steps - step).pow(2) / steps.pow(2),
        }
        let (x, y) = (area.x + self.padding, area.y + self.padding);
        let ink = match self.look {
            Look::Boxed { paper, ink } => {
                canvas.tint(area, paper, opacity);
                ink
            }
            Look::Translucent => {
                canvas.tint(area, BLACK, mix(0, 150, opacity));
                WHITE
            }
            Look::Bare(ink) => ink,
            Look::Subtitle => {
                for (dx, dy) in [(0, 2), (4, 2), (2, 0), (2, 4), (1, 1), (3, 1), (1, 3), (3, 3)] {
                    self.lettering.draw(canvas, (x + dx - 2, y + dy - 2), BLACK, opacity);
                }
                WHITE
            }
        };
        self.lettering.draw(canvas, (x, y), ink, opacity);
    }
}
