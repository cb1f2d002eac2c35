//! Draws messages over full-screen video, in which a camera pans over a fractal landscape as discs cross it.

use fastrand::Rng;

use super::canvas::{BLACK, Canvas, Rect, SUBSAMPLING, WHITE, blend, rect, rgb};
use super::desktop::TOAST;
use super::notice::{NoticeStyle, Notices};
use super::text::Face::Sans;
use super::{Background, FRAMES, HEIGHT, WIDTH};

const ANYWHERE: Rect = rect(40, 40, 1840, 860);
const SUBTITLES: Rect = rect(600, 920, 720, 100);

/// The size of the coarsest grid of a landscape's noise.
const BASE_GRID: (usize, usize) = (10, 6);
/// Roughness is the share of contrast that a landscape keeps from one octave to the next finer one.
const SOFT_ROUGHNESS: f32 = 0.6;
const FOLIAGE_ROUGHNESS: f32 = 0.92;

pub fn fast(rng: &mut Rng, notices: &mut Notices) -> Background {
    let video = PanningVideo::new(rng, notices, SOFT_ROUGHNESS);
    Box::new(move |number| video.frame_at(number as f32))
}

/// The camera pans slowly, and twice comes to rest.
pub fn slow(rng: &mut Rng, notices: &mut Notices) -> Background {
    let video = PanningVideo::new(rng, notices, SOFT_ROUGHNESS);
    Box::new(move |number| video.frame_at(0.06 * (number as f32 + 30.0 * (number as f32 / 30.0).sin())))
}

/// Each frame is shown twice, so that everything holds still for as long as a message does.
pub fn doubled(rng: &mut Rng, notices: &mut Notices) -> Background {
    let video = PanningVideo::new(rng, notices, SOFT_ROUGHNESS);
    Box::new(move |number| video.frame_at((number / 2) as f32))
}

pub fn cuts(rng: &mut Rng, notices: &mut Notices) -> Background {
    let video = PanningVideo::new(rng, notices, SOFT_ROUGHNESS);
    let mut times = Vec::new();
    while times.len() < FRAMES {
        let start = rng.f32() * 5000.0;
        let speed = [0.0, 0.05, 0.3, 1.0][rng.usize(..4)];
        times.extend((0..rng.usize(12..50)).map(|frame| start + speed * frame as f32));
    }
    Box::new(move |number| video.frame_at(times[number]))
}

pub fn fine(rng: &mut Rng, notices: &mut Notices) -> Background {
    let video = PanningVideo::new(rng, notices, FOLIAGE_ROUGHNESS);
    Box::new(move |number| video.frame_at(0.3 * number as f32))
}

struct PanningVideo {
    landscape: Canvas,
    figures: Vec<Figure>,
}

/// A disc that wanders over the landscape.
struct Figure {
    radius: usize,
    phase: f32,
    speed: (f32, f32),
    /// The point in the landscape from which the disc's texture is copied.
    texture_origin: (usize, usize),
}

impl PanningVideo {
    fn new(rng: &mut Rng, notices: &mut Notices, roughness: f32) -> Self {
        notices.flash(
            2,
            Sans(22),
            NoticeStyle::Boxed { fill_color: WHITE, text_color: rgb(0x202020) },
            ANYWHERE,
        );
        notices.flash(2, Sans(14), TOAST, ANYWHERE);
        notices.flash(rng.usize(2..=4), Sans(20), NoticeStyle::Translucent, ANYWHERE);
        notices.flash(rng.usize(2..=12), Sans(34), NoticeStyle::Subtitle, SUBTITLES);
        let figures = (0..5).map(|_| Figure {
            radius: rng.usize(60..200),
            phase: rng.f32() * 6.0,
            speed: (0.01 + rng.f32() * 0.03, 0.01 + rng.f32() * 0.03),
            texture_origin: (rng.usize(..WIDTH), rng.usize(..HEIGHT)),
        });
        Self { figures: figures.collect(), landscape: landscape(rng, roughness) }
    }

    /// Returns the frame at `time`. One unit of time pans by about fourteen pixels.
    fn frame_at(&self, time: f32) -> Canvas {
        let mut canvas = Canvas::new(WIDTH, HEIGHT, BLACK);
        let (x, y) = (14.3 * time, 3.0 * time);
        canvas.copy(rect(0, 0, WIDTH, HEIGHT), &self.landscape, (x as usize, y as usize));
        // Real pans move by fractions of a pixel.
        let luma = &mut canvas.planes[0];
        let fraction = (x.fract() * 255.0) as u8;
        for at in 1..luma.len() {
            luma[at - 1] = blend(luma[at - 1], luma[at], fraction);
        }
        self.figures.iter().for_each(|figure| figure.draw(&mut canvas, &self.landscape, time));
        canvas
    }
}

impl Figure {
    fn draw(&self, canvas: &mut Canvas, landscape: &Canvas, time: f32) {
        let wander = |speed: f32, extent: usize| {
            ((1.0 + (self.phase + speed * time).sin()) * (extent / 2 - self.radius) as f32) as usize
        };
        let (x, y) = (wander(self.speed.0, WIDTH), wander(self.speed.1, HEIGHT));
        for row in (0..2 * self.radius).step_by(2) {
            let half = (self.radius.pow(2) - self.radius.abs_diff(row).pow(2)).isqrt();
            let inset = self.radius - half;
            canvas.copy(
                rect(x + inset, y + row, 2 * half, 2),
                landscape,
                (self.texture_origin.0 + inset, self.texture_origin.1 + row),
            );
        }
    }
}

/// Returns an image that tiles seamlessly, with clouds of light and color and the hard edges of a map.
fn landscape(rng: &mut Rng, roughness: f32) -> Canvas {
    const OCTAVES: usize = 8;
    let mut canvas = Canvas::new(BASE_GRID.0 << OCTAVES, BASE_GRID.1 << OCTAVES, BLACK);
    let light = fractal(rng, OCTAVES, roughness);
    let coasts = fractal(rng, OCTAVES, 0.5);
    let luma = light.iter().zip(coasts).map(|(light, coast)| 115.0 + 55.0 * light + 22.0 * coast.signum());
    canvas.planes[0] = luma.map(|level| level.clamp(16.0, 235.0) as u8).collect();
    for (plane, shift) in canvas.planes.iter_mut().zip(SUBSAMPLING).skip(1) {
        *plane =
            fractal(rng, OCTAVES - shift, 0.5).iter().map(|level| (128.0 + 28.0 * level) as u8).collect();
    }
    canvas
}

/// Returns noise around zero, made by doubling a grid `octaves` times and adding finer noise each time.
fn fractal(rng: &mut Rng, octaves: usize, roughness: f32) -> Vec<f32> {
    let (mut width, mut height) = BASE_GRID;
    let mut noise = |strength: f32| strength * (2.0 * rng.f32() - 1.0);
    let mut field: Vec<_> = (0..width * height).map(|_| noise(1.0)).collect();
    let mut strength = 1.0;
    for _ in 0..octaves {
        strength *= roughness;
        let mut finer = Vec::with_capacity(4 * field.len());
        for y in 0..2 * height {
            let (above, below) = (&field[y / 2 * width..], &field[y.div_ceil(2) % height * width..]);
            for x in 0..2 * width {
                let (left, right) = (x / 2, x.div_ceil(2) % width);
                finer.push((above[left] + above[right] + below[left] + below[right]) / 4.0 + noise(strength));
            }
        }
        (field, width, height) = (finer, 2 * width, 2 * height);
    }
    field
}
