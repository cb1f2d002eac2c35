//! Keeps the latest report, and the history of the window in front. No IO happens here.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;

use super::{CompanionReport, NoReportError, Window};

/// The companion repeats itself every three seconds, so this allows for two lost reports.
const REPORT_TTL: Duration = Duration::from_secs(10);
/// The screen shows a window about this much sooner than its report comes.
const REPORT_LAG: Duration = Duration::from_millis(500);
const MAX_WINDOWS: usize = 256;
const MAX_EARLIER_AGE: Duration = Duration::from_secs(60);
const MAX_EARLIER_WINDOWS: usize = 3;

type ReportResult = Result<Arc<CompanionReport>, NoReportError>;

#[derive(Default)]
pub struct ReportLog {
    latest: Option<ReportResult>,
    heard_at: Option<Timestamp>,
    /// This outlasts the report that gave it.
    stop_reason: Option<NoReportError>,
    /// Each window was in front from its time until the next one's. `None` means that it is unknown.
    front_windows: VecDeque<(Timestamp, Option<Window>)>,
}

impl ReportLog {
    pub fn record(&mut self, report: ReportResult, now: Timestamp) {
        self.expire(now);
        self.record_front(report.as_ref().ok().map(|report| report.front()), now);
        let stops_capture =
            |it: &NoReportError| matches!(it, NoReportError::Locked | NoReportError::Denied(_));
        self.stop_reason = report.clone().err().filter(stops_capture);
        self.latest = Some(report);
        self.heard_at = Some(now);
    }

    pub fn expire(&mut self, now: Timestamp) {
        if self.stale_at().is_some_and(|due| due <= now) {
            self.record_front(None, self.heard_at.unwrap_or(now) + REPORT_LAG);
            self.latest = None;
        }
    }

    pub fn stop_reason(&self) -> Option<&NoReportError> {
        self.stop_reason.as_ref()
    }

    /// Drops the reason for stopping capture, unless a fresh report gives it.
    pub fn release(&mut self) {
        self.stop_reason.take_if(|_| self.latest.is_none());
    }

    pub fn stale_at(&self) -> Option<Timestamp> {
        self.latest.as_ref().and(self.heard_at).map(|time| time + REPORT_TTL)
    }

    pub fn heard_at(&self) -> Option<Timestamp> {
        self.heard_at
    }

    /// Returns the latest report, as of the last call to [`Self::expire`].
    pub fn latest(&self) -> ReportResult {
        self.latest.clone().unwrap_or(Err(NoReportError::Absent))
    }

    pub fn fresh(&self, now: Timestamp) -> ReportResult {
        if self.stale_at().is_some_and(|due| now < due) { self.latest() } else { Err(NoReportError::Absent) }
    }

    pub fn window_at(&self, time: Timestamp) -> Option<Window> {
        self.front_windows.iter().rfind(|(since, _)| *since <= time + REPORT_LAG)?.1.clone()
    }

    /// Returns the last few windows before the one in front, latest first.
    pub fn earlier_windows(&self, now: Timestamp) -> Vec<Window> {
        let successions = self.front_windows.iter().rev().skip(1).zip(self.front_windows.iter().rev());
        let recent = successions.take_while(|(_, (left_at, _))| now - *left_at < MAX_EARLIER_AGE);
        recent.filter_map(|((_, window), _)| window.clone()).take(MAX_EARLIER_WINDOWS).collect()
    }

    pub fn clear_history(&mut self) {
        self.front_windows.drain(..self.front_windows.len().saturating_sub(1));
    }

    fn record_front(&mut self, window: Option<Window>, since: Timestamp) {
        let window = window.filter(|window| *window != Window::default());
        if self.front_windows.back().is_none_or(|(_, last)| *last != window) {
            self.front_windows.drain(..self.front_windows.len().saturating_sub(MAX_WINDOWS - 1));
            self.front_windows.push_back((since, window));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(milliseconds: u64) -> Timestamp {
        Timestamp::default() + Duration::from_millis(milliseconds)
    }

    fn titled(title: &str) -> ReportResult {
        Ok(serde_json::from_value(serde_json::json!({"app": "", "title": title})).unwrap())
    }

    #[test]
    fn a_report_is_used_only_until_it_is_stale_but_a_lock_lasts_until_it_is_released() {
        let mut log = ReportLog::default();
        log.record(titled("Inbox"), at(1000));
        assert_eq!(log.fresh(at(10_999)).unwrap().title, "Inbox");
        assert_eq!(log.fresh(at(11_000)).unwrap_err(), NoReportError::Absent);

        log.record(Err(NoReportError::Locked), at(20_000));
        log.expire(at(29_999));
        log.release();
        assert_eq!(log.latest().unwrap_err(), NoReportError::Locked);
        log.expire(at(30_000));
        assert_eq!((log.latest().unwrap_err(), log.stale_at()), (NoReportError::Absent, None));
        assert_eq!(log.stop_reason(), Some(&NoReportError::Locked));
        log.release();
        assert_eq!(log.stop_reason(), None);
    }

    #[test]
    fn a_line_gets_the_window_that_came_with_it_and_none_from_a_silence() {
        let mut log = ReportLog::default();
        log.record(titled("Inbox"), at(1000));
        log.record(titled("Terminal"), at(5200));
        log.record(Err(NoReportError::Denied("KeePass".into())), at(8000));
        log.record(titled("Editor"), at(9000));
        log.record(titled("Editor"), at(60_000));
        let title = |time| log.window_at(at(time)).map(|window| window.title).unwrap_or_default();
        assert_eq!(
            [0, 4000, 5000, 8000, 8900, 30_000, 60_000].map(title),
            ["", "Inbox", "Terminal", "", "Editor", "", "Editor"]
        );
        let earlier = log.earlier_windows(at(66_000));
        assert_eq!(Vec::from_iter(earlier.iter().map(|window| &window.title)), ["Editor", "Terminal"]);
    }
}
