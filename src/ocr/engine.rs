//! Tesseract, reading one strip at a time.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use image::{GrayImage, Luma, imageops};
use tesseract::{PageSegMode, Tesseract};

use super::patch::Patch;
use super::phrase::Word;
use super::{OcrError, OcrState, Shared};
use crate::picture::{Rect, crop, stretch};

/// Of a strip, as Tesseract is given it. Its models were trained on lines of about this height.
const HEIGHT: f64 = 32.0;
/// In the screen's pixels: enough to round off the corners of a bitmap font.
const BLUR: f64 = 0.45;
/// From one stroke to the next, as a share of a strip's height. Tesseract's time grows with a strip's
/// width, and it reads as well down to this, so wider writing is squeezed.
const PITCH: f64 = 0.29;
const TIGHTEST_SQUEEZE: f64 = 0.67;
/// Out of 100. Squeezing can turn a bitmap font's 1 into ], and then Tesseract is less sure than this.
const DOUBTFUL: f32 = 70.0;

pub struct Engine {
    languages: Vec<String>,
    /// `None` after a failure, so that the next strip gets a fresh one.
    tesseract: Option<Tesseract>,
    shared: Arc<Shared>,
}

impl Engine {
    pub fn new(languages: Vec<String>, shared: Arc<Shared>) -> Self {
        Self { languages, tesseract: None, shared }
    }

    /// The words of a strip that looks like one read before.
    pub fn recall(&self, print: &GrayImage) -> Option<Arc<[Word]>> {
        let words = self.shared.cache.lock().find(print)?;
        self.shared.lines_recalled.fetch_add(1, Ordering::Relaxed);
        Some(words)
    }

    /// Their places count from the strip's corner.
    pub fn read(&mut self, print: &GrayImage, patch: &Patch) -> Result<Arc<[Word]>, OcrError> {
        let words = self.recognise(&crop(print, patch.middle));
        *self.shared.state.lock() = match &words {
            Ok(_) => OcrState::Ready,
            Err(error) => OcrState::Failed { error: error.to_string() },
        };
        let middle = words?.into_iter().map(|word| Word { area: word.area.placed_in(patch.middle), ..word });
        let words: Arc<[Word]> =
            patch.before.iter().cloned().chain(middle).chain(patch.after.iter().cloned()).collect();
        self.shared.lines_read.fetch_add(1, Ordering::Relaxed);
        self.shared.cache.lock().add(print.clone(), Arc::clone(&words));
        Ok(words)
    }

    fn recognise(&mut self, print: &GrayImage) -> Result<Vec<Word>, OcrError> {
        let (strip, squeeze) = (Enlarged::of(print), squeeze_for(print));
        let quick = self.recognise_at(&strip, squeeze)?;
        if squeeze == 1.0 || least_confidence(&quick) >= DOUBTFUL {
            return Ok(quick);
        }
        let careful = self.recognise_at(&strip, 1.0)?;
        Ok(if least_confidence(&careful) > least_confidence(&quick) { careful } else { quick })
    }

    fn recognise_at(&mut self, strip: &Enlarged<'_>, squeeze: f64) -> Result<Vec<Word>, OcrError> {
        let sheet = stretch(&strip.sheet, squeeze, 1.0);
        let (width, height) = (sheet.width() as i32, sheet.height() as i32);
        let mut tesseract = self
            .tesseract
            .take()
            .map_or_else(|| load_for_strips(&self.languages), Ok)?
            .set_frame(&sheet, width, height, 1, width)
            .map_err(failure)?
            .set_source_resolution(200)
            .recognize()
            .map_err(failure)?;
        let table = tesseract.get_tsv_text(0).map_err(failure)?;
        self.tesseract = Some(tesseract);

        let word = |row: &str| {
            let [.., left, _, width, _, confidence, text] = row.split('\t').collect::<Vec<_>>()[..] else {
                return None;
            };
            let (left, width) = (left.parse::<f64>().ok()?, width.parse::<f64>().ok()?);
            let area = strip.area_between(left / squeeze, (left + width) / squeeze);
            let word = Word { text: text.trim().to_owned(), area, confidence: confidence.parse().ok()? };
            (!word.text.is_empty()).then_some(word)
        };
        Ok(table.lines().filter_map(word).collect())
    }
}

/// A strip with a margin, at the size and softness of print.
struct Enlarged<'a> {
    print: &'a GrayImage,
    sheet: GrayImage,
    indent: u32,
    scale: f64,
}

impl<'a> Enlarged<'a> {
    fn of(print: &'a GrayImage) -> Self {
        let (margin, scale) = (print.height() * 3 / 10, HEIGHT / f64::from(print.height()));
        let indent = 2 * margin;
        let mut sheet =
            GrayImage::from_pixel(print.width() + 2 * indent, print.height() + 2 * margin, Luma([255]));
        imageops::replace(&mut sheet, print, indent.into(), margin.into());
        let sheet = imageops::blur(&stretch(&sheet, scale, scale), (BLUR * scale) as f32);
        Self { print, sheet, indent, scale }
    }

    /// The part of the strip that lies between two columns of the sheet.
    fn area_between(&self, left: f64, right: f64) -> Rect {
        let x =
            |at: f64| ((at / self.scale).round() as u32).saturating_sub(self.indent).min(self.print.width());
        Rect::between(x(left), 0, x(right), self.print.height())
    }
}

/// Shorter words are mostly icons and the pointer, which a second reading would not improve.
fn least_confidence(words: &[Word]) -> f32 {
    let judged = words.iter().filter(|word| word.text.chars().count() > 2);
    judged.map(|word| word.confidence).fold(100.0, f32::min)
}

fn squeeze_for(print: &GrayImage) -> f64 {
    let is_ink = |x| print[(x, print.height() / 2)].0[0] < 150;
    let strokes = (1..print.width()).filter(|&x| is_ink(x) && !is_ink(x - 1)).count();
    (PITCH * strokes as f64 * f64::from(print.height()) / f64::from(print.width()))
        .clamp(TIGHTEST_SQUEEZE, 1.0)
}

fn load_for_strips(languages: &[String]) -> Result<Tesseract, OcrError> {
    // Every strip is already dark on light, so a second try in negative is wasted.
    let mut tesseract = load(languages)?.set_variable("tessedit_do_invert", "0").map_err(failure)?;
    tesseract.set_page_seg_mode(PageSegMode::PsmSingleLine);
    Ok(tesseract)
}

pub fn load(languages: &[String]) -> Result<Tesseract, OcrError> {
    let open =
        |names: &str| Tesseract::new(None, Some(names)).map_err(|_| OcrError::NoLanguageData(names.into()));
    // Tesseract passes over a missing language as long as it has another.
    if languages.len() > 1 {
        languages.iter().try_for_each(|language| open(language).map(drop))?;
    }
    open(&languages.join("+"))?.set_variable("debug_file", "/dev/null").map_err(failure)
}

pub fn failure(error: impl std::error::Error) -> OcrError {
    OcrError::Engine(error.to_string())
}
