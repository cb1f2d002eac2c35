//! Defines the light's blink patterns. They differ even on a line that is only on or off, and none flashes
//! more than three times a second.

use std::time::Duration;

const FADE_INTERVAL: Duration = Duration::from_millis(20);

/// The states that the light can show, in rising order of priority.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum LightSignal {
    Standby,
    Fault,
    Paused,
    Thinking,
    Speaking,
    Listening,
    Acting,
    SelfTest,
}

/// The perceived brightness, from 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Brightness(f32);

impl Brightness {
    pub const DARK: Self = Self(0.0);

    /// Returns the PWM duty cycle. The eye's response is close to a square root.
    pub fn duty_cycle(self) -> f32 {
        self.0 * self.0
    }

    pub fn is_on(self) -> bool {
        self.0 >= 0.5
    }
}

/// One step of a pattern, with its brightness and its length in milliseconds.
#[derive(Clone, Copy)]
enum PatternStep {
    Hold(f32, u64),
    FadeTo(f32, u64),
}

impl PatternStep {
    fn duration(self) -> Duration {
        let (Self::Hold(_, ms) | Self::FadeTo(_, ms)) = self;
        Duration::from_millis(ms)
    }
}

impl LightSignal {
    fn steps(self) -> &'static [PatternStep] {
        use PatternStep::{FadeTo, Hold};
        match self {
            Self::Standby => &[Hold(0.2, 4900), Hold(0.5, 100)],
            Self::Fault => &[Hold(1.0, 150), Hold(0.0, 250), Hold(1.0, 150), Hold(0.0, 1450)],
            Self::Paused => &[Hold(0.0, 1000)],
            Self::Thinking => &[FadeTo(1.0, 800), FadeTo(0.0, 800)],
            Self::Speaking => &[Hold(1.0, 700), Hold(0.4, 100)],
            Self::Listening => &[Hold(1.0, 1000)],
            Self::Acting => &[Hold(1.0, 200), Hold(0.0, 200)],
            Self::SelfTest => &[FadeTo(1.0, 600), Hold(1.0, 200), Hold(0.0, 200)],
        }
    }

    /// Returns the brightness after the signal has been shown for `elapsed`, and how long it stays so.
    pub fn brightness_at(self, elapsed: Duration) -> (Brightness, Duration) {
        let cycle: Duration = self.steps().iter().map(|step| step.duration()).sum();
        let mut offset = Duration::from_nanos((elapsed.as_nanos() % cycle.as_nanos()) as u64);
        let mut from = 0.0;
        for &step in self.steps() {
            let left = step.duration().saturating_sub(offset);
            match step {
                PatternStep::Hold(level, _) | PatternStep::FadeTo(level, _) if left.is_zero() => from = level,
                PatternStep::Hold(level, _) => return (Brightness(level), left),
                PatternStep::FadeTo(level, _) => {
                    let done = offset.div_duration_f32(step.duration());
                    return (Brightness(from + (level - from) * done), left.min(FADE_INTERVAL));
                }
            }
            offset -= step.duration();
        }
        unreachable!("a point within the cycle lies in one of its steps")
    }
}

#[cfg(test)]
mod tests {
    use super::LightSignal::*;
    use super::*;

    const ALL: [LightSignal; 8] = [Standby, Fault, Paused, Thinking, Speaking, Listening, Acting, SelfTest];

    /// Returns when a plain line switches in the first ten seconds, waiting as `brightness_at` asks.
    fn switches(signal: LightSignal) -> Vec<(Duration, bool)> {
        let mut now = Duration::ZERO;
        let mut switches = Vec::new();
        while now < Duration::from_secs(10) {
            let (brightness, duration) = signal.brightness_at(now);
            assert!((0.0..=1.0).contains(&brightness.duty_cycle()) && !duration.is_zero());
            switches.push((now, brightness.is_on()));
            now += duration;
        }
        switches.dedup_by_key(|(_, on)| *on);
        switches
    }

    #[test]
    fn every_signal_has_its_own_rhythm_on_a_plain_line() {
        for (index, &one) in ALL.iter().enumerate() {
            for &other in &ALL[..index] {
                assert_ne!(switches(one), switches(other), "{one:?} and {other:?}");
            }
        }
    }

    #[test]
    fn nothing_flashes_more_than_three_times_a_second() {
        for signal in ALL {
            let flashes: Vec<_> = switches(signal).into_iter().filter(|(_, on)| *on).collect();
            assert!(flashes.windows(4).all(|four| four[3].0 - four[0].0 > Duration::from_secs(1)));
        }
    }

    #[test]
    fn listening_is_lit_and_paused_is_dark() {
        assert_eq!(switches(Listening), [(Duration::ZERO, true)]);
        assert_eq!(switches(Paused), [(Duration::ZERO, false)]);
    }

    #[test]
    fn thinking_breathes_even_after_a_year() {
        let year = Duration::from_secs(365 * 86_400);
        let levels =
            [0, 400, 800, 1200].map(|ms| Thinking.brightness_at(year + Duration::from_millis(ms)).0.0);
        assert_eq!(levels, [0.0, 0.5, 1.0, 0.5]);
    }
}
