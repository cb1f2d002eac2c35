//! Classifies why a screen gives no frames, and suggests a fix for each cause.

use protocol::status::ScreenState;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FaultKind {
    NoDevice,
    NoSignal,
    NoSync,
    TooFewLanes,
    UnsupportedMode,
    NoEncoder,
    EncoderStalled,
}

impl FaultKind {
    /// Returns the screen's state as status and events name it.
    pub fn state(self) -> ScreenState {
        match self {
            Self::NoDevice => ScreenState::NoDevice,
            Self::NoSignal => ScreenState::NoSignal,
            Self::NoSync => ScreenState::NoSync,
            Self::TooFewLanes => ScreenState::TooFewLanes,
            Self::UnsupportedMode => ScreenState::UnsupportedMode,
            Self::NoEncoder => ScreenState::NoEncoder,
            Self::EncoderStalled => ScreenState::EncoderStalled,
        }
    }

    pub fn fix(self) -> &'static str {
        match self {
            Self::NoDevice => "Connect the capture device, or correct `source` in [[screen]].",
            Self::NoSignal => "Check that the computer is on and awake, and that its cable is in.",
            Self::NoSync => "Wait for the mode to settle; if this lasts, try a shorter or better HDMI cable.",
            Self::TooFewLanes => {
                "Set the computer to 1080p at 50 Hz or less, or to 720p. 1080p at 60 Hz needs four lanes."
            }
            Self::UnsupportedMode => {
                "Give the screen a usual video mode, or the file a format that GStreamer plays."
            }
            Self::NoEncoder => {
                "Install GStreamer's x264 or OpenH264 plugin (gstreamer1.0-plugins-ugly or -bad)."
            }
            Self::EncoderStalled => "The next encoder is tried by itself; if this lasts, restart the box.",
        }
    }

    pub fn error(self, cause: impl ToString) -> ScreenError {
        ScreenError { kind: self, cause: cause.to_string() }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct ScreenError {
    pub kind: FaultKind,
    pub cause: String,
}
