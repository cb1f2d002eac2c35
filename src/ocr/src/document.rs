//! Reading sheets of print. Tesseract's own layout analysis copes with their columns and skew.

use base::picture::enlarge;
use image::{GrayImage, imageops};
use tesseract::{PageSegMode, Tesseract};

use crate::tesseract::load;
use crate::word::DOUBT_THRESHOLD;
use crate::{Ocr, OcrError, engine_error};

/// Below this mean confidence, out of 100, the sheet may have been scanned another way up.
const MIN_UPRIGHT_CONFIDENCE: i32 = 60;
/// Below this it is a photograph's grain, and not writing.
const MIN_LEGIBLE_CONFIDENCE: i32 = 30;
/// Up to this, a picture's letters may be too small for Tesseract.
const MAX_SMALL_PIXELS: usize = 2_400_000;
const MAX_SCREENSHOT_PIXELS: usize = 3840 * 2400;

/// It blocks for seconds, and takes much memory, so it is not for the service's own process.
pub struct DocumentOcr {
    languages: Vec<String>,
    /// Loaded for the first sheet.
    tesseract: Option<Tesseract>,
}

impl DocumentOcr {
    pub fn new(languages: Vec<String>) -> Self {
        Self { languages, tesseract: None }
    }

    /// For a picture that may be a screenshot. The networks read that more exactly. They are
    /// unsure of print that is not level or not upright, which then goes to Tesseract.
    pub fn read_picture(&mut self, picture: GrayImage) -> Result<String, OcrError> {
        if picture.len() <= MAX_SCREENSHOT_PIXELS && is_rendered(&picture) {
            let ocr = Ocr::start(&self.languages).map_err(engine_error)?;
            let runtime = tokio::runtime::Builder::new_current_thread().build().map_err(engine_error)?;
            let page = runtime.block_on(ocr.read(picture.clone()))?;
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

    /// Gives the mean confidence and the text.
    fn recognise(&mut self, scan: &GrayImage) -> Result<(i32, String), OcrError> {
        let (width, height) = (scan.width() as i32, scan.height() as i32);
        let mut tesseract = self.tesseract.take().map_or_else(|| load(&self.languages), Ok)?;
        tesseract.set_page_seg_mode(PageSegMode::PsmAuto);
        let tesseract = tesseract.set_frame(scan, width, height, 1, width).map_err(engine_error)?;
        let tesseract = self.tesseract.insert(tesseract.recognize().map_err(engine_error)?);
        let text = tesseract.get_text().map_err(engine_error)?;
        Ok((if text.trim().is_empty() { 0 } else { tesseract.mean_text_conf() }, text))
    }
}

/// Whether most of it is flat colour, which a camera or a scanner's grey never gives.
fn is_rendered(picture: &GrayImage) -> bool {
    let runs = picture.as_chunks::<16>().0;
    2 * runs.iter().filter(|run| run.iter().all(|level| *level == run[0])).count() > runs.len()
}
