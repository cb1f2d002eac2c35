//! Spaces out retries with exponential backoff.

use std::time::Duration;

const MIN_DELAY: Duration = Duration::from_millis(250);
/// The cap is short, because a box that has just restarted captures without knowing of the lock.
const MAX_DELAY: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Backoff(Duration);

impl Backoff {
    pub fn wait(&mut self) {
        std::thread::sleep(self.next_delay());
    }

    fn next_delay(&mut self) -> Duration {
        self.0 = (self.0 * 2).clamp(MIN_DELAY, MAX_DELAY);
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_doubles_up_to_a_bound() {
        let mut backoff = Backoff::default();
        assert_eq!([(); 6].map(|()| backoff.next_delay().as_millis()), [250, 500, 1000, 2000, 3000, 3000]);
    }
}
