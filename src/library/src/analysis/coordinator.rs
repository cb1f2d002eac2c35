//! Coordinates the analysis of the chunks for which one question has no result yet.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use base::clock::Timestamp;
use base::store::StoreError;
use futures_util::{StreamExt, TryStreamExt, stream};
use models::Capabilities;
use parking_lot::Mutex;
use protocol::{AnalysisCounters, Millis};
use tokio::sync::OnceCell;

use super::attempt::ChunkAttempt;
use super::grid::ChunkGrid;
use super::question::Question;
use super::results::{Claim, Lease, LeaseRequest, QuestionState, RowStatus, excluded_intervals};
use super::{AnalysisProgress, Analyzer};
use crate::recording::{Interval, Intervals};

pub struct Coordinator<'a> {
    analyzer: &'a Analyzer,
    /// The request for the whole interval, which is narrowed for each chunk.
    request: LeaseRequest,
    /// No chunk is begun, or waited for, after this time.
    deadline: Option<Timestamp>,
    capabilities: OnceCell<Option<Capabilities>>,
    /// The chunks that this coordinator has analysed itself.
    analyzed: Mutex<BTreeSet<Interval>>,
    counters: Mutex<AnalysisCounters>,
}

impl<'a> Coordinator<'a> {
    pub fn new(
        analyzer: &'a Analyzer,
        question: Question,
        within: Interval,
        retry_permanent: bool,
        deadline: Option<Timestamp>,
    ) -> Self {
        let request = LeaseRequest {
            question,
            within,
            asked_at: Timestamp::now(),
            retry_permanent,
            min_split_length: Millis::NEVER,
        };
        Self {
            analyzer,
            request,
            deadline,
            capabilities: OnceCell::new(),
            analyzed: Mutex::default(),
            counters: Mutex::default(),
        }
    }

    /// Analyses whatever `state` lacks, and returns whether anything was missing.
    pub async fn run(
        &self,
        state: &QuestionState,
        grid: ChunkGrid,
        progress: &(dyn Fn(AnalysisProgress) + Sync),
    ) -> Result<bool, StoreError> {
        let covered =
            state.rows.iter().filter(|row| row.status == RowStatus::Succeeded).map(|row| row.interval);
        let missing =
            Intervals::from(self.request.within).without(covered).without(excluded_intervals(&state.gaps));
        let total_seconds = self.request.within.length();
        let mut done_seconds = total_seconds - missing.length();
        progress(AnalysisProgress { done_seconds, total_seconds });
        let resolve = |chunk| async move { self.resolve_chunk(chunk, 0).await.map(|()| chunk) };
        let mut resolved = stream::iter(grid.chunks(&missing))
            .map(resolve)
            .buffer_unordered(self.analyzer.config.parallel_chunks);
        while let Some(chunk) = resolved.try_next().await? {
            done_seconds = done_seconds + chunk.length();
            progress(AnalysisProgress { done_seconds, total_seconds });
        }
        Ok(!missing.is_empty())
    }

    pub fn has_analyzed(&self, chunk: Interval) -> bool {
        self.analyzed.lock().contains(&chunk)
    }

    /// Also adds to the service's totals at once, so that the status keeps up with a long question.
    pub fn add_counters(&self, more: &AnalysisCounters) -> AnalysisCounters {
        self.analyzer.totals.lock().counters.add(more);
        let mut counters = self.counters.lock();
        counters.add(more);
        counters.clone()
    }

    /// Returns once every part of a chunk has succeeded or failed, here or in another coordinator.
    async fn resolve_chunk(&self, chunk: Interval, split_depth: u32) -> Result<(), StoreError> {
        let Analyzer { results, config, chunk_permits, .. } = self.analyzer;
        let may_split = split_depth < config.max_split_depth;
        let min_split_length = if may_split { (2 * config.min_chunk).into() } else { Millis::NEVER };
        let request = LeaseRequest { within: chunk, min_split_length, ..self.request.clone() };
        let mut has_waited = false;
        loop {
            let permit = chunk_permits.acquire().await;
            let mut releases = results.subscribe_releases();
            if self.deadline.is_some_and(|deadline| Timestamp::now() >= deadline) {
                return Ok(());
            }
            match results.claim(request.clone(), Timestamp::now()).await? {
                Claim::Done => return Ok(()),
                Claim::Granted(lease) => {
                    let can_split = lease.interval.length() >= min_split_length;
                    self.analyze_leased(lease, split_depth, can_split).await?;
                }
                Claim::Split(part) => {
                    drop(permit);
                    for half in part.halves() {
                        Box::pin(self.resolve_chunk(half, split_depth + 1)).await?;
                    }
                }
                Claim::Held(until) => {
                    drop(permit);
                    if !std::mem::replace(&mut has_waited, true) {
                        self.add_counters(&AnalysisCounters { in_progress_chunks: 1, ..Default::default() });
                    }
                    let until = until.min(self.deadline.unwrap_or(until));
                    let _ = tokio::time::timeout(until - Timestamp::now(), releases.changed()).await;
                }
            }
        }
    }

    async fn analyze_leased(
        &self,
        lease: Lease,
        split_depth: u32,
        can_split: bool,
    ) -> Result<(), StoreError> {
        let analyzer = self.analyzer;
        let question = &self.request.question;
        let chunk = lease.interval;
        self.add_counters(&AnalysisCounters { claimed_chunks: 1, ..AnalysisCounters::default() });
        let probe = || analyzer.models.vision_capabilities();
        let capabilities = self.capabilities.get_or_init(probe).await.as_ref();
        let requests = &Arc::<AtomicU32>::default();
        let attempt = ChunkAttempt {
            analyzer,
            question,
            lease: &lease,
            capabilities,
            split_depth,
            can_split,
            requests,
        };
        let outcome = tokio::select! {
            outcome = attempt.run() => outcome?,
            () = lease.keep_alive() => return Ok(()),
        };
        let attempts = requests.load(Ordering::Relaxed).into();
        let mut counters = AnalysisCounters { attempts, ..AnalysisCounters::default() };
        let failure = outcome.failure.clone();
        let observations = outcome.findings.len() as u64;
        if lease.end(outcome).await? {
            counters.observations = observations;
            if let Some(failure) = failure {
                let recording = question.recording.as_str();
                tracing::warn!(recording, %chunk, class = %failure.class, "{}", failure.message);
                counters.failed_chunks = 1;
                counters.failures = [(failure.class, 1)].into();
            } else {
                counters.succeeded_chunks = 1;
                counters.analyzed_seconds = chunk.length();
                self.analyzed.lock().insert(chunk);
            }
        }
        self.add_counters(&counters);
        Ok(())
    }
}
