//! Questions about recordings, none of which a model is asked twice.
//!
//! The [`board`] knows which intervals each [`question`] has been put to. An [`inquiry`] cuts what
//! is missing along the [`grid`], and makes an [`attempt`] at each chunk: [`sampling`] chooses its
//! frames, [`material`] makes them, [`prompt`] words the request and [`reply`] reads the answer.
//! Every chunk is stored as it ends, so the [`report`] and its [`synthesis`] come from the board alone.

mod attempt;
mod board;
mod counters;
mod grid;
mod inquiry;
mod material;
mod prompt;
mod question;
mod reply;
mod report;
mod sampling;
mod synthesis;

use std::sync::Arc;
use std::time::Duration;

use base::clock::{Timestamp, wall_time};
use base::config;
use base::config::Config;
use base::store::{Store, StoreError, to_json};
use board::Board;
pub use board::{Coverage, Observation};
pub use counters::AnalysisStatus;
use counters::{Circuit, Counters, Totals};
use grid::Grid;
use inquiry::Inquiry;
use models::Models;
use ocr::Ocr;
use parking_lot::Mutex;
pub use question::Modality;
use question::{MOST_QUERY_CHARACTERS, Question};
pub use report::Report;
use report::Verdict;
use serde::Serialize;
use speech::Stt;
use synthesis::Synthesis;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::recording::{Interval, Intervals, Millis, Recording, RecordingError, Recordings};

const MOST_INQUIRIES: usize = 32;
/// The pictures that observations rest on may take this part of the recordings' quota, on top of it.
const EVIDENCE_DIVISOR: u64 = 10;

#[derive(Debug, thiserror::Error)]
pub enum AnalysisError {
    #[error("the query must have 1 to {MOST_QUERY_CHARACTERS} characters")]
    BadQuery,
    #[error("the recording has no sound")]
    NoSound,
    #[error("{MOST_INQUIRIES} questions about recordings are being answered already")]
    Busy,
    #[error("the service is stopping; ask again to go on from there")]
    Stopping,
    #[error(transparent)]
    Recording(#[from] RecordingError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub struct Request {
    pub query: String,
    pub modality: Modality,
    /// `None` means the recording's start, and its sealed end.
    pub start: Option<Millis>,
    pub end: Option<Millis>,
    /// Whether to try again what has failed for good.
    pub retry: bool,
    /// No chunk is begun after this long.
    pub patience: Option<Duration>,
}

/// How much of an interval is dealt with, one way or another.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Advance {
    pub done_seconds: Millis,
    pub total_seconds: Millis,
}

pub struct Analyst {
    pub recordings: Arc<Recordings>,
    pub board: Board,
    config: config::Analysis,
    models: Option<Models>,
    ocr: Ocr,
    stt: Option<Arc<Stt>>,
    shutdown: CancellationToken,
    inquiries: Semaphore,
    /// One for each chunk in work. That, and not a recording's length, bounds memory.
    places: Semaphore,
    /// Held while the model digests, so that two who ask the same pay once.
    digesting: tokio::sync::Mutex<()>,
    totals: Mutex<Totals>,
}

impl Analyst {
    pub async fn open(
        config: &Config,
        recordings: Arc<Recordings>,
        models: Option<Models>,
        ocr: Ocr,
        stt: Option<Arc<Stt>>,
        store: Store,
        shutdown: CancellationToken,
    ) -> Result<Self, StoreError> {
        Ok(Self {
            board: Board::open(store, recordings.quota / EVIDENCE_DIVISOR).await?,
            recordings,
            config: config.analysis,
            models,
            ocr,
            stt,
            shutdown,
            inquiries: Semaphore::new(MOST_INQUIRIES),
            places: Semaphore::new(config.analysis.parallel_chunks),
            digesting: tokio::sync::Mutex::default(),
            totals: Mutex::default(),
        })
    }

    /// Dropping the future loses only the chunks that are in work.
    pub async fn analyze(
        &self,
        recording: &Recording,
        request: Request,
        progress: &(dyn Fn(Advance) + Sync),
    ) -> Result<Report, AnalysisError> {
        let question = Question::new(&recording.id, &request.query, request.modality)?;
        let grid = Grid::new(&self.config, recording.sealed_until);
        let wanted = grid
            .widen(recording.part(request.start.unwrap_or_default(), request.end.unwrap_or(Millis::NEVER))?);
        if request.modality == Modality::Audio && !recording.has_audio {
            return Err(AnalysisError::NoSound);
        }
        let _place = self.inquiries.try_acquire().map_err(|_| AnalysisError::Busy)?;
        let deadline = request.patience.map(|patience| Timestamp::now() + patience);
        let inquiry = Inquiry::new(self, question.clone(), wanted, request.retry, deadline);
        inquiry.count(&Counters { requested_seconds: wanted.length(), ..Counters::default() });

        let mut ledger = self.board.ledger(&question, wanted).await?.ok_or(RecordingError::Unknown)?;
        let pursuit = self.shutdown.run_until_cancelled(inquiry.pursue(&ledger, grid, progress));
        if pursuit.await.ok_or(AnalysisError::Stopping)?? {
            ledger = self.board.ledger(&question, wanted).await?.ok_or(RecordingError::Unknown)?;
        }
        let (chunks, failed) = report::account(&ledger, wanted, grid, |chunk| inquiry.has_paid_for(chunk));
        let observations = self.board.observations(&recording.id, Some(&question), wanted).await?;
        let synthesis = Synthesis { analyst: self, recording: &ledger.recording, question: &question };
        let cached: Vec<Interval> =
            chunks.iter().filter(|chunk| chunk.cached).map(|chunk| chunk.interval).collect();
        let extent = chunks.iter().map(|chunk| chunk.interval).fold(wanted, Interval::union);
        let captured = self.recordings.captured(&recording.id, extent).await?;
        let report = Report {
            state: Verdict::of(&chunks),
            answer: synthesis.answer(wanted, &chunks, &observations).await?,
            counters: inquiry.count(&Counters {
                cached_chunks: cached.len() as u64,
                cached_seconds: Intervals::from_iter(cached).within(wanted).length(),
                ..Counters::default()
            }),
            chunks,
            failed,
            observations,
            recording: question.recording,
            source_revision: recording.source_revision.clone(),
            captured_from: wall_time(*captured.start()),
            captured_until: wall_time(*captured.end()),
            query_key: question.key,
            circuit: self.circuit(),
        };
        self.conclude(&report);
        Ok(report)
    }

    pub fn status(&self) -> AnalysisStatus {
        let running = MOST_INQUIRIES - self.inquiries.available_permits();
        let state = if running > 0 { "running" } else { "idle" };
        AnalysisStatus { state, running, circuit: self.circuit(), totals: self.totals.lock().clone() }
    }

    fn circuit(&self) -> Circuit {
        if self.models.as_ref().is_some_and(Models::viewer_is_resting) {
            Circuit::Open
        } else {
            Circuit::Closed
        }
    }

    /// The log gets the query's key, and never its words.
    fn conclude(
        &self,
        Report { state, source_revision, query_key, counters, circuit, observations, .. }: &Report,
    ) {
        let totals = &mut *self.totals.lock();
        *match state {
            Verdict::Completed => &mut totals.completed,
            Verdict::Partial => &mut totals.partial,
            Verdict::Failed => &mut totals.failed,
        } += 1;
        let evidence = observations.iter().filter(|observation| observation.image_url.is_some()).count();
        tracing::info!(source_revision, query_key, ?state, ?circuit, evidence, counters = %to_json(counters), "analysed");
    }
}
