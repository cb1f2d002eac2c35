//! Reading text from pictures with Tesseract, on one thread of low priority.

mod flatten;
mod page;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use image::GrayImage;
pub use page::Page;
use parking_lot::Mutex;
use serde::Serialize;
use tesseract::{PageSegMode, Tesseract};
use tokio::sync::{mpsc, oneshot};

use crate::clock::Pulse;
use crate::picture::enlarge;

const LANGUAGE: &str = "eng";
/// For one reading, at low priority on a busy board.
const STUCK_AFTER: Duration = Duration::from_secs(300);
const WAITING_PICTURES: usize = 4;
/// Tesseract was trained on print, whose letters are about twice the size of a screen's.
const ENLARGEMENT: f64 = 2.0;
/// Bounds the time and memory of one reading: a 1080p screen is enlarged by half.
const MOST_PIXELS: f64 = 4.7e6;

#[derive(Debug, Clone, thiserror::Error)]
pub enum OcrError {
    #[error("Tesseract could not load its '{LANGUAGE}' language data")]
    NoLanguageData,
    #[error("Tesseract failed: {0}")]
    Engine(String),
}

#[derive(Debug, Clone, Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum OcrStatus {
    /// The engine is loaded at the first reading, since it takes tens of megabytes.
    Idle,
    Ready,
    Failed {
        error: String,
    },
}

type Job = (GrayImage, oneshot::Sender<Result<Page, OcrError>>);

#[derive(Clone)]
pub struct Ocr {
    pub pulse: Pulse,
    jobs: mpsc::Sender<Job>,
    status: Arc<Mutex<OcrStatus>>,
}

impl Ocr {
    /// The thread ends when the last clone is dropped.
    pub fn start() -> std::io::Result<Self> {
        let (jobs, queue) = mpsc::channel(WAITING_PICTURES);
        let ocr = Self { pulse: Pulse::resting(), jobs, status: Arc::new(Mutex::new(OcrStatus::Idle)) };
        let (status, pulse) = (Arc::clone(&ocr.status), ocr.pulse.clone());
        std::thread::Builder::new().name("ocr".into()).spawn(move || work(queue, &status, &pulse))?;
        Ok(ocr)
    }

    /// Dropping the future withdraws the picture, unless it is already being read.
    pub async fn read(&self, picture: GrayImage) -> Result<Page, OcrError> {
        let stopped = || OcrError::Engine("its thread has stopped".into());
        let (reply, page) = oneshot::channel();
        self.jobs.send((picture, reply)).await.map_err(|_| stopped())?;
        page.await.map_err(|_| stopped())?
    }

    pub fn status(&self) -> OcrStatus {
        self.status.lock().clone()
    }
}

fn work(mut queue: mpsc::Receiver<Job>, status: &Mutex<OcrStatus>, pulse: &Pulse) {
    // On Linux this affects the calling thread alone. Capture goes on if it is refused.
    let _ = rustix::process::nice(10);
    let mut engine = None;
    while let Some((picture, reply)) = queue.blocking_recv() {
        if reply.is_closed() {
            continue;
        }
        let page = pulse.during(STUCK_AFTER, || read(&mut engine, &picture));
        *status.lock() = match &page {
            Ok(_) => OcrStatus::Ready,
            Err(error) => OcrStatus::Failed { error: error.to_string() },
        };
        let _ = reply.send(page);
    }
}

/// A failure leaves `engine` empty, so that the next picture gets a fresh one.
fn read(engine: &mut Option<Tesseract>, picture: &GrayImage) -> Result<Page, OcrError> {
    let scale = (MOST_PIXELS / picture.len().max(1) as f64).sqrt().min(ENLARGEMENT);
    let print = enlarge(&flatten::dark_on_white(picture), scale);
    let (width, height) = (print.width() as i32, print.height() as i32);
    let mut tesseract = engine
        .take()
        .map_or_else(load, Ok)?
        .set_frame(&print, width, height, 1, width)
        .map_err(failure)?
        .set_source_resolution((96.0 * scale).max(70.0) as i32)
        .recognize()
        .map_err(failure)?;
    let table = tesseract.get_tsv_text(0).map_err(failure)?;
    *engine = Some(tesseract);
    Ok(Page::from_tsv(&table, scale))
}

fn load() -> Result<Tesseract, OcrError> {
    let mut tesseract = Tesseract::new(None, Some(LANGUAGE))
        .map_err(|_| OcrError::NoLanguageData)?
        // Every picture is already dark on light, so a second try in negative is wasted.
        .set_variable("tessedit_do_invert", "0")
        .and_then(|tesseract| tesseract.set_variable("debug_file", "/dev/null"))
        .map_err(failure)?;
    tesseract.set_page_seg_mode(PageSegMode::PsmSparseText);
    Ok(tesseract)
}

fn failure(error: impl std::error::Error) -> OcrError {
    OcrError::Engine(error.to_string())
}
