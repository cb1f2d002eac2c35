//! A damaged database is set aside whole, and never deleted.
//!
//! Damage that SQLite confirms leaves a mark, which names the folder to move to. The next start
//! moves the files and only then takes the mark away, so it can be cut short at any point.

use std::path::Path;
use std::{fs, io};

use rusqlite::{Connection, ErrorCode, OpenFlags, ffi};

use super::DATABASE_FILE;
use crate::disk;

pub const QUARANTINE_PREFIX: &str = "damaged-";
pub(super) const MARKER_FILE: &str = "damaged";
/// Their files mean nothing to a new database, so it would sweep them away.
const DEPENDENT_FOLDERS: [&str; 2] = ["recordings", "vault"];

/// A full-text index that is out of step fails its own searches, and nothing else.
pub(super) fn indicates_corruption(error: &rusqlite::Error) -> bool {
    error.sqlite_error().is_some_and(|error| {
        matches!(error.code, ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
            && error.extended_code != ffi::SQLITE_CORRUPT_VTAB
    })
}

/// Reads all of it.
pub(super) fn is_confirmed(db: &Connection) -> bool {
    let verdict = db.query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0));
    verdict.map_or_else(|error| indicates_corruption(&error), |verdict| verdict != "ok")
}

/// An emptied or missing file, which SQLite would take for a new database.
fn is_lost(folder: &Path) -> bool {
    let has_files = |name: &&str| file_names(&folder.join(name)).any(|file| is_data_file(&file));
    !folder.join(DATABASE_FILE).metadata().is_ok_and(|it| it.len() > 0)
        && DEPENDENT_FOLDERS.iter().any(has_files)
}

/// An earlier mark stands, since some files may have been moved already.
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

/// If it has been marked, or is lost. Says whether the box was paused, as far as that can be read.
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
            .and_then(|db| db.prepare("SELECT 1 FROM switches WHERE name = 'paused'")?.exists([]));
    // Within each folder, since it may be on a disk of its own.
    for dependent in DEPENDENT_FOLDERS.map(|it| folder.join(it)).iter().filter(|it| it.is_dir()) {
        move_into(dependent, &name, is_data_file)?;
    }
    move_into(folder, &name, |file| file.starts_with(DATABASE_FILE))?;
    fs::remove_file(folder.join(MARKER_FILE))?;
    disk::sync(folder)?;
    tracing::error!("the database was damaged, and has been moved to {}", folder.join(name).display());
    Ok(was_paused.unwrap_or(false))
}

/// The latest folder of that kind that the owner has not removed.
pub fn latest_quarantine(folder: &Path) -> Option<String> {
    file_names(folder).filter(|name| name.starts_with(QUARANTINE_PREFIX)).max()
}

/// Only ever at the owner's word.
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

fn is_data_file(file: &str) -> bool {
    !file.starts_with(QUARANTINE_PREFIX) && file != "lost+found"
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
