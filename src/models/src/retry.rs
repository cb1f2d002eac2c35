//! Decides whether and when a failed call is retried.

use std::time::Duration;

use crate::error::CallError;

const INITIAL_DELAY: Duration = Duration::from_millis(500);
const MAX_DELAY: Duration = Duration::from_secs(8);

/// Exponential backoff. Jitter adds up to half of each delay, so that callers do not retry in lockstep.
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
        let delay = self.next.mul_f64(1.0 + self.jitter.f64() / 2.0);
        self.next = (self.next * 2).min(MAX_DELAY);
        delay.min(MAX_DELAY)
    }
}

/// The retries that one call has left.
#[derive(Debug)]
pub struct RetryBudget {
    retries_left: u32,
    backoff: Backoff,
}

impl RetryBudget {
    pub fn new(attempts: u32) -> Self {
        Self { retries_left: attempts.saturating_sub(1), backoff: Backoff::new() }
    }

    /// Returns the delay before the next attempt, or `None` if the call is not to be retried.
    pub fn delay_after(&mut self, error: &CallError) -> Option<Duration> {
        self.retries_left = self.retries_left.checked_sub(1).filter(|_| error.is_transient())?;
        let requested = error.retry_after().unwrap_or_default().min(MAX_DELAY);
        Some(self.backoff.next_delay().max(requested))
    }
}
