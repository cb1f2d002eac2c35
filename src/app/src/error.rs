//! Why the [`App`](crate::App) refused a request, or which component failed it.

use std::ops::RangeInclusive;

use agents::tasks::TaskError;
use agents::tools::ToolError;
use base::config::SettingsError;
use base::store::StoreError;
use base::time_phrase::UnknownTimeError;
use capture::CaptureError;
use devices::DeviceError;
use library::recording::{ClipError, RecordingError};
use protocol::WallTime;
use screen::eyes::EyesError;

use crate::system::backup::BackupError;

pub const FORGET_TEXT_CHARS: RangeInclusive<usize> = 2..=200;

#[derive(Debug, thiserror::Error)]
pub enum AppError {
    #[error("the service is stopping")]
    Stopping,
    #[error("this token may only look; that needs the owner's")]
    ReadOnly,
    #[error("a task needs a model; give its address in the setting `model.url`")]
    NoModel,
    #[error("the box is paused, and its microphone stays closed")]
    MicrophonePaused,
    #[error("the timeline is switched off by the setting `eyes.enabled` or `eyes.history`")]
    TimelineDisabled,
    #[error("{} is not on the deny list", base::text::quote(.0))]
    NotDenied(String),
    #[error("when: {0}")]
    BadTime(#[from] UnknownTimeError),
    #[error("when: that has not come yet; the box's clock says {0}")]
    FutureTime(WallTime),
    #[error("give `when`, `text` or both")]
    NothingToForget,
    #[error("text: it must have {} to {} characters, and a letter or a digit", FORGET_TEXT_CHARS.start(), FORGET_TEXT_CHARS.end())]
    BadForgetText,
    #[error("it crashed; the service's log says why")]
    Crashed,
    #[error(transparent)]
    Backup(#[from] BackupError),
    #[error(transparent)]
    Capture(#[from] CaptureError),
    #[error(transparent)]
    Clip(#[from] ClipError),
    #[error(transparent)]
    Device(#[from] DeviceError),
    #[error(transparent)]
    Eyes(#[from] EyesError),
    #[error(transparent)]
    Recording(#[from] RecordingError),
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Task(#[from] TaskError),
    #[error(transparent)]
    Tool(#[from] ToolError),
}
