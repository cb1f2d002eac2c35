//! Defines the vault's errors. The messages are for a user who knows which file they are about.

use std::io;

use base::budget::OutOfMemoryError;
use base::store::StoreError;
use protocol::DocumentId;
use serde::{Deserialize, Serialize};

use super::ingest::{MAX_DOCUMENT_BYTES, MAX_NAME_CHARS, MAX_PASSAGES, MAX_TOTAL_BYTES};
use super::reader::{MAX_MEMORY_BYTES, MAX_PAGES, MAX_PIXELS, MAX_TEXT_BYTES};
use super::{MAX_DOCUMENTS, MAX_UPLOADS};
use crate::upload::UploadError;

#[derive(Debug, thiserror::Error)]
pub enum VaultError {
    #[error("there is no document {0}")]
    Unknown(DocumentId),
    #[error("that document has no picture of page {0}")]
    NoImage(u32),
    #[error("that document's file is gone from the box; add it again")]
    FileMissing,
    #[error("name: it must have 1 to {MAX_NAME_CHARS} characters")]
    BadName,
    #[error("it is larger than {} MiB, which is the limit", MAX_DOCUMENT_BYTES >> 20)]
    TooLarge,
    #[error("it did not arrive whole: {0}")]
    Incomplete(String),
    #[error("the vault holds {MAX_DOCUMENTS} documents, {MAX_PASSAGES} passages or {} GiB at most; remove some", MAX_TOTAL_BYTES >> 30)]
    Full,
    #[error("the box's disk has no room for it")]
    DiskFull,
    #[error("{MAX_UPLOADS} documents are being added already; try again when they are in")]
    Busy,
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemoryError),
    #[error("the service is stopping")]
    Stopping,
    #[error(transparent)]
    Unreadable(#[from] DocumentError),
    #[error("the vault's folder cannot be used: {0}")]
    Disk(io::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<io::Error> for VaultError {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::StorageFull { Self::DiskFull } else { Self::Disk(error) }
    }
}

impl From<UploadError> for VaultError {
    fn from(error: UploadError) -> Self {
        Self::Incomplete(match error {
            UploadError::Stalled(_) => "it stopped coming".into(),
            UploadError::BrokeOff(cause) => cause,
        })
    }
}

/// A reader process reports this when it cannot read a document.
#[derive(Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
pub enum DocumentError {
    #[error("it is empty")]
    Empty,
    #[error("it is {0}; the vault takes PDF, DOCX, XLSX, XLS, ODS, CSV, HTML, Markdown, text, PNG and JPEG")]
    Unsupported(String),
    #[error("it is damaged: {0}")]
    Damaged(String),
    #[error("it is encrypted; save a copy without the password, and add that")]
    Encrypted,
    #[error("no text could be read in it")]
    NoText,
    #[error("it has more than {MAX_PAGES} pages, which is the limit; split it")]
    TooManyPages,
    #[error("it expands to more than the limit of {} MiB of text; split it", MAX_TEXT_BYTES >> 20)]
    TooMuchText,
    #[error("it has more than {} megapixels, which is the limit; reduce it", MAX_PIXELS / 1_000_000)]
    TooManyPixels,
    #[error(
        "reading it takes too long or more than {} MiB of memory; it is damaged or too complex",
        MAX_MEMORY_BYTES >> 20
    )]
    TooDemanding,
    /// The box is at fault, not the document.
    #[error("the box cannot read it: {0}")]
    Internal(String),
}

impl DocumentError {
    pub(super) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }

    pub(super) fn internal(cause: impl ToString) -> Self {
        Self::Internal(cause.to_string())
    }
}
