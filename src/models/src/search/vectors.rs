//! Embeds passages and searches them by meaning, when an embeddings host is configured and reachable.

use std::time::Duration;

use base::store::StoreError;
use protocol::PassageId;
use rusqlite::params;

use super::{Collection, Search};
use crate::{Embedder, ModelError, Priority};

const BATCH_SIZE: i64 = 16;
/// Only this many of the newest passages are compared, because the scan blocks the database.
const MAX_COMPARED: i64 = 20_000;
/// Unrelated sentences lie further apart than this.
pub const MAX_COSINE_DISTANCE: f64 = 0.75;
const SEARCH_TIMEOUT: Duration = Duration::from_secs(3);
const RETRY_DELAY: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum VectorError {
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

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
        let Some(embedder) = &self.embedder else { return std::future::pending().await };
        loop {
            match self.embed_batch(embedder, None, Priority::Indexing).await {
                Ok(0) => self.added.notified().await,
                Ok(_) => {}
                Err(error) => {
                    tracing::debug!("passages wait for their vectors: {error}");
                    tokio::time::sleep(RETRY_DELAY).await;
                }
            }
        }
    }

    /// Returns the ids of the nearest passages, nearest first.
    pub(super) async fn nearest(
        &self,
        embedder: &Embedder,
        collection: Collection,
        text: &str,
        limit: i64,
    ) -> Result<Vec<PassageId>, VectorError> {
        // The newest passages are the most likely to be asked for, so they are embedded first.
        if self.embed_batch(embedder, Some(collection), Priority::Conversation).await? > 0 {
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

    /// Embeds the newest passages without a vector, in one collection or in all, and returns their number.
    async fn embed_batch(
        &self,
        embedder: &Embedder,
        only: Option<Collection>,
        priority: Priority,
    ) -> Result<usize, VectorError> {
        let model = embedder.model().await?;
        self.drop_stale_vectors(&model).await?;
        let select = "SELECT id, text FROM passages INDEXED BY passages_without_vector
            WHERE vector_model IS NULL AND collection = ifnull(?, collection) ORDER BY id DESC LIMIT ?";
        let values = (only, BATCH_SIZE);
        let read = |row: &rusqlite::Row<'_>| Ok((row.get::<_, i64>(0)?, row.get::<_, String>(1)?));
        let pending = self.store.transact(move |db| db.prepare(select)?.query_map(values, read)?.collect());
        let (ids, texts): (Vec<_>, Vec<_>) = pending.await?;
        let count = ids.len();
        if count > 0 {
            let vectors = embedder.embed(&model, texts, priority).await?;
            let update = "UPDATE passages SET vector = ?, vector_model = ? WHERE id = ?";
            let mut rows = ids.into_iter().zip(vectors);
            let write = move |db: &rusqlite::Connection| {
                rows.try_for_each(|(id, vector)| {
                    db.execute(update, params![to_blob(&vector), model, id]).map(drop)
                })
            };
            self.store.transact(write).await?;
        }
        Ok(count)
    }

    async fn drop_stale_vectors(&self, model: &str) -> Result<(), StoreError> {
        // Unlike `!=`, this can use the index.
        let update = "UPDATE passages SET vector_model = NULL, vector = NULL WHERE vector_model < ?1 OR vector_model > ?1";
        let model = model.to_owned();
        self.store.transact(move |db| db.execute(update, [model]).map(drop)).await
    }
}

fn to_blob(vector: &[f32]) -> Vec<u8> {
    vector.iter().flat_map(|number| number.to_le_bytes()).collect()
}
