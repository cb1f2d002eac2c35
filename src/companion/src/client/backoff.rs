//! Spaces out retries with exponential backoff.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

const MIN_DELAY: Duration = Duration::from_millis(250);
/// The cap is short, because a box that has just restarted captures without knowing of the lock.
const MAX_DELAY: Duration = Duration::from_secs(3);

/// Returns the delays between attempts, which never end.
pub fn retry_delays() -> impl Iterator<Item = Duration> {
    ExponentialBuilder::new().with_min_delay(MIN_DELAY).with_max_delay(MAX_DELAY).without_max_times().build()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_doubles_up_to_a_bound() {
        let delays = Vec::from_iter(retry_delays().take(6).map(|delay| delay.as_millis()));
        assert_eq!(delays, [250, 500, 1000, 2000, 3000, 3000]);
    }
}
