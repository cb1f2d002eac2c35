//! Backs up and restores the database, the settings, the vault and the saved clips, as one tar.
//!
//! A restore never touches live data. It is unpacked and checked in a staging folder, and renaming that
//! folder commits it. The next start of the service moves the files into place. If the power fails meanwhile,
//! the start after that finishes the job.

mod archive;
mod pipe;
mod restore;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base::config::{SETTINGS_FILE, Settings};
use base::disk;
use base::store::{DATABASE_FILE, Store, StoreError};
use bytes::Bytes;
use futures_util::Stream;
use library::vault;
use serde::Serialize;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::task::spawn_blocking;
use utoipa::ToSchema;

use self::archive::ArchiveWriter;
pub use self::archive::{MAX_BACKUP_BYTES, verify};
pub use self::restore::finish_restore;

const CLIPS_FOLDER: &str = "clips";
const SNAPSHOT_FILE: &str = "backup.partial";

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error("another backup or restore is under way")]
    Busy,
    #[error("this backup cannot be restored, and nothing was changed: {0}")]
    Invalid(String),
    #[error("the data folder cannot be used: {0}")]
    Folder(#[from] io::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Debug, Serialize, ToSchema)]
pub struct BackupSummary {
    /// Of the release that made it.
    pub version: String,
    /// By that box's clock.
    pub created: String,
    pub files: usize,
    pub bytes: u64,
}

pub struct Backups {
    data_dir: PathBuf,
    settings: Settings,
    store: Store,
    busy: Arc<Mutex<()>>,
}

impl Backups {
    pub fn new(settings: Settings, store: Store) -> Self {
        Self { data_dir: settings.config().data_dir, settings, store, busy: Arc::default() }
    }

    /// Streams a new backup. The stream ends with an error if the backup could not be completed.
    pub async fn create(
        &self,
        with_clips: bool,
    ) -> Result<impl Stream<Item = io::Result<Bytes>> + use<>, BackupError> {
        let guard = self.try_lock()?;
        let store = self.store.clone();
        let data_dir = self.data_dir.clone();
        let opened =
            spawn_blocking(move || open_files(&store, &data_dir, with_clips).map(|files| (files, guard)));
        let (files, guard) = opened.await.map_err(io::Error::other)??;
        let data_dir = self.data_dir.clone();
        Ok(pipe::stream_from_writer(move |out| {
            let _guard = guard;
            pack(files, &data_dir, out)
        }))
    }

    fn try_lock(&self) -> Result<OwnedMutexGuard<()>, BackupError> {
        Arc::clone(&self.busy).try_lock_owned().map_err(|_| BackupError::Busy)
    }
}

/// Once these files are open, they can be deleted or replaced without harm to the backup.
fn open_files(store: &Store, data_dir: &Path, with_clips: bool) -> Result<Vec<(String, File)>, BackupError> {
    let snapshot = data_dir.join(SNAPSHOT_FILE);
    let database = store.snapshot(&snapshot).map(|()| File::open(&snapshot));
    let _ = fs::remove_file(&snapshot);
    let mut files = vec![(DATABASE_FILE.to_owned(), database??)];

    let clips = if with_clips { names_in(data_dir, CLIPS_FOLDER)? } else { Vec::new() };
    for name in [SETTINGS_FILE.to_owned()].into_iter().chain(clips) {
        files.extend(open_if_exists(data_dir, name)?);
    }
    Ok(files)
}

fn names_in(data_dir: &Path, folder: &str) -> io::Result<Vec<String>> {
    let name = |file: &PathBuf| Some(format!("{folder}/{}", file.file_name()?.to_str()?));
    let files = disk::entries(&data_dir.join(folder))?;
    Ok(files.iter().filter_map(name).filter(|name| archive::is_allowed_name(name)).collect())
}

fn open_if_exists(data_dir: &Path, name: String) -> io::Result<Option<(String, File)>> {
    disk::ignore_not_found(File::open(data_dir.join(&name)).map(|file| Some((name, file))))
}

/// The vault's files are too many to hold open. They never change, so each is opened when it is needed.
fn pack(files: Vec<(String, File)>, data_dir: &Path, out: impl Write) -> io::Result<()> {
    let documents = names_in(data_dir, vault::FOLDER)?.into_iter().map(|name| open_if_exists(data_dir, name));
    let mut writer = ArchiveWriter::new(out)?;
    for opened in files.into_iter().map(Ok).chain(documents.filter_map(Result::transpose)) {
        let (name, file) = opened?;
        writer.add(&name, file.metadata()?.len(), file)?;
    }
    writer.finish()
}

pub fn default_file_name() -> String {
    format!("afterimage-backup-{}.tar", jiff::ZonedDateTime::now().strftime("%Y%m%d-%H%M%S"))
}
