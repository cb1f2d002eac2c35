//! Tracks whether a peripheral works, and if not, why.

use std::fmt::Display;
use std::io;

use nix::errno::Errno;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DeviceState {
    /// The device has not been probed yet.
    Starting,
    Ready,
    /// The device is turned off in the configuration.
    Off,
    NoDevice,
    NoPermission,
    /// Another program holds the device.
    Busy,
    /// The device exists but cannot do what is asked: it has no such line, or no usable sample format.
    Unsupported,
    /// The device is open but transfers no data.
    Stalled,
    /// The USB gadget is up, and no computer has configured it.
    NoHost,
    HostAsleep,
    Failed,
}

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

/// A peripheral's status, as `/api/status` shows it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeviceStatus {
    pub state: DeviceState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl From<DeviceState> for DeviceStatus {
    fn from(state: DeviceState) -> Self {
        Self { state, error: None }
    }
}

impl From<Result<(), DeviceError>> for DeviceStatus {
    fn from(outcome: Result<(), DeviceError>) -> Self {
        match outcome {
            Ok(()) => DeviceState::Ready.into(),
            Err(DeviceError { state: DeviceState::Off, .. }) => DeviceState::Off.into(),
            Err(DeviceError { state, message }) => Self { state, error: Some(message) },
        }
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
        let status = DeviceStatus::from(outcome);
        if *self.status.borrow() == status {
            return;
        }
        match (&status.error, status.state) {
            (Some(error), _) => tracing::warn!("{}: {error}", self.device),
            (None, DeviceState::Off) => tracing::info!("{}: off", self.device),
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
