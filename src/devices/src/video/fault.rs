//! Classifies why a screen gives no frames, and suggests a fix for each cause.

use protocol::status::ScreenState;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FaultKind {
    NoDevice,
    NoSignal,
    NoSync,
    TooFewLanes,
    UnsupportedMode,
    /// A VNC or X server does not answer, as when its computer is off.
    NoServer,
    NotVnc,
    WrongPassword,
    Denied,
    NoEncoder,
    EncoderStalled,
}

impl FaultKind {
    /// Returns the screen's state as status and events name it.
    pub fn state(self) -> ScreenState {
        match self {
            Self::NoDevice | Self::NotVnc | Self::WrongPassword | Self::Denied => ScreenState::NoDevice,
            Self::NoSignal | Self::NoServer => ScreenState::NoSignal,
            Self::NoSync => ScreenState::NoSync,
            Self::TooFewLanes => ScreenState::TooFewLanes,
            Self::UnsupportedMode => ScreenState::UnsupportedMode,
            Self::NoEncoder => ScreenState::NoEncoder,
            Self::EncoderStalled => ScreenState::EncoderStalled,
        }
    }

    pub fn fix(self) -> &'static str {
        match self {
            Self::NoDevice => "Connect the capture device, or correct the setting `screen.source`.",
            Self::NoSignal => "Check that the computer is on and awake, and that its cable is in.",
            Self::NoSync => "Wait for the mode to settle; if this lasts, try a shorter or better HDMI cable.",
            Self::TooFewLanes => {
                "Set the computer to 1080p at 50 Hz or less, or to 720p. 1080p at 60 Hz needs four lanes."
            }
            Self::UnsupportedMode => {
                "Give the screen a usual video mode, or the file a format that GStreamer plays."
            }
            Self::NoServer => "Start the server, or correct the setting `screen.source`.",
            Self::NotVnc => {
                "Give the setting `screen.source` a VNC server's port, usually 5900 plus its display."
            }
            Self::WrongPassword => "Set `screen.password` to the VNC server's, and restart the service.",
            Self::Denied => {
                "Let the VNC server admit this machine with a plain password, through an SSH tunnel if need be. \
                 After wrong passwords, a server refuses for a while, so wait."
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
