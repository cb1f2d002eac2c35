//! Copies the database out of a data folder, and replaces it with another.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use super::{DATABASE_FILE, FULL_SCAN_TIMEOUT, Inner, Store, StoreError, corruption};
use crate::disk;

impl Store {
    /// Writes a consistent snapshot to a new file, blocking until it is done. The service can write
    /// meanwhile, unless it started on a full disk and so holds an exclusive lock.
    pub fn snapshot(&self, to: &Path) -> Result<(), StoreError> {
        let Inner { connection, folder, heartbeat, .. } = &*self.0;
        let made = File::options().write(true).create(true).truncate(true).mode(0o600).open(to);
        made.map_err(|cause| StoreError::Folder { folder: folder.clone(), cause })?;
        let copy = |db: &Connection| db.execute("VACUUM INTO ?1", [to.to_string_lossy()]).map(drop);
        let own = connection.lock();
        if own.query_row("PRAGMA locking_mode", [], |row| row.get::<_, String>(0))? == "exclusive" {
            return Ok(heartbeat.during(FULL_SCAN_TIMEOUT, || copy(&own))?);
        }
        drop(own);
        Ok(copy(&inspect_database(folder)?)?)
    }

    /// Moves the write-ahead log into the database file, and empties the log.
    pub fn checkpoint(&self) -> Result<(), StoreError> {
        Ok(self.0.connection.lock().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
    }
}

/// Moves the closed database in `from`, if any, into `folder`, and the one there into `aside`. It is safe to
/// interrupt and rerun. The caller must hold the lock of `folder`.
pub fn replace_database(folder: &Path, from: &Path, aside: &Path) -> io::Result<()> {
    if !from.join(DATABASE_FILE).exists() {
        return Ok(());
    }
    disk::create_private_dir(aside)?;
    for name in database_files() {
        disk::ignore_not_found(fs::rename(folder.join(&name), aside.join(&name)))?;
    }
    // The log's index is built again. An old corruption marker would quarantine the new database.
    for name in [&format!("{DATABASE_FILE}-shm"), corruption::MARKER_FILE] {
        disk::ignore_not_found(fs::remove_file(folder.join(name)))?;
    }
    [aside, folder].into_iter().try_for_each(disk::sync)?;
    fs::rename(from.join(DATABASE_FILE), folder.join(DATABASE_FILE))
}

/// Copies a closed database from one folder into another.
pub fn copy_database(from: &Path, to: &Path) -> io::Result<()> {
    let copy = |name: String| disk::ignore_not_found(fs::copy(from.join(&name), to.join(&name))).map(drop);
    database_files().into_iter().try_for_each(copy)
}

/// Opens a closed database as it is, to read it.
pub fn inspect_database(folder: &Path) -> rusqlite::Result<Connection> {
    Connection::open_with_flags(folder.join(DATABASE_FILE), OpenFlags::SQLITE_OPEN_READ_ONLY)
}

/// The latest transactions may be in the log alone.
fn database_files() -> [String; 2] {
    [DATABASE_FILE.into(), format!("{DATABASE_FILE}-wal")]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snapshot_works_in_both_locking_modes() {
        for locking in ["NORMAL", "EXCLUSIVE"] {
            let folder = tempfile::tempdir().unwrap();
            let store = Store::open(folder.path()).unwrap();
            let copy = folder.path().join("copy");
            let write = format!("PRAGMA locking_mode = {locking}; INSERT INTO switches VALUES ('kept')");
            store.0.connection.lock().execute_batch(&write).unwrap();
            store.snapshot(&copy).unwrap();
            let copy = Connection::open(copy).unwrap();
            let found: String = copy.query_row("SELECT name FROM switches", [], |row| row.get(0)).unwrap();
            assert_eq!(found, "kept", "{locking}");
        }
    }
}
