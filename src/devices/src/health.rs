//! Tracks whether a peripheral works, and if not, why.

use std::fmt::Display;
use std::io;

use nix::errno::Errno;
use protocol::status::{DeviceState, DeviceStatus};

/// The reason why a peripheral cannot be used just now.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct DeviceError {
    pub state: DeviceState,
    message: String,
}

impl DeviceError {
    pub fn new(state: DeviceState, message: impl Into<String>) -> Self {
        Self { state, message: message.into() }
    }

    pub fn off(device: &str) -> Self {
        Self::new(DeviceState::Off, format!("the {device} is turned off in the configuration"))
    }

    pub fn os(subject: impl Display, errno: Errno) -> Self {
        let state = match errno {
            Errno::ENOENT | Errno::ENODEV | Errno::ENXIO | Errno::ECONNREFUSED => DeviceState::NoDevice,
            Errno::EACCES | Errno::EPERM | Errno::EROFS => DeviceState::NoPermission,
            Errno::EBUSY => DeviceState::Busy,
            Errno::EINVAL | Errno::ENOTTY => DeviceState::Unsupported,
            _ => DeviceState::Failed,
        };
        Self::new(state, format!("{subject}: {}", errno.desc()))
    }

    pub fn io(subject: impl Display, error: &io::Error) -> Self {
        match error.raw_os_error() {
            Some(code) => Self::os(subject, Errno::from_raw(code)),
            None => Self::new(DeviceState::Failed, format!("{subject}: {error}")),
        }
    }
}

pub fn status_of(outcome: Result<(), DeviceError>) -> DeviceStatus {
    match outcome {
        Ok(()) => DeviceState::Ready.into(),
        Err(DeviceError { state: state @ (DeviceState::Off | DeviceState::Absent), .. }) => state.into(),
        Err(DeviceError { state, message }) => DeviceStatus { error: Some(message), ..state.into() },
    }
}

/// The latest [`DeviceStatus`] of one peripheral. Each change is logged, once.
#[derive(Clone)]
pub struct Health {
    device: &'static str,
    status: tokio::sync::watch::Sender<DeviceStatus>,
}

impl Health {
    pub fn new(device: &'static str) -> Self {
        Self { device, status: tokio::sync::watch::Sender::new(DeviceState::Starting.into()) }
    }

    pub fn status(&self) -> DeviceStatus {
        self.status.borrow().clone()
    }

    pub fn report(&self, outcome: Result<(), DeviceError>) {
        let status = status_of(outcome);
        if *self.status.borrow() == status {
            return;
        }
        match (&status.error, status.state) {
            (Some(error), _) => tracing::warn!("{}: {error}", self.device),
            (None, DeviceState::Off) => tracing::info!("{}: off", self.device),
            (None, DeviceState::Absent) => tracing::debug!("{}: absent", self.device),
            (None, _) => tracing::info!("{}: ready", self.device),
        }
        self.status.send_replace(status);
    }

    #[cfg(test)]
    pub async fn wait_for_state(&self, state: DeviceState) {
        let mut changes = self.status.subscribe();
        let reached = changes.wait_for(|status| status.state == state);
        let outcome = tokio::time::timeout(std::time::Duration::from_secs(60), reached).await.is_ok();
        assert!(outcome, "{} is {:?}, not {state:?}", self.device, self.status());
    }
}
