//! Names, writes and sweeps the files of recordings.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use base::disk::{self, entries};
use base::store::is_set_aside;
use protocol::{Millis, RecordingId};
use uuid::Uuid;

/// The recordings' folder, relative to the data folder.
pub const FOLDER: &str = "recordings";
const WAITING_SUFFIX: &str = ".waiting";

/// The folder that holds a folder for each recording, with a file for each of its segments.
#[derive(Clone)]
pub struct RecordingsFolder(PathBuf);

impl RecordingsFolder {
    pub fn new(data_dir: &Path) -> Self {
        Self(data_dir.join(FOLDER))
    }

    pub fn path_of(&self, id: &RecordingId) -> PathBuf {
        self.0.join(id.as_str())
    }

    /// This empty file exists while a recording is to go on after a restart. It is not a row, so that
    /// restoring a backup cannot start a recording.
    pub fn resume_marker(&self, id: &RecordingId) -> PathBuf {
        self.path_of(id).join("resume")
    }

    pub fn waiting_path(&self, id: &RecordingId, end: Millis) -> PathBuf {
        self.path_of(id).join(format!("{:010}{WAITING_SUFFIX}", end.0))
    }

    /// Returns the time at which each of a recording's waiting segments ends.
    pub fn waiting_ends(&self, id: &RecordingId) -> io::Result<Vec<Millis>> {
        let end = |path: &PathBuf| path.file_name()?.to_str()?.strip_suffix(WAITING_SUFFIX)?.parse().ok();
        Ok(entries(&self.path_of(id))?.iter().filter_map(end).map(Millis).collect())
    }

    pub fn segment_path(&self, id: &RecordingId, start: Millis) -> PathBuf {
        self.path_of(id).join(format!("{:010}.seg", start.0))
    }

    /// Creates an unlinked file, which disappears however its use ends.
    pub fn scratch_file(&self) -> io::Result<File> {
        let path = self.0.join(Uuid::new_v4().to_string());
        disk::create_private(&path).and_then(|file| fs::remove_file(path).map(|()| file))
    }

    pub fn free_bytes(&self) -> io::Result<u64> {
        disk::spare_bytes(&self.0)
    }

    /// Removes every file that is not in `wanted`, and returns the wanted files that are missing.
    pub fn sweep(&self, mut wanted: HashSet<PathBuf>) -> io::Result<HashSet<PathBuf>> {
        // If the files of an unmounted disk were marked as lost, they would be swept once it is back.
        if !wanted.is_empty() && self.0.symlink_metadata().is_ok() && entries(&self.0)?.is_empty() {
            return Err(io::Error::other(format!("{} is empty; is its disk mounted?", self.0.display())));
        }
        let is_foreign =
            |path: &PathBuf| path.file_name().is_some_and(|name| is_set_aside(&name.to_string_lossy()));
        for folder in entries(&self.0)?.into_iter().filter(|folder| !is_foreign(folder)) {
            let files = if folder.is_dir() { entries(&folder)? } else { vec![folder.clone()] };
            files.iter().filter(|file| !wanted.remove(*file)).try_for_each(fs::remove_file)?;
            // This fails, as intended, unless the folder is empty.
            let _ = fs::remove_dir(folder);
        }
        Ok(wanted)
    }
}

/// Returns the files that this database lists, relative to [`FOLDER`]. It may have an older schema.
pub fn listed_files(db: &rusqlite::Connection) -> rusqlite::Result<HashSet<PathBuf>> {
    let folder = RecordingsFolder(PathBuf::new());
    let mut select = db.prepare("SELECT recording, start_ms FROM recording_spans WHERE missing IS NULL")?;
    select.query_map([], |row| Ok(folder.segment_path(&row.get(0)?, row.get(1)?)))?.collect()
}

/// Writes a file durably, or leaves none.
pub fn write_synced(path: &Path, bytes: &[u8]) -> io::Result<()> {
    write(path, bytes).inspect_err(|_| drop(fs::remove_file(path)))
}

fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let is_first = path.parent().is_some_and(|folder| !folder.exists());
    let mut file = disk::create_private(path)?;
    file.write_all(bytes)?;
    file.sync_all()?;
    // A new folder's directory entry must be synced too, and its parent may be just as new.
    path.ancestors().skip(1).take(if is_first { 3 } else { 1 }).try_for_each(disk::sync)
}
