//! Defines the errors from getting frames or their text.

use base::blocking::WorkerLostError;
use base::budget::OutOfMemoryError;
use base::evidence::Denial;
use devices::media::VideoError;
use ocr::OcrError;
use protocol::{Omission, Seconds};

use crate::screen::{CaptureState, Screen};

/// Each snapshot in progress takes a thread.
pub(crate) const MAX_SNAPSHOTS: usize = 4;

#[derive(Debug, thiserror::Error)]
pub enum CaptureError {
    #[error("there is no screen '{name}'; the screens are: {known}")]
    UnknownScreen { name: String, known: String },
    #[error("capture is paused, and nothing of the screen is kept")]
    Paused,
    #[error("there are no pictures: {0}")]
    NoFrames(String),
    #[error("only the last {0} are kept")]
    NotKept(Seconds),
    #[error("{MAX_SNAPSHOTS} replays are already being prepared")]
    Busy,
    #[error("other viewers are looking back, and the box holds no more than they do; try again later")]
    AllHeld,
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemoryError),
    #[error("this replay is too old to go on with; ask again")]
    Expired,
    #[error("the replay was interrupted")]
    Interrupted,
    #[error(transparent)]
    WorkerLost(#[from] WorkerLostError),
    #[error(transparent)]
    Denied(#[from] Denial),
    #[error("nothing of the clip can be kept: {}", Omission::summarize(.0))]
    AllLeftOut(Vec<Omission>),
    #[error(transparent)]
    Ocr(#[from] OcrError),
    #[error(transparent)]
    Video(#[from] VideoError),
}

impl CaptureError {
    pub fn no_frames(screen: &Screen, state: &CaptureState) -> Self {
        Self::NoFrames(state.describe(&screen.name))
    }
}
