//! Stores passages of text, and finds them by keyword and, with an embeddings host, by meaning.

mod indexer;
mod vectors;
mod words;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use base::store::{Store, StoreError, if_readable, list};
pub use indexer::{VectorError, VectorTable, embed_batch, embed_forever};
use protocol::{Passage, PassageId, Trust, WallTime, word_enum};
use rusqlite::{Connection, OptionalExtension, Row, params};
use tokio::sync::Notify;
pub use vectors::{MAX_COSINE_DISTANCE, nearest_or_empty};

use crate::Embedder;

pub const MAX_MATCHES: usize = 8;
/// A person who asks for more gets this many at a time.
const LATER_PAGE_SIZE: usize = 50;
/// Of the matches by meaning, and by keyword. All pages are cut from one ranking.
const MAX_NEAREST: i64 = 32;
pub const MAX_RANKED: usize = 1000;
/// The usual constant of reciprocal rank fusion.
const RANK_OFFSET: f64 = 60.0;
const SELECT_PASSAGES: &str = "SELECT id, text, origin, saved_at FROM passages";

word_enum! {
    pub enum Collection { Memories, History, Vault }
}

protocol::impl_sql_enum!(Collection);

/// A part of a ranking, best first.
pub struct RankedPage<T> {
    pub matches: Vec<T>,
    /// The number of matches so far, if there are more.
    pub next: Option<usize>,
}

/// Returns the places in a ranking of the page that follows `after` matches. The first has `first_size`.
pub fn page_after(after: usize, first_size: usize) -> Range<usize> {
    let start = after.min(MAX_RANKED);
    start..MAX_RANKED.min(start + if after == 0 { first_size } else { LATER_PAGE_SIZE })
}

pub struct Search {
    pub store: Store,
    pub embedder: Arc<Embedder>,
    added: Notify,
}

impl Search {
    pub fn new(store: Store, embedder: Arc<Embedder>) -> Self {
        Self { store, embedder, added: Notify::new() }
    }

    /// Runs `work` in a transaction in which it may [`add`] passages.
    pub async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.store.transact(work).await.inspect(|_| self.added.notify_one())
    }

    /// Returns all passages of a collection, newest first.
    pub async fn all(&self, collection: Collection) -> Result<Vec<Passage>, StoreError> {
        self.store.transact(move |db| all(db, collection)).await
    }

    /// Returns the best matches first. The query may be any text.
    pub async fn find(&self, collection: Collection, text: &str) -> Result<Vec<Passage>, StoreError> {
        Ok(self.find_after(collection, text, 0).await?.matches)
    }

    /// Returns the matches that follow the best `after`.
    pub async fn find_after(
        &self,
        collection: Collection,
        text: &str,
        after: usize,
    ) -> Result<RankedPage<Passage>, StoreError> {
        let page = page_after(after, MAX_MATCHES);
        let by_meaning = if self.embedder.is_configured() && !text.trim().is_empty() {
            nearest_or_empty(self.nearest(collection, text, MAX_NEAREST)).await
        } else {
            Vec::new()
        };
        let query = words::query(text);
        let found = self.store.transact(move |db| {
            let by_keyword = query.map_or(Ok(Vec::new()), |query| keyword_matches(db, collection, &query))?;
            let ranked = fuse_rankings([by_keyword, by_meaning]);
            let next = (ranked.len().min(MAX_RANKED) > page.end).then_some(page.end);
            let read = |id| if_readable(get(db, id)).optional().map(Option::flatten).transpose();
            let matches = ranked.into_iter().take(page.end).skip(page.start).filter_map(read);
            Ok(RankedPage { matches: matches.collect::<Result<_, _>>()?, next })
        });
        found.await
    }
}

pub fn add(
    db: &Connection,
    collection: Collection,
    text: &str,
    origin: Trust,
    time: WallTime,
) -> rusqlite::Result<Passage> {
    let insert = "INSERT INTO passages (collection, text, origin, saved_at) VALUES (?, ?, ?, ?) RETURNING id, text, origin, saved_at";
    let passage = db.query_row(insert, params![collection, text, origin, time], from_row)?;
    let index = "INSERT INTO passage_words (rowid, words) VALUES (?, ?)";
    db.execute(index, (passage.id, words::for_index(text)))?;
    Ok(passage)
}

/// Returns all passages of a collection, newest first.
pub fn all(db: &Connection, collection: Collection) -> rusqlite::Result<Vec<Passage>> {
    list(db, &format!("{SELECT_PASSAGES} WHERE collection = ? ORDER BY id DESC"), [collection], from_row)
}

/// Gives a passage another text. Its vector is made again.
pub fn rewrite(db: &Connection, id: PassageId, text: &str) -> rusqlite::Result<()> {
    db.execute("UPDATE passages SET text = ?, vector = NULL, vector_model = NULL WHERE id = ?", (text, id))?;
    db.execute("UPDATE passage_words SET words = ? WHERE rowid = ?", (words::for_index(text), id)).map(drop)
}

pub fn get(db: &Connection, id: PassageId) -> rusqlite::Result<Passage> {
    db.query_row(&format!("{SELECT_PASSAGES} WHERE id = ?"), [id], from_row)
}

/// Lets a passage be found by words that are not in its text.
pub fn add_keywords(db: &Connection, id: PassageId, text: &str) -> rusqlite::Result<()> {
    let update = "UPDATE passage_words SET words = words || ' ' || ? WHERE rowid = ?";
    db.execute(update, (words::for_index(text), id)).map(drop)
}

/// Returns whether the passage existed.
pub fn remove(db: &Connection, collection: Collection, id: PassageId) -> rusqlite::Result<bool> {
    let found = db.execute("DELETE FROM passages WHERE id = ? AND collection = ?", (id, collection))? > 0;
    Ok(found && db.execute("DELETE FROM passage_words WHERE rowid = ?", [id])? > 0)
}

/// Removes the passages that were saved at exactly `time`.
pub fn remove_at(db: &Connection, collection: Collection, time: WallTime) -> rusqlite::Result<()> {
    let which = "FROM passages WHERE collection = ? AND saved_at = ?";
    let key = (collection, time);
    db.execute(&format!("DELETE FROM passage_words WHERE rowid IN (SELECT id {which})"), key)?;
    db.execute(&format!("DELETE {which}"), key).map(drop)
}

pub fn mark_trusted(db: &Connection, passage: Passage) -> rusqlite::Result<Passage> {
    db.execute("UPDATE passages SET origin = 'user' WHERE id = ?", [passage.id])?;
    Ok(Passage { origin: Trust::User, ..passage })
}

/// Returns the passage with exactly this text, if any, and the number of passages in the collection.
pub fn find_exact(
    db: &Connection,
    collection: Collection,
    text: &str,
) -> rusqlite::Result<(Option<Passage>, i64)> {
    let select = format!("{SELECT_PASSAGES} WHERE collection = ? AND text = ?");
    let same = db.query_row(&select, (collection, text), from_row);
    let select_count = "SELECT count(*) FROM passages WHERE collection = ?";
    let count = db.query_row(select_count, [collection], |row| row.get(0));
    Ok((same.optional()?, count?))
}

fn keyword_matches(db: &Connection, collection: Collection, query: &str) -> rusqlite::Result<Vec<PassageId>> {
    let select = "SELECT id FROM passage_words JOIN passages ON id = passage_words.rowid
         WHERE passage_words MATCH ? AND collection = ? ORDER BY rank, id DESC LIMIT ?";
    let values = params![query, collection, MAX_RANKED as i64];
    db.prepare(select)?.query_map(values, |row| row.get(0))?.collect()
}

/// Merges two rankings by reciprocal rank fusion. In a tie, the higher id comes first.
pub fn fuse_rankings<Id: Copy + Ord>(rankings: [Vec<Id>; 2]) -> Vec<Id> {
    let mut scores = BTreeMap::<Id, f64>::new();
    for (rank, id) in rankings.into_iter().flat_map(|ranking| ranking.into_iter().enumerate()) {
        *scores.entry(id).or_default() += 1.0 / (RANK_OFFSET + rank as f64);
    }
    let mut ids: Vec<_> = scores.keys().copied().collect();
    ids.sort_by(|a, b| scores[b].total_cmp(&scores[a]).then(b.cmp(a)));
    ids
}

fn from_row(row: &Row<'_>) -> rusqlite::Result<Passage> {
    Ok(Passage { id: row.get(0)?, text: row.get(1)?, origin: row.get(2)?, saved_at: row.get(3)? })
}
