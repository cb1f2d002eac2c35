//! Draws scenes from other HDMI sources: a noisy converter, a phone, and a server that cannot boot.

use fastrand::Rng;

use super::canvas::{BLACK, Canvas, Color, Rect, WHITE, rect, rgb};
use super::desktop::{ALERT, Desktop, LIGHT, PAGE, SIDE, TOAST, TOOLTIP};
use super::notice::{NoticeStyle, Notices, Transition};
use super::text::Face::{Mono, Sans};
use super::text::{draw_text, filler};
use super::{Background, FPS, FRAMES, HEIGHT, WIDTH};

const GREY: Color = rgb(0xaaaaaa);
const LOG_PITCH: usize = 20;

/// Draws a desktop through an analogue link, with grain of about five levels and a flickering brightness.
pub fn noisy(rng: &mut Rng, notices: &mut Notices) -> Background {
    notices.flash(2, Sans(20), ALERT, PAGE);
    notices.flash(2, Sans(14), TOOLTIP, PAGE);
    notices.flash(2, Sans(15), NoticeStyle::Bare(LIGHT.text_color), SIDE);
    notices.flash(7, Sans(13), TOAST, SIDE);
    let desktop = Desktop::new(rng, LIGHT);
    let grain: Vec<i8> = (0..1 << 18).map(|_| (0..4).map(|_| rng.i8(-4..=4)).sum()).collect();
    Box::new(move |number| {
        let mut canvas = desktop.frame(number);
        let mut rng = Rng::with_seed(number as u64);
        let flicker = rng.i8(-2..=2);
        for row in canvas.planes[0].chunks_mut(WIDTH) {
            for (pixel, grain) in row.iter_mut().zip(&grain[rng.usize(..grain.len() - WIDTH)..]) {
                *pixel = pixel.saturating_add_signed(grain + flicker);
            }
        }
        canvas
    })
}

/// Draws an upright phone between black bars, whose feed is flicked every three seconds.
pub fn phone(rng: &mut Rng, notices: &mut Notices) -> Background {
    const SCREEN: Rect = rect(710, 0, 500, HEIGHT);
    const FEED: Rect = rect(710, 100, 500, 900);
    const CARD_HEIGHT: usize = 150;
    notices.flash(2, Sans(15), TOAST, rect(730, 860, 460, 120));
    notices.flash(2, Sans(17), ALERT, rect(730, 300, 460, 400));
    notices.flash(2, Sans(13), NoticeStyle::Bare(WHITE), rect(900, 56, 300, 30));
    notices
        .flash(8, Sans(14), NoticeStyle::Translucent, rect(730, 1004, 460, 70))
        .set_transition(Transition::Fade(4));

    let mut feed = Canvas::new(FEED.width, 16 * CARD_HEIGHT, rgb(0xf4f4f6));
    for y in (0..feed.height).step_by(CARD_HEIGHT) {
        feed.fill(rect(16, y + 16, 118, 118), rgb(rng.u32(..1 << 24)));
        for line in 0..4 {
            draw_text(&mut feed, (150, y + 20 + 28 * line), &filler(rng, 36), Sans(16), LIGHT.text_color);
        }
    }
    let mut bezel = Canvas::new(WIDTH, HEIGHT, BLACK);
    bezel.fill(SCREEN, rgb(0x1f4e8c));
    draw_text(&mut bezel, (726, 8), "09:41", Sans(14), WHITE);
    draw_text(&mut bezel, (726, 52), "Inbox", Sans(24), WHITE);
    Box::new(move |number| {
        let (flicks, since) = (number / (3 * FPS), number % (3 * FPS));
        let glide = 620.0 * (1.0 - 0.88_f32.powi(since as i32));
        let mut canvas = bezel.clone();
        canvas.copy(FEED, &feed, (0, 620 * flicks + glide.round() as usize));
        canvas
    })
}

/// Shows three boots, each with darkness, the firmware's logo, a kernel log, a last line and a reset.
pub fn boot_loop(rng: &mut Rng, notices: &mut Notices) -> Background {
    const CYCLE: usize = FRAMES / 3;
    const LOGO_FROM: usize = 12;
    const LOG_FROM: usize = 48;
    const LOG_LINES: usize = 44;
    const RESET: usize = 106;
    for (cycle, frames) in [2, 3, 2].into_iter().enumerate() {
        let reset = cycle * CYCLE + RESET;
        notices.flash_at(
            reset - frames..reset,
            Mono(16),
            NoticeStyle::Bare(GREY),
            rect(6, LOG_PITCH * LOG_LINES, 0, 0),
        );
    }
    let warning = rng.usize(..3) * CYCLE + rng.usize(LOGO_FROM + 4..LOG_FROM - 6);
    notices.flash_at(warning..warning + 2, Mono(18), NoticeStyle::Bare(WHITE), rect(40, 940, 600, 60));

    let log = kernel_log(rng, LOG_LINES);
    Box::new(move |number| {
        let mut canvas = Canvas::new(WIDTH, HEIGHT, BLACK);
        match number % CYCLE {
            at @ LOGO_FROM..LOG_FROM => {
                draw_text(&mut canvas, (730, 420), "FIRMWARE", Sans(84), WHITE);
                draw_text(
                    &mut canvas,
                    (40, 1030),
                    "Press F2 for setup, F12 for the boot menu",
                    Mono(18),
                    GREY,
                );
                canvas.fill(rect(730, 560, 13 * (at - LOGO_FROM), 10), rgb(0x3f8efc));
            }
            at @ LOG_FROM..RESET => {
                canvas.copy(rect(0, 0, WIDTH, LOG_PITCH * (at - LOG_FROM).min(LOG_LINES)), &log, (0, 0))
            }
            _ => {}
        }
        canvas
    })
}

/// Shows four boots, each with a log that scrolls in bursts until a panic adds its last line.
pub fn scrolling_boot(rng: &mut Rng, notices: &mut Notices) -> Background {
    const CYCLE: usize = FRAMES / 4;
    const LOG_FROM: usize = 6;
    const RESET: usize = 80;
    const SCREEN_LINES: usize = HEIGHT / LOG_PITCH - 2;
    notices.prefixes = &["Kernel panic - not syncing: Attempted to kill init"];
    // This holds the log's number of lines at each frame.
    let mut printed = vec![0; FRAMES];
    for (start, frames) in (0..).step_by(CYCLE).zip([2, 3, 2, 5]) {
        let panic = start + RESET - frames..start + RESET;
        let mut lines = SCREEN_LINES / 2;
        for count in &mut printed[start + LOG_FROM..panic.start] {
            lines += if rng.u8(..3) == 0 { rng.usize(1..8) } else { 0 };
            *count = lines;
        }
        printed[panic.clone()].fill(lines + 1);
        let last_line = rect(6, LOG_PITCH * (lines + 1).min(SCREEN_LINES) - 2, 0, 0);
        notices.flash_at(panic, Mono(16), NoticeStyle::Bare(GREY), last_line);
    }
    let log = kernel_log(rng, 4 * SCREEN_LINES);
    Box::new(move |number| {
        let mut canvas = Canvas::new(WIDTH, HEIGHT, BLACK);
        let shown = printed[number].min(SCREEN_LINES);
        canvas.copy(rect(0, 0, WIDTH, LOG_PITCH * shown), &log, (0, LOG_PITCH * (printed[number] - shown)));
        canvas
    })
}

fn kernel_log(rng: &mut Rng, lines: usize) -> Canvas {
    let mut log = Canvas::new(WIDTH, LOG_PITCH * lines, BLACK);
    for line in 0..lines {
        let letters = rng.usize(30..110);
        let text = format!("[{:>12.6}] {}", line as f32 * 0.037, filler(rng, letters));
        draw_text(&mut log, (8, LOG_PITCH * line), &text, Mono(16), GREY);
    }
    log
}
