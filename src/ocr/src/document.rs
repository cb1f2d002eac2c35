//! Reads scanned documents. Tesseract's own layout analysis copes with their columns and skew.

use image::{GrayImage, imageops};
use picture::enlarge;
use tokio_util::sync::CancellationToken;

use crate::tesseract::{Layout, Tesseract, load};
use crate::word::DOUBT_THRESHOLD;
use crate::{Effort, Ocr, OcrError, ScreenReader};

/// Below this mean confidence, out of 100, the page may have been scanned sideways or upside down.
const MIN_UPRIGHT_CONFIDENCE: i32 = 60;
/// Below this mean confidence, the result is a photograph's grain and not text.
const MIN_LEGIBLE_CONFIDENCE: i32 = 30;
/// A picture up to this size is enlarged, since its letters may be too small for Tesseract.
const MAX_SMALL_PIXELS: usize = 2_400_000;
const MAX_SCREENSHOT_PIXELS: usize = 3840 * 2400;

/// OCR for documents. It blocks for seconds and takes much memory, so keep it out of the service's process.
pub struct DocumentOcr {
    languages: Vec<String>,
    /// Tesseract is loaded for the first page.
    tesseract: Option<Tesseract>,
}

impl DocumentOcr {
    pub fn new(languages: Vec<String>) -> Self {
        Self { languages, tesseract: None }
    }

    /// Reads a picture that may be a screenshot, which the networks read more accurately. They have low
    /// confidence on skewed or rotated print, which then goes to Tesseract.
    pub fn read_picture(&mut self, picture: GrayImage) -> Result<String, OcrError> {
        if picture.len() <= MAX_SCREENSHOT_PIXELS && is_rendered(&picture) {
            let mut reader = ScreenReader::new(&Ocr::new(&self.languages), Effort::Exhaustive);
            let (page, _) = reader.read_picture(&picture.clone().into(), &CancellationToken::new())?;
            let words = || page.all_phrases().flat_map(|phrase| &phrase.words);
            if 10 * words().filter(|word| word.confidence() >= DOUBT_THRESHOLD).count() > 9 * words().count()
            {
                return Ok(page.text());
            }
        }
        self.read(picture)
    }

    pub fn read(&mut self, scan: GrayImage) -> Result<String, OcrError> {
        let mut scan = if scan.len() <= MAX_SMALL_PIXELS { enlarge(&scan, 2) } else { scan };
        let mut best = self.recognise(&scan)?;
        let is_blank = best.1.trim().is_empty();
        for _ in 0..3 {
            if is_blank || best.0 >= MIN_UPRIGHT_CONFIDENCE {
                break;
            }
            scan = imageops::rotate90(&scan);
            best = best.max(self.recognise(&scan)?);
        }
        Ok(if best.0 >= MIN_LEGIBLE_CONFIDENCE { best.1 } else { String::new() })
    }

    /// Returns the mean confidence and the text.
    fn recognise(&mut self, scan: &GrayImage) -> Result<(i32, String), OcrError> {
        let tesseract = self.tesseract.take().map_or_else(|| load(&self.languages), Ok)?;
        let mut page = self.tesseract.insert(tesseract).recognise(scan, Layout::Page)?;
        let text = page.text()?;
        Ok((if text.trim().is_empty() { 0 } else { page.mean_confidence() }, text))
    }
}

/// Returns whether most of the picture is flat colour, which a camera or a greyscale scan never produces.
fn is_rendered(picture: &GrayImage) -> bool {
    let runs = picture.as_chunks::<16>().0;
    2 * runs.iter().filter(|run| run.iter().all(|level| *level == run[0])).count() > runs.len()
}
