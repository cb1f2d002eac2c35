use std::time::Duration;

const FIRST: Duration = Duration::from_millis(250);
/// Short, because a box that has just restarted captures without knowing of the lock.
const LONGEST: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Backoff(Duration);

impl Backoff {
    pub fn wait(&mut self) {
        std::thread::sleep(self.lengthen());
    }

    fn lengthen(&mut self) -> Duration {
        self.0 = (self.0 * 2).clamp(FIRST, LONGEST);
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_doubles_up_to_a_bound() {
        let mut backoff = Backoff::default();
        assert_eq!([(); 6].map(|()| backoff.lengthen().as_millis()), [250, 500, 1000, 2000, 3000, 3000]);
    }
}
