//! Decides when to probe a sound device that is not in use.
//!
//! Only opening an ALSA name tells whether it works. So a device that worked is left closed until `/dev/snd`
//! changes, and a faulty one is retried with backoff.

use std::time::{Duration, SystemTime};

use base::clock::Timestamp;

use crate::worker::DeviceBackoff;
use crate::{DeviceError, Health};

pub struct IdleProbe {
    health: Health,
    /// The retry schedule, which is absent while the device works.
    backoff: Option<DeviceBackoff>,
    nodes_changed: Option<SystemTime>,
}

impl IdleProbe {
    pub fn new(health: Health) -> Self {
        Self { health, backoff: Some(DeviceBackoff::default()), nodes_changed: nodes_changed() }
    }

    pub fn is_healthy(&self) -> bool {
        self.backoff.is_none()
    }

    pub fn is_due(&mut self) -> bool {
        let before = std::mem::replace(&mut self.nodes_changed, nodes_changed());
        if before != self.nodes_changed {
            self.backoff = Some(DeviceBackoff::default());
        }
        self.time_until_due().is_zero()
    }

    pub fn time_until_due(&self) -> Duration {
        self.backoff.as_ref().map_or(Duration::MAX, |backoff| backoff.retry_at - Timestamp::now())
    }

    pub fn report(&mut self, outcome: Result<(), DeviceError>) {
        match outcome {
            Ok(()) => self.backoff = None,
            Err(_) => self.backoff.get_or_insert_default().record_failure(Timestamp::now()),
        }
        self.health.report(outcome);
    }
}

fn nodes_changed() -> Option<SystemTime> {
    std::fs::metadata("/dev/snd").and_then(|folder| folder.modified()).ok()
}
