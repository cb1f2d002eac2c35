//! Styles, schedules and draws the messages that flash over a background.

use std::ops::Range;

use fastrand::Rng;

use super::canvas::{BLACK, Canvas, Color, OPAQUE, Rect, WHITE, blend, rect};
use super::text::{Face, TextMask};
use super::{FPS, FRAMES, WIDTH};

const CODE_WORDS: [&str; 12] = [
    "badger", "copper", "dragon", "garnet", "hazard", "jasper", "magnet", "nutmeg", "parrot", "quartz",
    "tundra", "walnut",
];
const PREFIXES: [&str; 6] =
    ["Sync failed", "Disk error", "Access denied", "Update stopped", "Link lost", "Timed out"];
const MESSAGES_PER_SCENE: usize = 4;

/// The ground truth about one message.
#[derive(Debug, Clone)]
pub struct Message {
    /// A word and four digits that appear nowhere else in the scene.
    pub code: String,
    /// The first frame that shows the message fully. `frames` is the number that do.
    pub first_frame: usize,
    pub frames: usize,
    /// The number of frames, before those and again after them, in which the message fades or slides.
    pub transition_frames: usize,
    pub rect: Rect,
}

impl Message {
    /// Returns the frames that show any part of the message.
    pub fn visible(&self) -> Range<usize> {
        self.first_frame - self.transition_frames..self.first_frame + self.frames + self.transition_frames
    }
}

#[derive(Clone, Copy)]
pub enum NoticeStyle {
    /// The text is in a padded box.
    Boxed { fill_color: Color, text_color: Color },
    /// The text is white, on a dark translucent box.
    Translucent,
    /// The text has no box.
    Bare(Color),
    /// The text is white, with a thin dark outline.
    Subtitle,
}

#[derive(Clone, Copy)]
pub enum Transition {
    Cut,
    /// The message fades in and out over this many frames.
    Fade(usize),
    /// The message slides in from the right edge, and out again, over this many frames.
    Slide(usize),
}

/// Collects a scene's messages.
pub struct Notices {
    rng: Rng,
    words: Vec<&'static str>,
    /// The phrases that a message may have before its code.
    pub prefixes: &'static [&'static str],
    /// Each message gets a quarter of the scene to itself, in random order.
    quarters: Vec<usize>,
    notices: Vec<Notice>,
}

impl Notices {
    pub fn new(mut rng: Rng) -> Self {
        let mut words = CODE_WORDS.to_vec();
        let mut quarters = Vec::from_iter(0..MESSAGES_PER_SCENE);
        rng.shuffle(&mut words);
        rng.shuffle(&mut quarters);
        Self { rng, words, prefixes: &PREFIXES, quarters, notices: Vec::new() }
    }

    /// Shows a message for `frames` frames, somewhere in `area`, at a random time.
    pub fn flash(&mut self, frames: usize, face: Face, style: NoticeStyle, area: Rect) -> &mut Notice {
        let quarter = self.quarters.pop().expect("a scene has four messages at most");
        let length = (FRAMES - 2 * FPS) / MESSAGES_PER_SCENE;
        let first_frame = FPS + quarter * length + self.rng.usize(10..length - 10 - frames);
        self.flash_at(first_frame..first_frame + frames, face, style, area)
    }

    pub fn flash_at(
        &mut self,
        frames: Range<usize>,
        face: Face,
        style: NoticeStyle,
        area: Rect,
    ) -> &mut Notice {
        let code = format!("{} {}", self.words[self.notices.len()], self.rng.u32(2000..10_000));
        let prefix = self.prefixes[self.rng.usize(..self.prefixes.len())];
        let mask = TextMask::new(&format!("{prefix}: {code}"), face);
        let padding = match style {
            NoticeStyle::Boxed { .. } | NoticeStyle::Translucent => mask.height * 2 / 3,
            NoticeStyle::Bare(_) | NoticeStyle::Subtitle => 2,
        };
        let (width, height) = (mask.width + 2 * padding, mask.height + 2 * padding);
        let x = area.x + self.rng.usize(..=area.width.saturating_sub(width));
        let y = area.y + self.rng.usize(..=area.height.saturating_sub(height));
        let message = Message {
            code,
            first_frame: frames.start,
            frames: frames.len(),
            transition_frames: 0,
            rect: rect(x, y, width, height),
        };
        self.notices.push(Notice { message, mask, padding, style, transition: Transition::Cut });
        self.notices.last_mut().expect("one was just added")
    }

    pub fn finish(mut self) -> Vec<Notice> {
        self.notices.sort_by_key(|notice| notice.message.first_frame);
        self.notices
    }
}

pub struct Notice {
    pub message: Message,
    mask: TextMask,
    padding: usize,
    style: NoticeStyle,
    transition: Transition,
}

impl Notice {
    pub fn set_transition(&mut self, transition: Transition) {
        self.transition = transition;
        self.message.transition_frames = match transition {
            Transition::Cut => 0,
            Transition::Fade(frames) | Transition::Slide(frames) => frames,
        };
    }

    pub fn draw(&self, canvas: &mut Canvas, frame: usize) {
        let visible = self.message.visible();
        let mut area = self.message.rect;
        if !visible.contains(&frame) {
            return;
        }
        let steps = self.message.transition_frames + 1;
        let step = (frame - visible.start + 1).min(visible.end - frame).min(steps);
        let mut opacity = OPAQUE;
        match self.transition {
            Transition::Cut => {}
            Transition::Fade(_) => opacity = (255 * step / steps) as u8,
            Transition::Slide(_) => area.x += (WIDTH - area.x) * (steps - step).pow(2) / steps.pow(2),
        }
        let (x, y) = (area.x + self.padding, area.y + self.padding);
        let text_color = match self.style {
            NoticeStyle::Boxed { fill_color, text_color } => {
                canvas.tint(area, fill_color, opacity);
                text_color
            }
            NoticeStyle::Translucent => {
                canvas.tint(area, BLACK, blend(0, 150, opacity));
                WHITE
            }
            NoticeStyle::Bare(text_color) => text_color,
            NoticeStyle::Subtitle => {
                for (dx, dy) in [(0, 2), (4, 2), (2, 0), (2, 4), (1, 1), (3, 1), (1, 3), (3, 3)] {
                    self.mask.draw(canvas, (x + dx - 2, y + dy - 2), BLACK, opacity);
                }
                WHITE
            }
        };
        self.mask.draw(canvas, (x, y), text_color, opacity);
    }
}
