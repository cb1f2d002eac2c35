//! Runs Tesseract on the words that are outside the reader network's alphabet.

mod library;

use image::{GrayImage, Luma};
pub use library::{Layout, Tesseract};

use crate::OcrError;
use crate::ctc::Certainty;
use crate::line::TextLine;
use crate::strip::{FULL_INK, Strip};
use crate::word::Word;

/// Tesseract's models were trained on lines of about this height, with a margin.
const HEIGHT: u32 = 48;
const MARGIN: u32 = 10;

/// Fails unless each language has its data. Tesseract ignores a missing language if it has another.
pub fn check_language_data(languages: &[String]) -> Result<(), OcrError> {
    languages.iter().try_for_each(|language| Tesseract::open(language).map(drop))
}

pub fn load(languages: &[String]) -> Result<Tesseract, OcrError> {
    if languages.len() > 1 {
        check_language_data(languages)?;
    }
    let mut tesseract = Tesseract::open(&languages.join("+"))?;
    tesseract.set_variable(c"debug_file", c"/dev/null")?;
    Ok(tesseract)
}

pub struct LineReader(Tesseract);

impl LineReader {
    pub fn load(languages: &[String]) -> Result<Self, OcrError> {
        let mut tesseract = load(languages)?;
        // Every strip is already dark on light, so a second try in negative is wasted.
        tesseract.set_variable(c"tessedit_do_invert", c"0")?;
        tesseract.set_variable(c"user_defined_dpi", c"300")?;
        Ok(Self(tesseract))
    }

    pub fn read(&mut self, luma: &GrayImage, line: TextLine) -> Result<Vec<Word>, OcrError> {
        let strip = Strip::cut(luma, line, HEIGHT, 1.0);
        let table = self.0.recognise(&to_black_on_white(&strip), Layout::Line)?.table()?;
        let word = |row: &str| {
            let [.., left, _, width, _, confidence, text] = row.split('\t').collect::<Vec<_>>()[..] else {
                return None;
            };
            let (left, width) = (left.parse::<u32>().ok()?, width.parse::<u32>().ok()?);
            let [left, right] = [left, left + width].map(|it| strip.picture_x(it.saturating_sub(MARGIN)));
            let certainty =
                Certainty { probability: confidence.parse::<f32>().ok()? / 100.0, alternative: None };
            let letters = text.trim().chars().map(|character| (character, certainty));
            Some(Word::new(letters, TextLine { left, right, ..line }, luma))
                .filter(|word| !word.text.is_empty())
        };
        Ok(table.lines().filter_map(word).collect())
    }
}

fn to_black_on_white(Strip { ink, size, .. }: &Strip) -> GrayImage {
    let mut image = GrayImage::from_pixel(size.width + 2 * MARGIN, size.height + 2 * MARGIN, Luma([255]));
    for ((x, y), ink) in size.to_rect().points().zip(ink) {
        image[(x + MARGIN, y + MARGIN)] = Luma([(255.0 * (1.0 - ink / FULL_INK)) as u8]);
    }
    image
}
