//! Reads one screen repeatedly, and pays only for what has changed.

use std::sync::Arc;

use base::clock::Timestamp;
use image::{GrayImage, imageops};
use parking_lot::Mutex;
use picture::{Planes, crop, dimensions};
use protocol::{Rect, Size};

use crate::detection::LineSearch;
use crate::engine::Engine;
use crate::line::TextLine;
use crate::word::Word;
use crate::{Ocr, OcrError, OcrPage, OcrPriority, changes};

/// A change this near to a line may be its next word.
const MAX_WORD_GAP: Size = Size { width: 24, height: 0 };
/// This much is searched around a change, since it may be only the top or the end of a line.
const SEARCH_MARGIN: Size = Size { width: 24, height: 12 };
/// Changes this near are searched as one, so that their margins do not overlap.
const MERGE_DISTANCE: Size =
    Size { width: 2 * SEARCH_MARGIN.width + 8, height: 2 * SEARCH_MARGIN.height + 8 };

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReadCost {
    /// All of the text had been read before.
    Cached,
    Recognised,
}

/// Reads successive pictures of one screen. Clones share their state, and read one at a time.
#[derive(Clone)]
pub struct IncrementalReader {
    ocr: Ocr,
    read_lock: Arc<tokio::sync::Mutex<()>>,
    state: Arc<TrackedScreen>,
}

/// A screen's state. Only the OCR thread changes it, in whole steps, so a read can be cancelled anywhere.
#[derive(Default)]
struct TrackedScreen {
    /// Each region as it was when last searched, so that a slow fade adds up to a change.
    reference: Mutex<GrayImage>,
    lines: Mutex<Vec<TrackedLine>>,
    searched_at: Mutex<Timestamp>,
}

#[derive(Clone)]
struct TrackedLine {
    line: TextLine,
    /// The words, or `None` until the line has been read.
    words: Option<Arc<[Word]>>,
}

/// The pending changes that a new picture makes to a [`TrackedScreen`].
struct ScreenUpdate {
    luma: Arc<GrayImage>,
    kept: Vec<TrackedLine>,
    regions: Vec<Rect>,
    search: LineSearch,
}

impl IncrementalReader {
    pub fn new(ocr: Ocr) -> Self {
        Self { ocr, read_lock: Arc::default(), state: Arc::default() }
    }

    pub async fn read(
        &self,
        picture: impl Into<Planes>,
        priority: OcrPriority,
    ) -> Result<(OcrPage, ReadCost), OcrError> {
        let picture = picture.into();
        let _guard = self.read_lock.lock().await;
        let luma = Arc::clone(&picture.luma);
        let mut update = self.step(priority, |state, _| state.compare(luma)).await?;
        while !update.search.is_done() {
            update = self
                .ocr
                .run(priority, |engine| engine.advance(&mut update.search).map(|()| update))
                .await??;
        }
        let mut cost = ReadCost::Cached;
        for at in self.step(priority, |state, engine| state.apply(update, engine)).await? {
            let line_cost = self.step(priority, move |state, engine| state.read(at, engine)).await??;
            if line_cost == ReadCost::Recognised {
                cost = ReadCost::Recognised;
            }
        }
        Ok((self.step(priority, move |state, _| state.page(Some(&picture))).await?, cost))
    }

    /// Returns the text read so far, or an empty page if no picture has been searched `since` then.
    pub fn page_so_far(&self, since: Timestamp) -> OcrPage {
        if *self.state.searched_at.lock() < since { OcrPage::default() } else { self.state.page(None) }
    }

    async fn step<T: Send + 'static>(
        &self,
        priority: OcrPriority,
        step: impl FnOnce(&TrackedScreen, &mut Engine) -> T + Send + 'static,
    ) -> Result<T, OcrError> {
        let state = Arc::clone(&self.state);
        self.ocr.run(priority, move |engine| step(&state, engine)).await
    }
}

impl TrackedScreen {
    fn compare(&self, luma: Arc<GrayImage>) -> ScreenUpdate {
        let reference = self.reference.lock();
        let size = dimensions(&luma);
        let (kept, regions) = if dimensions(&reference) == size {
            let mut kept = self.lines.lock().clone();
            let mut regions = changes::changed_regions(&reference, &luma, MERGE_DISTANCE);
            remove_stale(&mut kept, &mut regions, size);
            (kept, regions)
        } else {
            (Vec::new(), vec![size.to_rect()])
        };
        let padded = Vec::from_iter(regions.iter().map(|it| it.expanded(SEARCH_MARGIN, size)));
        let search = LineSearch::new(&luma, &padded);
        ScreenUpdate { luma, kept, regions, search }
    }

    /// Applies the update, and returns the indexes of the lines that still need reading.
    fn apply(&self, update: ScreenUpdate, engine: &Engine) -> Vec<usize> {
        let ScreenUpdate { luma, mut kept, regions, search } = update;
        let mut reference = self.reference.lock();
        if reference.dimensions() == luma.dimensions() {
            for &region in &regions {
                imageops::replace(&mut *reference, &crop(&luma, region), region.x.into(), region.y.into());
            }
        } else {
            *reference = (*luma).clone();
        }
        // The margins show parts of the lines that were kept.
        let is_new = |line: &TextLine| {
            regions.iter().any(|region| region.intersects(line.area()))
                && !kept.iter().any(|tracked| tracked.line.core().intersects(line.core()))
        };
        let found = Vec::from_iter(search.into_lines().into_iter().filter(is_new));
        for line in found {
            kept.push(TrackedLine { line, words: engine.read_cached(&reference, line).map(Arc::from) });
        }
        let unread = (0..kept.len()).filter(|&at| kept[at].words.is_none()).collect();
        *self.lines.lock() = kept;
        *self.searched_at.lock() = Timestamp::now();
        unread
    }

    fn read(&self, at: usize, engine: &mut Engine) -> Result<ReadCost, OcrError> {
        let reference = self.reference.lock();
        let line = self.lines.lock()[at].line;
        // An identical line above, or another reader, may have filled the cache in the meantime.
        let (words, cost) = match engine.read_cached(&reference, line) {
            Some(words) => (words, ReadCost::Cached),
            None => (engine.read(&reference, line)?, ReadCost::Recognised),
        };
        self.lines.lock()[at].words = Some(words.into());
        Ok(cost)
    }

    fn page(&self, picture: Option<&Planes>) -> OcrPage {
        let lines = Vec::from_iter(self.lines.lock().iter().filter_map(|tracked| tracked.words.clone()));
        OcrPage::from_lines(lines.iter().map(|words| &**words), picture)
    }
}

/// Removes the lines that a change touches or may continue, and grows the regions to cover them.
fn remove_stale(lines: &mut Vec<TrackedLine>, regions: &mut Vec<Rect>, size: Size) {
    // Once grown, a region touches the descenders of the line above, which has not changed.
    let mut extent: fn(TextLine) -> Rect = TextLine::area;
    loop {
        let is_stale = |tracked: &mut TrackedLine| {
            let reach = extent(tracked.line).expanded(MAX_WORD_GAP, size);
            regions.iter().any(|region| region.intersects(reach))
        };
        let stale = Vec::from_iter(lines.extract_if(.., is_stale));
        if stale.is_empty() {
            return;
        }
        for tracked in stale {
            tracked.line.core().intersection(size.to_rect()).merge_into(regions, MERGE_DISTANCE, size);
        }
        extent = TextLine::core;
    }
}
