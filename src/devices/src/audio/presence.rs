//! When to look at a sound device that nobody is using.
//!
//! Only opening an ALSA name tells whether it works. So a device that worked is left closed until
//! the machine's sound nodes change, and a faulty one is tried with a growing pause.

use std::time::{Duration, SystemTime};

use base::clock::Timestamp;

use crate::worker::Retry;
use crate::{Fault, Health};

pub struct Presence {
    health: Health,
    /// `None` while the device works.
    retry: Option<Retry>,
    nodes_changed: Option<SystemTime>,
}

impl Presence {
    pub fn new(health: Health) -> Self {
        Self { health, retry: Some(Retry::default()), nodes_changed: nodes_changed() }
    }

    pub fn works(&self) -> bool {
        self.retry.is_none()
    }

    pub fn look_is_due(&mut self) -> bool {
        let before = std::mem::replace(&mut self.nodes_changed, nodes_changed());
        if before != self.nodes_changed {
            self.retry = Some(Retry::default());
        }
        self.until_next_look().is_zero()
    }

    pub fn until_next_look(&self) -> Duration {
        self.retry.as_ref().map_or(Duration::MAX, |retry| retry.at() - Timestamp::now())
    }

    pub fn report(&mut self, outcome: Result<(), Fault>) {
        match outcome {
            Ok(()) => self.retry = None,
            Err(_) => self.retry.get_or_insert_default().failed(Timestamp::now()),
        }
        self.health.report(outcome);
    }
}

fn nodes_changed() -> Option<SystemTime> {
    std::fs::metadata("/dev/snd").and_then(|folder| folder.modified()).ok()
}
