//! Stages a backup beside the live data, and moves it into place at the next start.

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use agents::tasks::Tasks;
use base::config::{SETTINGS_FILE, Settings};
use base::events::EventBus;
use base::privacy::PrivacyPause;
use base::store::{DATABASE_FILE, Store, StoreError};
use base::text::{UTF_8, decode, unify_line_ends};
use base::{disk, store};
use bytes::Bytes;
use futures_util::Stream;
use library::vault;
use tokio::runtime::Handle;
use tokio::task::spawn_blocking;
use toml_edit::DocumentMut;

use super::{BackupError, BackupSummary, Backups, CLIPS_FOLDER, SNAPSHOT_FILE, archive, pipe};

const STAGING_FOLDER: &str = "restore.partial";
const READY_FOLDER: &str = "restore.ready";
const FILE_FOLDERS: [&str; 2] = [CLIPS_FOLDER, vault::FOLDER];
/// These sections keep their values: a restore must not lock the owner out or revive a revoked token.
const PRESERVED_SECTIONS: [&str; 2] = ["http", "companion"];

impl Backups {
    /// The service must restart after this. `pause` is the live one, because a restore never ends a pause.
    pub async fn stage_restore(
        &self,
        tar: impl Stream<Item = io::Result<Bytes>> + Send + 'static,
        pause: PrivacyPause,
    ) -> Result<BackupSummary, BackupError> {
        let guard = self.try_lock()?;
        let data_dir = self.data_dir.clone();
        let settings = self.settings.clone();
        let staged = spawn_blocking(move || {
            let _guard = guard;
            let staging = data_dir.join(STAGING_FOLDER);
            let staged =
                prepare(pipe::reader_from_stream(tar), &staging, &settings, &pause).and_then(|summary| {
                    fs::rename(&staging, data_dir.join(READY_FOLDER))?;
                    Ok(disk::sync(&data_dir).map(|()| summary)?)
                });
            staged.inspect_err(|_| drop(fs::remove_dir_all(&staging)))
        });
        staged.await.map_err(io::Error::other)?
    }
}

fn prepare(
    mut tar: impl Read,
    staging: &Path,
    settings: &Settings,
    pause: &PrivacyPause,
) -> Result<BackupSummary, BackupError> {
    let _ = fs::remove_dir_all(staging);
    let folders = FILE_FOLDERS.map(|folder| staging.join(folder));
    folders.iter().try_for_each(|folder| disk::create_private_dir(folder))?;
    let mut files = Vec::new();
    let summary = archive::unpack(&mut tar, |name| {
        files.push(staging.join(name));
        disk::create_private(&staging.join(name))
    })?;
    if !staging.join(DATABASE_FILE).metadata().is_ok_and(|database| database.len() > 0) {
        return Err(BackupError::Invalid("it has no database".into()));
    }
    merge_settings(staging, settings)?;
    Handle::current().block_on(prepare_database(staging, pause))?;
    files.into_iter().chain(folders).chain([staging.into()]).try_for_each(|path| disk::sync(&path))?;
    Ok(summary)
}

fn merge_settings(staging: &Path, settings: &Settings) -> Result<(), BackupError> {
    let read = |folder: &Path| {
        let bytes = disk::ignore_not_found(fs::read(folder.join(SETTINGS_FILE)))?;
        let document = unify_line_ends(&decode(&bytes, Some(UTF_8))).parse::<DocumentMut>();
        document.map_err(|_| BackupError::Invalid(format!("{SETTINGS_FILE} is not valid TOML")))
    };
    let (mut merged, mut current) = (read(staging)?, read(&settings.config().data_dir)?);
    for name in PRESERVED_SECTIONS {
        merged.remove(name);
        merged.extend(current.remove(name).map(|section| (name, section)));
    }
    let merged = merged.to_string();
    settings
        .validate(&merged)
        .map_err(|why| BackupError::Invalid(format!("its settings do not suit this box: {why}")))?;
    Ok(disk::write_private(&staging.join(SETTINGS_FILE), merged.as_bytes()).map(drop)?)
}

/// Opens the database as the service will, which also migrates it.
async fn prepare_database(staging: &Path, live_pause: &PrivacyPause) -> Result<(), BackupError> {
    let damaged =
        |why: &dyn std::fmt::Display| BackupError::Invalid(format!("its database is damaged: {why}"));
    let store = Store::open(staging).map_err(|error| match error {
        StoreError::TooNew(_) => {
            BackupError::Invalid("a newer release made it; update this box first".into())
        }
        StoreError::Unreadable { cause, .. } => damaged(&cause),
        other => other.into(),
    })?;
    let check = store.transact(|db| db.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0)));
    let result = check.await.map_err(|error| damaged(&error))?;
    if result != "ok" {
        return Err(damaged(&result));
    }

    // A task from last month must not start typing on today's screen.
    let tasks = Tasks::load(store.clone(), EventBus::default()).await.map_err(|error| damaged(&error))?;
    for task in tasks.outstanding() {
        tasks.cancel(task.id).await.map_err(|error| damaged(&error))?;
    }
    if live_pause.is_paused() {
        PrivacyPause::load(store.clone(), EventBus::default()).await?.engage(|| {}).await?;
    }
    Ok(store.checkpoint()?)
}

/// Moves a staged restore into place, and returns whether there was one. It is safe to interrupt and rerun.
pub fn finish_restore(data_dir: &Path) -> Result<bool, BackupError> {
    let ready = data_dir.join(READY_FOLDER);
    let _lock = store::lock(data_dir)?;
    let _ = fs::remove_dir_all(data_dir.join(STAGING_FOLDER));
    let _ = fs::remove_file(data_dir.join(SNAPSHOT_FILE));
    if !ready.exists() {
        return Ok(false);
    }
    store::replace_database(data_dir, &ready)?;
    disk::ignore_not_found(fs::rename(ready.join(SETTINGS_FILE), data_dir.join(SETTINGS_FILE)))?;
    // These files join the existing ones. No clip is deleted unasked, and the vault removes its own orphans.
    for folder in FILE_FOLDERS {
        disk::create_private_dir(&data_dir.join(folder))?;
        for file in fs::read_dir(ready.join(folder)).into_iter().flatten() {
            let file = file?;
            fs::rename(file.path(), data_dir.join(folder).join(file.file_name()))?;
        }
        disk::sync(&data_dir.join(folder))?;
    }
    disk::sync(data_dir)?;
    fs::remove_dir_all(ready)?;
    Ok(true)
}
