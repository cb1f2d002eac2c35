//! Names what can go wrong with a VNC server.

use std::io;

use protocol::Size;

use crate::media::VideoError;

/// Each message continues the words "the VNC server at HOST:PORT".
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum VncFault {
    #[error("refuses the connection, so nothing listens on that port")]
    Refused,
    #[error("cannot be reached: {0}")]
    Unreachable(String),
    #[error("does not answer")]
    Silent,
    #[error("has closed the connection")]
    Closed,
    #[error("does not speak VNC")]
    NotVnc,
    #[error("turns this client away: {0}")]
    Rejected(String),
    #[error("wants a password, and none is set")]
    NoPassword,
    #[error("does not accept the password")]
    WrongPassword,
    #[error("offers neither a plain password nor open access, only: {0}")]
    UnsupportedSecurity(String),
    #[error("has a screen of {0}, which is too large")]
    TooLarge(Size),
    #[error("has sent {0}")]
    Malformed(&'static str),
    #[error("has sent a picture that cannot be converted: {0}")]
    Video(String),
}

impl VncFault {
    /// Returns whether the server is there, and will not let us in.
    pub fn is_denial(&self) -> bool {
        matches!(
            self,
            Self::Rejected(_) | Self::NoPassword | Self::WrongPassword | Self::UnsupportedSecurity(_)
        )
    }
}

impl From<io::Error> for VncFault {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::*;
        match error.kind() {
            ConnectionRefused => Self::Refused,
            UnexpectedEof | ConnectionReset | ConnectionAborted | BrokenPipe => Self::Closed,
            TimedOut | WouldBlock => Self::Silent,
            _ => Self::Unreachable(error.to_string()),
        }
    }
}

impl From<VideoError> for VncFault {
    fn from(error: VideoError) -> Self {
        Self::Video(error.0)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the VNC server at {address} {fault}")]
pub struct VncError {
    pub address: base::config::VncAddress,
    pub fault: VncFault,
}
