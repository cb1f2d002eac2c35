//! Defines the files that the box may request, and the reasons for refusing a request.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use protocol::companion::{MAX_NAME_CHARS, truncate};
use ring::rand::{SystemRandom, generate};

use crate::device;

const MAX_FILE_BYTES: u64 = 100 << 20;

/// A set of selected files. The box refers to a file only by this `id` and its index in `paths`.
#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    pub id: String,
    pub paths: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum FileRequestError {
    #[error("the computer is locked")]
    Locked,
    #[error("those files are no longer the selected ones")]
    Outdated,
    #[error("the selection has no such file")]
    NoSuchIndex,
    #[error("it is not a regular file")]
    NotRegular,
    #[error("it cannot be read: {0}")]
    Unreadable(io::ErrorKind),
    #[error("it is over 100 MiB")]
    TooLarge,
    #[error("the computer's user said no")]
    Declined,
    #[error("nobody confirmed it at the computer")]
    Unconfirmed,
}

impl Selection {
    pub fn new(paths: Vec<PathBuf>) -> Self {
        let random = generate(&SystemRandom::new()).expect("the system has random numbers");
        Self { id: format!("{:032x}", u128::from_le_bytes(random.expose())), paths }
    }

    pub fn names(&self) -> Vec<String> {
        self.paths.iter().map(|path| name_of(path)).collect()
    }
}

pub fn name_of(path: &Path) -> String {
    truncate(&path.file_name().unwrap_or_default().to_string_lossy(), MAX_NAME_CHARS)
}

/// A symlink does not count, since it may lead to something that the user never saw.
pub fn is_regular(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_file())
}

/// Opens a selected file, and returns it with its length.
pub fn open(path: &Path) -> Result<(File, u64), FileRequestError> {
    let unreadable = |error: io::Error| FileRequestError::Unreadable(error.kind());
    if !path.symlink_metadata().map_err(unreadable)?.is_file() {
        return Err(FileRequestError::NotRegular);
    }
    let file = device::open_selected(path).map_err(unreadable)?;
    match file.metadata().map_err(unreadable)? {
        metadata if !metadata.is_file() => Err(FileRequestError::NotRegular),
        metadata if metadata.len() > MAX_FILE_BYTES => Err(FileRequestError::TooLarge),
        metadata => Ok((file, metadata.len())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_regular_file_of_at_most_100_mib_opens() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lease.pdf");
        let length = |path: &Path| open(path).map(|(_, length)| length);

        assert_eq!(length(&path), Err(FileRequestError::Unreadable(io::ErrorKind::NotFound)));
        assert_eq!(length(folder.path()), Err(FileRequestError::NotRegular));
        let file = File::create(&path).unwrap();
        file.set_len(MAX_FILE_BYTES).unwrap();
        assert_eq!(length(&path), Ok(MAX_FILE_BYTES));
        file.set_len(MAX_FILE_BYTES + 1).unwrap();
        assert_eq!(length(&path), Err(FileRequestError::TooLarge));
    }

    #[cfg(unix)]
    #[test]
    fn a_link_is_not_followed() {
        let folder = tempfile::tempdir().unwrap();
        let secret = folder.path().join("secret");
        let link = folder.path().join("lease.pdf");
        File::create(&secret).unwrap();
        std::os::unix::fs::symlink(&secret, &link).unwrap();

        assert_eq!(open(&link).unwrap_err(), FileRequestError::NotRegular);
        assert!(device::open_selected(&link).is_err(), "nor if it appears after the first check");
    }
}
