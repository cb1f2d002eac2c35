//! Making deleted rows unrecoverable.

use super::{FULL_SCAN_TIMEOUT, Store, StoreError};

impl Store {
    /// Leaves no byte of what was deleted in the database or its log. Deleting blanks a row, but not
    /// the copies left by moving it about, nor the starts of words by which an index finds its pages.
    pub async fn scrub(&self) -> Result<(), StoreError> {
        self.with_connection(FULL_SCAN_TIMEOUT, |connection| {
            let indexes =
                "SELECT name FROM sqlite_schema WHERE sql LIKE 'CREATE VIRTUAL TABLE % USING fts5%'";
            let indexes = connection
                .prepare(indexes)?
                .query_map([], |row| row.get(0))?
                .collect::<Result<Vec<String>, _>>()?;
            let merge = |index| {
                connection.execute_batch(&format!("INSERT INTO {index} ({index}) VALUES ('optimize')"))
            };
            let rewritten =
                indexes.iter().try_for_each(merge).and_then(|()| connection.execute_batch("VACUUM"));
            // Also where there was no room for that. A reader, such as a backup, keeps the log from being emptied.
            let is_blocked = connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
            let busy =
                rusqlite::Error::SqliteFailure(rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_BUSY), None);
            rewritten.and(if is_blocked { Err(busy) } else { Ok(()) })
        })
        .await
    }
}
