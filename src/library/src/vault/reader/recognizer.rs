//! Reads the text in pictures: whole scans, and the figures within a document.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use image::GrayImage;
use ocr::{DocumentOcr, Effort, Ocr, ScreenReader};
use protocol::Rect;
use tokio_util::sync::CancellationToken;

use super::content::{Block, Content};
use super::layout::{Layout, Line, Word};
use crate::vault::DocumentError;

/// After this long on a document's figures, the rest are passed over, so that its text is still added.
const FIGURE_TIME: Duration = Duration::from_secs(1200);
/// A larger picture is halved for the networks.
const MAX_NETWORK_PIXELS: usize = 3840 * 2400;
/// A smaller picture is an icon or a rule.
const MIN_SIDE: u32 = 16;
/// With fewer doubtful words than this, a figure is a photograph or a drawing, and not a poor scan.
const MIN_SCAN_WORDS: usize = 12;
/// A shorter line than this may be a cell of a table that was read by columns.
const MIN_PROSE_WORDS: usize = 7;

/// What the networks that read screens make of a picture.
#[derive(Clone, Default)]
pub struct Reading {
    /// The legible lines.
    pub lines: Vec<Line>,
    words: usize,
    doubtful_words: usize,
}

#[derive(Clone)]
pub enum Figure {
    Lines(Vec<Line>),
    /// Tesseract gives no places.
    Text(String),
}

pub struct Recognizer {
    scans: DocumentOcr,
    screens: Ocr,
    /// A letterhead is on every page, so figures are remembered by their pixels.
    figures: HashMap<u64, Figure>,
    figure_time: Duration,
}

impl Reading {
    pub fn is_confident(&self) -> bool {
        self.words > 0 && 5 * self.doubtful_words <= self.words
    }
}

impl Recognizer {
    pub fn new(languages: Vec<String>) -> Self {
        let screens = Ocr::new(&languages);
        Self {
            scans: DocumentOcr::new(languages),
            screens,
            figures: HashMap::new(),
            figure_time: Duration::ZERO,
        }
    }

    /// Reads a picture that is a document by itself.
    pub fn read_picture(&mut self, picture: GrayImage) -> Result<Content, DocumentError> {
        let text = self.scans.read_picture(picture.clone()).map_err(DocumentError::internal)?;
        self.with_tables(text, &picture, &mut Layout::default())
    }

    pub fn read_scan(&mut self, page: GrayImage, layout: &mut Layout) -> Result<Content, DocumentError> {
        let text = self.scans.read(page.clone()).map_err(DocumentError::internal)?;
        self.with_tables(text, &page, layout)
    }

    pub fn has_time_for_figures(&self) -> bool {
        self.figure_time < FIGURE_TIME
    }

    /// Reads a picture that may well have no text. The networks find that out far sooner than Tesseract.
    pub fn read_figure(&mut self, picture: GrayImage) -> Result<Figure, DocumentError> {
        let mut hasher = DefaultHasher::new();
        (picture.dimensions(), picture.as_raw()).hash(&mut hasher);
        if let Some(known) = self.figures.get(&hasher.finish()) {
            return Ok(known.clone());
        }
        let began = Instant::now();
        let reading = self.read_lines(&picture)?;
        let figure = if reading.is_confident() || reading.doubtful_words < MIN_SCAN_WORDS {
            Figure::Lines(reading.lines)
        } else {
            let text = self.scans.read(picture).map_err(DocumentError::internal)?;
            if text.trim().is_empty() { Figure::Lines(reading.lines) } else { Figure::Text(text) }
        };
        self.figure_time += began.elapsed();
        self.figures.insert(hasher.finish(), figure.clone());
        Ok(figure)
    }

    pub fn read_lines(&self, picture: &GrayImage) -> Result<Reading, DocumentError> {
        let times = if picture.len() > MAX_NETWORK_PIXELS { 2 } else { 1 };
        if picture.width().min(picture.height()) < times * MIN_SIDE {
            return Ok(Reading::default());
        }
        let picture = if times > 1 { picture::shrink(picture, times) } else { picture.clone() };
        let mut reader = ScreenReader::new(&self.screens, Effort::Exhaustive);
        let (page, _) = reader
            .read_picture(&picture.into(), &CancellationToken::new())
            .map_err(DocumentError::internal)?;
        let word = |word: &ocr::Word| {
            let Rect { x, y, width, height } = word.area;
            Word {
                text: word.text.clone(),
                area: Rect { x: x * times, y: y * times, width: width * times, height: height * times },
            }
        };
        let blocks = page.blocks().iter().enumerate();
        let phrases =
            blocks.flat_map(|(number, block)| block.iter().flatten().map(move |phrase| (number, phrase)));
        let lines =
            phrases.filter_map(|(number, phrase)| Line::new(phrase.words.iter().map(word).collect(), number));
        let words = || page.all_phrases().flat_map(|phrase| &phrase.words);
        let doubtful_words = words().filter(|word| word.is_doubtful()).count();
        Ok(Reading { lines: lines.collect(), words: words().count(), doubtful_words })
    }

    /// Replaces the text of a picture by its layout, if that has a table and can be trusted.
    fn with_tables(
        &self,
        text: String,
        picture: &GrayImage,
        layout: &mut Layout,
    ) -> Result<Content, DocumentError> {
        let may_be_cells = |line: &&str| {
            (1..MIN_PROSE_WORDS).contains(&line.split_whitespace().count()) || line.contains(char::is_numeric)
        };
        let lines = text.lines().filter(|line| !line.trim().is_empty()).count();
        if lines < 4 || 3 * text.lines().filter(may_be_cells).count() < lines {
            return Ok(text.into());
        }
        let reading = self.read_lines(picture)?;
        let is_whole = reading.is_confident() && 5 * reading.words >= 4 * text.split_whitespace().count();
        let content = layout.arrange(reading.lines);
        let has_table =
            content.blocks.iter().any(|it| matches!(it, Block::Table(table) if table.rows().len() > 2));
        Ok(if is_whole && has_table { content } else { text.into() })
    }
}
