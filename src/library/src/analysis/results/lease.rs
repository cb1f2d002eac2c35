//! Taking an interval to work on, and ending that work.

use std::time::Duration;

use base::clock::Timestamp;
use base::picture::EncodedImage;
use base::store::StoreError;
use models::FailureClass;
use rusqlite::{Connection, params};
use uuid::Uuid;

use super::ResultStore;
use super::query::{self, ChunkRow, Degraded, RowStatus};
use crate::analysis::question::{Question, fingerprint};
use crate::recording::{Interval, Intervals, Millis, catalog};

/// A lease is renewed after a third of this.
pub(super) const LEASE_DURATION: Duration = Duration::from_secs(60);

/// What a caller would work on, and on which terms.
#[derive(Debug, Clone)]
pub struct LeaseRequest {
    pub question: Question,
    pub within: Interval,
    /// What has failed since then is not tried again, whoever tried it.
    pub asked_at: Timestamp,
    /// Whether to try again what has failed for good.
    pub retry_permanent: bool,
    /// How long an interval must be for the caller to take it in halves.
    pub min_split_length: Millis,
}

pub enum Claim {
    Granted(Lease),
    /// This part has been too much before. Its halves are to be claimed.
    Split(Interval),
    /// All that is left is in other hands, until then at least.
    Held(Timestamp),
    Done,
}

#[derive(Debug, Clone)]
pub struct Finding {
    pub interval: Interval,
    pub summary: String,
    pub confidence: Option<f64>,
    /// A JPEG.
    pub evidence: Option<EncodedImage>,
}

#[derive(Debug, Clone)]
pub struct ChunkFailure {
    pub class: FailureClass,
    pub message: String,
    pub is_split: bool,
}

/// With a failure, the rest is what the last resort gave.
#[derive(Debug, Clone, Default)]
pub struct ChunkOutcome {
    pub summary: Option<String>,
    pub findings: Vec<Finding>,
    pub model: Option<String>,
    pub degraded: Option<Degraded>,
    pub failure: Option<ChunkFailure>,
}

/// Dropping it gives the interval back.
pub struct Lease {
    pub interval: Interval,
    /// Whether an earlier attempt has been to the last resort already.
    pub has_fallback: bool,
    /// `None` once it has ended.
    state: Option<LeaseState>,
}

#[derive(Clone)]
struct LeaseState {
    results: ResultStore,
    row_id: i64,
    owner: String,
}

impl ResultStore {
    /// The first part of the bid that is free. Nothing is left of a recording that has been deleted.
    pub async fn claim(&self, bid: LeaseRequest, now: Timestamp) -> Result<Claim, StoreError> {
        let results = self.clone();
        // The lease is made inside, so that it is given back even if the caller has gone meanwhile.
        self.store.transact(move |db| claim(db, results, &bid, now)).await
    }
}

fn claim(
    db: &Connection,
    results: ResultStore,
    bid: &LeaseRequest,
    now: Timestamp,
) -> rusqlite::Result<Claim> {
    let rows = query::chunk_rows(db, &bid.question, bid.within)?;
    let is_held = |row: &&ChunkRow| row.status == RowStatus::Running && row.lease_end > Some(now);
    let is_settled = |row: &&ChunkRow| match row.status {
        RowStatus::Succeeded => true,
        RowStatus::Running => false,
        _ if row.is_split || row.class == Some(FailureClass::Cancelled) => false,
        status => {
            row.lease_end >= Some(bid.asked_at)
                || status == RowStatus::PermanentFailed && !bid.retry_permanent
        }
    };
    let taken = rows.iter().filter(|row| is_held(row) || is_settled(row)).map(|row| row.interval);
    let gaps = catalog::gaps(db, &bid.question.recording, bid.within)?;
    let free = Intervals::from(bid.within).without(taken).without(query::excluded_intervals(&gaps));
    let Some(interval) = free.iter().find(|&interval| query::has_frames(interval, &gaps)) else {
        return Ok(rows
            .iter()
            .filter(is_held)
            .filter_map(|row| row.lease_end)
            .min()
            .map_or(Claim::Done, Claim::Held));
    };
    let earlier = rows.iter().find(|row| row.interval == interval);
    if earlier.is_some_and(|row| row.is_split) && interval.length() >= bid.min_split_length {
        return Ok(Claim::Split(interval));
    }
    for lapsed in rows.iter().filter(|row| row.status == RowStatus::Running && !is_held(row)) {
        let void = "UPDATE analysis_segments SET status = 'retryable_failed', error_category = 'cancelled',
            lease_owner = NULL WHERE id = ?";
        db.execute(void, [lapsed.id])?;
    }
    let upsert = "INSERT INTO analysis_segments (recording, query_key, query_text, modality, start_ms, end_ms, status,
            lease_owner, lease_expires_at, attempt_count, source_generation, created_at, updated_at)
        SELECT id, ?2, ?3, ?4, ?5, ?6, 'running', ?7, ?8, 1, generation, ?9, ?9 FROM recordings WHERE id = ?1
        ON CONFLICT DO UPDATE SET status = 'running', lease_owner = ?7, lease_expires_at = ?8, is_split = FALSE,
            attempt_count = attempt_count + 1, source_generation = excluded.source_generation, updated_at = ?9
        RETURNING id";
    let (Question { recording, text, key, modality }, owner) = (&bid.question, Uuid::new_v4().to_string());
    let (Interval { start, end }, expiry) = (interval, (now + LEASE_DURATION).milliseconds());
    let values =
        params![recording, key, text, modality, start, end, owner, expiry, Timestamp::now().to_unix_millis()];
    let segment = db.prepare(upsert)?.query_map(values, |row| row.get(0))?.next().transpose()?;
    let has_fallback = earlier.is_some_and(|row| row.summary.is_some());
    let lease = |segment| Lease {
        interval,
        has_fallback,
        state: Some(LeaseState { results, row_id: segment, owner }),
    };
    Ok(segment.map(lease).map_or(Claim::Done, Claim::Granted))
}

impl Lease {
    /// Renews the lease, and returns if it is lost: its time has been forgotten, or another has it.
    pub async fn keep_alive(&self) {
        loop {
            tokio::time::sleep(LEASE_DURATION / 3).await;
            if matches!(self.renew(Timestamp::now()).await, Ok(false)) {
                return;
            }
        }
    }

    pub(super) async fn renew(&self, now: Timestamp) -> Result<bool, StoreError> {
        let LeaseState { results, row_id: segment, owner } =
            self.state.clone().expect("ending consumes the lease");
        let renew = "UPDATE analysis_segments SET lease_expires_at = ? WHERE id = ? AND lease_owner = ?";
        let values = ((now + LEASE_DURATION).milliseconds(), segment, owner);
        Ok(results.store.transact(|db| db.execute(renew, values)).await? > 0)
    }

    /// Gives whether it was stored, which it is not if the lease has been lost.
    pub async fn end(mut self, outcome: ChunkOutcome) -> Result<bool, StoreError> {
        self.state.take().expect("ending consumes the lease").end(outcome).await
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let (Some(tenure), Ok(runtime)) = (self.state.take(), tokio::runtime::Handle::try_current()) {
            let (class, message) = (FailureClass::Cancelled, "the analysis was cancelled".into());
            let failure = Some(ChunkFailure { class, message, is_split: false });
            runtime.spawn(tenure.end(ChunkOutcome { failure, ..ChunkOutcome::default() }));
        }
    }
}

impl LeaseState {
    async fn end(self, outcome: ChunkOutcome) -> Result<bool, StoreError> {
        let store = self.results.store.clone();
        // Whoever is woken reads after this transaction, since there is one connection.
        store
            .transact(move |db| self.commit(db, &outcome).inspect(|_| self.results.released.send_replace(())))
            .await
    }

    fn commit(&self, db: &Connection, outcome: &ChunkOutcome) -> rusqlite::Result<bool> {
        let ChunkOutcome { summary, findings, model, degraded, failure } = outcome;
        let (status, ended) = match failure {
            None => (RowStatus::Succeeded, None),
            Some(ChunkFailure { class, is_split: false, .. }) if class.is_permanent() => {
                (RowStatus::PermanentFailed, Some(Timestamp::now()))
            }
            Some(_) => (RowStatus::RetryableFailed, Some(Timestamp::now())),
        };
        let update = "UPDATE analysis_segments SET status = ?3, lease_owner = NULL, lease_expires_at = ?4,
                summary = coalesce(?5, summary), degraded = iif(?5 IS NULL, degraded, ?6), model_name = ?7,
                error_category = ?8, error = ?9, is_split = ?10, updated_at = ?11
            WHERE id = ?1 AND lease_owner = ?2";
        let (class, error) = failure.as_ref().map(|it| (it.class, &it.message)).unzip();
        let (ended, is_split) =
            (ended.map(Timestamp::milliseconds), failure.as_ref().is_some_and(|it| it.is_split));
        let values = params![
            self.row_id,
            self.owner,
            status,
            ended,
            summary,
            degraded,
            model,
            class,
            error,
            is_split,
            Timestamp::now().to_unix_millis()
        ];
        if db.execute(update, values)? == 0 {
            return Ok(false);
        }
        if failure.is_none() {
            let supersede = "DELETE FROM analysis_observations WHERE is_degraded AND segment IN (
                SELECT old.id FROM analysis_segments AS old JOIN analysis_segments AS new USING (recording, query_key, modality)
                WHERE new.id = ? AND old.start_ms < new.end_ms AND old.end_ms > new.start_ms)";
            db.execute(supersede, [self.row_id])?;
        }
        for Finding { interval, summary, confidence, evidence } in findings {
            let (id, Interval { start, end }) =
                (&fingerprint(&(self.row_id, interval, summary))[..32], interval);
            let values = params![
                id,
                self.row_id,
                start,
                end,
                summary,
                confidence,
                failure.is_some(),
                Timestamp::now().to_unix_millis()
            ];
            db.execute(
                "INSERT OR IGNORE INTO analysis_observations VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                values,
            )?;
            if let Some(picture) = evidence {
                db.execute(
                    "INSERT OR IGNORE INTO analysis_evidence VALUES (?, ?)",
                    params![id, &picture.bytes[..]],
                )?;
            }
        }
        let trim = "DELETE FROM analysis_evidence WHERE rowid = (SELECT min(rowid) FROM analysis_evidence)
            AND (SELECT total(length(picture)) FROM analysis_evidence) > ?";
        while db.execute(trim, [self.results.max_evidence_bytes as i64])? > 0 {}
        Ok(true)
    }
}
