//! Stores the documents' files, each named by its SHA-256, so that no user-given name becomes a path.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use base::disk;
use uuid::Uuid;

/// The vault's folder, relative to the data folder.
pub const FOLDER: &str = "vault";
const TEMP_SUFFIX: &str = ".partial";

pub fn is_original(name: &str) -> bool {
    name.len() == 64 && name.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}

pub struct VaultFolder(PathBuf);

/// A file that is deleted on drop, unless it has been persisted.
pub struct TempFile(pub PathBuf);

impl VaultFolder {
    pub fn new(data_dir: &Path) -> Self {
        Self(data_dir.join(FOLDER))
    }

    pub fn path(&self, digest: &str) -> PathBuf {
        self.0.join(digest)
    }

    pub fn create_temp(&self) -> io::Result<(TempFile, File)> {
        let temp = TempFile(self.0.join(format!("{}{TEMP_SUFFIX}", Uuid::new_v4())));
        disk::create_private(&temp.0).map(|file| (temp, file))
    }

    pub fn has_room_for(&self, bytes: u64) -> io::Result<bool> {
        Ok(disk::spare_bytes(&self.0)? > bytes)
    }

    /// Moves a temporary file into place. Once this returns, the file survives a power cut.
    pub async fn persist(&self, temp: &TempFile, digest: &str) -> io::Result<()> {
        let temp = temp.0.clone();
        let path = self.path(digest);
        disk::blocking_io(move || {
            disk::sync(&temp)?;
            fs::rename(&temp, &path)?;
            // The vault's folder may be as new as the file.
            path.ancestors().skip(1).take(2).try_for_each(disk::sync)
        })
        .await
    }

    /// Ignores errors, since a leftover file is swept at the next start.
    pub fn remove(&self, digest: &str) {
        let _ = fs::remove_file(self.path(digest));
    }

    /// Deletes every temporary file, and every original that is not in `wanted`.
    pub fn sweep(&self, wanted: &HashSet<String>) -> io::Result<()> {
        for entry in fs::read_dir(&self.0).into_iter().flatten() {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if name.ends_with(TEMP_SUFFIX) || is_original(&name) && !wanted.contains(&name) {
                fs::remove_file(self.0.join(name))?;
            }
        }
        Ok(())
    }
}

impl Drop for TempFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}
