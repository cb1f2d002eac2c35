//! Removes passages, and leaves none of their words in the index.
//!
//! FTS5's `secure-delete` rewrites a page for each word. A plain deletion is a hundred times as fast, but adds a
//! marker that names the word, which even `optimize` may keep. So many passages are deleted plainly, and the index is
//! then built anew from those that stay.

use base::store::{Store, StoreError, list, to_json};
use protocol::{PassageId, WallTime};
use rusqlite::{Connection, Result};

use super::Collection;

/// Erasing one passage's words takes as long as indexing about this many passages.
const ERASURE_COST: i64 = 100;

/// Says whether there may be room to build the index anew, which writes all of it to the log.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DiskRoom {
    Ample,
    Scarce,
}

/// Runs a transaction that removes passages. If that fills the disk, it runs again in the way that needs least room.
pub async fn transact_removal<T: Send + 'static>(
    store: &Store,
    work: impl Fn(&Connection, DiskRoom) -> Result<T> + Clone + Send + 'static,
) -> Result<T, StoreError> {
    let first = work.clone();
    match store.transact_at_length(move |db| first(db, DiskRoom::Ample)).await {
        Err(error) if error.is_disk_full() => {
            store.transact_at_length(move |db| work(db, DiskRoom::Scarce)).await
        }
        result => result,
    }
}

/// Returns whether the passage existed.
pub fn remove(db: &Connection, collection: Collection, id: PassageId) -> Result<bool> {
    let found = db.execute("DELETE FROM passages WHERE id = ? AND collection = ?", (id, collection))? > 0;
    Ok(found && db.execute("DELETE FROM passage_words WHERE rowid = ?", [id])? > 0)
}

pub fn remove_all(db: &Connection, ids: &[PassageId], room: DiskRoom) -> Result<()> {
    let delete_from = |table: &str| {
        let delete = format!("DELETE FROM {table} WHERE rowid IN (SELECT value FROM json_each(?))");
        db.execute(&delete, [to_json(&ids)]).map(drop)
    };
    if is_worth_rebuilding(db, ids.len(), room)? {
        set_secure_delete(db, false)?;
        delete_from("passage_words")?;
        db.execute("INSERT INTO passage_words (passage_words) VALUES ('rebuild')", [])?;
        set_secure_delete(db, true)?;
    } else {
        delete_from("passage_words")?;
    }
    delete_from("passages")
}

/// Returns whether so many passages are removed sooner by building the index anew, and so all at once.
pub fn is_worth_rebuilding(db: &Connection, removed: usize, room: DiskRoom) -> Result<bool> {
    let select = "SELECT count(*) < ? FROM passages";
    Ok(room == DiskRoom::Ample
        && removed > 0
        && db.query_row(select, [removed as i64 * ERASURE_COST], |row| row.get(0))?)
}

/// Returns the passages that were saved at exactly one of `times`.
pub fn saved_at(db: &Connection, collection: Collection, times: &[WallTime]) -> Result<Vec<PassageId>> {
    let select =
        "SELECT id FROM passages WHERE collection = ? AND saved_at IN (SELECT value FROM json_each(?))";
    let millis = Vec::from_iter(times.iter().map(|time| time.0));
    list(db, select, (collection, to_json(&millis)), |row| row.get(0))
}

fn set_secure_delete(db: &Connection, is_on: bool) -> Result<()> {
    db.execute("INSERT INTO passage_words (passage_words, rank) VALUES ('secure-delete', ?)", [is_on])
        .map(drop)
}
