//! Reads text from pictures.
//!
//! Two small [`networks`] do the work. After [`tiling`] has skipped the blank areas, [`detection`] runs the
//! finder network to locate each [`line`]. The [`engine`] cuts a [`strip`] for each line that is not in the
//! [`cache`] and not made of known [`glyphs`], and [`ctc`] decodes the reader network's scores for it. A
//! doubtful word is reread at other scales for a [`vote`]. Words in other alphabets go to [`tesseract`]. An
//! [`OcrPage`] groups the words into phrases, ordered by [`layout`], with the [`selection`] marked,
//! and those into each [`item`] of a menu.
//!
//! A [`ScreenReader`] follows one screen from frame to frame, and searches only what is new. Where it finds
//! no upright text, it looks for text that is [turned](page::turned).
//! [`DocumentOcr`] reads scans instead. `training/` makes the weights.

mod cache;
mod ctc;
mod detection;
mod document;
mod engine;
mod glyphs;
mod item;
mod known_line;
mod languages;
mod layout;
mod line;
mod networks;
mod page;
mod phrase;
mod reader;
mod script;
mod selection;
mod strip;
mod tesseract;
#[cfg(test)]
mod tests;
mod tiling;
mod vote;
mod word;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use base::blocking::{WorkerLostError, run_low_priority};
use cache::LineCache;
pub use document::DocumentOcr;
use glyphs::Glyphs;
pub use item::Item;
use languages::Languages;
pub use languages::{language_name, networks_read};
pub use page::OcrPage;
pub use page::turned::{TurnEvidence, TurnedText};
use parking_lot::Mutex;
pub use phrase::Phrase;
use picture::Planes;
use protocol::status::{OcrState, OcrStatus};
pub use reader::{Effort, Patch, ReadCost, Reading, ScreenReader, has_lettering, is_on_plain_background};
pub use selection::Style;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
pub use word::{Track, Word};

pub use self::tesseract::check_language_data;

/// This bounds the memory that single pictures take, and leaves cores to capture and speech.
const MAX_SINGLE_READS: usize = 2;

#[derive(Debug, Clone, thiserror::Error)]
pub enum OcrError {
    #[error("Tesseract 5 is not installed ({0})")]
    NoTesseract(String),
    #[error("Tesseract could not load its '{0}' language data")]
    NoLanguageData(String),
    #[error("OCR failed: {0}")]
    Engine(String),
    #[error("OCR was cancelled")]
    Cancelled,
}

impl From<WorkerLostError> for OcrError {
    fn from(error: WorkerLostError) -> Self {
        engine_error(error)
    }
}

fn engine_error(error: impl std::error::Error) -> OcrError {
    OcrError::Engine(error.to_string())
}

/// What all readers share, so that a line which one has read is known to the others.
#[derive(Clone)]
pub struct Ocr(Arc<Shared>);

struct Shared {
    languages: Languages,
    state: Mutex<OcrState>,
    cache: Mutex<LineCache>,
    glyphs: Mutex<Glyphs>,
    lines_read: AtomicU64,
    lines_recalled: AtomicU64,
    single_reads: Arc<Semaphore>,
}

impl Ocr {
    /// `languages` are Tesseract's names.
    pub fn new(languages: &[String]) -> Self {
        Self(Arc::new(Shared {
            languages: Languages::new(languages),
            state: Mutex::default(),
            cache: Mutex::default(),
            glyphs: Mutex::default(),
            lines_read: AtomicU64::new(0),
            lines_recalled: AtomicU64::new(0),
            single_reads: Arc::new(Semaphore::new(MAX_SINGLE_READS)),
        }))
    }

    /// Reads a single picture at low priority. Dropping the future stops the work.
    pub async fn read(&self, picture: impl Into<Planes>) -> Result<OcrPage, OcrError> {
        let picture = picture.into();
        let permit = Arc::clone(&self.0.single_reads).acquire_owned().await;
        let mut reader = ScreenReader::new(self, Effort::Exhaustive);
        let cancel = CancellationToken::new();
        let _cancel_on_drop = cancel.clone().drop_guard();
        let read = move || {
            let _permit = permit;
            reader.read_picture(&picture, &cancel)
        };
        Ok(run_low_priority(read).await??.0)
    }

    /// Empties the caches, which hold pictures of text.
    pub fn clear_cache(&self) {
        *self.0.cache.lock() = LineCache::default();
        *self.0.glyphs.lock() = Glyphs::default();
    }

    pub fn status(&self) -> OcrStatus {
        let Shared { state, lines_read, lines_recalled, .. } = &*self.0;
        let [lines_read, lines_recalled] =
            [lines_read, lines_recalled].map(|count| count.load(Ordering::Relaxed));
        OcrStatus { state: state.lock().clone(), lines_read, lines_recalled }
    }
}
