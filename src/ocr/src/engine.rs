//! Reading one line: from the cache, by the reader network, and by Tesseract where that cannot.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use image::GrayImage;

use crate::detection::LineSearch;
use crate::languages::{Languages, TesseractScope};
use crate::line::TextLine;
use crate::networks::Networks;
use crate::script::FOREIGN;
use crate::strip::Strip;
use crate::tesseract::LineReader;
use crate::word::Word;
use crate::{OcrError, OcrState, Shared, ctc, script, strip, vote};

/// A word whose characters are all this probable is read only once.
const REREAD_THRESHOLD: f32 = 0.95;
/// The size of the capitals and the stretch for further readings. The reader errs differently in each.
const REREAD_SCALES: [(f32, f32); 2] = [(0.93, 1.1), (1.07, 1.0)];
/// Letters that are set closer than this, in heights of a capital, are widened for those readings.
const TARGET_PITCH: f32 = 0.95;
const MAX_WIDENING: f32 = 1.45;
/// A word is read again with this much of its line on each side, in heights of a capital.
const CONTEXT: f32 = 2.5;

pub struct Engine {
    languages: Languages,
    /// Each is loaded when it is first needed, and Tesseract again after a failure.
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

    /// The words of a line that looks like one read before.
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

    /// Tesseract is loaded with them if it will be needed, so that missing data shows at once.
    fn networks(&mut self) -> Result<&Networks, OcrError> {
        if self.languages.tesseract_scope != TesseractScope::Nothing && self.tesseract.is_none() {
            self.tesseract = Some(LineReader::load(&self.languages.names)?);
        }
        let networks = self.networks.take().map_or_else(Networks::load, Ok)?;
        Ok(self.networks.insert(networks))
    }

    fn recognise(&mut self, luma: &GrayImage, line: TextLine) -> Result<Vec<Word>, OcrError> {
        let is_in_question =
            |word: &Word| word.confidence() < REREAD_THRESHOLD && !word.text.contains(FOREIGN);
        let first = self.read_strip(luma, line, 1.0)?;
        let (mut words, mut rest) = (Vec::<Word>::new(), &first[..]);
        for run in first.chunk_by(|a, b| is_in_question(a) == is_in_question(b)) {
            rest = &rest[run.len()..];
            let room =
                words.last().map_or(0, |it| it.area.right())..rest.first().map_or(u32::MAX, |it| it.area.x);
            words.extend(if is_in_question(&run[0]) {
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

    /// Reads some words at other scales, and lets the readings vote. `room` lies between their neighbours.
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
            let mut reading = self.read_strip(
                luma,
                TextLine { cap_height: size * line.cap_height, ..part },
                stretch * widening,
            )?;
            reading.retain(|word| word.area.x < right && left < word.area.right());
            // One that joins them to a neighbour has no say.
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
        let (tesseract_scope, mut all, mut start) = (self.languages.tesseract_scope, Vec::new(), 0usize);
        for run in words.chunk_by(|a, b| tesseract_scope.includes(a) == tesseract_scope.includes(b)) {
            match self.tesseract.take_if(|_| tesseract_scope.includes(&run[0])) {
                Some(tesseract) => {
                    // The reader gives only the start of foreign letters, so they reach to its own next word.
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
