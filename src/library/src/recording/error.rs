//! Defines the errors of making and reading recordings.

use base::blocking::WorkerLostError;
use base::budget::OutOfMemoryError;
use base::store::StoreError;
use capture::CaptureError;
use devices::media::VideoError;
use protocol::{GapCause, Millis, ScreenName};

use super::import::MAX_IMPORT_BYTES;
use super::recordings::{MAX_IMPORTS, MAX_RECORDINGS};
use crate::upload::UploadError;

#[derive(Debug, thiserror::Error)]
pub enum RecordingError {
    #[error("there is no such recording; give its id, or the start of that, or 'latest'")]
    Unknown,
    #[error("there are no recordings")]
    NoneYet,
    #[error("{0}")]
    Invalid(String),
    #[error("the body broke off: {0}")]
    Incomplete(#[from] UploadError),
    #[error("the recording is only {0} long")]
    TooShort(Millis),
    #[error("the recording has no picture there, because {0}")]
    Unavailable(GapCause),
    #[error("screen '{0}' has no source")]
    NoSource(ScreenName),
    #[error("that screen is being recorded already")]
    Running,
    #[error("there are {MAX_RECORDINGS} recordings, which is the limit; delete some")]
    TooMany,
    #[error("the recordings fill their quota; delete some, or raise the setting `recording.max_megabytes`")]
    OverQuota,
    #[error("the disk has too little room")]
    DiskFull,
    #[error("a recording holds {} GiB at most", MAX_IMPORT_BYTES >> 30)]
    TooLarge,
    #[error("{MAX_IMPORTS} files are being imported already")]
    Busy,
    #[error("the text of a recording is being read already")]
    ReadingText,
    #[error("the file cannot be played: {0}")]
    Unplayable(String),
    #[error("nothing was imported: {0}")]
    NothingKept(String),
    #[error("GStreamer has no working H.264 encoder")]
    NoEncoder,
    #[error("the recording's files cannot be used: {0}")]
    Disk(#[from] std::io::Error),
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemoryError),
    #[error(transparent)]
    Video(#[from] VideoError),
    #[error(transparent)]
    Capture(#[from] CaptureError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    WorkerLost(#[from] WorkerLostError),
}
