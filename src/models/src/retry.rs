//! When to try again.

use std::time::Duration;

use crate::error::CallError;

const INITIAL_DELAY: Duration = Duration::from_millis(500);
const MAX_DELAY: Duration = Duration::from_secs(8);

/// Pauses that double, each stretched by up to a half so that callers do not return in step.
#[derive(Debug)]
pub struct Backoff {
    next: Duration,
    jitter: fastrand::Rng,
}

impl Backoff {
    pub fn new() -> Self {
        Self { next: INITIAL_DELAY, jitter: fastrand::Rng::new() }
    }

    pub fn next_delay(&mut self) -> Duration {
        let pause = self.next.mul_f64(1.0 + self.jitter.f64() / 2.0);
        self.next = (self.next * 2).min(MAX_DELAY);
        pause.min(MAX_DELAY)
    }
}

/// The attempts of one call.
#[derive(Debug)]
pub struct RetryBudget {
    retries_left: u32,
    backoff: Backoff,
}

impl RetryBudget {
    pub fn new(attempts: u32) -> Self {
        Self { retries_left: attempts.saturating_sub(1), backoff: Backoff::new() }
    }

    /// How long to wait before the next attempt, if there is to be one.
    pub fn delay_after(&mut self, fault: &CallError) -> Option<Duration> {
        self.retries_left = self.retries_left.checked_sub(1).filter(|_| fault.is_transient())?;
        let asked_for = fault.retry_after().unwrap_or_default().min(MAX_DELAY);
        Some(self.backoff.next_delay().max(asked_for))
    }
}
