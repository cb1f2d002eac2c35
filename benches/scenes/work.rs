//! Draws a minute of ordinary desktop work: typing, reading, a terminal, switching windows and two toasts.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::canvas::{Canvas, WHITE, rect, rgb};
use super::desktop::{Desktop, LIGHT, PAGE};
use super::text::Face::{Mono, Sans};
use super::text::draw_text;
use super::{FPS, Vocabulary};

pub const SECONDS: usize = 60;
const LINE_HEIGHT: usize = 24;
const ROWS: usize = PAGE.height / LINE_HEIGHT;
const KEYS_PER_SECOND: usize = 5;
/// The seconds at which a window comes to the front.
const SWITCHES: [(usize, Window); 4] =
    [(0, Window::Editor), (18, Window::Reader), (38, Window::Terminal), (50, Window::Editor)];
/// The seconds at which the wheel is turned, for six lines each time.
const WHEEL_TURNS: [usize; 4] = [22, 26, 30, 34];
/// The seconds at which a command prints five lines.
const COMMANDS: [usize; 3] = [40, 43, 47];
/// The first frame of each toast, and its length in frames.
const TOASTS: [(usize, usize); 2] = [(9 * FPS + 11, 2), (44 * FPS + 7, 60)];

#[derive(Clone, Copy)]
enum Window {
    Editor,
    Reader,
    Terminal,
}

pub struct WorkScene {
    desktop: Desktop,
    draft: Vec<String>,
    typed: Vec<String>,
    article: Vec<String>,
    output: Vec<String>,
    toasts: Vec<String>,
}

impl WorkScene {
    pub fn new(words: &Vocabulary, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let desktop = Desktop::new(&mut rng, LIGHT);
        // One line in five is the blank between two paragraphs.
        let mut lines = |count: usize, letters| {
            Vec::from_iter(
                (1..=count).map(|row| words.line(&mut rng, if row % 5 == 0 { 0 } else { letters })),
            )
        };
        let draft = lines(20, 80);
        let typed = lines(2, 70);
        let article = lines(ROWS + 6 * WHEEL_TURNS.len(), 85);
        Self {
            desktop,
            draft,
            typed,
            article,
            output: lines(5 * COMMANDS.len(), 60),
            toasts: lines(TOASTS.len(), 36),
        }
    }

    /// Returns the distinct words of all the scene's texts, each of which is shown at some time.
    pub fn words(&self) -> BTreeSet<String> {
        let lines =
            [&self.draft, &self.typed, &self.article, &self.output, &self.toasts].into_iter().flatten();
        lines.flat_map(|line| line.split_whitespace()).map(str::to_owned).collect()
    }

    pub fn frame(&self, number: usize) -> Canvas {
        let mut canvas = self.desktop.base.clone();
        let second = number / FPS;
        let mut page = Canvas::new(PAGE.width, PAGE.height + 2 * LINE_HEIGHT, WHITE);
        let mut offset = 0;
        match SWITCHES.iter().rfind(|(from, _)| second >= *from).expect("one is at 0").1 {
            Window::Editor => {
                let typing_frames =
                    number.min(SWITCHES[1].0 * FPS) + number.saturating_sub(SWITCHES[3].0 * FPS);
                let mut keys = typing_frames * KEYS_PER_SECOND / FPS + KEYS_PER_SECOND;
                let typed = self.typed.iter().map(|line| {
                    let shown = &line[..keys.min(line.len())];
                    keys -= shown.len();
                    shown
                });
                for (row, line) in self.draft.iter().map(String::as_str).chain(typed).enumerate() {
                    draw_text(&mut page, (24, row * LINE_HEIGHT), line, Mono(16), LIGHT.text_color);
                }
            }
            Window::Reader => {
                // Each turn glides for twelve frames.
                let scrolled: usize = WHEEL_TURNS
                    .iter()
                    .map(|turn| number.saturating_sub(turn * FPS).min(12) * LINE_HEIGHT / 2)
                    .sum();
                offset = scrolled % LINE_HEIGHT;
                for (row, line) in self.article.iter().skip(scrolled / LINE_HEIGHT).take(ROWS + 1).enumerate()
                {
                    draw_text(&mut page, (160, row * LINE_HEIGHT), line, Sans(15), LIGHT.text_color);
                }
            }
            Window::Terminal => {
                page.fill(rect(0, 0, PAGE.width, PAGE.height), rgb(0x14161a));
                let printed = 5 * COMMANDS.iter().filter(|&&at| second >= at).count();
                for (row, line) in self.output[..printed].iter().enumerate() {
                    draw_text(&mut page, (8, 4 + row * 18), line, Mono(13), rgb(0xc8ccd0));
                }
            }
        }
        canvas.copy(PAGE, &page, (0, offset));
        for (text, _) in self
            .toasts
            .iter()
            .zip(TOASTS)
            .filter(|(_, (first, frames))| (*first..first + frames).contains(&number))
        {
            canvas.fill(rect(1400, 880, 390, 56), rgb(0x303236));
            draw_text(&mut canvas, (1416, 898), text, Sans(16), WHITE);
        }
        self.desktop.draw_clock_and_pointer(&mut canvas, number);
        canvas
    }
}
