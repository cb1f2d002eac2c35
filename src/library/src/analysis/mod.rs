//! Questions about recordings, none of which a model is asked twice.
//!
//! The [`results`] knows which intervals each [`question`] has been put to. An [`coordinator`] cuts what
//! is missing along the [`grid`], and makes an [`attempt`] at each chunk: [`sampling`] chooses its
//! frames, [`chunk_media`] makes them, [`prompt`] words the request and [`reply`] reads the answer.
//! Every chunk is stored as it ends, so the [`report`] and its [`synthesis`] come from the board alone.

mod attempt;
mod chunk_media;
mod coordinator;
mod counters;
mod grid;
mod prompt;
mod question;
mod reply;
mod report;
mod results;
mod sampling;
mod synthesis;

use std::sync::Arc;
use std::time::Duration;

use base::clock::{Timestamp, format_unix_millis};
use base::config;
use base::config::Config;
use base::store::{Store, StoreError, to_json};
use coordinator::Coordinator;
pub use counters::AnalysisStatus;
use counters::{AnalysisCounters, AnalysisTotals, Circuit};
use grid::ChunkGrid;
use models::Models;
use ocr::Ocr;
use parking_lot::Mutex;
pub use question::Modality;
use question::{MAX_QUERY_CHARACTERS, Question};
pub use report::AnalysisReport;
use report::AnalysisState;
use results::ResultStore;
pub use results::{Coverage, Observation};
use serde::Serialize;
use speech::Stt;
use synthesis::Synthesizer;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::recording::{Interval, Intervals, Millis, Recording, RecordingError, Recordings};

const MAX_QUESTIONS: usize = 32;
/// The pictures that observations rest on may take this part of the recordings' quota, on top of it.
const EVIDENCE_DIVISOR: u64 = 10;

#[derive(Debug, thiserror::Error)]
pub enum AnalysisError {
    #[error("the query must have 1 to {MAX_QUERY_CHARACTERS} characters")]
    BadQuery,
    #[error("the recording has no sound")]
    NoAudio,
    #[error("{MAX_QUESTIONS} questions about recordings are being answered already")]
    Busy,
    #[error("the service is stopping; ask again to go on from there")]
    Stopping,
    #[error(transparent)]
    Recording(#[from] RecordingError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub struct AnalysisParams {
    pub query: String,
    pub modality: Modality,
    /// `None` means the recording's start, and its sealed end.
    pub start: Option<Millis>,
    pub end: Option<Millis>,
    /// Whether to try again what has failed for good.
    pub retry: bool,
    /// No chunk is begun after this long.
    pub timeout: Option<Duration>,
}

/// How much of an interval is dealt with, one way or another.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct AnalysisProgress {
    pub done_seconds: Millis,
    pub total_seconds: Millis,
}

pub struct Analyzer {
    pub recordings: Arc<Recordings>,
    pub results: ResultStore,
    config: config::AnalysisConfig,
    models: Option<Models>,
    ocr: Ocr,
    stt: Option<Arc<Stt>>,
    shutdown: CancellationToken,
    question_permits: Semaphore,
    /// One for each chunk in work. That, and not a recording's length, bounds memory.
    chunk_permits: Semaphore,
    /// Held while the model digests, so that two who ask the same pay once.
    summary_lock: tokio::sync::Mutex<()>,
    totals: Mutex<AnalysisTotals>,
}

impl Analyzer {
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
            results: ResultStore::open(store, recordings.quota / EVIDENCE_DIVISOR).await?,
            recordings,
            config: config.analysis,
            models,
            ocr,
            stt,
            shutdown,
            question_permits: Semaphore::new(MAX_QUESTIONS),
            chunk_permits: Semaphore::new(config.analysis.parallel_chunks),
            summary_lock: tokio::sync::Mutex::default(),
            totals: Mutex::default(),
        })
    }

    /// Dropping the future loses only the chunks that are in work.
    pub async fn analyze(
        &self,
        recording: &Recording,
        request: AnalysisParams,
        progress: &(dyn Fn(AnalysisProgress) + Sync),
    ) -> Result<AnalysisReport, AnalysisError> {
        let question = Question::new(&recording.id, &request.query, request.modality)?;
        let grid = ChunkGrid::new(&self.config, recording.sealed_until);
        let wanted = grid.widen(
            recording
                .clamp_interval(request.start.unwrap_or_default(), request.end.unwrap_or(Millis::NEVER))?,
        );
        if request.modality == Modality::Audio && !recording.has_audio {
            return Err(AnalysisError::NoAudio);
        }
        let _place = self.question_permits.try_acquire().map_err(|_| AnalysisError::Busy)?;
        let deadline = request.timeout.map(|patience| Timestamp::now() + patience);
        let inquiry = Coordinator::new(self, question.clone(), wanted, request.retry, deadline);
        inquiry.add_counters(&AnalysisCounters {
            requested_seconds: wanted.length(),
            ..AnalysisCounters::default()
        });

        let mut ledger =
            self.results.question_state(&question, wanted).await?.ok_or(RecordingError::Unknown)?;
        let pursuit = self.shutdown.run_until_cancelled(inquiry.run(&ledger, grid, progress));
        if pursuit.await.ok_or(AnalysisError::Stopping)?? {
            ledger = self.results.question_state(&question, wanted).await?.ok_or(RecordingError::Unknown)?;
        }
        let (chunks, failed) =
            report::list_chunks(&ledger, wanted, grid, |chunk| inquiry.has_analyzed(chunk));
        let observations = self.results.observations(&recording.id, Some(&question), wanted).await?;
        let synthesis = Synthesizer { analyzer: self, recording: &ledger.recording, question: &question };
        let cached: Vec<Interval> =
            chunks.iter().filter(|chunk| chunk.cached).map(|chunk| chunk.interval).collect();
        let extent = chunks.iter().map(|chunk| chunk.interval).fold(wanted, Interval::union);
        let captured = self.recordings.wall_range(&recording.id, extent).await?;
        let report = AnalysisReport {
            state: AnalysisState::from_chunks(&chunks),
            answer: synthesis.answer(wanted, &chunks, &observations).await?,
            counters: inquiry.add_counters(&AnalysisCounters {
                cached_chunks: cached.len() as u64,
                cached_seconds: Intervals::from_iter(cached).intersection(wanted).length(),
                ..AnalysisCounters::default()
            }),
            chunks,
            failed,
            observations,
            recording: question.recording,
            source_revision: recording.source_revision.clone(),
            captured_from: format_unix_millis(*captured.start()),
            captured_until: format_unix_millis(*captured.end()),
            query_key: question.key,
            circuit: self.circuit(),
        };
        self.record_report(&report);
        Ok(report)
    }

    pub fn status(&self) -> AnalysisStatus {
        let running = MAX_QUESTIONS - self.question_permits.available_permits();
        let state = if running > 0 { "running" } else { "idle" };
        AnalysisStatus { state, running, circuit: self.circuit(), totals: self.totals.lock().clone() }
    }

    fn circuit(&self) -> Circuit {
        if self.models.as_ref().is_some_and(Models::is_vision_breaker_open) {
            Circuit::Open
        } else {
            Circuit::Closed
        }
    }

    /// The log gets the query's key, and never its words.
    fn record_report(
        &self,
        AnalysisReport { state, source_revision, query_key, counters, circuit, observations, .. }: &AnalysisReport,
    ) {
        let totals = &mut *self.totals.lock();
        *match state {
            AnalysisState::Completed => &mut totals.completed,
            AnalysisState::Partial => &mut totals.partial,
            AnalysisState::Failed => &mut totals.failed,
        } += 1;
        let evidence = observations.iter().filter(|observation| observation.image_url.is_some()).count();
        tracing::info!(source_revision, query_key, ?state, ?circuit, evidence, counters = %to_json(counters), "analysed");
    }
}
