//! Recognises one line: from the cache, by its glyphs, with the reader network, or with Tesseract.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use image::GrayImage;
use picture::{crop, dimensions};
use protocol::Rect;
use protocol::status::OcrState;

use crate::detection::LineSearch;
use crate::known_line::KnownLine;
use crate::languages::TesseractScope;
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

/// The time that a pixel takes the finder, and a column of a strip the reader, on a desktop's core.
const FINDER_PIXEL_COST: Duration = Duration::from_nanos(85);
const READER_COLUMN_COST: Duration = Duration::from_micros(9);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ReadCost {
    /// All of the text had been read before.
    Cached,
    Recognised,
}

pub struct Engine {
    /// Both engines are loaded on first use.
    networks: Option<Networks>,
    tesseract: Option<LineReader>,
    pub shared: Arc<Shared>,
    /// An estimate of the networks' work so far. It is not measured, so that what is read does not depend on
    /// the machine or its load.
    pub work: Duration,
}

impl Engine {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self { networks: None, tesseract: None, shared, work: Duration::ZERO }
    }

    pub fn advance(&mut self, search: &mut LineSearch) -> Result<(), OcrError> {
        let pixels = self.networks().and_then(|networks| search.advance(networks));
        self.work += FINDER_PIXEL_COST * self.record_state(pixels)?;
        Ok(())
    }

    /// Reads a line, of which the words in `known` are still as they were read before.
    pub fn read(
        &mut self,
        luma: &GrayImage,
        line: TextLine,
        known: Vec<Word>,
    ) -> Result<(KnownLine, ReadCost), OcrError> {
        let cached = self.shared.cache.lock().find(luma, line);
        let (read, cost) = match cached {
            Some(it) => {
                self.count_recalled(1);
                (KnownLine::new(luma, it.line(), it.words(dimensions(luma)).collect()), ReadCost::Cached)
            }
            None => {
                self.shared.lines_read.fetch_add(1, Ordering::Relaxed);
                let known = if known.is_empty() { self.shared.glyphs.lock().read(luma, line) } else { known };
                let words = self.read_around(luma, line, known);
                (KnownLine::new(luma, line, self.record_state(words)?), ReadCost::Recognised)
            }
        };
        Ok((read, cost))
    }

    /// Reads a line that may be turned or cut through a letter, so neither it nor its glyphs are remembered.
    pub fn read_sample(&mut self, luma: &GrayImage, line: TextLine) -> Result<Vec<Word>, OcrError> {
        self.shared.lines_read.fetch_add(1, Ordering::Relaxed);
        Ok(self.recognise(luma, line, 0..u32::MAX)?.unwrap_or_default())
    }

    pub fn count_recalled(&self, lines: usize) {
        self.shared.lines_recalled.fetch_add(lines as u64, Ordering::Relaxed);
    }

    /// Reads what lies between the known words, or else the whole line if a new word runs into one of them.
    fn read_around(
        &mut self,
        luma: &GrayImage,
        line: TextLine,
        known: Vec<Word>,
    ) -> Result<Vec<Word>, OcrError> {
        let starts = [0].into_iter().chain(known.iter().map(|word| word.area.right()));
        let ends = known.iter().map(|word| word.area.x).chain([u32::MAX]);
        let gaps = starts.zip(ends).map(|(start, end)| start..end);
        let mut words = Vec::new();
        for gap in Vec::from_iter(gaps.filter(|gap| known.is_empty() || has_ink(luma, line, gap))) {
            match self.recognise(luma, line, gap)? {
                Some(read) => words.extend(read),
                None => return self.read_around(luma, line, Vec::new()),
            }
        }
        if !words.is_empty() {
            self.shared.glyphs.lock().learn(luma, line, &words);
        }
        words.extend(known);
        words.sort_by_key(|word| word.area.x);
        if let [first, second, ..] = &mut words[..]
            && first.is_pronoun_before(second)
        {
            first.make_pronoun();
        } else if words.first().is_some_and(Word::is_icon) {
            words.remove(0);
        }
        script::unify(&mut Vec::from_iter(words.iter_mut().map(|word| &mut word.text)));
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
        if self.shared.languages.tesseract_scope != TesseractScope::Nothing && self.tesseract.is_none() {
            self.tesseract = Some(LineReader::load(&self.shared.languages.names)?);
        }
        let networks = self.networks.take().map_or_else(Networks::load, Ok)?;
        Ok(self.networks.insert(networks))
    }

    /// Reads the words within `gap`. Returns `None` if one of them reaches beyond it.
    fn recognise(
        &mut self,
        luma: &GrayImage,
        line: TextLine,
        gap: Range<u32>,
    ) -> Result<Option<Vec<Word>>, OcrError> {
        let inside = line.within(gap.start as f32..gap.end as f32);
        let mut first = self.read_strip(luma, line.with_context(inside.left..inside.right, CONTEXT), 1.0)?;
        let slack = (line.cap_height / 2.0) as u32;
        first.retain(|word| {
            let area = word.area;
            gap.contains(&area.centre()[0]) || area.right() > gap.start + slack && area.x + slack < gap.end
        });
        if first
            .iter()
            .any(|it| it.area.x + slack < gap.start || it.area.right().saturating_sub(slack) > gap.end)
        {
            return Ok(None);
        }
        let needs_rereading = |word: &Word| {
            word.confidence() < REREAD_THRESHOLD && !word.is_cut_off && !word.text.contains(FOREIGN)
        };
        let mut words = Vec::<Word>::new();
        let mut rest = &first[..];
        for run in first.chunk_by(|a, b| needs_rereading(a) == needs_rereading(b)) {
            rest = &rest[run.len()..];
            let room = words.last().map_or(gap.start, |it| it.area.right())
                ..rest.first().map_or(gap.end, |it| it.area.x);
            words.extend(if needs_rereading(&run[0]) {
                self.read_again(luma, line, run, room)?
            } else {
                run.into()
            });
        }
        self.read_foreign_words(words, luma, inside).map(Some)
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
        self.work += READER_COLUMN_COST * strip.size.width;
        let scores = self.networks()?.recognise(&strip.ink, strip.size)?;
        Ok(Word::from_letters(&ctc::decode(&scores, self.shared.languages.scripts), &strip, line, luma))
    }

    fn read_foreign_words(
        &mut self,
        words: Vec<Word>,
        luma: &GrayImage,
        line: TextLine,
    ) -> Result<Vec<Word>, OcrError> {
        let scope = self.shared.languages.tesseract_scope;
        let mut all = Vec::new();
        let mut start = 0usize;
        for run in words.chunk_by(|a, b| scope.includes(a) == scope.includes(b)) {
            match self.tesseract.as_mut().filter(|_| scope.includes(&run[0])) {
                Some(tesseract) => {
                    // The network marks only where foreign letters start, so they extend to the next word.
                    let left = start.checked_sub(1).map_or(line.left, |at| {
                        words[at].area.right() as f32 + line.cap_height * strip::SIDE_MARGIN
                    });
                    let right = words
                        .get(start + run.len())
                        .map_or(line.right, |it| it.area.x as f32 - line.cap_height * strip::SIDE_MARGIN);
                    all.extend(
                        tesseract.read(luma, TextLine { left, right: right.max(left + 1.0), ..line })?,
                    );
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

/// Returns whether the line has letters in `gap`. The box of a word beside it may be a pixel or two short.
fn has_ink(luma: &GrayImage, line: TextLine, gap: &Range<u32>) -> bool {
    let area = line.area().intersection(dimensions(luma).to_rect());
    let inset = (line.cap_height / 5.0) as u32;
    let inside = Rect::from_edges(
        gap.start + inset,
        area.y,
        gap.end.saturating_sub(inset).min(area.right()),
        area.bottom(),
    );
    let pixels = crop(luma, inside.intersection(area));
    let mut rows = pixels.chunks(pixels.width().max(1) as usize);
    rows.any(|row| row.iter().any(|level| f32::from(level.abs_diff(row[0])) > strip::MIN_CONTRAST))
}
