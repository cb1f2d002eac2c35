//! The one SQLite file in which everything durable lives.
//!
//! Invariants:
//! - When a write returns, it has reached the disk: WAL mode, `synchronous=FULL`.
//!   The exception is [`Store::write_or_owe`].
//! - One service at a time uses a data folder.
//! - No file is deleted for its [`damage`].
//! - A released migration is never edited. Changes go in the next one.
//! - A migration leaves the file usable by older [`releases`].
//!
//! Opening takes the folder's lock, lets SQLite replay its log, and applies the missing migrations
//! in one transaction. Nothing is written unless something is missing.

mod copy;
mod damage;
mod releases;
mod scrub;
pub mod sqlite_vec;
mod word;

use std::fs::{File, TryLockError};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::types::Type;
use rusqlite::{Connection, Row, ffi};
use rusqlite_migration::{M, MigrationDefinitionError, Migrations};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;
pub use word::stored_as_word;

pub use self::copy::replace;
pub use self::damage::SET_ASIDE;
use crate::clock::Pulse;
use crate::disk;

/// For one transaction, on a slow card.
const STUCK_AFTER: Duration = Duration::from_secs(120);
/// For reading the whole database, or writing it anew.
const WHOLE_STUCK_AFTER: Duration = Duration::from_secs(1800);
pub const DATABASE: &str = "afterimage.db";
const LOCK: &str = "lock";
const PRAGMAS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;";
const MIGRATIONS: &[M<'_>] = &[
    M::up(include_str!("migrations/001_start.sql")),
    M::up(include_str!("migrations/002_tasks.sql")),
    M::up(include_str!("migrations/003_eyes.sql")),
    M::up(include_str!("migrations/004_recordings.sql")),
    M::up(include_str!("migrations/005_compatibility.sql")),
    M::up(include_str!("migrations/006_vault.sql")),
];

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the data folder {} cannot be used: {cause}", .folder.display())]
    Folder { folder: PathBuf, cause: std::io::Error },
    #[error("another afterimage service is using the data folder {}", .0.display())]
    InUse(PathBuf),
    #[error("{} was written by a newer release of afterimage", .0.display())]
    TooNew(PathBuf),
    #[error("{} cannot be opened: {cause}", .file.display())]
    Unreadable { file: PathBuf, cause: String, is_damaged: bool },
    #[error("the database failed: {0}")]
    Database(#[from] rusqlite::Error),
    #[error("the database's worker thread failed")]
    WorkerLost,
}

impl StoreError {
    pub fn is_disk_full(&self) -> bool {
        matches!(self, Self::Database(error) if lacks_room(error))
    }
}

fn lacks_room(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(rusqlite::ErrorCode::DiskFull)
}

#[derive(Debug, Serialize)]
pub struct StoreStatus {
    /// `ready`, or `failed` if the latest operation did.
    state: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    /// The folder of a damaged database, for as long as it is there.
    #[serde(skip_serializing_if = "Option::is_none")]
    set_aside: Option<String>,
}

#[derive(Clone)]
pub struct Store(Arc<Opened>);

type Write = Arc<dyn Fn(&Connection) -> rusqlite::Result<()> + Send + Sync>;

struct Opened {
    connection: Mutex<Connection>,
    /// Oldest first. Only whoever holds the connection removes any.
    owed: Mutex<Vec<Write>>,
    folder: PathBuf,
    failure: Mutex<Option<String>>,
    checked: Once,
    damaged: CancellationToken,
    pulse: Pulse,
    _lock: File,
}

impl Store {
    /// Begins a new database if the one that is there is damaged.
    pub fn open_or_replace(folder: &Path) -> Result<Self, StoreError> {
        let unusable = |cause| StoreError::Folder { folder: folder.into(), cause };
        let open = || {
            let was_paused = lock(folder).and_then(|_lock| damage::set_aside(folder).map_err(unusable))?;
            let store = Self::open(folder)?;
            if was_paused {
                store.0.connection.lock().execute("INSERT INTO switches VALUES ('paused')", [])?;
            }
            Ok(store)
        };
        match open() {
            Err(StoreError::Unreadable { is_damaged: true, .. }) => {
                damage::mark(folder).map_err(unusable).and_then(|()| open())
            }
            opened => opened,
        }
    }

    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        let lock = lock(folder)?;
        // SQLite would make the file readable by all, and gives its log the same mode.
        open_private(folder, DATABASE)?;

        let file = folder.join(DATABASE);
        let connection = connect(&file).map_err(|error| match error {
            rusqlite_migration::Error::MigrationDefinition(MigrationDefinitionError::DatabaseTooFarAhead) => {
                StoreError::TooNew(file)
            }
            rusqlite_migration::Error::RusqliteError { err, .. } => {
                StoreError::Unreadable { file, cause: err.to_string(), is_damaged: damage::is_sign(&err) }
            }
            other => StoreError::Unreadable { file, cause: other.to_string(), is_damaged: false },
        })?;
        Ok(Self(Arc::new(Opened {
            connection: Mutex::new(connection),
            owed: Mutex::default(),
            folder: folder.into(),
            failure: Mutex::default(),
            checked: Once::new(),
            damaged: CancellationToken::new(),
            pulse: Pulse::resting(),
            _lock: lock,
        })))
    }

    /// Runs `work` in a transaction, off the async threads. It finishes even if the future is dropped.
    pub async fn transact<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let opened = Arc::clone(&self.0);
        self.with_connection(STUCK_AFTER, move |connection| {
            let transaction = connection.transaction()?;
            let owed = opened.owed.lock().clone();
            owed.iter().try_for_each(|write| write(&transaction))?;
            let changes = transaction.total_changes();
            let result = work(&transaction)?;
            let has_only_owed = !owed.is_empty() && transaction.total_changes() == changes;
            match transaction.commit() {
                Ok(()) => drop(opened.owed.lock().drain(..owed.len())),
                Err(error) if has_only_owed && lacks_room(&error) => {}
                Err(error) => return Err(error),
            }
            Ok(result)
        })
        .await
    }

    /// For ending what was left open, which the next start would do too. On a full disk, each later
    /// transaction begins with `write` until one is committed, so nobody sees the state before it.
    pub async fn write_or_owe(
        &self,
        write: impl Fn(&Connection) -> rusqlite::Result<()> + Send + Sync + 'static,
    ) -> Result<(), StoreError> {
        let write: Write = Arc::new(write);
        let attempt = Arc::clone(&write);
        match self.transact(move |db| attempt(db)).await {
            Err(error) if error.is_disk_full() => {
                self.0.owed.lock().push(write);
                Ok(())
            }
            done => done,
        }
    }

    async fn with_connection<T: Send + 'static>(
        &self,
        allowance: Duration,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let opened = Arc::clone(&self.0);
        let task = tokio::task::spawn_blocking(move || {
            let mut connection = opened.connection.lock();
            let done = opened.pulse.during(allowance, || work(&mut connection));
            *opened.failure.lock() = done.as_ref().err().map(ToString::to_string);
            if done.as_ref().is_err_and(damage::is_sign) {
                opened.checked.call_once(|| opened.check(&connection));
            }
            done
        });
        Ok(task.await.map_err(|_| StoreError::WorkerLost)??)
    }

    pub fn pulse(&self) -> Pulse {
        self.0.pulse.clone()
    }

    pub fn status(&self) -> StoreStatus {
        let (failure, set_aside) = (self.0.failure.lock().clone(), damage::latest(&self.0.folder));
        let state = if failure.is_some() { "failed" } else { "ready" };
        let notice = |name| {
            format!(
                "the database was damaged and a new one begun; the old one is in {name}, in the data folder"
            )
        };
        StoreStatus { state, error: failure.or(set_aside.as_ref().map(notice)), set_aside }
    }

    /// Deletes each damaged database, and the files that were set aside with it.
    pub async fn discard_damaged(&self) -> Result<(), StoreError> {
        let folder = self.0.folder.clone();
        let discard = move || damage::discard(&folder).map_err(|cause| StoreError::Folder { folder, cause });
        tokio::task::spawn_blocking(discard).await.map_err(|_| StoreError::WorkerLost)?
    }

    /// Cancelled once it is known to be damaged. The next [`Self::open_or_replace`] sets it aside.
    pub fn damaged(&self) -> CancellationToken {
        self.0.damaged.clone()
    }
}

impl Opened {
    fn check(&self, connection: &Connection) {
        if self.pulse.during(WHOLE_STUCK_AFTER, || damage::is_confirmed(connection)) {
            match damage::mark(&self.folder) {
                Ok(()) => self.damaged.cancel(),
                Err(error) => tracing::error!("the database is damaged, and cannot be set aside: {error}"),
            }
        }
    }
}

/// Makes the folder, and keeps every other service out of it for as long as the file is open.
pub fn lock(folder: &Path) -> Result<File, StoreError> {
    let lock = open_private(folder, LOCK)?;
    lock.try_lock().map(|()| lock).map_err(|error| match error {
        TryLockError::WouldBlock => StoreError::InUse(folder.to_owned()),
        TryLockError::Error(cause) => StoreError::Folder { folder: folder.to_owned(), cause },
    })
}

fn open_private(folder: &Path, name: &str) -> Result<File, StoreError> {
    let made = disk::make_private_folder(folder);
    made.and_then(|()| File::options().create(true).append(true).mode(0o600).open(folder.join(name)))
        .map_err(|cause| StoreError::Folder { folder: folder.to_owned(), cause })
}

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("plain data")
}

pub fn from_json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(&row.get::<_, String>(column)?)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into()))
}

fn connect(file: &Path) -> Result<Connection, rusqlite_migration::Error> {
    let open = |locking: &str| -> rusqlite::Result<Connection> {
        let connection = Connection::open(file)?;
        connection.execute_batch(&format!("PRAGMA locking_mode = {locking}; {PRAGMAS}"))?;
        Ok(connection)
    };
    let mut connection = match open("NORMAL") {
        // Only a connection that keeps all others out can do without the file of the log's index.
        Err(rusqlite::Error::SqliteFailure(error, _)) if error.extended_code == ffi::SQLITE_IOERR_SHMSIZE => {
            tracing::warn!(
                "the disk is full, so no other program can read the database until the next start"
            );
            open("EXCLUSIVE")?
        }
        opened => opened?,
    };
    connection.set_prepared_statement_cache_capacity(48);
    if !releases::is_newer_but_usable(&connection, MIGRATIONS.len()) {
        Migrations::from_slice(MIGRATIONS).to_latest(&mut connection)?;
    }
    Ok(connection)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn switches(db: &Connection) -> rusqlite::Result<i64> {
        db.query_row("SELECT count(*) FROM switches", [], |row| row.get(0))
    }

    #[tokio::test]
    async fn a_failed_transaction_leaves_nothing_and_a_good_one_outlasts_reopening() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let twice = "INSERT INTO switches VALUES ('a'); INSERT INTO switches VALUES ('a');";
        assert!(store.transact(move |db| db.execute_batch(twice)).await.is_err());
        assert_eq!(store.status().state, "failed");
        store.transact(|db| db.execute("INSERT INTO switches VALUES ('b')", [])).await.unwrap();
        assert_eq!(store.transact(switches).await.unwrap(), 1);
        let pragma = |db: &Connection| db.query_row("PRAGMA synchronous", [], |row| row.get::<_, i64>(0));
        assert_eq!(store.transact(pragma).await.unwrap(), 2, "FULL");
        assert_eq!(folder.path().join(DATABASE).metadata().unwrap().permissions().mode() & 0o077, 0);

        assert_eq!(switches(&connect(&folder.path().join(DATABASE)).unwrap()).unwrap(), 1);
    }

    #[test]
    fn a_folder_serves_one_service() {
        let folder = tempfile::tempdir().unwrap();
        let _first = Store::open(folder.path()).unwrap();
        assert!(matches!(Store::open(folder.path()), Err(StoreError::InUse(_))));
    }

    #[test]
    fn a_newer_or_foreign_file_is_refused_and_left_alone() {
        let (newer, foreign) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        Connection::open(newer.path().join(DATABASE))
            .unwrap()
            .execute_batch("PRAGMA user_version = 999")
            .unwrap();
        assert!(matches!(Store::open(newer.path()), Err(StoreError::TooNew(_))));

        let prose = "not a database ".repeat(100);
        std::fs::write(foreign.path().join(DATABASE), &prose).unwrap();
        assert!(matches!(Store::open(foreign.path()), Err(StoreError::Unreadable { .. })));
        assert_eq!(std::fs::read_to_string(foreign.path().join(DATABASE)).unwrap(), prose);
    }
}
