//! Recognises one line: from the cache, with the reader network, or with Tesseract for other alphabets.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use image::GrayImage;
use protocol::status::OcrState;

use crate::detection::LineSearch;
use crate::languages::{Languages, TesseractScope};
use crate::line::TextLine;
use crate::networks::Networks;
use crate::script::FOREIGN;
use crate::strip::Strip;
use crate::tesseract::LineReader;
use crate::word::Word;
use crate::{OcrError, Shared, ctc, script, strip, vote};

/// A word whose characters are all this probable is read only once.
const REREAD_THRESHOLD: f32 = 0.95;
/// The cap height factor and the stretch of each rereading. The network makes different errors in each.
const REREAD_SCALES: [(f32, f32); 2] = [(0.93, 1.1), (1.07, 1.0)];
/// Letters with a smaller pitch than this, in cap heights, are widened for rereading.
const TARGET_PITCH: f32 = 0.95;
const MAX_WIDENING: f32 = 1.45;
/// A word is reread with this much of its line on each side, in cap heights.
const CONTEXT: f32 = 2.5;

pub struct Engine {
    languages: Languages,
    /// Both engines are loaded on first use, and Tesseract again after a failure.
    networks: Option<Networks>,
    tesseract: Option<LineReader>,
    shared: Arc<Shared>,
}

impl Engine {
    pub fn new(languages: Languages, shared: Arc<Shared>) -> Self {
        Self { languages, networks: None, tesseract: None, shared }
    }

    pub fn advance(&mut self, search: &mut LineSearch) -> Result<(), OcrError> {
        let searched = self.networks().and_then(|networks| search.advance(networks));
        self.record_state(searched)
    }

    pub fn read_cached(&self, luma: &GrayImage, line: TextLine) -> Option<Vec<Word>> {
        let words = self.shared.cache.lock().find(luma, line)?;
        self.shared.lines_recalled.fetch_add(1, Ordering::Relaxed);
        Some(words)
    }

    pub fn read(&mut self, luma: &GrayImage, line: TextLine) -> Result<Vec<Word>, OcrError> {
        let words = self.recognise(luma, line).and_then(|words| self.read_foreign_words(words, luma, line));
        let words = self.record_state(words)?;
        self.shared.lines_read.fetch_add(1, Ordering::Relaxed);
        self.shared.cache.lock().insert(luma, line, words.clone());
        Ok(words)
    }

    fn record_state<T>(&self, result: Result<T, OcrError>) -> Result<T, OcrError> {
        *self.shared.state.lock() = match &result {
            Ok(_) => OcrState::Ready,
            Err(error) => OcrState::Failed { error: error.to_string() },
        };
        result
    }

    /// Loads the networks, and Tesseract too if it will be needed, so that missing data is reported at once.
    fn networks(&mut self) -> Result<&Networks, OcrError> {
        if self.languages.tesseract_scope != TesseractScope::Nothing && self.tesseract.is_none() {
            self.tesseract = Some(LineReader::load(&self.languages.names)?);
        }
        let networks = self.networks.take().map_or_else(Networks::load, Ok)?;
        Ok(self.networks.insert(networks))
    }

    fn recognise(&mut self, luma: &GrayImage, line: TextLine) -> Result<Vec<Word>, OcrError> {
        let needs_rereading =
            |word: &Word| word.confidence() < REREAD_THRESHOLD && !word.text.contains(FOREIGN);
        let first = self.read_strip(luma, line, 1.0)?;
        let mut words = Vec::<Word>::new();
        let mut rest = &first[..];
        for run in first.chunk_by(|a, b| needs_rereading(a) == needs_rereading(b)) {
            rest = &rest[run.len()..];
            let room =
                words.last().map_or(0, |it| it.area.right())..rest.first().map_or(u32::MAX, |it| it.area.x);
            words.extend(if needs_rereading(&run[0]) {
                self.read_again(luma, line, run, room)?
            } else {
                run.into()
            });
        }
        if words.first().is_some_and(Word::is_icon) {
            words.remove(0);
        }
        script::unify(&mut Vec::from_iter(words.iter_mut().map(|word| &mut word.text)));
        Ok(words)
    }

    /// Rereads some words at other scales, and lets the readings vote. `room` lies between their neighbours.
    fn read_again(
        &mut self,
        luma: &GrayImage,
        line: TextLine,
        words: &[Word],
        room: Range<u32>,
    ) -> Result<Vec<Word>, OcrError> {
        let (left, right) = (words[0].area.x, words[words.len() - 1].area.right());
        let part = line.with_context(left as f32..right as f32, CONTEXT);
        let letters: usize = words.iter().map(|word| word.certainties.len() + 1).sum();
        let pitch = (right.saturating_sub(left) as f32 / line.cap_height + 1.0) / letters as f32;
        let widening = (TARGET_PITCH / pitch).clamp(1.0, MAX_WIDENING);
        let mut readings = vec![words.to_vec()];
        for (size, stretch) in REREAD_SCALES {
            let scaled = TextLine { cap_height: size * line.cap_height, ..part };
            let mut reading = self.read_strip(luma, scaled, stretch * widening)?;
            reading.retain(|word| word.area.x < right && left < word.area.right());
            // A reading that joins the words to a neighbour gets no vote.
            if reading.iter().all(|word| room.start <= word.area.x && word.area.right() <= room.end) {
                readings.push(reading);
            }
        }
        Ok(vote::tally(&readings))
    }

    fn read_strip(&mut self, luma: &GrayImage, line: TextLine, stretch: f32) -> Result<Vec<Word>, OcrError> {
        let strip = Strip::cut(luma, line, strip::HEIGHT, stretch);
        let scores = self.networks()?.recognise(&strip.ink, strip.size)?;
        Ok(Word::from_letters(&ctc::decode(&scores, self.languages.scripts), &strip, line, luma))
    }

    fn read_foreign_words(
        &mut self,
        words: Vec<Word>,
        luma: &GrayImage,
        line: TextLine,
    ) -> Result<Vec<Word>, OcrError> {
        let scope = self.languages.tesseract_scope;
        let mut all = Vec::new();
        let mut start = 0usize;
        for run in words.chunk_by(|a, b| scope.includes(a) == scope.includes(b)) {
            match self.tesseract.take_if(|_| scope.includes(&run[0])) {
                Some(tesseract) => {
                    // The network marks only where foreign letters start, so they extend to the next word.
                    let left = start.checked_sub(1).map_or(line.left, |at| {
                        words[at].area.right() as f32 + line.cap_height * strip::SIDE_MARGIN
                    });
                    let right = words
                        .get(start + run.len())
                        .map_or(line.right, |it| it.area.x as f32 - line.cap_height * strip::SIDE_MARGIN);
                    let (tesseract, read) =
                        tesseract.read(luma, TextLine { left, right: right.max(left + 1.0), ..line })?;
                    self.tesseract = Some(tesseract);
                    all.extend(read);
                }
                None => all.extend_from_slice(run),
            }
            start += run.len();
        }
        all.iter_mut().for_each(Word::trim_foreign);
        all.retain(|word| !word.text.is_empty());
        Ok(all)
    }
}
