//! Draws desktop scenes, which show an editor with a side panel and a status line.

use fastrand::Rng;

use super::canvas::{BLACK, Canvas, Color, Rect, WHITE, rect, rgb};
use super::notice::{NoticeStyle, Notices, Transition};
use super::text::Face::{Mono, Sans};
use super::text::{draw_text, filler};
use super::{Background, FPS, FRAMES, HEIGHT, WIDTH};

pub const PAGE: Rect = rect(120, 100, 1200, 864);
/// The empty part of the side panel.
pub const SIDE: Rect = rect(1340, 400, 460, 560);
const STATUS: Rect = rect(120, 968, 1680, 28);
const CORNER: Rect = rect(1480, 44, 430, 120);
const LINE_HEIGHT: usize = 24;

pub const ALERT: NoticeStyle = NoticeStyle::Boxed { fill_color: rgb(0xb3261e), text_color: WHITE };
pub const TOAST: NoticeStyle = NoticeStyle::Boxed { fill_color: rgb(0x303236), text_color: WHITE };
pub const TOOLTIP: NoticeStyle = NoticeStyle::Boxed { fill_color: rgb(0xfdf6cf), text_color: rgb(0x202020) };

#[derive(Clone, Copy)]
pub struct Theme {
    wallpaper: Color,
    panel: Color,
    page: Color,
    pub text_color: Color,
}

pub const LIGHT: Theme =
    Theme { wallpaper: rgb(0x3d6a8a), panel: rgb(0xe4e6e9), page: rgb(0xfcfcfc), text_color: rgb(0x24262a) };
const DARK: Theme =
    Theme { wallpaper: rgb(0x101216), panel: rgb(0x24262b), page: rgb(0x1c1d21), text_color: rgb(0x8d929b) };

/// A desktop with the small motions that never stop: the caret, the clock and the pointer.
pub struct Desktop {
    theme: Theme,
    pub base: Canvas,
    /// The editor's text, which is three pages long.
    document: Canvas,
    /// The pointer's position at the start of each second.
    pointer_stops: Vec<(usize, usize)>,
}

impl Desktop {
    pub fn new(rng: &mut Rng, theme: Theme) -> Self {
        let mut document = Canvas::new(PAGE.width, 3 * PAGE.height, theme.page);
        for y in (0..document.height).step_by(LINE_HEIGHT) {
            let letters = if rng.u8(..7) == 0 { 0 } else { rng.usize(60..118) };
            draw_text(&mut document, (24, y), &filler(rng, letters), Mono(16), theme.text_color);
        }
        let mut base = Canvas::new(WIDTH, HEIGHT, theme.wallpaper);
        base.fill(rect(0, 0, WIDTH, 32), theme.panel);
        base.fill(rect(116, 64, 1688, 936), theme.panel);
        draw_text(&mut base, (16, 6), "Applications    Places", Sans(15), theme.text_color);
        draw_text(&mut base, (132, 72), "File    Edit    View    Help", Sans(15), theme.text_color);
        for row in 0..9 {
            draw_text(&mut base, (SIDE.x + 8, 110 + 30 * row), &filler(rng, 30), Sans(15), theme.text_color);
        }
        base.copy(PAGE, &document, (0, 0));
        let stops = (0..=FRAMES / FPS).map(|_| (rng.usize(100..1800), rng.usize(60..1000)));
        Self { theme, base, document, pointer_stops: stops.collect() }
    }

    pub fn frame(&self, number: usize) -> Canvas {
        let mut canvas = self.base.clone();
        self.draw_caret(&mut canvas, number, (PAGE.x + 20, PAGE.y + 10 * LINE_HEIGHT));
        self.draw_clock_and_pointer(&mut canvas, number);
        canvas
    }

    fn scrolled(&self, number: usize, offset: usize) -> Canvas {
        let mut canvas = self.base.clone();
        canvas.copy(PAGE, &self.document, (0, offset));
        let thumb = offset % self.document.height * (PAGE.height - 120) / self.document.height;
        canvas.fill(rect(PAGE.x + PAGE.width - 10, PAGE.y + thumb, 8, 120), self.theme.text_color);
        self.draw_clock_and_pointer(&mut canvas, number);
        canvas
    }

    fn draw_caret(&self, canvas: &mut Canvas, number: usize, (x, y): (usize, usize)) {
        if number % 32 < 16 {
            canvas.fill(rect(x, y, 2, 20), self.theme.text_color);
        }
    }

    pub fn draw_clock_and_pointer(&self, canvas: &mut Canvas, number: usize) {
        let second = number / FPS;
        draw_text(
            canvas,
            (1820, 6),
            &format!("14:{:02}:{:02}", 7 + (35 + second) / 60, (35 + second) % 60),
            Sans(15),
            self.theme.text_color,
        );
        // The pointer travels for the first part of each second, and then rests.
        let [from, to] = [second, second + 1].map(|stop| self.pointer_stops[stop % self.pointer_stops.len()]);
        let step = (number % FPS).min(18);
        let between = |from: usize, to: usize| (from * (18 - step) + to * step) / 18;
        let (x, y) = (between(from.0, to.0), between(from.1, to.1));
        for row in 0..20 {
            canvas.fill(rect(x, y + row, 2 + row * 2 / 3, 1), BLACK);
            canvas.fill(rect(x + 1, y + row, row * 2 / 3 * usize::from(row < 19), 1), WHITE);
        }
    }
}

pub fn still(rng: &mut Rng, _: &mut Notices) -> Background {
    let desktop = Desktop::new(rng, LIGHT);
    Box::new(move |number| desktop.frame(number))
}

pub fn busy(rng: &mut Rng, notices: &mut Notices) -> Background {
    notices.flash(2, Sans(24), ALERT, PAGE);
    notices.flash(2, Sans(13), TOOLTIP, PAGE);
    notices.flash(2, Sans(14), NoticeStyle::Bare(LIGHT.text_color), SIDE);
    notices.flash(20, Sans(16), TOAST, CORNER);
    let desktop = Desktop::new(rng, LIGHT);
    Box::new(move |number| desktop.frame(number))
}

pub fn typing(rng: &mut Rng, notices: &mut Notices) -> Background {
    const FIRST_LINE: usize = 12;
    const LINE_LETTERS: usize = 56;
    let below_the_caret = rect(PAGE.x + 24, PAGE.y + (FIRST_LINE + 4) * LINE_HEIGHT, 700, 60);
    notices.flash(2, Sans(13), TOOLTIP, below_the_caret);
    notices.flash(2, Mono(16), NoticeStyle::Bare(rgb(0xc5221f)), below_the_caret);
    notices.flash(3, Sans(15), TOAST, CORNER);
    notices.flash(8, Sans(14), NoticeStyle::Bare(LIGHT.text_color), SIDE);
    let mut desktop = Desktop::new(rng, LIGHT);
    desktop.base.fill(
        Rect { y: PAGE.y + FIRST_LINE * LINE_HEIGHT, height: PAGE.height - FIRST_LINE * LINE_HEIGHT, ..PAGE },
        LIGHT.page,
    );
    let text: String = (0..4).map(|_| format!("{:LINE_LETTERS$}", filler(rng, LINE_LETTERS))).collect();
    let keystrokes: Vec<_> = (0..FRAMES).filter(|_| rng.u8(..3) == 0).take(text.len()).collect();
    Box::new(move |number| {
        let mut canvas = desktop.base.clone();
        let typed = keystrokes.partition_point(|&at| at <= number);
        for start in (0..=typed).step_by(LINE_LETTERS) {
            let caret = if typed < start + LINE_LETTERS { "|" } else { "" };
            let line = format!("{}{caret}", &text[start..typed.min(start + LINE_LETTERS)]);
            let y = PAGE.y + (FIRST_LINE + start / LINE_LETTERS) * LINE_HEIGHT;
            draw_text(&mut canvas, (PAGE.x + 24, y), &line, Mono(16), LIGHT.text_color);
        }
        desktop.draw_clock_and_pointer(&mut canvas, number);
        canvas
    })
}

pub fn dark(rng: &mut Rng, notices: &mut Notices) -> Background {
    let dim = NoticeStyle::Boxed { fill_color: rgb(0x282a30), text_color: rgb(0x80858e) };
    notices.flash(2, Sans(16), dim, PAGE);
    notices.flash(2, Sans(13), dim, SIDE);
    notices.flash(2, Sans(15), NoticeStyle::Bare(rgb(0x62666e)), SIDE);
    notices.flash(6, Sans(18), NoticeStyle::Bare(rgb(0xc0453e)), SIDE);
    let desktop = Desktop::new(rng, DARK);
    Box::new(move |number| desktop.frame(number))
}

pub fn smooth_scroll(rng: &mut Rng, notices: &mut Notices) -> Background {
    flash_beside_and_on_top(notices);
    let desktop = Desktop::new(rng, LIGHT);
    let speed = rng.usize(3..9);
    Box::new(move |number| desktop.scrolled(number, number * speed))
}

/// Scrolls as a mouse wheel does: three lines a click, in bursts, with pauses as short as a message.
pub fn stepped_scroll(rng: &mut Rng, notices: &mut Notices) -> Background {
    flash_beside_and_on_top(notices);
    let desktop = Desktop::new(rng, LIGHT);
    let next = |&at: &usize| Some(at + if rng.u8(..4) == 0 { rng.usize(12..40) } else { rng.usize(2..6) });
    let clicks: Vec<_> = std::iter::successors(Some(5), next).take_while(|&at| at < FRAMES).collect();
    Box::new(move |number| {
        desktop.scrolled(number, 3 * LINE_HEIGHT * clicks.partition_point(|&at| at <= number))
    })
}

fn flash_beside_and_on_top(notices: &mut Notices) {
    notices.flash(2, Sans(14), NoticeStyle::Bare(LIGHT.text_color), SIDE);
    notices.flash(2, Sans(20), ALERT, PAGE);
    notices.flash(2, Sans(14), TOOLTIP, PAGE);
    notices.flash(10, Sans(16), TOAST, PAGE);
}

pub fn fades(rng: &mut Rng, notices: &mut Notices) -> Background {
    notices.flash(2, Sans(18), TOAST, PAGE).set_transition(Transition::Fade(8));
    notices
        .flash(4, Sans(14), NoticeStyle::Bare(LIGHT.text_color), SIDE)
        .set_transition(Transition::Fade(10));
    notices.flash(2, Sans(16), ALERT, CORNER).set_transition(Transition::Slide(6));
    notices.flash(12, Sans(13), TOAST, SIDE).set_transition(Transition::Slide(9));
    let desktop = Desktop::new(rng, LIGHT);
    Box::new(move |number| desktop.frame(number))
}

/// Messages take the place of routine text of the same size and color, which changes too.
pub fn status_line(rng: &mut Rng, notices: &mut Notices) -> Background {
    const ROUTINE: [&str; 3] =
        ["Ready. All changes are saved", "Checking for updates...", "Connected to the server"];
    let corner = rect(STATUS.x + 10, STATUS.y + 4, 0, 0);
    let replaced = [2, 2, 3, 9].map(|frames| {
        notices.flash(frames, Sans(13), NoticeStyle::Bare(LIGHT.text_color), corner).message.visible()
    });
    let desktop = Desktop::new(rng, LIGHT);
    Box::new(move |number| {
        let mut canvas = desktop.frame(number);
        if !replaced.iter().any(|frames| frames.contains(&number)) {
            draw_text(
                &mut canvas,
                (corner.x + 2, corner.y + 2),
                ROUTINE[number / 70 % ROUTINE.len()],
                Sans(13),
                LIGHT.text_color,
            );
        }
        canvas
    })
}

/// One long message recurs in one place, and only its code differs.
pub fn retries(rng: &mut Rng, notices: &mut Notices) -> Background {
    notices.prefixes = &["The server did not accept the upload, which will be tried again in a moment"];
    let corner = rect(PAGE.x + rng.usize(..200), PAGE.y + rng.usize(..700), 0, 0);
    for frames in [2, 2, 3, 12] {
        notices.flash(frames, Mono(16), TOAST, corner);
    }
    still(rng, notices)
}
