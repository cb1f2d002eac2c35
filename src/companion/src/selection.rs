//! Defines the files that the box may request, and the reasons for refusing a request.

use std::io;
use std::path::{Path, PathBuf};

use protocol::companion::{MAX_NAME_CHARS, truncate};
use ring::rand::{SystemRandom, generate};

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
