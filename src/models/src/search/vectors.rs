//! Embeds passages and searches them by meaning, when an embeddings host is configured and reachable.

use std::time::Duration;

use protocol::PassageId;
use rusqlite::{Connection, Result, params};

use super::indexer::{VectorError, VectorTable, embed_batch, embed_forever};
use super::{Collection, Search};
use crate::Priority;

const BATCH_SIZE: i64 = 16;
/// Only this many of the newest passages are compared, because the scan blocks the database.
const MAX_COMPARED: i64 = 20_000;
/// Unrelated sentences lie further apart than this.
pub const MAX_COSINE_DISTANCE: f64 = 0.75;
const SEARCH_TIMEOUT: Duration = Duration::from_secs(3);

/// The passages of one collection, or of all.
#[derive(Clone, Copy)]
struct Passages(Option<Collection>);

/// Returns no ids after an error or a timeout, which leaves the ranking to keyword search.
pub async fn nearest_or_empty<Id>(nearest: impl Future<Output = Result<Vec<Id>, VectorError>>) -> Vec<Id> {
    match tokio::time::timeout(SEARCH_TIMEOUT, nearest).await {
        Ok(Ok(ids)) => return ids,
        Ok(Err(error)) => tracing::warn!("searching by words alone: {error}"),
        Err(_) => tracing::warn!("searching by words alone: the embeddings host is slow"),
    }
    Vec::new()
}

impl Search {
    /// Embeds each passage that has no vector from the current model. Never returns.
    pub async fn run_indexer(&self) {
        embed_forever(&self.store, &self.embedder, Passages(None), || self.added.notified()).await;
    }

    /// Returns the ids of the nearest passages, nearest first.
    pub(super) async fn nearest(
        &self,
        collection: Collection,
        text: &str,
        limit: i64,
    ) -> Result<Vec<PassageId>, VectorError> {
        let embedder = &self.embedder;
        // The newest passages are the most likely to be asked for, so they are embedded first.
        if embed_batch(&self.store, embedder, Passages(Some(collection)), Priority::Conversation).await? > 0 {
            self.added.notify_one();
        }
        let model = embedder.model().await?;
        let vector =
            to_blob(&embedder.embed(&model, vec![text.into()], Priority::Conversation).await?.concat());
        let select = "SELECT id FROM (
                SELECT id, CASE WHEN length(vector) = length(?1) THEN vec_distance_cosine(vector, ?1) END AS distance
                FROM passages WHERE collection = ?2 AND vector_model = ?3 ORDER BY id DESC LIMIT ?6
            ) WHERE distance < ?4 ORDER BY distance LIMIT ?5";
        let ids = self.store.transact(move |db| {
            let values = params![vector, collection, model, MAX_COSINE_DISTANCE, limit, MAX_COMPARED];
            db.prepare(select)?.query_map(values, |row| row.get(0))?.collect()
        });
        Ok(ids.await?)
    }
}

impl VectorTable for Passages {
    const RETRY_DELAY: Duration = Duration::from_secs(30);

    fn drop_stale(db: &Connection, model: &str) -> Result<()> {
        // Unlike `!=`, this can use the index.
        let update = "UPDATE passages SET vector_model = NULL, vector = NULL WHERE vector_model < ?1 OR vector_model > ?1";
        db.execute(update, [model]).map(drop)
    }

    fn next_batch(self, db: &Connection) -> Result<Vec<(i64, String)>> {
        let select = "SELECT id, text FROM passages INDEXED BY passages_without_vector
            WHERE vector_model IS NULL AND collection = ifnull(?, collection) ORDER BY id DESC LIMIT ?";
        db.prepare(select)?.query_map((self.0, BATCH_SIZE), |row| row.try_into())?.collect()
    }

    fn put(db: &Connection, id: i64, _: &str, model: &str, vector: &[f32]) -> Result<()> {
        let update = "UPDATE passages SET vector = ?, vector_model = ? WHERE id = ?";
        db.execute(update, (to_blob(vector), model, id)).map(drop)
    }
}

fn to_blob(vector: &[f32]) -> Vec<u8> {
    vector.iter().flat_map(|number| number.to_le_bytes()).collect()
}
