//! Stores every question that has been asked of each recording, and the results for each chunk.
//!
//! Invariants:
//! - A question's succeeded and running chunks never overlap. A claim takes only what is free, in one
//!   transaction.
//! - Only the holder of a chunk's lease can end it, and its observations are stored in the same transaction.
//!
//! A lease lasts while its holder renews it. It is timed on the capture clock, which means nothing after a
//! restart, so opening the store cancels every lease. Opening also lets permanent failures be retried, since
//! the configuration may have changed.

mod lease;
mod query;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use base::store::{Store, StoreError};
pub use lease::{ChunkError, ChunkOutcome, Claim, Finding, Lease, LeaseRequest};
use picture::{EncodedImage, ImageFormat};
use protocol::RecordingId;
pub use query::{
    ChunkRow, Degradation, Observation, QueryCoverage, QuestionState, RowStatus, excluded_intervals,
    has_frames,
};
use rusqlite::{OptionalExtension, params};
use tokio::sync::watch;

use crate::recording::{Interval, Recording};

#[derive(Clone)]
pub struct ResultStore {
    store: Store,
    /// Above this limit the oldest evidence images are deleted. Their observations stay.
    max_evidence_bytes: u64,
    /// This is notified whenever a lease ends.
    released: Arc<watch::Sender<()>>,
}

impl ResultStore {
    pub async fn open(store: Store, max_evidence_bytes: u64) -> Result<Self, StoreError> {
        let cancel_leases = "UPDATE analysis_segments SET lease_owner = NULL, lease_expires_at = NULL,
                status = 'retryable_failed', error_category = coalesce(error_category, 'cancelled')
            WHERE lease_expires_at NOT NULL";
        store.write_or_defer(move |db| db.execute_batch(cancel_leases)).await?;
        Ok(Self { store, max_evidence_bytes, released: Arc::default() })
    }

    /// Call this before claiming, so that no release is missed.
    pub fn subscribe_releases(&self) -> watch::Receiver<()> {
        self.released.subscribe()
    }

    pub async fn evidence(
        &self,
        recording: RecordingId,
        observation: String,
    ) -> Result<Option<EncodedImage>, StoreError> {
        let select = "SELECT picture FROM analysis_evidence
            JOIN analysis_observations AS seen ON seen.id = observation
            JOIN analysis_segments AS segments ON segments.id = segment
            WHERE recording = ? AND observation = ?";
        let jpeg = |row: &rusqlite::Row<'_>| {
            Ok(EncodedImage { format: ImageFormat::Jpeg, bytes: row.get::<_, Vec<u8>>(0)?.into() })
        };
        self.store.transact(move |db| db.query_row(select, (recording, observation), jpeg).optional()).await
    }

    pub async fn cached_answer(
        &self,
        recording: &RecordingId,
        key: &str,
    ) -> Result<Option<String>, StoreError> {
        let select = "SELECT answer FROM analysis_answers WHERE recording = ? AND key = ?";
        let values = (recording.clone(), key.to_owned());
        self.store.transact(|db| db.query_row(select, values, |row| row.get(0)).optional()).await
    }

    /// Does nothing if a part of the recording has been forgotten since it was read.
    pub async fn store_answer(
        &self,
        recording: &Recording,
        key: String,
        interval: Interval,
        answer: String,
    ) -> Result<(), StoreError> {
        let insert = "INSERT OR IGNORE INTO analysis_answers SELECT id, ?, ?, ?, ? FROM recordings WHERE id = ? AND erasures = ?";
        let id = recording.id.clone();
        let erasures = recording.erasures;
        let insert = move |db: &rusqlite::Connection| {
            db.execute(insert, params![key, interval.start, interval.end, answer, id, erasures])
        };
        self.store.transact(insert).await.map(drop)
    }
}
