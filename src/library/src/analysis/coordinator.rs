//! The coordinator: one question's way through the chunks that it lacks.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use base::clock::Timestamp;
use base::store::StoreError;
use futures_util::{StreamExt, TryStreamExt, stream};
use models::Capabilities;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::attempt::ChunkAttempt;
use super::counters::AnalysisCounters;
use super::grid::ChunkGrid;
use super::question::Question;
use super::results::{
    ChunkOutcome, Claim, Lease, LeaseRequest, QuestionState, RowStatus, excluded_intervals,
};
use super::{AnalysisProgress, Analyzer};
use crate::recording::{Interval, Intervals, Millis};

pub struct Coordinator<'a> {
    analyzer: &'a Analyzer,
    /// For the whole interval; each chunk narrows it.
    request: LeaseRequest,
    /// No chunk is begun, or waited for, after this.
    deadline: Option<Timestamp>,
    capabilities: OnceCell<Option<Capabilities>>,
    /// The chunks that this inquiry has paid for.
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
        let bid = LeaseRequest {
            question,
            within,
            asked_at: Timestamp::now(),
            retry_permanent,
            min_split_length: Millis::NEVER,
        };
        Self {
            analyzer,
            request: bid,
            deadline,
            capabilities: OnceCell::new(),
            analyzed: Mutex::default(),
            counters: Mutex::default(),
        }
    }

    /// Works through what `ledger` lacks, and gives whether there was anything.
    pub async fn run(
        &self,
        ledger: &QuestionState,
        grid: ChunkGrid,
        progress: &(dyn Fn(AnalysisProgress) + Sync),
    ) -> Result<bool, StoreError> {
        let covered =
            ledger.rows.iter().filter(|row| row.status == RowStatus::Succeeded).map(|row| row.interval);
        let missing =
            Intervals::from(self.request.within).without(covered).without(excluded_intervals(&ledger.gaps));
        let total_seconds = self.request.within.length();
        let mut done_seconds = total_seconds - missing.length();
        progress(AnalysisProgress { done_seconds, total_seconds });
        let settle = |chunk| async move { self.resolve_chunk(chunk, 0).await.map(|()| chunk) };
        let mut settled = stream::iter(grid.chunks(&missing))
            .map(settle)
            .buffer_unordered(self.analyzer.config.parallel_chunks);
        while let Some(chunk) = settled.try_next().await? {
            done_seconds = done_seconds + chunk.length();
            progress(AnalysisProgress { done_seconds, total_seconds });
        }
        Ok(!missing.is_empty())
    }

    pub fn has_analyzed(&self, chunk: Interval) -> bool {
        self.analyzed.lock().contains(&chunk)
    }

    /// Counts in the service's totals at once, so that status follows a long question.
    pub fn add_counters(&self, more: &AnalysisCounters) -> AnalysisCounters {
        self.analyzer.totals.lock().counters.add(more);
        let mut counters = self.counters.lock();
        counters.add(more);
        counters.clone()
    }

    /// Returns once every part of a chunk has succeeded or failed, in whoever's hands.
    async fn resolve_chunk(&self, chunk: Interval, split_depth: u32) -> Result<(), StoreError> {
        let Analyzer { results, config, chunk_permits: places, .. } = self.analyzer;
        let may_halve = split_depth < config.max_split_depth;
        let min_split_length = if may_halve { (2 * config.min_chunk).into() } else { Millis::NEVER };
        let (bid, mut has_waited) =
            (LeaseRequest { within: chunk, min_split_length, ..self.request.clone() }, false);
        loop {
            let (place, mut releases) = (places.acquire().await, results.subscribe_releases());
            if self.deadline.is_some_and(|deadline| Timestamp::now() >= deadline) {
                return Ok(());
            }
            match results.claim(bid.clone(), Timestamp::now()).await? {
                Claim::Done => return Ok(()),
                Claim::Granted(lease) => {
                    let can_split = lease.interval.length() >= min_split_length;
                    self.analyze_leased(lease, split_depth, can_split).await?;
                }
                Claim::Split(part) => {
                    drop(place);
                    for half in part.halves() {
                        Box::pin(self.resolve_chunk(half, split_depth + 1)).await?;
                    }
                }
                Claim::Held(until) => {
                    drop(place);
                    if !std::mem::replace(&mut has_waited, true) {
                        self.add_counters(&AnalysisCounters {
                            in_progress_chunks: 1,
                            ..AnalysisCounters::default()
                        });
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
        let (analyzer, question, chunk) = (self.analyzer, &self.request.question, lease.interval);
        self.add_counters(&AnalysisCounters { claimed_chunks: 1, ..AnalysisCounters::default() });
        let viewer = self
            .capabilities
            .get_or_init(async || analyzer.models.as_ref()?.vision_capabilities().await)
            .await
            .as_ref();
        let requests = &Arc::<AtomicU32>::default();
        let attempt = ChunkAttempt {
            analyzer,
            question,
            lease: &lease,
            capabilities: viewer,
            split_depth,
            can_split,
            requests,
        };
        let outcome = tokio::select! {
            outcome = attempt.run() => outcome?,
            () = lease.keep_alive() => return Ok(()),
        };
        let mut tally = AnalysisCounters {
            attempts: requests.load(Ordering::Relaxed).into(),
            ..AnalysisCounters::default()
        };
        let ChunkOutcome { failure, findings, .. } = outcome.clone();
        if lease.end(outcome).await? {
            tally.observations = findings.len() as u64;
            if let Some(failure) = failure {
                tracing::warn!(recording = question.recording, %chunk, class = %failure.class, "{}", failure.message);
                (tally.failed_chunks, tally.failures) = (1, [(failure.class, 1)].into());
            } else {
                (tally.succeeded_chunks, tally.analyzed_seconds) = (1, chunk.length());
                self.analyzed.lock().insert(chunk);
            }
        }
        self.add_counters(&tally);
        Ok(())
    }
}
