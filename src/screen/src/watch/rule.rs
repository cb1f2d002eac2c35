//! When a watch fires. No IO happens here.
//!
//! A watch is *armed* by seeing its condition fail, and fires when it then sees it hold. So it fires
//! once for each time that something happens, however long that lasts.

use std::time::Duration;

use base::clock::Timestamp;
use base::text::Needle;

use super::terms::{Trigger, WatchTerms};

/// Between two firings of one watch. Text that blinks must not make the box chatter.
const COOLDOWN: Duration = Duration::from_secs(5);

#[derive(Debug, Clone)]
pub enum Condition {
    Shows(Needle),
    Lacks(Needle),
    Still(Duration),
    NoSignal,
}

/// What was found out about a screen.
pub enum Fact<'a> {
    Terms(&'a [String]),
    StillSince(Timestamp),
    Signal(bool),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Armed,
    Fired,
}

#[derive(Debug)]
pub struct Rule {
    pub condition: Condition,
    pub is_armed: bool,
    /// Nothing from before then counts: it may be what the last command left on the screen.
    pub since: Timestamp,
    fired: Option<Timestamp>,
}

impl Condition {
    /// `None` if the terms lack what their trigger needs.
    pub fn of(terms: &WatchTerms) -> Option<Self> {
        let needle = || Needle::new(terms.text.as_deref()?);
        match terms.when {
            Trigger::TextAppears => needle().map(Self::Shows),
            Trigger::TextGoes => needle().map(Self::Lacks),
            Trigger::Still => Duration::try_from_secs_f64(terms.seconds?).ok().map(Self::Still),
            Trigger::SignalLost => Some(Self::NoSignal),
        }
    }

    /// Text cannot go, nor a signal drop, before it has been seen.
    pub fn begins_armed(&self) -> bool {
        matches!(self, Self::Shows(_) | Self::Still(_))
    }
}

impl Rule {
    pub fn new(condition: Condition, is_armed: bool, since: Timestamp) -> Self {
        Self { condition, is_armed, since, fired: None }
    }

    /// `fact` was true `at` that time.
    pub fn learn(&mut self, fact: &Fact<'_>, at: Timestamp) -> Option<Change> {
        let holds = match (&self.condition, fact) {
            _ if at < self.since => return None,
            (Condition::Shows(needle), Fact::Terms(terms)) => needle.is_in(terms),
            (Condition::Lacks(needle), Fact::Terms(terms)) => !needle.is_in(terms),
            // Stillness from before a restart is not known, and its lack must not arm the watch anew.
            (Condition::Still(length), &Fact::StillSince(stirred))
                if at - stirred.max(self.since) >= *length =>
            {
                true
            }
            (Condition::Still(_), &Fact::StillSince(stirred)) if stirred > self.since => false,
            (Condition::NoSignal, &Fact::Signal(is_there)) => !is_there,
            _ => return None,
        };
        let change = match (self.is_armed, holds) {
            (false, false) => Change::Armed,
            (true, true) if self.fired.is_none_or(|fired| at - fired >= COOLDOWN) => Change::Fired,
            _ => return None,
        };
        self.is_armed = change == Change::Armed;
        self.fired = (!self.is_armed).then_some(at).or(self.fired);
        Some(change)
    }
}

#[cfg(test)]
mod tests {
    use base::text::terms;

    use super::*;

    fn second(number: u64) -> Timestamp {
        Timestamp::default() + Duration::from_secs(number)
    }

    /// The seconds at which a watch that was made at second 1 fires.
    fn firings<'a>(condition: Condition, facts: impl Iterator<Item = Fact<'a>>) -> Vec<u64> {
        let mut rule = Rule::new(condition.clone(), condition.begins_armed(), second(1));
        (0..)
            .zip(facts)
            .filter(|(at, fact)| rule.learn(fact, second(*at)) == Some(Change::Fired))
            .map(|it| it.0)
            .collect()
    }

    /// `x` is a second with the text on the screen.
    fn on_text(condition: fn(Needle) -> Condition, seconds: &str) -> Vec<u64> {
        let (with, without) = (terms("Build done."), terms("Building"));
        let facts = seconds.chars().map(|shown| Fact::Terms(if shown == 'x' { &with } else { &without }));
        firings(condition(Needle::new("build done").unwrap()), facts)
    }

    #[test]
    fn text_fires_once_each_time_that_it_comes_and_not_in_a_flurry() {
        assert_eq!(on_text(Condition::Shows, "x..xxxxxxx.x.x.xxx"), [3, 11, 16]);
        assert_eq!(on_text(Condition::Shows, "xx"), [1]);
    }

    #[test]
    fn what_was_never_there_does_not_go() {
        assert_eq!(on_text(Condition::Lacks, "x...x.."), [5]);
        assert_eq!(
            firings(Condition::NoSignal, [false, false, true, false, false].map(Fact::Signal).into_iter()),
            [3]
        );
    }

    #[test]
    fn stillness_counts_from_the_making_of_the_watch_and_then_from_each_change() {
        let stirred = [0, 0, 0, 0, 0, 0, 6, 7, 7, 7, 7, 7].map(|at| Fact::StillSince(second(at)));
        assert_eq!(firings(Condition::Still(Duration::from_secs(3)), stirred.into_iter()), [4, 10]);
    }
}
