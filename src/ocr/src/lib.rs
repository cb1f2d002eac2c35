//! Reads text from pictures, on a low-priority thread.
//!
//! Two small [`networks`] do the work. After [`tiling`] has skipped the blank areas, [`detection`] runs the
//! finder network to locate each [`line`]. The [`engine`] cuts a [`strip`] for each line that is not in its
//! [`cache`], and [`ctc`] decodes the reader network's scores for it. A doubtful word is reread at other
//! scales for a [`vote`]. Words in other alphabets go to [`tesseract`]. An [`OcrPage`] groups the words into
//! phrases, ordered by [`layout`], with the [`selection`] marked.
//!
//! An [`IncrementalReader`] follows one screen, and searches only what has changed. [`DocumentOcr`] reads
//! scans instead. `training/` makes the weights.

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
use cache::LineCache;
pub use document::DocumentOcr;
use engine::Engine;
pub use incremental::{IncrementalReader, ReadCost};
use languages::Languages;
pub use page::OcrPage;
use parking_lot::Mutex;
pub use phrase::Phrase;
use picture::Planes;
use protocol::status::{OcrState, OcrStatus};
use tokio::sync::{mpsc, oneshot};
pub use word::Word;

pub use self::tesseract::check_language_data;

/// The watchdog's limit for one job, which allows for low priority on a busy board.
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

/// A job's priority. A job takes a few hundredths of a second, so an interactive one never waits long.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OcrPriority {
    Interactive,
    Background,
}

type OcrJob = Box<dyn FnOnce(&mut Engine) + Send>;

#[derive(Clone)]
pub struct Ocr {
    pub heartbeat: Heartbeat,
    /// The job queues, indexed by [`OcrPriority`].
    queues: [mpsc::Sender<OcrJob>; 2],
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<OcrState>,
    cache: Mutex<LineCache>,
    lines_read: AtomicU64,
    lines_recalled: AtomicU64,
}

impl Ocr {
    /// Starts the OCR thread, which ends when the last clone is dropped. `languages` are Tesseract's names.
    pub fn start(languages: &[String]) -> std::io::Result<Self> {
        let [(interactive, first), (background, second)] = [(); 2].map(|()| mpsc::channel(MAX_QUEUED_JOBS));
        let shared = Arc::<Shared>::default();
        let heartbeat = Heartbeat::idle();
        let ocr =
            Self { heartbeat: heartbeat.clone(), queues: [interactive, background], shared: shared.clone() };
        let languages = Languages::new(languages);
        let runtime = tokio::runtime::Builder::new_current_thread().build()?;
        let run =
            move || runtime.block_on(run_jobs(first, second, Engine::new(languages, shared), heartbeat));
        std::thread::Builder::new().name("ocr".into()).spawn(run)?;
        Ok(ocr)
    }

    /// Reads a single picture. Dropping the future stops the work.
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

    /// Runs `job` on the OCR thread. Dropping the future cancels the job, unless it has started.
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
    // On Linux this affects only the calling thread. A refusal is harmless.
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
