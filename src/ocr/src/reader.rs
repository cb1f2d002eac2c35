//! Reading one screen again and again, at the cost of only what has changed.

use std::sync::Arc;

use base::clock::Timestamp;
use base::picture::{Planes, crop};
use image::{GrayImage, imageops};
use parking_lot::Mutex;
use protocol::{Rect, Size};

use crate::engine::Engine;
use crate::finder::Search;
use crate::line::Line;
use crate::word::Word;
use crate::{Ocr, OcrError, Page, Urgency, changes};

/// A change this near to a line may be its next word.
const NEXT_WORD: Size = Size { width: 24, height: 0 };
/// This much is searched around a change, since it may be only the top or the end of a line.
const MARGIN: Size = Size { width: 24, height: 12 };
/// Changes this near are searched as one, so that their margins do not overlap.
const REACH: Size = Size { width: 2 * MARGIN.width + 8, height: 2 * MARGIN.height + 8 };

/// What a reading took.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// All its text had been read before.
    Recalled,
    Read,
}

/// Clones share what they know, and read one at a time.
#[derive(Clone)]
pub struct Reader {
    ocr: Ocr,
    turn: Arc<tokio::sync::Mutex<()>>,
    sheet: Arc<Sheet>,
}

/// Only the OCR thread changes it, one whole step at a time, so a reading may be dropped anywhere.
#[derive(Default)]
struct Sheet {
    /// Each part as it was when it was last searched, so that a slow fade adds up to a change.
    seen: Mutex<GrayImage>,
    pieces: Mutex<Vec<Piece>>,
    searched_at: Mutex<Timestamp>,
}

#[derive(Clone)]
struct Piece {
    line: Line,
    /// `None` until it is read.
    words: Option<Arc<[Word]>>,
}

/// What a new picture does to a sheet.
struct Update {
    luma: Arc<GrayImage>,
    kept: Vec<Piece>,
    regions: Vec<Rect>,
    search: Search,
}

impl Reader {
    pub fn new(ocr: Ocr) -> Self {
        Self { ocr, turn: Arc::default(), sheet: Arc::default() }
    }

    pub async fn read(
        &self,
        picture: impl Into<Planes>,
        urgency: Urgency,
    ) -> Result<(Page, Effort), OcrError> {
        let (picture, _turn) = (picture.into(), self.turn.lock().await);
        let luma = Arc::clone(&picture.luma);
        let mut update = self.step(urgency, |sheet, _| sheet.compare(luma)).await?;
        while !update.search.is_done() {
            update =
                self.ocr.run(urgency, |engine| engine.advance(&mut update.search).map(|()| update)).await??;
        }
        let mut effort = Effort::Recalled;
        for at in self.step(urgency, |sheet, engine| sheet.apply(update, engine)).await? {
            if self.step(urgency, move |sheet, engine| sheet.read(at, engine)).await?? == Effort::Read {
                effort = Effort::Read;
            }
        }
        Ok((self.step(urgency, move |sheet, _| sheet.page(Some(&picture))).await?, effort))
    }

    /// What has been read of a picture that was searched `since` then. It is empty if none was.
    pub fn page_so_far(&self, since: Timestamp) -> Page {
        if *self.sheet.searched_at.lock() < since { Page::default() } else { self.sheet.page(None) }
    }

    async fn step<T: Send + 'static>(
        &self,
        urgency: Urgency,
        step: impl FnOnce(&Sheet, &mut Engine) -> T + Send + 'static,
    ) -> Result<T, OcrError> {
        let sheet = Arc::clone(&self.sheet);
        self.ocr.run(urgency, move |engine| step(&sheet, engine)).await
    }
}

impl Sheet {
    fn compare(&self, luma: Arc<GrayImage>) -> Update {
        let (seen, size) = (self.seen.lock(), Size::of(&luma));
        let (kept, regions) = if Size::of(&seen) == size {
            let (mut kept, mut regions) = (self.pieces.lock().clone(), changes::between(&seen, &luma, REACH));
            take_stale(&mut kept, &mut regions, size);
            (kept, regions)
        } else {
            (Vec::new(), vec![size.whole()])
        };
        let search = Search::new(&luma, &Vec::from_iter(regions.iter().map(|it| it.grown(MARGIN, size))));
        Update { luma, kept, regions, search }
    }

    /// Gives the pieces that are to be read.
    fn apply(&self, Update { luma, mut kept, regions, search }: Update, engine: &Engine) -> Vec<usize> {
        let mut seen = self.seen.lock();
        if seen.dimensions() == luma.dimensions() {
            for &region in &regions {
                imageops::replace(&mut *seen, &crop(&luma, region), region.x.into(), region.y.into());
            }
        } else {
            *seen = (*luma).clone();
        }
        // The margins show parts of the lines that were kept.
        let is_new = |line: &Line| {
            regions.iter().any(|region| region.touches(line.area()))
                && !kept.iter().any(|piece| piece.line.core().touches(line.core()))
        };
        let found = Vec::from_iter(search.into_lines().into_iter().filter(is_new));
        kept.extend(
            found.into_iter().map(|line| Piece { line, words: engine.recall(&seen, line).map(Arc::from) }),
        );
        let unread = (0..kept.len()).filter(|&at| kept[at].words.is_none()).collect();
        *self.pieces.lock() = kept;
        *self.searched_at.lock() = Timestamp::now();
        unread
    }

    fn read(&self, at: usize, engine: &mut Engine) -> Result<Effort, OcrError> {
        let (seen, line) = (self.seen.lock(), self.pieces.lock()[at].line);
        // A line above it may have been its like, or another reader may have come to it first.
        let (words, effort) = match engine.recall(&seen, line) {
            Some(words) => (words, Effort::Recalled),
            None => (engine.read(&seen, line)?, Effort::Read),
        };
        self.pieces.lock()[at].words = Some(words.into());
        Ok(effort)
    }

    fn page(&self, picture: Option<&Planes>) -> Page {
        let lines = Vec::from_iter(self.pieces.lock().iter().filter_map(|piece| piece.words.clone()));
        Page::of_lines(lines.iter().map(|words| &**words), picture)
    }
}

/// Takes out the pieces that a change touches or may continue, and grows the regions over them.
fn take_stale(pieces: &mut Vec<Piece>, regions: &mut Vec<Rect>, size: Size) {
    // Once grown, a region touches the descenders of the line above, which has not changed.
    let mut extent: fn(Line) -> Rect = Line::area;
    loop {
        let is_stale = |piece: &mut Piece| {
            let reach = extent(piece.line).grown(NEXT_WORD, size);
            regions.iter().any(|region| region.touches(reach))
        };
        let stale = Vec::from_iter(pieces.extract_if(.., is_stale));
        if stale.is_empty() {
            return;
        }
        stale
            .iter()
            .for_each(|piece| piece.line.core().intersection(size.whole()).join(regions, REACH, size));
        extent = Line::core;
    }
}
