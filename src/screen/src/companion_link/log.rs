//! The latest report, and which windows were in front before it. No IO happens here.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;

use super::{Report, Unreported, Window};

/// The companion repeats itself every three seconds, so this allows for two lost reports.
const FRESH_FOR: Duration = Duration::from_secs(10);
/// The screen shows a window about this much sooner than its report comes.
const LAG: Duration = Duration::from_millis(500);
const MOST_WINDOWS: usize = 256;
const RECENT: Duration = Duration::from_secs(60);
const MOST_RECENT: usize = 3;

type Told = Result<Arc<Report>, Unreported>;

#[derive(Default)]
pub struct Log {
    latest: Option<Told>,
    heard_at: Option<Timestamp>,
    /// Each was in front from its time until the next one's. `None`: it is not known what was.
    fronts: VecDeque<(Timestamp, Option<Window>)>,
}

impl Log {
    pub fn note(&mut self, report: Told, now: Timestamp) {
        self.expire(now);
        self.note_front(report.as_ref().ok().map(|report| report.front()), now);
        (self.latest, self.heard_at) = (Some(report), Some(now));
    }

    pub fn expire(&mut self, now: Timestamp) {
        if self.stale_at().is_some_and(|due| due <= now) {
            self.note_front(None, self.heard_at.unwrap_or(now) + LAG);
            self.latest = None;
        }
    }

    pub fn stale_at(&self) -> Option<Timestamp> {
        self.latest.as_ref().and(self.heard_at).map(|time| time + FRESH_FOR)
    }

    pub fn heard_at(&self) -> Option<Timestamp> {
        self.heard_at
    }

    /// As of the last [`Self::expire`].
    pub fn latest(&self) -> Told {
        self.latest.clone().unwrap_or(Err(Unreported::Absent))
    }

    pub fn fresh(&self, now: Timestamp) -> Told {
        if self.stale_at().is_some_and(|due| now < due) { self.latest() } else { Err(Unreported::Absent) }
    }

    pub fn window_at(&self, time: Timestamp) -> Option<Window> {
        self.fronts.iter().rfind(|(since, _)| *since <= time + LAG)?.1.clone()
    }

    /// The last few before the one in front, latest first.
    pub fn earlier_windows(&self, now: Timestamp) -> Vec<Window> {
        let successions = self.fronts.iter().rev().skip(1).zip(self.fronts.iter().rev());
        let recent = successions.take_while(|(_, (left_at, _))| now - *left_at < RECENT);
        recent.filter_map(|((_, window), _)| window.clone()).take(MOST_RECENT).collect()
    }

    pub fn forget_the_past(&mut self) {
        self.fronts.drain(..self.fronts.len().saturating_sub(1));
    }

    fn note_front(&mut self, window: Option<Window>, since: Timestamp) {
        let window = window.filter(|window| *window != Window::default());
        if self.fronts.back().is_none_or(|(_, last)| *last != window) {
            self.fronts.drain(..self.fronts.len().saturating_sub(MOST_WINDOWS - 1));
            self.fronts.push_back((since, window));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(milliseconds: u64) -> Timestamp {
        Timestamp::default() + Duration::from_millis(milliseconds)
    }

    fn titled(title: &str) -> Told {
        Ok(serde_json::from_value(serde_json::json!({"app": "", "title": title})).unwrap())
    }

    #[test]
    fn a_report_is_used_only_until_it_is_stale_and_a_lock_ends_with_it() {
        let mut log = Log::default();
        log.note(titled("Inbox"), at(1000));
        assert_eq!(log.fresh(at(10_999)).unwrap().title, "Inbox");
        assert_eq!(log.fresh(at(11_000)).unwrap_err(), Unreported::Absent);

        log.note(Err(Unreported::Locked), at(20_000));
        log.expire(at(29_999));
        assert_eq!(log.latest().unwrap_err(), Unreported::Locked);
        log.expire(at(30_000));
        assert_eq!((log.latest().unwrap_err(), log.stale_at()), (Unreported::Absent, None));
    }

    #[test]
    fn a_line_gets_the_window_that_came_with_it_and_none_from_a_silence() {
        let mut log = Log::default();
        log.note(titled("Inbox"), at(1000));
        log.note(titled("Terminal"), at(5200));
        log.note(Err(Unreported::Denied), at(8000));
        log.note(titled("Editor"), at(9000));
        log.note(titled("Editor"), at(60_000));
        let title = |time| log.window_at(at(time)).map(|window| window.title).unwrap_or_default();
        assert_eq!(
            [0, 4000, 5000, 8000, 8900, 30_000, 60_000].map(title),
            ["", "Inbox", "Terminal", "", "Editor", "", "Editor"]
        );
        let earlier = log.earlier_windows(at(66_000));
        assert_eq!(Vec::from_iter(earlier.iter().map(|window| &window.title)), ["Editor", "Terminal"]);
    }
}
