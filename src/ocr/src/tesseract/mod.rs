//! Runs Tesseract on the words that are outside the reader network's alphabet.

use image::{GrayImage, Luma};
use tesseract::{PageSegMode, Tesseract};

use crate::ctc::Certainty;
use crate::line::TextLine;
use crate::strip::{FULL_INK, Strip};
use crate::word::Word;
use crate::{OcrError, engine_error};

/// Tesseract's models were trained on lines of about this height, with a margin.
const HEIGHT: u32 = 48;
const MARGIN: u32 = 10;

/// Fails unless each language has its data. Tesseract ignores a missing language if it has another.
pub fn check_language_data(languages: &[String]) -> Result<(), OcrError> {
    languages.iter().try_for_each(|language| open(language).map(drop))
}

pub fn load(languages: &[String]) -> Result<Tesseract, OcrError> {
    if languages.len() > 1 {
        check_language_data(languages)?;
    }
    open(&languages.join("+"))?.set_variable("debug_file", "/dev/null").map_err(engine_error)
}

fn open(names: &str) -> Result<Tesseract, OcrError> {
    Tesseract::new(None, Some(names)).map_err(|_| OcrError::NoLanguageData(names.into()))
}

/// A Tesseract instance in single-line mode. A failed read consumes it.
pub struct LineReader(Tesseract);

impl LineReader {
    pub fn load(languages: &[String]) -> Result<Self, OcrError> {
        // Every strip is already dark on light, so a second try in negative is wasted.
        let mut tesseract = load(languages)?.set_variable("tessedit_do_invert", "0").map_err(engine_error)?;
        tesseract.set_page_seg_mode(PageSegMode::PsmSingleLine);
        Ok(Self(tesseract))
    }

    pub fn read(self, luma: &GrayImage, line: TextLine) -> Result<(Self, Vec<Word>), OcrError> {
        let strip = Strip::cut(luma, line, HEIGHT, 1.0);
        let image = to_black_on_white(&strip);
        let (width, height) = (image.width() as i32, image.height() as i32);
        let tesseract = self.0.set_frame(&image, width, height, 1, width).map_err(engine_error)?;
        let mut tesseract = tesseract.set_source_resolution(300).recognize().map_err(engine_error)?;
        let table = tesseract.get_tsv_text(0).map_err(engine_error)?;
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
        Ok((Self(tesseract), table.lines().filter_map(word).collect()))
    }
}

fn to_black_on_white(Strip { ink, size, .. }: &Strip) -> GrayImage {
    let mut image = GrayImage::from_pixel(size.width + 2 * MARGIN, size.height + 2 * MARGIN, Luma([255]));
    for ((x, y), ink) in size.to_rect().points().zip(ink) {
        image[(x + MARGIN, y + MARGIN)] = Luma([(255.0 * (1.0 - ink / FULL_INK)) as u8]);
    }
    image
}
