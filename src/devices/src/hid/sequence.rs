//! Paces reports, and decides what happens when the computer stops taking them.
//!
//! The kernel holds one report for each function until the computer collects it, however long that takes: a
//! key sent to a BIOS that is not polling would arrive minutes later, in Linux. So each function first sends
//! idle reports as probes, and sends input only once they have been collected.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use base::clock::Timestamp;

use super::report::{HidFunction, HidReport};

/// Firmware that polls at the usual 8 or 10 ms sees every state for at least one poll.
pub const REPORT_INTERVAL: Duration = Duration::from_millis(10);
/// A report that is this late is never sent.
pub const REPORT_TIMEOUT: Duration = Duration::from_secs(2);
/// There are two, because a controller may buffer the first without any computer polling for it.
const PROBE_REPORTS: usize = 2;

/// A report, and the time until the next one if that is longer than [`REPORT_INTERVAL`].
#[derive(Clone, Copy)]
pub struct TimedReport {
    pub report: HidReport,
    pub lasts: Duration,
}

impl From<HidReport> for TimedReport {
    fn from(report: HidReport) -> Self {
        Self { report, lasts: Duration::ZERO }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum HidStep {
    Send(HidReport),
    WaitUntil(Timestamp),
    End(HidOutcome),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HidOutcome {
    Delivered,
    Cancelled,
    /// The sending thread was itself held up for longer than [`REPORT_TIMEOUT`].
    Expired,
    /// The computer did not collect a report of this function in time.
    Uncollected(HidFunction),
}

pub struct Sequence {
    queue: VecDeque<TimedReport>,
    /// The latest report of each function.
    sent: BTreeMap<HidFunction, HidReport>,
    /// Something other than probes was sent, so an uncollected report may be input.
    pub input_was_sent: bool,
    last_send: Timestamp,
    /// The time for which the latest report is to last.
    lasts: Duration,
    outcome: HidOutcome,
}

impl Sequence {
    pub fn new(reports: Vec<TimedReport>, requested_at: Timestamp) -> Self {
        let used =
            HidFunction::ALL.into_iter().filter(|&used| reports.iter().any(|r| r.report.function() == used));
        let mut queue: VecDeque<_> =
            used.flat_map(|function| [function.idle().into(); PROBE_REPORTS]).collect();
        queue.extend(reports);
        Self {
            queue,
            sent: BTreeMap::new(),
            input_was_sent: false,
            last_send: requested_at,
            lasts: Duration::ZERO,
            outcome: HidOutcome::Delivered,
        }
    }

    /// Drops the remaining input, so that only releases are sent from now on.
    pub fn cancel(&mut self) {
        self.queue.clear();
        self.lasts = Duration::ZERO;
        self.outcome = HidOutcome::Cancelled;
    }

    /// Returns what to do next. `is_free` tells whether the computer has collected a function's last report.
    pub fn step(&mut self, now: Timestamp, is_free: impl Fn(HidFunction) -> bool) -> HidStep {
        let due = self.last_send + self.lasts.max(REPORT_INTERVAL);
        if now < due {
            // A long wait is taken in steps, so that a cancel is noticed.
            return HidStep::WaitUntil(due.min(now + REPORT_INTERVAL));
        }
        let late = now > self.last_send + self.lasts + REPORT_TIMEOUT;
        // Only one report is in flight across all functions, so that they arrive in order.
        let mut involved =
            self.sent.keys().copied().chain(self.queue.front().map(|next| next.report.function()));
        match involved.find(|&function| !is_free(function)) {
            Some(function) if late => return HidStep::End(HidOutcome::Uncollected(function)),
            Some(_) => return HidStep::WaitUntil(now + REPORT_INTERVAL / 4),
            None => {}
        }
        if late && !self.queue.is_empty() {
            self.queue.clear();
            self.outcome = HidOutcome::Expired;
        }
        let release = || self.sent.values().find_map(|report| report.release()).map(TimedReport::from);
        let Some(TimedReport { report, lasts }) = self.queue.pop_front().or_else(release) else {
            return HidStep::End(self.outcome);
        };
        self.sent.insert(report.function(), report);
        self.input_was_sent |= report != report.function().idle();
        self.last_send = now;
        self.lasts = lasts;
        HidStep::Send(report)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const A: HidReport = HidReport::Keys { modifiers: 0, keys: [4, 0, 0, 0, 0, 0] };
    const UP: HidReport = HidReport::Keys { modifiers: 0, keys: [0; 6] };

    /// Simulates a computer that collects only `collects` reports, and a user who cancels after `cancel`.
    fn run(reports: &[HidReport], collects: usize, cancel: usize) -> (Vec<HidReport>, HidOutcome, Duration) {
        let start = Timestamp::default();
        let mut sequence = Sequence::new(reports.iter().map(|&report| report.into()).collect(), start);
        let mut now = start;
        let mut sent = Vec::new();
        let mut last_send = None;
        loop {
            if sent.len() >= cancel {
                sequence.cancel();
            }
            let uncollected = sent.get(collects).copied().map(HidReport::function);
            match sequence.step(now, |function| uncollected != Some(function)) {
                HidStep::Send(report) => {
                    assert!(uncollected.is_none());
                    assert!(last_send.replace(now).is_none_or(|last| now - last >= REPORT_INTERVAL));
                    sent.push(report);
                }
                HidStep::WaitUntil(later) => now = later,
                HidStep::End(outcome) => return (sent, outcome, now - start),
            }
        }
    }

    #[test]
    fn input_follows_the_probes_and_what_it_leaves_down_is_released() {
        let (sent, outcome, _) = run(&[A, UP, A], usize::MAX, usize::MAX);
        assert_eq!((sent, outcome), (vec![UP, UP, A, UP, A, UP], HidOutcome::Delivered));
    }

    #[test]
    fn a_computer_that_never_polls_is_never_left_a_key() {
        for swallowed_by_the_controller in [0, 1] {
            let (sent, outcome, took) = run(&[A, UP], swallowed_by_the_controller, usize::MAX);
            assert!(sent.iter().all(|&report| report == UP));
            assert_eq!(outcome, HidOutcome::Uncollected(HidFunction::Keyboard));
            assert!(took < REPORT_TIMEOUT + 4 * REPORT_INTERVAL);
        }
    }

    #[test]
    fn the_last_report_must_be_collected_too() {
        assert_eq!(run(&[A, UP], 3, usize::MAX).1, HidOutcome::Uncollected(HidFunction::Keyboard));
    }

    #[test]
    fn a_sender_that_was_frozen_releases_and_types_no_more() {
        let mut now = Timestamp::default();
        let mut sequence = Sequence::new([A, UP, A, UP].map(TimedReport::from).into(), now);
        let steps = [REPORT_INTERVAL, REPORT_INTERVAL, REPORT_INTERVAL, 30 * REPORT_TIMEOUT, REPORT_INTERVAL]
            .map(|pause| {
                now = now + pause;
                sequence.step(now, |_| true)
            });
        assert_eq!(steps[2..], [HidStep::Send(A), HidStep::Send(UP), HidStep::End(HidOutcome::Expired)]);
    }

    #[test]
    fn a_long_pause_is_kept_unless_it_is_cancelled() {
        let pause = 2 * REPORT_TIMEOUT;
        for (is_cancelled, lasted) in [(false, pause), (true, REPORT_INTERVAL)] {
            let mut now = Timestamp::default();
            let mut sequence = Sequence::new(vec![TimedReport { report: A, lasts: pause }, UP.into()], now);
            let mut times = Vec::new();
            let outcome = loop {
                match sequence.step(now, |_| true) {
                    HidStep::Send(_) => times.push(now),
                    HidStep::WaitUntil(later) => now = later,
                    HidStep::End(outcome) => break outcome,
                }
                if is_cancelled && sequence.input_was_sent {
                    sequence.cancel();
                }
            };
            assert_eq!(times[PROBE_REPORTS + 1] - times[PROBE_REPORTS], lasted);
            assert_eq!(outcome == HidOutcome::Delivered, !is_cancelled);
        }
    }

    fn any_report() -> impl Strategy<Value = HidReport> {
        prop_oneof![
            (0..3u8, 0..6u8)
                .prop_map(|(modifiers, key)| HidReport::Keys { modifiers, keys: [key, 0, 0, 0, 0, 0] }),
            (0..3u8, 0..9u16).prop_map(|(buttons, x)| HidReport::Absolute { buttons, position: [x, 1] }),
            (0..3u8, -9..9i8).prop_map(|(buttons, x)| HidReport::Relative { buttons, delta: [x, 0, 0] }),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(641), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn cancelled_at_any_report_everything_ends_released(
            reports in prop::collection::vec(any_report(), 0..12),
            cancel in 0..20usize,
        ) {
            let (sent, ..) = run(&reports, usize::MAX, cancel);
            let last: BTreeMap<_, _> = sent.iter().map(|report| (report.function(), report)).collect();
            prop_assert!(last.values().all(|report| report.release().is_none()));
            prop_assert!(sent.len() <= cancel + HidFunction::ALL.len());
            prop_assert!(sent.iter().skip(cancel).all(|report| report.release().is_none()));
        }
    }
}
