//! Decides whether and when a failed call is retried.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

use crate::error::CallError;

const MAX_DELAY: Duration = Duration::from_secs(8);
const BACKOFF: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(500)).with_max_delay(MAX_DELAY);

pub fn endless_delays() -> impl Iterator<Item = Duration> {
    BACKOFF.without_max_times().build().map(with_jitter)
}

/// Adds up to half of the delay, so that callers do not retry in lockstep.
fn with_jitter(delay: Duration) -> Duration {
    delay.mul_f64(1.0 + fastrand::f64() / 2.0).min(MAX_DELAY)
}

/// The retries that one call has left.
#[derive(Debug)]
pub struct RetryBudget(ExponentialBackoff);

impl RetryBudget {
    pub fn new(attempts: u32) -> Self {
        Self(BACKOFF.with_max_times(attempts.saturating_sub(1) as usize).build())
    }

    /// Returns the delay before the next attempt, or `None` if the call is not to be retried.
    pub fn delay_after(&mut self, error: &CallError) -> Option<Duration> {
        let delay = error.is_transient().then(|| self.0.next())??;
        Some(with_jitter(delay).max(error.retry_after().unwrap_or_default().min(MAX_DELAY)))
    }
}
