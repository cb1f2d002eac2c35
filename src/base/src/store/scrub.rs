//! Makes deleted rows unrecoverable.

use super::{FULL_SCAN_TIMEOUT, Store, StoreError};

impl Store {
    /// Erases every trace of deleted rows from the database and its log. `secure_delete` blanks a row, but
    /// not the copies left by page moves, nor the word prefixes by which a full-text index finds its pages.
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
            // Truncate the log even if `VACUUM` ran out of space. A reader, such as a backup, blocks that.
            let is_blocked = connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
            let busy =
                rusqlite::Error::SqliteFailure(rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_BUSY), None);
            rewritten.and(if is_blocked { Err(busy) } else { Ok(()) })
        })
        .await
    }
}
