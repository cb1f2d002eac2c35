//! Renders lines of anti-aliased text, and generates words to fill a screen with.

use std::sync::LazyLock;

use ab_glyph::{Font, FontVec, ScaleFont, point};
use fastrand::Rng;

use super::canvas::{Canvas, Color, OPAQUE, rect};

static SANS: LazyLock<FontVec> = LazyLock::new(|| load("DejaVuSans.ttf"));
static MONO: LazyLock<FontVec> = LazyLock::new(|| load("DejaVuSansMono.ttf"));

const FILLER: &str = "the of and to in is that for with on as by from at this each when then before after queue \
    buffer socket thread module driver packet window record update value table index result change report system \
    server client request device memory started loaded ready checked mounted reached waiting between another";

/// A typeface and the size of its em, in pixels.
#[derive(Clone, Copy)]
pub enum Face {
    Sans(usize),
    Mono(usize),
}

/// One rendered line of text, as coverage from 0 to 255.
pub struct TextMask {
    pub width: usize,
    pub height: usize,
    coverage: Vec<u8>,
}

impl TextMask {
    pub fn new(text: &str, face: Face) -> Self {
        let (font, em) = match face {
            Face::Sans(em) => (&*SANS, em),
            Face::Mono(em) => (&*MONO, em),
        };
        let units = font.units_per_em().expect("DejaVu states its em");
        let font = font.as_scaled(em as f32 * font.height_unscaled() / units);
        let advance = |letter| font.h_advance(font.glyph_id(letter));
        let width = text.chars().map(advance).sum::<f32>() as usize + 2;
        let height = font.height() as usize + 2;
        let mut coverage = vec![0_u8; width * height];
        let mut pen = 1.0;
        for letter in text.chars() {
            let glyph =
                font.glyph_id(letter).with_scale_and_position(font.scale(), point(pen, font.ascent().ceil()));
            pen += advance(letter);
            let Some(outline) = font.outline_glyph(glyph) else { continue };
            let corner = outline.px_bounds().min;
            outline.draw(|x, y, amount| {
                let at = (corner.y as usize + y as usize) * width + corner.x as usize + x as usize;
                if let Some(pixel) = coverage.get_mut(at) {
                    *pixel = pixel.saturating_add((amount * 255.0) as u8);
                }
            });
        }
        Self { width, height, coverage }
    }

    pub fn draw(&self, canvas: &mut Canvas, (x, y): (usize, usize), text_color: Color, opacity: u8) {
        canvas.paint_mask(rect(x, y, self.width, self.height), &self.coverage, text_color, opacity);
    }
}

pub fn draw_text(canvas: &mut Canvas, at: (usize, usize), text: &str, face: Face, text_color: Color) {
    TextMask::new(text, face).draw(canvas, at, text_color, OPAQUE);
}

/// Returns a line of meaningless words, at most `letters` long.
pub fn filler(rng: &mut Rng, letters: usize) -> String {
    let words: Vec<_> = FILLER.split_whitespace().collect();
    let mut line = String::new();
    loop {
        let word = words[rng.usize(..words.len())];
        if line.len() + word.len() > letters {
            return line.trim_end().into();
        }
        line.extend([word, " "]);
    }
}

fn load(file: &str) -> FontVec {
    let folders = ["truetype/dejavu", "TTF", "dejavu-sans-fonts", "dejavu-sans-mono-fonts"];
    let bytes =
        folders.iter().find_map(|folder| std::fs::read(format!("/usr/share/fonts/{folder}/{file}")).ok());
    let font = bytes.and_then(|bytes| FontVec::try_from_vec(bytes).ok());
    font.unwrap_or_else(|| panic!("{file} is missing: install fonts-dejavu-core"))
}
