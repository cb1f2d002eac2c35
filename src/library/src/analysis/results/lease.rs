//! Leases intervals to callers for analysis, and commits their outcomes.

use std::time::Duration;

use base::clock::Timestamp;
use base::store::StoreError;
use picture::EncodedImage;
use protocol::{FailureClass, Millis, WallTime};
use rusqlite::{Connection, params};
use uuid::Uuid;

use super::ResultStore;
use super::query::{self, ChunkRow, Degradation, RowStatus};
use crate::analysis::question::{Question, fingerprint};
use crate::recording::{Interval, Intervals, catalog};

/// A lease is renewed after a third of this time.
pub(super) const LEASE_DURATION: Duration = Duration::from_secs(60);

/// The interval that a caller wants to analyse, and the conditions on it.
#[derive(Debug, Clone)]
pub struct LeaseRequest {
    pub question: Question,
    pub within: Interval,
    /// An interval that has failed since this time is not retried, whoever tried it.
    pub asked_at: Timestamp,
    /// Permanent failures are retried too.
    pub retry_permanent: bool,
    /// The caller will split only intervals of at least this length.
    pub min_split_length: Millis,
}

pub enum Claim {
    Granted(Lease),
    /// This interval was too large before, so its halves should be claimed instead.
    Split(Interval),
    /// Others hold leases on everything that is left. The first of them expires at this time.
    Held(Timestamp),
    Done,
}

#[derive(Debug, Clone)]
pub struct Finding {
    pub interval: Interval,
    pub summary: String,
    pub confidence: Option<f64>,
    /// The frame that shows the finding, as a JPEG.
    pub evidence: Option<EncodedImage>,
}

#[derive(Debug, Clone)]
pub struct ChunkError {
    pub class: FailureClass,
    pub message: String,
    pub is_split: bool,
}

impl ChunkError {
    pub fn new(class: FailureClass, message: impl ToString) -> Self {
        Self { class, message: message.to_string(), is_split: false }
    }
}

/// The result of an attempt. If there is a failure, the other fields come from the fallback.
#[derive(Debug, Default)]
pub struct ChunkOutcome {
    pub summary: Option<String>,
    pub findings: Vec<Finding>,
    pub model: Option<String>,
    pub degraded: Option<Degradation>,
    pub failure: Option<ChunkError>,
}

/// The exclusive right to analyse an interval. Dropping it releases the interval.
pub struct Lease {
    pub interval: Interval,
    /// An earlier attempt has already stored a fallback result.
    pub has_fallback: bool,
    /// This is `None` once the lease has ended.
    state: Option<LeaseState>,
}

#[derive(Clone)]
struct LeaseState {
    results: ResultStore,
    row_id: i64,
    owner: String,
}

impl ResultStore {
    /// Leases the first free part of the request. A deleted recording gives [`Claim::Done`].
    pub async fn claim(&self, request: LeaseRequest, now: Timestamp) -> Result<Claim, StoreError> {
        let results = self.clone();
        // The lease is made in the transaction, so that it is released even if the caller has gone.
        self.store.transact(move |db| claim(db, results, &request, now)).await
    }
}

fn claim(
    db: &Connection,
    results: ResultStore,
    request: &LeaseRequest,
    now: Timestamp,
) -> rusqlite::Result<Claim> {
    let rows = query::chunk_rows(db, &request.question, request.within)?;
    let is_held = |row: &&ChunkRow| row.status == RowStatus::Running && row.lease_end > Some(now);
    let is_done = |row: &&ChunkRow| match row.status {
        RowStatus::Succeeded => true,
        RowStatus::Running => false,
        _ if row.is_split || row.class == Some(FailureClass::Cancelled) => false,
        status => {
            row.lease_end >= Some(request.asked_at)
                || status == RowStatus::PermanentFailed && !request.retry_permanent
        }
    };
    let taken = rows.iter().filter(|row| is_held(row) || is_done(row)).map(|row| row.interval);
    let gaps = catalog::gaps(db, &request.question.recording, request.within)?;
    let free = Intervals::from(request.within).without(taken).without(query::excluded_intervals(&gaps));
    let Some(interval) = free.iter().find(|&interval| query::has_frames(interval, &gaps)) else {
        let first_expiry = rows.iter().filter(is_held).filter_map(|row| row.lease_end).min();
        return Ok(first_expiry.map_or(Claim::Done, Claim::Held));
    };
    let earlier = rows.iter().find(|row| row.interval == interval);
    if earlier.is_some_and(|row| row.is_split) && interval.length() >= request.min_split_length {
        return Ok(Claim::Split(interval));
    }
    for expired in rows.iter().filter(|row| row.status == RowStatus::Running && !is_held(row)) {
        let cancel = "UPDATE analysis_segments SET status = 'retryable_failed', error_category = 'cancelled',
            lease_owner = NULL WHERE id = ?";
        db.execute(cancel, [expired.id])?;
    }
    let upsert = "INSERT INTO analysis_segments (recording, query_key, query_text, modality, start_ms, end_ms, status,
            lease_owner, lease_expires_at, attempt_count, source_generation, created_at, updated_at)
        SELECT id, ?2, ?3, ?4, ?5, ?6, 'running', ?7, ?8, 1, generation, ?9, ?9 FROM recordings WHERE id = ?1
        ON CONFLICT DO UPDATE SET status = 'running', lease_owner = ?7, lease_expires_at = ?8, is_split = FALSE,
            attempt_count = attempt_count + 1, source_generation = excluded.source_generation, updated_at = ?9
        RETURNING id";
    let Question { recording, text, key, modality } = &request.question;
    let Interval { start, end } = interval;
    let owner = Uuid::new_v4().to_string();
    let expiry = (now + LEASE_DURATION).milliseconds();
    let values = params![recording, key, text, modality, start, end, owner, expiry, WallTime::now()];
    let row_id = db.prepare(upsert)?.query_map(values, |row| row.get(0))?.next().transpose()?;
    let has_fallback = earlier.is_some_and(|row| row.summary.is_some());
    let state = row_id.map(|row_id| LeaseState { results, row_id, owner });
    Ok(state
        .map_or(Claim::Done, |state| Claim::Granted(Lease { interval, has_fallback, state: Some(state) })))
}

impl Lease {
    /// Renews the lease until it is lost, because its interval was forgotten or another caller took it.
    pub async fn keep_alive(&self) {
        loop {
            tokio::time::sleep(LEASE_DURATION / 3).await;
            if matches!(self.renew(Timestamp::now()).await, Ok(false)) {
                return;
            }
        }
    }

    pub(super) async fn renew(&self, now: Timestamp) -> Result<bool, StoreError> {
        let LeaseState { results, row_id, owner } = self.state.clone().expect("ending consumes the lease");
        let renew = "UPDATE analysis_segments SET lease_expires_at = ? WHERE id = ? AND lease_owner = ?";
        let values = ((now + LEASE_DURATION).milliseconds(), row_id, owner);
        Ok(results.store.transact(|db| db.execute(renew, values)).await? > 0)
    }

    /// Stores the outcome unless the lease has been lost, and returns whether it did.
    pub async fn end(mut self, outcome: ChunkOutcome) -> Result<bool, StoreError> {
        self.state.take().expect("ending consumes the lease").end(outcome).await
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let (Some(state), Ok(runtime)) = (self.state.take(), tokio::runtime::Handle::try_current()) {
            let failure = Some(ChunkError::new(FailureClass::Cancelled, "the analysis was cancelled"));
            runtime.spawn(state.end(ChunkOutcome { failure, ..ChunkOutcome::default() }));
        }
    }
}

impl LeaseState {
    async fn end(self, outcome: ChunkOutcome) -> Result<bool, StoreError> {
        let store = self.results.store.clone();
        // There is only one connection, so a woken caller reads after this transaction has committed.
        store
            .transact(move |db| self.commit(db, &outcome).inspect(|_| self.results.released.send_replace(())))
            .await
    }

    fn commit(&self, db: &Connection, outcome: &ChunkOutcome) -> rusqlite::Result<bool> {
        let ChunkOutcome { summary, findings, model, degraded, failure } = outcome;
        let (status, ended) = match failure {
            None => (RowStatus::Succeeded, None),
            Some(ChunkError { class, is_split: false, .. }) if class.is_permanent() => {
                (RowStatus::PermanentFailed, Some(Timestamp::now()))
            }
            Some(_) => (RowStatus::RetryableFailed, Some(Timestamp::now())),
        };
        let update = "UPDATE analysis_segments SET status = ?3, lease_owner = NULL, lease_expires_at = ?4,
                summary = coalesce(?5, summary), degraded = iif(?5 IS NULL, degraded, ?6), model_name = ?7,
                error_category = ?8, error = ?9, is_split = ?10, updated_at = ?11
            WHERE id = ?1 AND lease_owner = ?2";
        let (class, error) = failure.as_ref().map(|it| (it.class, &it.message)).unzip();
        let ended = ended.map(Timestamp::milliseconds);
        let is_split = failure.as_ref().is_some_and(|it| it.is_split);
        let is_degraded = failure.is_some();
        let Self { row_id, owner, .. } = self;
        let now = WallTime::now();
        let values =
            params![row_id, owner, status, ended, summary, degraded, model, class, error, is_split, now];
        if db.execute(update, values)? == 0 {
            return Ok(false);
        }
        if failure.is_none() {
            let supersede = "DELETE FROM analysis_observations WHERE is_degraded AND segment IN (
                SELECT old.id FROM analysis_segments AS old JOIN analysis_segments AS new USING (recording, query_key, modality)
                WHERE new.id = ? AND old.start_ms < new.end_ms AND old.end_ms > new.start_ms)";
            db.execute(supersede, [row_id])?;
        }
        let insert = "INSERT OR IGNORE INTO analysis_observations VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
        let insert_evidence = "INSERT OR IGNORE INTO analysis_evidence VALUES (?, ?)";
        for Finding { interval, summary, confidence, evidence } in findings {
            let id = &fingerprint(&(row_id, interval, summary))[..32];
            let Interval { start, end } = interval;
            db.execute(insert, params![id, row_id, start, end, summary, confidence, is_degraded, now])?;
            if let Some(image) = evidence {
                db.execute(insert_evidence, params![id, &image.bytes[..]])?;
            }
        }
        let trim = "DELETE FROM analysis_evidence WHERE rowid = (SELECT min(rowid) FROM analysis_evidence)
            AND (SELECT total(length(picture)) FROM analysis_evidence) > ?";
        while db.execute(trim, [self.results.max_evidence_bytes as i64])? > 0 {}
        Ok(true)
    }
}
