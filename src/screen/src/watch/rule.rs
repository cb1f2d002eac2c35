//! Decides when a watch fires. No IO happens here.
//!
//! A watch is *armed* by seeing its condition fail, and fires when it then sees it hold. So it fires
//! once for each time that something happens, however long that lasts.

use std::time::Duration;

use base::clock::Timestamp;

/// A watch fires at most once in this time, so that blinking text does not make the box chatter.
const COOLDOWN: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WatchTransition {
    Armed,
    Fired,
}

#[derive(Debug)]
pub struct WatchRule {
    is_armed: bool,
    fired_at: Option<Timestamp>,
}

impl WatchRule {
    pub fn new(is_armed: bool) -> Self {
        Self { is_armed, fired_at: None }
    }

    /// Takes whether the condition held at the time `at`, and returns the transition that this causes.
    pub fn observe(&mut self, holds: bool, at: Timestamp) -> Option<WatchTransition> {
        let transition = match (self.is_armed, holds) {
            (false, false) => WatchTransition::Armed,
            (true, true) if self.fired_at.is_none_or(|fired| at - fired >= COOLDOWN) => {
                WatchTransition::Fired
            }
            _ => return None,
        };
        self.is_armed = transition == WatchTransition::Armed;
        self.fired_at = (!self.is_armed).then_some(at).or(self.fired_at);
        Some(transition)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the seconds at which a watch fires. `x` is a second in which its condition holds.
    fn firings(is_armed: bool, seconds: &str) -> Vec<u64> {
        let mut rule = WatchRule::new(is_armed);
        let fires = |&(at, state): &(u64, char)| {
            rule.observe(state == 'x', Timestamp::default() + Duration::from_secs(at))
                == Some(WatchTransition::Fired)
        };
        (0..).zip(seconds.chars()).filter(fires).map(|it| it.0).collect()
    }

    #[test]
    fn a_watch_fires_once_each_time_and_not_in_a_flurry() {
        assert_eq!(firings(true, "...xxxxxxx.x.x.xxx"), [3, 11, 16]);
        assert_eq!(firings(true, "xx"), [0]);
    }

    #[test]
    fn what_was_never_there_does_not_go() {
        assert_eq!(firings(false, "xxxx.xx"), [5]);
    }
}
