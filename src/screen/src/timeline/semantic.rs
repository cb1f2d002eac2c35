//! Searches the timeline by embeddings, while an embeddings host is set and answers.
//!
//! A vector would take twenty times the space of its line, so only its sign bits are stored. They are
//! good enough to pick some candidates, whose full vectors are then requested again.

use std::ops::Range;
use std::time::Duration;

use base::store::Store;
use models::search::{MAX_COSINE_DISTANCE, VectorError, VectorTable, embed_batch, embed_forever};
use models::{Embedder, Priority};
use protocol::WallTime;
use rusqlite::{Connection, Result, params};

use super::search;

const BATCH_SIZE: i64 = 32;
const MAX_CANDIDATES: i64 = 24;
/// A search compares this many texts, back from the end of its span.
const MAX_COMPARED_TEXTS: i64 = 100_000;
const IDLE_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
struct TimelineTexts;

/// Embeds new texts as they are stored.
pub async fn run_indexer(store: &Store, embedder: &Embedder) {
    embed_forever(store, embedder, TimelineTexts, || tokio::time::sleep(IDLE_INTERVAL)).await;
}

/// Returns the ids of the texts that are near `text` in meaning, nearest first.
pub async fn nearest(
    store: &Store,
    embedder: &Embedder,
    text: &str,
    span: Range<WallTime>,
) -> Result<Vec<i64>, VectorError> {
    embed_batch(store, embedder, TimelineTexts, Priority::Conversation).await?;
    let model = embedder.model().await?;
    let query_vector = embedder.embed(&model, vec![text.into()], Priority::Conversation).await?.concat();
    let select = "SELECT id, text FROM (
            SELECT text_id AS id, vec_distance_hamming(vec_bit(signs), vec_bit(?3)) AS distance FROM timeline_vectors
            WHERE text_id BETWEEN ?4 - ?5 AND ?4 AND length(signs) = length(?3) ORDER BY distance LIMIT 2000
        ) JOIN timeline_texts USING (id) WHERE EXISTS (
            SELECT 1 FROM timeline_sightings s WHERE (s.id = timeline_texts.id OR repeats = timeline_texts.id)
            AND +began < ?2 AND coalesce(began + lasted, ?1) >= ?1
        ) ORDER BY distance LIMIT ?6";
    let signs = sign_bits(&query_vector);
    let candidates = store.transact(move |db| {
        let newest = search::newest_text_id(db, span.end)?;
        let row = params![span.start, span.end, signs, newest, MAX_COMPARED_TEXTS, MAX_CANDIDATES];
        db.prepare(select)?.query_map(row, |row| <(i64, String)>::try_from(row))?.collect()
    });
    let (ids, texts): (Vec<_>, Vec<_>) = candidates.await?;
    if ids.is_empty() {
        return Ok(ids);
    }
    let vectors = embedder.embed(&model, texts, Priority::Conversation).await?;
    let mut near: Vec<_> =
        ids.into_iter().zip(vectors.iter().map(|vector| cosine_distance(vector, &query_vector))).collect();
    near.retain(|&(_, distance)| distance < MAX_COSINE_DISTANCE);
    near.sort_by(|a, b| a.1.total_cmp(&b.1));
    Ok(near.into_iter().map(|(id, _)| id).collect())
}

impl VectorTable for TimelineTexts {
    const RETRY_DELAY: Duration = IDLE_INTERVAL;

    fn drop_stale(db: &Connection, model: &str) -> Result<()> {
        let update = "UPDATE timeline_totals SET vector_model = ?1 WHERE vector_model IS NOT ?1";
        if db.execute(update, [model])? > 0 {
            db.execute("DELETE FROM timeline_vectors", [])?;
        }
        Ok(())
    }

    /// A lone word means too little to get a vector.
    fn next_batch(self, db: &Connection) -> Result<Vec<(i64, String)>> {
        let select = "SELECT id, text FROM timeline_texts
            WHERE id > max((SELECT coalesce(max(text_id), 0) FROM timeline_vectors), (SELECT max(id) FROM timeline_texts) - ?)
            AND (text LIKE '% %' OR octet_length(text) > 2 * length(text)) ORDER BY id LIMIT ?";
        db.prepare(select)?.query_map([MAX_COMPARED_TEXTS, BATCH_SIZE], |row| row.try_into())?.collect()
    }

    fn put(db: &Connection, id: i64, text: &str, _: &str, vector: &[f32]) -> Result<()> {
        // The text may have been forgotten meanwhile, and its id given to another.
        let insert = "INSERT OR IGNORE INTO timeline_vectors SELECT id, ? FROM timeline_texts WHERE id = ? AND text = ?";
        db.execute(insert, (sign_bits(vector), id, text)).map(drop)
    }
}

fn sign_bits(vector: &[f32]) -> Vec<u8> {
    vector
        .chunks(8)
        .map(|numbers| numbers.iter().fold(0, |byte, &number| byte << 1 | u8::from(number > 0.0)))
        .collect()
}

fn cosine_distance(a: &[f32], b: &[f32]) -> f64 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| f64::from(a * b)).sum::<f64>();
    1.0 - dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
}
