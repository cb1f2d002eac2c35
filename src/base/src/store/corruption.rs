//! Quarantines a corrupt database whole. Nothing is deleted unless the owner asks.
//!
//! Once SQLite confirms corruption, a marker file names the quarantine folder. The next start moves the files
//! and only then removes the marker, so the move can be interrupted at any point.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{fs, io};

use protocol::WallTime;
use rusqlite::{Connection, ErrorCode, OpenFlags, ffi};

use super::{DATABASE_FILE, pause_switch};
use crate::disk;

const QUARANTINE_PREFIX: &str = "damaged-";
/// What a restore replaced is in folders of this name.
pub const REPLACED_FOLDER: &str = "replaced";
pub(super) const MARKER_FILE: &str = "damaged";
/// These folders are quarantined too, since a new database would delete their files as orphans.
const DEPENDENT_FOLDERS: [&str; 2] = [RECORDINGS_FOLDER, "vault"];
const RECORDINGS_FOLDER: &str = "recordings";

/// A corrupt full-text index does not count, since it fails only its own searches.
pub(super) fn indicates_corruption(error: &rusqlite::Error) -> bool {
    error.sqlite_error().is_some_and(|error| {
        matches!(error.code, ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
            && error.extended_code != ffi::SQLITE_CORRUPT_VTAB
    })
}

/// Runs an integrity check, which reads the whole database.
pub(super) fn is_confirmed(db: &Connection) -> bool {
    let result = db.query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0));
    result.map_or_else(|error| indicates_corruption(&error), |result| result != "ok")
}

/// Detects an emptied or missing file, which SQLite would take for a new database.
fn is_lost(folder: &Path) -> bool {
    let has_files = |name: &&str| file_names(&folder.join(name)).any(|file| is_data_file(&file));
    !folder.join(DATABASE_FILE).metadata().is_ok_and(|it| it.len() > 0)
        && DEPENDENT_FOLDERS.iter().any(has_files)
}

/// Writes the marker. An existing one is kept, since some files may have been moved already.
pub(super) fn write_marker(folder: &Path) -> io::Result<()> {
    if folder.join(MARKER_FILE).exists() {
        return Ok(());
    }
    // A clock that starts in 1970 at each boot may give the same time twice.
    let name = format!(
        "{QUARANTINE_PREFIX}{}-{:04x}",
        jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"),
        fastrand::u16(..)
    );
    disk::write_private(&folder.join(MARKER_FILE), name.as_bytes()).map(drop)
}

/// Quarantines the database if it is marked or lost. Returns whether the box was paused, if that is readable.
pub(super) fn quarantine(folder: &Path) -> io::Result<bool> {
    if is_lost(folder) {
        write_marker(folder)?;
    }
    let name = match fs::read_to_string(folder.join(MARKER_FILE)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
        name => name?,
    };
    let was_paused =
        Connection::open_with_flags(folder.join(DATABASE_FILE), OpenFlags::SQLITE_OPEN_READ_ONLY)
            .and_then(|db| pause_switch::is_set(&db));
    // Each folder gets its own quarantine, since it may be on a separate disk.
    for dependent in DEPENDENT_FOLDERS.map(|it| folder.join(it)).iter().filter(|it| it.is_dir()) {
        move_into(dependent, &name, is_data_file)?;
    }
    move_into(folder, &name, |file| file.starts_with(DATABASE_FILE))?;
    fs::remove_file(folder.join(MARKER_FILE))?;
    disk::sync(folder)?;
    tracing::error!("the database was damaged, and has been moved to {}", folder.join(name).display());
    Ok(was_paused.unwrap_or(false))
}

/// Returns the name of the newest quarantine folder that the owner has not removed.
pub fn latest_quarantine(folder: &Path) -> Option<String> {
    file_names(folder).filter(|name| name.starts_with(QUARANTINE_PREFIX)).max()
}

/// A damaged database that was set aside.
#[derive(Debug)]
pub struct Quarantine {
    /// The database's folder, and that of its recordings.
    folders: [PathBuf; 2],
}

impl Quarantine {
    pub fn all(data_dir: &Path) -> Vec<Self> {
        let names = file_names(data_dir).filter(|name| name.starts_with(QUARANTINE_PREFIX));
        names
            .map(|name| Self {
                folders: [data_dir.join(&name), data_dir.join(RECORDINGS_FOLDER).join(&name)],
            })
            .collect()
    }

    pub fn database_files(&self) -> io::Result<Vec<PathBuf>> {
        disk::entries(&self.folders[0])
    }

    /// Returns a time after which it holds nothing. Its name cannot tell, since a board starts without a clock.
    pub fn last_written(&self) -> io::Result<WallTime> {
        let mut last = UNIX_EPOCH;
        for folder in &self.folders {
            for entry in disk::entries(folder)? {
                last = last.max(entry.metadata()?.modified()?);
            }
        }
        Ok(WallTime::UNIX_EPOCH + last.duration_since(UNIX_EPOCH).unwrap_or_default())
    }

    /// Deletes the database and its recordings. Its documents are not of the screen, and stay.
    pub fn forget(&self) -> io::Result<()> {
        self.folders.iter().rev().try_for_each(|folder| disk::ignore_not_found(fs::remove_dir_all(folder)))
    }
}

/// Deletes every quarantine folder. Call this only at the owner's request.
pub(super) fn discard_quarantined(folder: &Path) -> io::Result<()> {
    for parent in DEPENDENT_FOLDERS.iter().map(|it| folder.join(it)).chain([folder.into()]) {
        while let Some(name) = latest_quarantine(&parent) {
            fs::remove_dir_all(parent.join(name))?;
        }
    }
    Ok(())
}

fn file_names(folder: &Path) -> impl Iterator<Item = String> + use<> {
    fs::read_dir(folder).into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().into_string().ok())
}

/// Returns whether the folder of this name holds the files of another database than the one in use.
pub fn is_set_aside(name: &str) -> bool {
    name.starts_with(QUARANTINE_PREFIX) || name == REPLACED_FOLDER
}

fn is_data_file(file: &str) -> bool {
    !is_set_aside(file) && file != "lost+found"
}

fn move_into(folder: &Path, subfolder: &str, is_to_move: impl Fn(&str) -> bool) -> io::Result<()> {
    let place = folder.join(subfolder);
    disk::create_private_dir(&place)?;
    for entry in fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()? {
        if is_to_move(&entry.file_name().to_string_lossy()) {
            fs::rename(entry.path(), place.join(entry.file_name()))?;
        }
    }
    [&place, folder].into_iter().try_for_each(disk::sync)
}
