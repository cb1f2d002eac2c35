//! Backups: the database, the settings, the vault and the saved clips, as one tar.
//!
//! A restore never touches live data. It is unpacked and checked in a folder of its own, which is
//! then renamed: that is the moment at which it counts. The next start of the service moves the files
//! into place, and the start after that finishes the job if the power went.

mod archive;
mod pipe;
mod restore;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base::config::{SETTINGS_FILE, Settings};
use base::store::{DATABASE, Store, StoreError};
use bytes::Bytes;
use futures_util::Stream;
use library::vault;
use serde::Serialize;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::task::spawn_blocking;
use utoipa::ToSchema;

use self::archive::Packer;
pub use self::archive::{MOST_BYTES, verify};
pub use self::restore::finish;

const CLIPS: &str = "clips";
const SNAPSHOT: &str = "backup.partial";

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error("another backup or restore is under way")]
    Busy,
    #[error("this backup cannot be restored, and nothing was changed: {0}")]
    Unfit(String),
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
    turn: Arc<Mutex<()>>,
}

impl Backups {
    pub fn new(settings: Settings, store: Store) -> Self {
        Self { data_dir: settings.config().data_dir, settings, store, turn: Arc::default() }
    }

    /// The stream ends with an error if it could not be completed.
    pub async fn make(
        &self,
        with_clips: bool,
    ) -> Result<impl Stream<Item = io::Result<Bytes>> + use<>, BackupError> {
        let (turn, store, data_dir) = (self.take_turn()?, self.store.clone(), self.data_dir.clone());
        let opened =
            spawn_blocking(move || open_files(&store, &data_dir, with_clips).map(|files| (files, turn)));
        let (files, turn) = opened.await.map_err(io::Error::other)??;
        let data_dir = self.data_dir.clone();
        Ok(pipe::produce(move |out| {
            let _turn = turn;
            pack(files, &data_dir, out)
        }))
    }

    fn take_turn(&self) -> Result<OwnedMutexGuard<()>, BackupError> {
        Arc::clone(&self.turn).try_lock_owned().map_err(|_| BackupError::Busy)
    }
}

/// Once open, they can be deleted or replaced without harm to the backup.
fn open_files(store: &Store, data_dir: &Path, with_clips: bool) -> Result<Vec<(String, File)>, BackupError> {
    let snapshot = data_dir.join(SNAPSHOT);
    let database = store.snapshot(&snapshot).map(|()| File::open(&snapshot));
    let _ = fs::remove_file(&snapshot);
    let mut files = vec![(DATABASE.to_owned(), database??)];

    let clips = if with_clips { names_in(data_dir, CLIPS)? } else { Vec::new() };
    for name in [SETTINGS_FILE.to_owned()].into_iter().chain(clips) {
        files.extend(open(data_dir, name)?);
    }
    Ok(files)
}

fn names_in(data_dir: &Path, folder: &str) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    if data_dir.join(folder).exists() {
        for file in fs::read_dir(data_dir.join(folder))? {
            names.push(format!("{folder}/{}", file?.file_name().to_string_lossy()));
        }
    }
    names.retain(|name| archive::belongs(name));
    Ok(names)
}

/// `None` if it is not there.
fn open(data_dir: &Path, name: String) -> io::Result<Option<(String, File)>> {
    match File::open(data_dir.join(&name)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        file => Ok(Some((name, file?))),
    }
}

/// The vault's files are too many to hold open. They never change, so each is opened in its turn.
fn pack(files: Vec<(String, File)>, data_dir: &Path, out: impl Write) -> io::Result<()> {
    let documents = names_in(data_dir, vault::FOLDER)?.into_iter().map(|name| open(data_dir, name));
    let mut packer = Packer::new(out)?;
    for opened in files.into_iter().map(Ok).chain(documents.filter_map(Result::transpose)) {
        let (name, file) = opened?;
        packer.add(&name, file.metadata()?.len(), file)?;
    }
    packer.finish()
}

pub fn usual_name() -> String {
    format!("afterimage-backup-{}.tar", jiff::ZonedDateTime::now().strftime("%Y%m%d-%H%M%S"))
}
