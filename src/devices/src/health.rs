//! How a peripheral says that it works, or why it does not.

use std::fmt::Display;
use std::io;

use nix::errno::Errno;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// Not looked at yet.
    Starting,
    Ready,
    /// Turned off in the configuration.
    Off,
    NoDevice,
    NoPermission,
    /// Another program holds it.
    Busy,
    /// It exists but cannot do what is asked: no such line, no usable sample format.
    Unsupported,
    /// It is open but takes or gives no data.
    Stalled,
    /// The USB gadget is up, and no computer has configured it.
    NoHost,
    HostAsleep,
    Failed,
}

/// Why a peripheral cannot be used just now.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub state: State,
    message: String,
}

impl Fault {
    pub fn new(state: State, message: impl Into<String>) -> Self {
        Self { state, message: message.into() }
    }

    pub fn off(device: &str) -> Self {
        Self::new(State::Off, format!("the {device} is turned off in the configuration"))
    }

    pub fn os(subject: impl Display, errno: Errno) -> Self {
        let state = match errno {
            Errno::ENOENT | Errno::ENODEV | Errno::ENXIO | Errno::ECONNREFUSED => State::NoDevice,
            Errno::EACCES | Errno::EPERM | Errno::EROFS => State::NoPermission,
            Errno::EBUSY => State::Busy,
            Errno::EINVAL | Errno::ENOTTY => State::Unsupported,
            _ => State::Failed,
        };
        Self::new(state, format!("{subject}: {}", errno.desc()))
    }

    pub fn io(subject: impl Display, error: &io::Error) -> Self {
        match error.raw_os_error() {
            Some(code) => Self::os(subject, Errno::from_raw(code)),
            None => Self::new(State::Failed, format!("{subject}: {error}")),
        }
    }
}

/// A peripheral as `/api/status` shows it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    pub state: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl From<State> for Status {
    fn from(state: State) -> Self {
        Self { state, error: None }
    }
}

impl From<Result<(), Fault>> for Status {
    fn from(outcome: Result<(), Fault>) -> Self {
        match outcome {
            Ok(()) => State::Ready.into(),
            Err(Fault { state: State::Off, .. }) => State::Off.into(),
            Err(Fault { state, message }) => Self { state, error: Some(message) },
        }
    }
}

/// The latest [`Status`] of one peripheral. Each change is logged, once.
#[derive(Clone)]
pub struct Health {
    device: &'static str,
    status: tokio::sync::watch::Sender<Status>,
}

impl Health {
    pub fn new(device: &'static str) -> Self {
        Self { device, status: tokio::sync::watch::Sender::new(State::Starting.into()) }
    }

    pub fn status(&self) -> Status {
        self.status.borrow().clone()
    }

    pub fn report(&self, outcome: Result<(), Fault>) {
        let status = Status::from(outcome);
        if *self.status.borrow() == status {
            return;
        }
        match (&status.error, status.state) {
            (Some(error), _) => tracing::warn!("{}: {error}", self.device),
            (None, State::Off) => tracing::info!("{}: off", self.device),
            (None, _) => tracing::info!("{}: ready", self.device),
        }
        self.status.send_replace(status);
    }

    #[cfg(test)]
    pub async fn reaches(&self, state: State) {
        let mut changes = self.status.subscribe();
        let reached = changes.wait_for(|status| status.state == state);
        let outcome = tokio::time::timeout(std::time::Duration::from_secs(60), reached).await.is_ok();
        assert!(outcome, "{} is {:?}, not {state:?}", self.device, self.status());
    }
}
