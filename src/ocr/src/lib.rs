//! Reading text from pictures, at low priority.
//!
//! Two small [`networks`] do the work. The [`detection`] is shown the tiles that have [`tiling`], and gives
//! each [`line`] of text. The [`engine`] cuts a [`strip`] for each line that its [`cache`] does not
//! know, and the reader network's scores for it become letters ([`ctc`]). A doubtful word is read
//! at other scales too, which [`vote`]. Words in other alphabets go to [`tesseract`]. A [`OcrPage`] has the words as phrases, in the order that [`layout`] gives them,
//! with the [`selection`] marked.
//!
//! A [`IncrementalReader`] follows one screen, and searches again only what has changed. A [`DocumentOcr`] reads
//! paper instead. `training/` makes the weights.

mod cache;
mod changes;
mod ctc;
mod detection;
mod document;
mod engine;
mod incremental;
mod languages;
mod layout;
mod line;
mod networks;
mod page;
mod phrase;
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
use std::time::Duration;

use base::clock::Heartbeat;
use base::picture::Planes;
use cache::LineCache;
pub use document::DocumentOcr;
use engine::Engine;
pub use incremental::{IncrementalReader, ReadCost};
use languages::Languages;
pub use page::OcrPage;
use parking_lot::Mutex;
pub use phrase::Phrase;
use serde::Serialize;
use tokio::sync::{mpsc, oneshot};
pub use word::Word;

pub use self::tesseract::check_language_data;

/// For one job, at low priority on a busy board.
const JOB_TIMEOUT: Duration = Duration::from_secs(300);
const MAX_QUEUED_JOBS: usize = 4;

#[derive(Debug, Clone, thiserror::Error)]
pub enum OcrError {
    #[error("Tesseract could not load its '{0}' language data")]
    NoLanguageData(String),
    #[error("OCR failed: {0}")]
    Engine(String),
}

fn engine_error(error: impl std::error::Error) -> OcrError {
    OcrError::Engine(error.to_string())
}

#[derive(Debug, Clone, Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum OcrState {
    /// The engine is loaded at the first reading, since it takes memory.
    Idle,
    Ready,
    Failed {
        error: String,
    },
}

#[derive(Debug, Clone, Serialize)]
pub struct OcrStatus {
    #[serde(flatten)]
    state: OcrState,
    /// Since the start: by the engine, and from the cache.
    lines_read: u64,
    lines_recalled: u64,
}

/// A job takes a few hundredths of a second, so an urgent one never waits long.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OcrPriority {
    Interactive,
    Background,
}

type OcrJob = Box<dyn FnOnce(&mut Engine) + Send>;

#[derive(Clone)]
pub struct Ocr {
    pub heartbeat: Heartbeat,
    /// By urgency.
    queues: [mpsc::Sender<OcrJob>; 2],
    shared: Arc<Shared>,
}

struct Shared {
    state: Mutex<OcrState>,
    cache: Mutex<LineCache>,
    lines_read: AtomicU64,
    lines_recalled: AtomicU64,
}

impl Ocr {
    /// `languages` are Tesseract's names for them. The thread ends when the last clone is dropped.
    pub fn start(languages: &[String]) -> std::io::Result<Self> {
        let [(interactive, first), (background, second)] = [(); 2].map(|()| mpsc::channel(MAX_QUEUED_JOBS));
        let (cache, lines_read, lines_recalled) = Default::default();
        let shared =
            Arc::new(Shared { state: Mutex::new(OcrState::Idle), cache, lines_read, lines_recalled });
        let ocr = Self { heartbeat: Heartbeat::idle(), queues: [interactive, background], shared };
        let (languages, shared, heartbeat) =
            (Languages::new(languages), Arc::clone(&ocr.shared), ocr.heartbeat.clone());
        let runtime = tokio::runtime::Builder::new_current_thread().build()?;
        std::thread::Builder::new().name("ocr".into()).spawn(move || {
            runtime.block_on(run_jobs(first, second, Engine::new(languages, shared), heartbeat))
        })?;
        Ok(ocr)
    }

    /// For one picture by itself. Dropping the future stops the work.
    pub async fn read(&self, picture: impl Into<Planes>) -> Result<OcrPage, OcrError> {
        Ok(IncrementalReader::new(self.clone()).read(picture, OcrPriority::Interactive).await?.0)
    }

    /// Empties the cache, which holds pictures of text.
    pub fn clear_cache(&self) {
        *self.shared.cache.lock() = LineCache::default();
    }

    pub fn status(&self) -> OcrStatus {
        let Shared { state, lines_read, lines_recalled, .. } = &*self.shared;
        let [lines_read, lines_recalled] =
            [lines_read, lines_recalled].map(|count| count.load(Ordering::Relaxed));
        OcrStatus { state: state.lock().clone(), lines_read, lines_recalled }
    }

    /// Dropping the future withdraws the job, unless it has begun.
    async fn run<T: Send + 'static>(
        &self,
        priority: OcrPriority,
        job: impl FnOnce(&mut Engine) -> T + Send + 'static,
    ) -> Result<T, OcrError> {
        let stopped = || OcrError::Engine("its thread has stopped".into());
        let (reply, done) = oneshot::channel();
        let job = move |engine: &mut Engine| {
            if !reply.is_closed() {
                let _ = reply.send(job(engine));
            }
        };
        self.queues[priority as usize].send(Box::new(job)).await.map_err(|_| stopped())?;
        done.await.map_err(|_| stopped())
    }
}

async fn run_jobs(
    mut interactive: mpsc::Receiver<OcrJob>,
    mut background: mpsc::Receiver<OcrJob>,
    mut engine: Engine,
    heartbeat: Heartbeat,
) {
    // On Linux this affects the calling thread alone. Capture goes on if it is refused.
    let _ = rustix::process::nice(10);
    loop {
        let job = tokio::select! {
            biased;
            job = interactive.recv() => job,
            job = background.recv() => job,
        };
        let Some(job) = job else { return };
        heartbeat.during(JOB_TIMEOUT, || job(&mut engine));
    }
}
