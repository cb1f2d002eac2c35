//! Debounces the button's contact, and turns it into short, double, triple and long presses.
//!
//! Silencing the box must not wait to see whether a second tap follows, so every gesture opens
//! with [`Press::Short`] as the button goes down. `Double` comes only once no third tap can follow, since it may
//! give a task its permission.

use std::time::Duration;

use base::clock::Timestamp;
use protocol::Press;

/// A level counts once it has held this long. That outlasts bounce and noise on the wire.
const DEBOUNCE: Duration = Duration::from_millis(15);
/// The longest time from a release to the next press for which both belong to one gesture.
const MAX_TAP_GAP: Duration = Duration::from_millis(400);
const MIN_LONG_PRESS: Duration = Duration::from_millis(1500);

#[derive(Debug, Clone, Copy)]
enum ButtonState {
    /// The last of a gesture's `taps` so far ended at `since`.
    Up { since: Timestamp, taps: u8 },
    /// This is tap number `tap` of its gesture.
    Down { since: Timestamp, tap: u8 },
    /// The button is down with nothing more to report: after a long or triple press, or stuck since the start.
    Held,
}

impl ButtonState {
    fn idle() -> Self {
        Self::Up { since: Timestamp::default(), taps: 0 }
    }
}

#[derive(Debug)]
pub struct GestureDetector {
    state: ButtonState,
    /// The time at which the contact began to differ from `state`.
    changed_at: Option<Timestamp>,
}

impl GestureDetector {
    pub fn new(down: bool) -> Self {
        let state = if down { ButtonState::Held } else { ButtonState::idle() };
        Self { state, changed_at: None }
    }

    /// Takes the contact's level at `now`, and returns the presses that were complete by then.
    pub fn observe(&mut self, down: bool, now: Timestamp) -> Vec<Press> {
        let mut presses = Vec::new();
        while self.deadline().is_some_and(|deadline| deadline <= now) {
            presses.extend(self.advance());
        }
        let settled_down = !matches!(self.state, ButtonState::Up { .. });
        self.changed_at = (down != settled_down).then(|| self.changed_at.unwrap_or(now));
        presses
    }

    /// Returns when to call [`Self::observe`] again, even if the contact does not change.
    pub fn deadline(&self) -> Option<Timestamp> {
        match (self.changed_at, self.state) {
            (Some(changed), _) => Some(changed + DEBOUNCE),
            (None, ButtonState::Down { since, .. }) => Some(since + MIN_LONG_PRESS),
            (None, ButtonState::Up { since, taps: 1.. }) => Some(since + MAX_TAP_GAP),
            (None, _) => None,
        }
    }

    fn advance(&mut self) -> Option<Press> {
        let (state, press) = match (self.changed_at.take(), self.state) {
            (None, ButtonState::Up { taps, .. }) => {
                (ButtonState::idle(), (taps == 2).then_some(Press::Double))
            }
            (None, _) => (ButtonState::Held, Some(Press::Long)),
            (Some(_), ButtonState::Up { taps: 2, .. }) => (ButtonState::Held, Some(Press::Triple)),
            (Some(since), ButtonState::Up { taps, .. }) => {
                (ButtonState::Down { since, tap: taps + 1 }, (taps == 0).then_some(Press::Short))
            }
            (Some(since), ButtonState::Down { tap, .. }) => (ButtonState::Up { since, taps: tap }, None),
            (Some(_), ButtonState::Held) => (ButtonState::idle(), None),
        };
        self.state = state;
        press
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Press::{Double, Long, Short, Triple};
    use super::*;

    fn at(ms: u64) -> Timestamp {
        Timestamp::default() + Duration::from_millis(ms)
    }

    /// Flips the contact at each of `flips`, and returns each press with its time.
    fn presses(mut down: bool, flips: &[u64]) -> Vec<(u64, Press)> {
        let mut detector = GestureDetector::new(down);
        let mut seen = Vec::new();
        for ms in 0..flips.last().unwrap() + 5000 {
            let flipped = flips.contains(&ms);
            down ^= flipped;
            if flipped || detector.deadline() == Some(at(ms)) {
                seen.extend(detector.observe(down, at(ms)).into_iter().map(|press| (ms, press)));
            }
        }
        seen
    }

    #[test]
    fn a_short_press_comes_while_the_button_is_still_down() {
        assert_eq!(presses(false, &[100, 300]), [(115, Short)]);
    }

    #[test]
    fn two_taps_are_a_double_and_three_are_a_triple_and_never_both() {
        assert_eq!(presses(false, &[100, 200, 400, 500]), [(115, Short), (900, Double)]);
        assert_eq!(
            presses(false, &[100, 200, 400, 500, 700, 800, 900, 950]),
            [(115, Short), (715, Triple), (915, Short)]
        );
        assert_eq!(presses(false, &[100, 200, 601, 700]), [(115, Short), (616, Short)]);
    }

    #[test]
    fn a_long_press_comes_once_and_begins_no_double() {
        assert_eq!(presses(false, &[100, 9000, 9100, 9200]), [(115, Short), (1600, Long), (9115, Short)]);
    }

    #[test]
    fn holding_the_second_tap_is_still_a_long_press() {
        assert_eq!(presses(false, &[100, 200, 300, 3000]), [(115, Short), (1800, Long)]);
    }

    #[test]
    fn noise_is_no_press_and_no_release() {
        assert_eq!(presses(false, &[100, 102, 500, 514]), []);
        assert_eq!(presses(false, &[100, 800, 803, 2000]), [(115, Short), (1600, Long)]);
    }

    #[test]
    fn a_button_stuck_at_the_start_says_nothing_until_it_is_pressed_again() {
        assert_eq!(presses(true, &[5000, 5100, 5200]), [(5115, Short)]);
    }

    #[test]
    fn edges_that_are_read_late_give_the_same_presses() {
        let mut detector = GestureDetector::new(false);
        assert_eq!(detector.observe(true, at(100)), []);
        assert_eq!(detector.observe(false, at(2000)), [Short, Long]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64, rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn bounce_changes_no_gesture(
            spans in prop::collection::vec((prop::sample::select(&[80, 250, 700, 2000][..]), 0..5u64), 1..10),
        ) {
            let mut clean = Vec::new();
            let mut bouncing = Vec::new();
            let mut now = 0;
            for (span, bounces) in spans {
                now += span;
                clean.push(now);
                bouncing.extend(now..=now + 2 * bounces);
            }
            let kinds = |flips| presses(false, flips).into_iter().map(|(_, press)| press).collect::<Vec<_>>();
            prop_assert_eq!(kinds(&bouncing), kinds(&clean));
        }
    }
}
