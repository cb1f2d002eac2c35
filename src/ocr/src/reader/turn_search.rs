//! Looks for turned text on a screen that has no upright text.
//!
//! Each step is taken only if the one before leaves a doubt, so most screens cost nothing:
//!
//! 1. A page that reads well is upright.
//! 2. New ink on a plain background that is no sure word may be turned text. A photograph has no such ink.
//! 3. A few samples of it are read in the three other directions.
//! 4. If one has a sure word, a second reader reads the whole picture in that direction, and goes on doing so.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use image::GrayImage;
use picture::{Luma, dimensions};
use protocol::{Rect, Rotation};
use tokio_util::sync::CancellationToken;

use super::scope::{Reach, edge_count, is_lettered, is_plain};
use super::unread::TILE;
use super::{Effort, ScreenReader};
use crate::detection::LineSearch;
use crate::engine::Engine;
use crate::line::TextLine;
use crate::page::turned::{MIN_WORD_LETTERS, TurnEvidence, TurnedText, sure_letters, sure_words};
use crate::{Ocr, OcrError, OcrPage, tiling};

/// The border of a box gives a tile fewer edges than this.
const MIN_INK_EDGES: u32 = 24;
/// A sample is the ink within a square of this side, and a tile around that.
const SAMPLE_SIDE: u32 = 240;
const MAX_SAMPLES: usize = 4;
const MAX_LINES_PER_SAMPLE: usize = 4;
/// No further sample is read after this many sure letters.
const ENOUGH_LETTERS: usize = 20;
/// A screen of drawings or of an unknown script keeps giving samples. They get this share of the time, of which
/// they may use up so much at once.
const TIME_SHARE: u32 = 50;
const MAX_ADVANCE: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct TurnSearch {
    is_upright: bool,
    /// The sure words of the page, unless it is upright.
    sure_words: Vec<(Rect, usize)>,
    /// The tiles that have changed since they were last looked at.
    changed: BTreeSet<usize>,
    /// The samples so far have used their share of the time until then.
    paid_until: Timestamp,
    found: Option<(Arc<TurnedText>, Box<ScreenReader>)>,
}

impl TurnSearch {
    pub fn start_over(&mut self) {
        *self = Self { paid_until: self.paid_until, ..Self::default() };
    }

    pub fn note_changed(&mut self, tiles: impl Iterator<Item = usize>) {
        if !self.is_upright {
            self.changed.extend(tiles);
        }
    }

    pub fn is_put_off(&self) -> bool {
        !self.changed.is_empty()
    }

    pub fn is_turned(&self) -> bool {
        self.found.as_ref().is_some_and(|(text, _)| text.evidence == TurnEvidence::Strong)
    }
}

impl ScreenReader {
    /// Takes the page of a reading, if its text has changed. Returns it with its turned text, and also if only that
    /// may have changed.
    pub(super) fn add_turned_text(
        &mut self,
        page: Option<OcrPage>,
        reach: Reach,
        cancel: &CancellationToken,
    ) -> Result<Option<OcrPage>, OcrError> {
        let search = &mut self.turn_search;
        if let Some(page) = &page {
            if page.is_upright() {
                search.start_over();
                search.is_upright = true;
            } else {
                if std::mem::take(&mut search.is_upright) {
                    search.changed.extend(0..self.tiles.len());
                }
                search.sure_words = sure_words(page).collect();
            }
        }
        let had_text = search.found.is_some();
        let has_changed = search.is_put_off() || had_text && page.is_some();
        if has_changed {
            self.search_turned(reach, cancel)?;
        }
        let turned = self.turn_search.found.as_ref().map(|(text, _)| Arc::clone(text));
        let mut page =
            page.or_else(|| (has_changed && (had_text || turned.is_some())).then(|| self.page(None)));
        page.iter_mut().for_each(|page| page.turned.clone_from(&turned));
        Ok(page)
    }

    fn search_turned(&mut self, reach: Reach, cancel: &CancellationToken) -> Result<(), OcrError> {
        if let Some((text, reader)) = self.turn_search.found.take() {
            self.read_turned(text.rotation, reader, cancel)?;
        }
        if self.turn_search.is_turned() {
            self.turn_search.changed.clear();
            return Ok(());
        }
        let now = self.times.now();
        if self.turn_search.paid_until - now > MAX_ADVANCE && reach != Reach::All {
            return Ok(());
        }
        let work_before = self.engine.work;
        let samples = self.take_samples();
        let best = best_rotation(&mut self.engine, &self.shown, &samples, cancel)?;
        let cost = TIME_SHARE * (self.engine.work - work_before);
        self.turn_search.paid_until = self.turn_search.paid_until.clamp(now, now + MAX_ADVANCE) + cost;
        let followed = self.turn_search.found.as_ref().map(|(text, _)| text.rotation);
        if let Some(rotation) = best.filter(|_| best != followed) {
            let reader = Self::new(&Ocr(Arc::clone(&self.engine.shared)), Effort::Exhaustive);
            self.read_turned(rotation, Box::new(reader), cancel)?;
        }
        Ok(())
    }

    /// Reads the turned picture, and keeps `reader` for the next one if it has text.
    fn read_turned(
        &mut self,
        rotation: Rotation,
        mut reader: Box<Self>,
        cancel: &CancellationToken,
    ) -> Result<(), OcrError> {
        reader.read_whole(&Luma::from(&self.shown).turned(rotation), cancel)?;
        let tiles = 0..self.tiles.len();
        let textured = tiles.clone().filter(|&tile| !is_plain(&self.shown, self.unread.tile_area(tile)));
        let is_photograph = || 3 * textured.count() > tiles.len();
        let upright = &self.turn_search.sure_words;
        let size = dimensions(&self.shown);
        if let Some(text) = TurnedText::weigh(rotation, reader.page(None), upright, size, is_photograph) {
            self.turn_search.found = Some((Arc::new(text), reader));
        }
        Ok(())
    }

    /// Returns the areas with the most new ink that is no sure word.
    fn take_samples(&mut self) -> Vec<Rect> {
        let mut changed = std::mem::take(&mut self.turn_search.changed);
        let now = self.times.now();
        self.turn_search.changed =
            changed.extract_if(.., |&tile| self.may_be_slow_video(tile, now)).collect();
        let Self { shown, unread, turn_search, shows_video, .. } = self;
        for tile in turn_search.sure_words.iter().flat_map(|(area, _)| unread.tiles_in(*area)) {
            changed.remove(&tile);
        }
        let mut squares = BTreeMap::<_, (u32, Rect)>::new();
        for area in changed.into_iter().map(|tile| unread.tile_area(tile)) {
            let edges = edge_count(shown, area);
            // Soft ink is text too, unless a video plays, which has plenty of it.
            if edges >= MIN_INK_EDGES && is_plain(shown, area) && (!*shows_video || is_lettered(shown, area))
            {
                let square = squares.entry([area.x, area.y].map(|it| it / SAMPLE_SIDE)).or_insert((0, area));
                *square = (square.0 + edges, square.1.union(area));
            }
        }
        let mut squares = Vec::from_iter(squares.into_values());
        squares.sort_by_key(|(edges, _)| Reverse(*edges));
        squares
            .into_iter()
            .take(MAX_SAMPLES)
            .map(|(_, area)| area.expanded(TILE, dimensions(shown)))
            .collect()
    }
}

/// Returns the turn that gives the samples the most sure letters, if any gives them a word.
fn best_rotation(
    engine: &mut Engine,
    luma: &GrayImage,
    samples: &[Rect],
    cancel: &CancellationToken,
) -> Result<Option<Rotation>, OcrError> {
    let mut scores = [Rotation::Quarter, Rotation::Half, Rotation::ThreeQuarters].map(|it| (it, 0));
    for &area in samples {
        for (rotation, letters) in &mut scores {
            if cancel.is_cancelled() {
                return Err(OcrError::Cancelled);
            }
            *letters += count_sure_letters(engine, &Luma::from(luma).crop(area).turned(*rotation))?;
        }
        if scores.iter().any(|(_, letters)| *letters >= ENOUGH_LETTERS) {
            break;
        }
    }
    let best = scores.into_iter().max_by_key(|(_, letters)| *letters);
    Ok(best.filter(|(_, letters)| *letters >= MIN_WORD_LETTERS).map(|(rotation, _)| rotation))
}

fn count_sure_letters(engine: &mut Engine, sample: &GrayImage) -> Result<usize, OcrError> {
    let mut finder = LineSearch::new(sample, tiling::cells_with_edges(sample, dimensions(sample).to_rect()));
    while !finder.is_done() {
        engine.advance(&mut finder)?;
    }
    let mut lines = finder.into_lines();
    let length = |line: &TextLine| (line.width() / line.cap_height) as usize;
    lines.retain(|line| 2 * length(line) >= MIN_WORD_LETTERS);
    lines.sort_by_key(|line| Reverse(length(line)));
    lines.truncate(MAX_LINES_PER_SAMPLE);
    lines.into_iter().map(|line| Ok(sure_letters(&engine.read_sample(sample, line)?))).sum()
}
