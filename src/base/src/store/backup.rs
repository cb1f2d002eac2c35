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
        Ok(copy(&Connection::open_with_flags(folder.join(DATABASE_FILE), OpenFlags::SQLITE_OPEN_READ_ONLY)?)?)
    }

    /// Moves the write-ahead log into the database file, and empties the log.
    pub fn checkpoint(&self) -> Result<(), StoreError> {
        Ok(self.0.connection.lock().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
    }
}

/// Moves the closed database in `from`, if any, into `folder`. The caller must hold the lock of `folder`.
pub fn replace_database(folder: &Path, from: &Path) -> io::Result<()> {
    if !from.join(DATABASE_FILE).exists() {
        return Ok(());
    }
    // SQLite would replay the old log into the new file, and an old corruption marker would quarantine it.
    let logs = ["wal", "shm"].map(|suffix| folder.join(format!("{DATABASE_FILE}-{suffix}")));
    logs.into_iter()
        .chain([folder.join(corruption::MARKER_FILE)])
        .filter(|file| file.exists())
        .try_for_each(fs::remove_file)?;
    disk::sync(folder)?;
    fs::rename(from.join(DATABASE_FILE), folder.join(DATABASE_FILE))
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
