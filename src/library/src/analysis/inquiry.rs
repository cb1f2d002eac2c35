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

use super::attempt::Attempt;
use super::board::{Bid, Claim, Lease, Ledger, Outcome, Status, hidden};
use super::counters::Counters;
use super::grid::Grid;
use super::question::Question;
use super::{Advance, Analyst};
use crate::recording::{Interval, Intervals, Millis};

pub struct Inquiry<'a> {
    analyst: &'a Analyst,
    /// For the whole interval; each chunk narrows it.
    bid: Bid,
    /// No chunk is begun, or waited for, after this.
    deadline: Option<Timestamp>,
    viewer: OnceCell<Option<Capabilities>>,
    /// The chunks that this inquiry has paid for.
    paid: Mutex<BTreeSet<Interval>>,
    counters: Mutex<Counters>,
}

impl<'a> Inquiry<'a> {
    pub fn new(
        analyst: &'a Analyst,
        question: Question,
        within: Interval,
        insists: bool,
        deadline: Option<Timestamp>,
    ) -> Self {
        let bid =
            Bid { question, within, asked_at: Timestamp::now(), insists, divisible_from: Millis::NEVER };
        Self {
            analyst,
            bid,
            deadline,
            viewer: OnceCell::new(),
            paid: Mutex::default(),
            counters: Mutex::default(),
        }
    }

    /// Works through what `ledger` lacks, and gives whether there was anything.
    pub async fn pursue(
        &self,
        ledger: &Ledger,
        grid: Grid,
        progress: &(dyn Fn(Advance) + Sync),
    ) -> Result<bool, StoreError> {
        let covered =
            ledger.rows.iter().filter(|row| row.status == Status::Succeeded).map(|row| row.interval);
        let missing = Intervals::from(self.bid.within).without(covered).without(hidden(&ledger.gaps));
        let total_seconds = self.bid.within.length();
        let mut done_seconds = total_seconds - missing.length();
        progress(Advance { done_seconds, total_seconds });
        let settle = |chunk| async move { self.settle(chunk, 0).await.map(|()| chunk) };
        let mut settled = stream::iter(grid.chunks(&missing))
            .map(settle)
            .buffer_unordered(self.analyst.config.parallel_chunks);
        while let Some(chunk) = settled.try_next().await? {
            done_seconds = done_seconds + chunk.length();
            progress(Advance { done_seconds, total_seconds });
        }
        Ok(!missing.is_empty())
    }

    pub fn has_paid_for(&self, chunk: Interval) -> bool {
        self.paid.lock().contains(&chunk)
    }

    /// Counts in the service's totals at once, so that status follows a long question.
    pub fn count(&self, more: &Counters) -> Counters {
        self.analyst.totals.lock().counters.add(more);
        let mut counters = self.counters.lock();
        counters.add(more);
        counters.clone()
    }

    /// Returns once every part of a chunk has succeeded or failed, in whoever's hands.
    async fn settle(&self, chunk: Interval, halvings: u32) -> Result<(), StoreError> {
        let Analyst { board, config, places, .. } = self.analyst;
        let may_halve = halvings < config.max_split_depth;
        let divisible_from = if may_halve { (2 * config.least_chunk).into() } else { Millis::NEVER };
        let (bid, mut has_waited) = (Bid { within: chunk, divisible_from, ..self.bid.clone() }, false);
        loop {
            let (place, mut releases) = (places.acquire().await, board.releases());
            if self.deadline.is_some_and(|deadline| Timestamp::now() >= deadline) {
                return Ok(());
            }
            match board.claim(bid.clone(), Timestamp::now()).await? {
                Claim::Settled => return Ok(()),
                Claim::Granted(lease) => {
                    let is_divisible = lease.interval.length() >= divisible_from;
                    self.work(lease, halvings, is_divisible).await?;
                }
                Claim::Split(part) => {
                    drop(place);
                    for half in part.halves() {
                        Box::pin(self.settle(half, halvings + 1)).await?;
                    }
                }
                Claim::Held(until) => {
                    drop(place);
                    if !std::mem::replace(&mut has_waited, true) {
                        self.count(&Counters { in_progress_chunks: 1, ..Counters::default() });
                    }
                    let until = until.min(self.deadline.unwrap_or(until));
                    let _ = tokio::time::timeout(until - Timestamp::now(), releases.changed()).await;
                }
            }
        }
    }

    async fn work(&self, lease: Lease, halvings: u32, is_divisible: bool) -> Result<(), StoreError> {
        let (analyst, question, chunk) = (self.analyst, &self.bid.question, lease.interval);
        self.count(&Counters { claimed_chunks: 1, ..Counters::default() });
        let viewer = self.viewer.get_or_init(async || analyst.models.as_ref()?.viewer().await).await.as_ref();
        let requests = &Arc::<AtomicU32>::default();
        let attempt = Attempt { analyst, question, lease: &lease, viewer, halvings, is_divisible, requests };
        let outcome = tokio::select! {
            outcome = attempt.make() => outcome?,
            () = lease.keep() => return Ok(()),
        };
        let mut tally = Counters { attempts: requests.load(Ordering::Relaxed).into(), ..Counters::default() };
        let Outcome { failure, findings, .. } = outcome.clone();
        if lease.end(outcome).await? {
            tally.observations = findings.len() as u64;
            if let Some(failure) = failure {
                tracing::warn!(recording = question.recording, %chunk, class = %failure.class, "{}", failure.message);
                (tally.failed_chunks, tally.failures) = (1, [(failure.class, 1)].into());
            } else {
                (tally.succeeded_chunks, tally.analyzed_seconds) = (1, chunk.length());
                self.paid.lock().insert(chunk);
            }
        }
        self.count(&tally);
        Ok(())
    }
}
