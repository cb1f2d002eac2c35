//! Keeps a table's vectors up with its texts and with the embeddings model.

use std::time::Duration;

use base::store::{Store, StoreError};
use rusqlite::{Connection, Result};

use crate::{Embedder, ModelError, Priority};

#[derive(Debug, thiserror::Error)]
pub enum VectorError {
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Some stored texts, and the place where their vectors are kept.
pub trait VectorTable: Copy + Send + Sync + 'static {
    const RETRY_DELAY: Duration;

    /// Drops the vectors that another model made.
    fn drop_stale(db: &Connection, model: &str) -> Result<()>;

    /// Returns the ids and texts of one batch that lacks vectors.
    fn next_batch(self, db: &Connection) -> Result<Vec<(i64, String)>>;

    fn put(db: &Connection, id: i64, text: &str, model: &str, vector: &[f32]) -> Result<()>;
}

/// Embeds batch after batch, and waits for `more` whenever none is left. Never returns.
pub async fn embed_forever<T: VectorTable, F: Future>(
    store: &Store,
    embedder: &Embedder,
    table: T,
    more: impl Fn() -> F,
) {
    let work = || async {
        loop {
            match embed_batch(store, embedder, table, Priority::Indexing).await {
                Ok(0) => _ = more().await,
                Ok(_) => {}
                Err(error) => {
                    tracing::debug!("texts wait for their vectors: {error}");
                    tokio::time::sleep(T::RETRY_DELAY).await;
                }
            }
        }
    };
    embedder.with_each_host(work).await;
}

/// Embeds one batch, and returns its size.
pub async fn embed_batch<T: VectorTable>(
    store: &Store,
    embedder: &Embedder,
    table: T,
    priority: Priority,
) -> Result<usize, VectorError> {
    let model = embedder.model().await?;
    let name = model.clone();
    let batch =
        store.transact(move |db| T::drop_stale(db, &name).and_then(|()| table.next_batch(db))).await?;
    let count = batch.len();
    if count > 0 {
        let texts = batch.iter().map(|(_, text)| text.clone()).collect();
        let mut rows = batch.into_iter().zip(embedder.embed(&model, texts, priority).await?);
        let write = move |db: &Connection| {
            rows.try_for_each(|((id, text), vector)| T::put(db, id, &text, &model, &vector))
        };
        store.transact(write).await?;
    }
    Ok(count)
}
