//! Decides when a watch fires. No IO happens here.
//!
//! A watch is *armed* by seeing its condition fail, and fires when it then sees it hold. So it fires
//! once for each time that something happens, however long that lasts.

use std::time::Duration;

use base::clock::Timestamp;
use base::text::FuzzyPhrase;

use super::spec::{Trigger, WatchSpec};

/// A watch fires at most once in this time, so that blinking text does not make the box chatter.
const COOLDOWN: Duration = Duration::from_secs(5);

#[derive(Debug, Clone)]
pub enum WatchCondition {
    Shows(FuzzyPhrase),
    Lacks(FuzzyPhrase),
    Still(Duration),
    NoSignal,
}

/// One observed fact about a screen.
pub enum Observed<'a> {
    Terms(&'a [String]),
    StillSince(Timestamp),
    Signal(bool),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WatchTransition {
    Armed,
    Fired,
}

#[derive(Debug)]
pub struct WatchRule {
    pub condition: WatchCondition,
    pub is_armed: bool,
    /// Nothing from before this time counts: it may be what the last command left on the screen.
    pub since: Timestamp,
    fired_at: Option<Timestamp>,
}

impl WatchCondition {
    /// Returns `None` if the spec lacks what its trigger needs.
    pub fn from_spec(spec: &WatchSpec) -> Option<Self> {
        let phrase = || FuzzyPhrase::new(spec.text.as_deref()?);
        match spec.when {
            Trigger::TextAppears => phrase().map(Self::Shows),
            Trigger::TextGoes => phrase().map(Self::Lacks),
            Trigger::Still => Duration::try_from_secs_f64(spec.seconds?).ok().map(Self::Still),
            Trigger::SignalLost => Some(Self::NoSignal),
        }
    }

    /// Text cannot go, nor a signal drop, before it has been seen.
    pub fn begins_armed(&self) -> bool {
        matches!(self, Self::Shows(_) | Self::Still(_))
    }
}

impl WatchRule {
    pub fn new(condition: WatchCondition, is_armed: bool, since: Timestamp) -> Self {
        Self { condition, is_armed, since, fired_at: None }
    }

    /// Applies a fact that was true at the time `at`, and returns the transition that it causes.
    pub fn observe(&mut self, observed: &Observed<'_>, at: Timestamp) -> Option<WatchTransition> {
        let holds = match (&self.condition, observed) {
            _ if at < self.since => return None,
            (WatchCondition::Shows(phrase), Observed::Terms(terms)) => phrase.matches(terms),
            (WatchCondition::Lacks(phrase), Observed::Terms(terms)) => !phrase.matches(terms),
            // Stillness from before a restart is not known, and its lack must not arm the watch anew.
            (WatchCondition::Still(length), &Observed::StillSince(changed_at))
                if at - changed_at.max(self.since) >= *length =>
            {
                true
            }
            (WatchCondition::Still(_), &Observed::StillSince(changed_at)) if changed_at > self.since => false,
            (WatchCondition::NoSignal, &Observed::Signal(has_signal)) => !has_signal,
            _ => return None,
        };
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
    use base::text::terms;

    use super::*;

    fn second(number: u64) -> Timestamp {
        Timestamp::default() + Duration::from_secs(number)
    }

    /// Returns the seconds at which a watch that was made at second 1 fires.
    fn firings<'a>(condition: WatchCondition, observations: impl Iterator<Item = Observed<'a>>) -> Vec<u64> {
        let mut rule = WatchRule::new(condition.clone(), condition.begins_armed(), second(1));
        (0..)
            .zip(observations)
            .filter(|(at, observed)| rule.observe(observed, second(*at)) == Some(WatchTransition::Fired))
            .map(|it| it.0)
            .collect()
    }

    /// Returns the firings for `seconds`, in which `x` is a second with the text on the screen.
    fn on_text(condition: fn(FuzzyPhrase) -> WatchCondition, seconds: &str) -> Vec<u64> {
        let (with, without) = (terms("Build done."), terms("Building"));
        let observations =
            seconds.chars().map(|shown| Observed::Terms(if shown == 'x' { &with } else { &without }));
        firings(condition(FuzzyPhrase::new("build done").unwrap()), observations)
    }

    #[test]
    fn text_fires_once_each_time_that_it_comes_and_not_in_a_flurry() {
        assert_eq!(on_text(WatchCondition::Shows, "x..xxxxxxx.x.x.xxx"), [3, 11, 16]);
        assert_eq!(on_text(WatchCondition::Shows, "xx"), [1]);
    }

    #[test]
    fn what_was_never_there_does_not_go() {
        assert_eq!(on_text(WatchCondition::Lacks, "x...x.."), [5]);
        let signal = [false, false, true, false, false].map(Observed::Signal);
        assert_eq!(firings(WatchCondition::NoSignal, signal.into_iter()), [3]);
    }

    #[test]
    fn stillness_counts_from_the_making_of_the_watch_and_then_from_each_change() {
        let changed_at = [0, 0, 0, 0, 0, 0, 6, 7, 7, 7, 7, 7].map(|at| Observed::StillSince(second(at)));
        assert_eq!(firings(WatchCondition::Still(Duration::from_secs(3)), changed_at.into_iter()), [4, 10]);
    }
}
