//! Defines the files that the box may request, and the reasons for refusing a request.

use std::io;
use std::path::{Path, PathBuf};

use protocol::companion::MAX_NAME_CHARS;
use protocol::text::truncate_chars;
use ring::rand::{SystemRandom, generate};

/// A set of selected files. The box refers to a file only by this `id` and its index in `paths`.
#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    pub id: String,
    pub paths: Vec<PathBuf>,
}

/// Each message tells the user why no files are reported.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[allow(dead_code, reason = "each platform has only some of these")]
pub enum SelectionError {
    /// A truncated selection would look complete, so a selection over the limit is not reported at all.
    #[error("more than 100 files are selected")]
    TooMany,
    #[error("this file manager does not tell them")]
    Inaccessible,
    #[error("their folder is not certain")]
    UncertainFolder,
    #[error("switch Thunar to its list view")]
    NeedsListView,
    #[error("switch Files to its grid view")]
    NeedsGridView,
    #[error("the window shows more than one folder")]
    SeveralFolders,
    #[error("some are scrolled out of sight")]
    OutOfSight,
    #[error("some are in an unfolded subfolder")]
    InSubfolder,
    #[error("Explorer does not tell them")]
    NoBrowser,
    #[error("they are not files on a disk")]
    NotOnDisk,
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
    truncate_chars(&path.file_name().unwrap_or_default().to_string_lossy(), MAX_NAME_CHARS)
}

/// A symlink does not count, since it may lead to something that the user never saw.
pub fn is_regular(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_file())
}
