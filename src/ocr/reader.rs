//! Reading one screen again and again, at the cost of only what has changed.

use std::sync::Arc;

use image::GrayImage;
use parking_lot::Mutex;

use super::engine::Engine;
use super::patch::Patch;
use super::phrase::Word;
use super::strips::{self, Colours, Strip};
use super::{Ocr, OcrError, Page, Urgency};
use crate::clock::Timestamp;
use crate::picture::{Rect, Size};

const CELL: u32 = 16;
/// A cell has changed if one pixel moved by the first, or [`FAINT_PIXELS`] by the second.
const STRONG: u8 = 64;
const FAINT: u8 = 24;
const FAINT_PIXELS: u16 = 8;
/// A change this near to a strip may be its next word.
const NEXT_WORD: Size = Size { width: 24, height: 2 };
/// How far two lines may overlap only by being close.
const FRINGES: u32 = 3;
/// Blank paper beside the writing, by which its background is known.
const MARGIN: Size = Size { width: 56, height: 24 };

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
    /// Each part as it was when it was last cut.
    seen: Mutex<GrayImage>,
    pieces: Mutex<Vec<Piece>>,
    cut_at: Mutex<Timestamp>,
}

#[derive(Clone)]
struct Piece {
    area: Rect,
    colours: Colours,
    content: Content,
}

#[derive(Clone)]
enum Content {
    Unread(Arc<(GrayImage, Patch)>),
    Read(Arc<[Word]>),
}

impl Reader {
    pub fn new(ocr: Ocr) -> Self {
        Self { ocr, turn: Arc::default(), sheet: Arc::default() }
    }

    pub async fn read(&self, picture: GrayImage, urgency: Urgency) -> Result<(Page, Effort), OcrError> {
        let _turn = self.turn.lock().await;
        let (sheet, mut effort) = (Arc::clone(&self.sheet), Effort::Recalled);
        let unread = self.ocr.run(urgency, move |engine| sheet.update(&picture, engine)).await?;
        for at in unread {
            let sheet = Arc::clone(&self.sheet);
            if self.ocr.run(urgency, move |engine| sheet.read(at, engine)).await?? == Effort::Read {
                effort = Effort::Read;
            }
        }
        Ok((self.page(), effort))
    }

    /// What has been read of a picture that was cut `since` then. It is empty if none was.
    pub fn page_so_far(&self, since: Timestamp) -> Page {
        if *self.sheet.cut_at.lock() < since { Page::default() } else { self.page() }
    }

    fn page(&self) -> Page {
        let pieces = self.sheet.pieces.lock();
        Page::of(pieces.iter().filter_map(|Piece { area, colours, content }| match content {
            Content::Read(words) => Some((*area, *colours, &words[..])),
            Content::Unread(_) => None,
        }))
    }
}

impl Sheet {
    /// Cuts what has changed, and gives the pieces that are to be read.
    fn update(&self, picture: &GrayImage, engine: &Engine) -> Vec<usize> {
        let (mut seen, mut pieces) = (self.seen.lock(), self.pieces.lock().clone());
        let size = Size { width: picture.width(), height: picture.height() };
        let changes = if seen.dimensions() == picture.dimensions() {
            take_changes(&mut seen, picture)
        } else {
            (*seen, pieces) = (picture.clone(), Vec::new());
            vec![size.whole()]
        };
        let (stale, mut regions) = (take_stale(&mut pieces, &changes, size), changes.clone());
        stale.iter().for_each(|piece| piece.area.join(&mut regions, MARGIN, size));
        for region in regions.into_iter().filter(|region| region.size().area() > 0) {
            let strips = strips::cut(picture, region.grown(MARGIN, size), pieces.iter().map(|it| it.area));
            for Strip { area, colours, print } in strips.into_iter().filter(|it| it.area.touches(region)) {
                let content = engine
                    .recall(&print)
                    .map_or_else(|| unread(print, area, &stale, &changes), Content::Read);
                pieces.push(Piece { area, colours, content });
            }
        }
        let unread =
            (0..pieces.len()).filter(|&at| matches!(pieces[at].content, Content::Unread(_))).collect();
        *self.pieces.lock() = pieces;
        *self.cut_at.lock() = Timestamp::now();
        unread
    }

    fn read(&self, at: usize, engine: &mut Engine) -> Result<Effort, OcrError> {
        let Content::Unread(unread) = self.pieces.lock()[at].content.clone() else {
            return Ok(Effort::Recalled);
        };
        let (print, patch) = &*unread;
        // Another reader may have come to it first.
        let (words, effort) = match engine.recall(print) {
            Some(words) => (words, Effort::Recalled),
            None => (engine.read(print, patch)?, Effort::Read),
        };
        self.pieces.lock()[at].content = Content::Read(words);
        Ok(effort)
    }
}

/// Those beside a change, and whatever lies across them or next in their line. Left standing, such a
/// piece would hide a part of what is cut again, or keep a line in two long after a pointer split it.
fn take_stale(pieces: &mut Vec<Piece>, changes: &[Rect], size: Size) -> Vec<Piece> {
    let is_changed =
        |it: &mut Piece| changes.iter().any(|change| change.touches(it.area.grown(NEXT_WORD, size)));
    let (mut stale, mut next) = (Vec::from_iter(pieces.extract_if(.., is_changed)), 0);
    while let Some(&Piece { area, .. }) = stale.get(next) {
        let line = area.grown(Size { height: 0, ..NEXT_WORD }, size);
        stale.extend(pieces.extract_if(.., |it| {
            let shared = it.area.intersection(line);
            shared.width > 0 && shared.height > FRINGES
        }));
        next += 1;
    }
    stale
}

/// Keeps what it can of the line that stood in the same place.
fn unread(print: GrayImage, area: Rect, stale: &[Piece], changes: &[Rect]) -> Content {
    let patch = stale.iter().find_map(|old| match &old.content {
        Content::Read(words) if old.area.share_within(area) > 0.6 => {
            Some(Patch::of(&print, area, (old.area, words), changes))
        }
        _ => None,
    });
    let patch = patch.unwrap_or_else(|| Patch::whole(&print));
    Content::Unread((print, patch).into())
}

/// Where `picture` differs from what was `seen`, which is brought up to date there. Elsewhere it
/// stays as it is, so that a slow fade adds up to a change.
fn take_changes(seen: &mut GrayImage, picture: &GrayImage) -> Vec<Rect> {
    let size = Size { width: picture.width(), height: picture.height() };
    let (width, mut regions) = (size.width as usize, Vec::new());
    let band = width * CELL as usize;
    for (y, (old, new)) in (0..).step_by(CELL as usize).zip(seen.chunks_mut(band).zip(picture.chunks(band))) {
        let mut weights = vec![0u16; width];
        for (old, new) in old.chunks_exact(width).zip(new.chunks_exact(width)).filter(|(old, new)| old != new)
        {
            for ((weight, old), new) in weights.iter_mut().zip(old).zip(new) {
                let moved = old.abs_diff(*new);
                *weight += u16::from(moved > FAINT) + FAINT_PIXELS * u16::from(moved > STRONG);
            }
        }
        for (x, weights) in (0..).step_by(CELL as usize).zip(weights.chunks(CELL as usize)) {
            if weights.iter().sum::<u16>() >= FAINT_PIXELS {
                let columns = x as usize..x as usize + weights.len();
                for (old, new) in old.chunks_exact_mut(width).zip(new.chunks_exact(width)) {
                    old[columns.clone()].copy_from_slice(&new[columns.clone()]);
                }
                Rect { x, y, width: CELL, height: CELL }.intersection(size.whole()).join(
                    &mut regions,
                    MARGIN,
                    size,
                );
            }
        }
    }
    regions
}
