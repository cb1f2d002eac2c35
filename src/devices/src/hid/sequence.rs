//! Paces reports, and decides what happens when the computer stops taking them.
//!
//! The kernel holds one report for each function until the computer collects it, however long that
//! takes: a key sent to a BIOS that is not polling would arrive minutes later, in Linux. So each
//! function must first see reports collected that do nothing, and only then gets any input.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use base::clock::Timestamp;

use super::report::{Function, Report};

/// Firmware that polls at the usual 8 or 10 ms sees every state for at least one poll.
pub const PACE: Duration = Duration::from_millis(10);
/// A report that is this late is never sent.
pub const DEADLINE: Duration = Duration::from_secs(2);
/// Two, because a controller may take the first into a buffer of its own without any computer asking.
const PROBES: usize = 2;

#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    Send(Report),
    WaitUntil(Timestamp),
    End(Ending),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Delivered,
    Cancelled,
    /// We ourselves were held up past the deadline.
    Expired,
    /// The computer left a report of this function lying.
    Uncollected(Function),
}

pub struct Sequence {
    queue: VecDeque<Report>,
    /// The latest report of each function.
    sent: BTreeMap<Function, Report>,
    input_was_sent: bool,
    last_send: Timestamp,
    ending: Ending,
}

impl Sequence {
    pub fn new(reports: Vec<Report>, asked: Timestamp) -> Self {
        let used = Function::ALL.into_iter().filter(|&used| reports.iter().any(|r| r.function() == used));
        let mut queue: VecDeque<_> = used.flat_map(|function| [function.idle(); PROBES]).collect();
        queue.extend(reports);
        Self {
            queue,
            sent: BTreeMap::new(),
            input_was_sent: false,
            last_send: asked,
            ending: Ending::Delivered,
        }
    }

    /// Nothing more is sent but releases.
    pub fn cancel(&mut self) {
        self.queue.clear();
        self.ending = Ending::Cancelled;
    }

    /// `is_free` tells whether the computer has collected a function's last report.
    pub fn step(&mut self, now: Timestamp, is_free: impl Fn(Function) -> bool) -> Step {
        if now < self.last_send + PACE {
            return Step::WaitUntil(self.last_send + PACE);
        }
        let late = now > self.last_send + DEADLINE;
        // One report at a time across all functions, so that they arrive in order.
        let mut involved = self.sent.keys().copied().chain(self.queue.front().map(|next| next.function()));
        match involved.find(|&function| !is_free(function)) {
            Some(function) if late => return Step::End(Ending::Uncollected(function)),
            Some(_) => return Step::WaitUntil(now + PACE / 4),
            None => {}
        }
        if late && !self.queue.is_empty() {
            self.queue.clear();
            self.ending = Ending::Expired;
        }
        let release = || self.sent.values().find_map(|report| report.release());
        let Some(report) = self.queue.pop_front().or_else(release) else { return Step::End(self.ending) };
        self.sent.insert(report.function(), report);
        self.input_was_sent |= report != report.function().idle();
        self.last_send = now;
        Step::Send(report)
    }

    /// Whether more than probes went out. If so, what lies uncollected may be input.
    pub fn input_was_sent(&self) -> bool {
        self.input_was_sent
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const A: Report = Report::Keys { modifiers: 0, key: 4 };
    const UP: Report = Report::Keys { modifiers: 0, key: 0 };

    /// A computer that collects `collects` reports and no more, and a user who cancels after `cancel`.
    fn run(reports: &[Report], collects: usize, cancel: usize) -> (Vec<Report>, Ending, Duration) {
        let start = Timestamp::default();
        let (mut sequence, mut now, mut sent) = (Sequence::new(reports.to_vec(), start), start, Vec::new());
        let mut last_send = None;
        loop {
            if sent.len() >= cancel {
                sequence.cancel();
            }
            let lying = sent.get(collects).copied().map(Report::function);
            match sequence.step(now, |function| lying != Some(function)) {
                Step::Send(report) => {
                    assert!(lying.is_none() && last_send.replace(now).is_none_or(|last| now - last >= PACE));
                    sent.push(report);
                }
                Step::WaitUntil(later) => now = later,
                Step::End(ending) => return (sent, ending, now - start),
            }
        }
    }

    #[test]
    fn input_follows_the_probes_and_what_it_leaves_down_is_released() {
        let (sent, ending, _) = run(&[A, UP, A], usize::MAX, usize::MAX);
        assert_eq!((sent, ending), (vec![UP, UP, A, UP, A, UP], Ending::Delivered));
    }

    #[test]
    fn a_computer_that_never_polls_is_never_left_a_key() {
        for swallowed_by_the_controller in [0, 1] {
            let (sent, ending, took) = run(&[A, UP], swallowed_by_the_controller, usize::MAX);
            assert!(sent.iter().all(|&report| report == UP));
            assert_eq!(ending, Ending::Uncollected(Function::Keyboard));
            assert!(took < DEADLINE + 4 * PACE);
        }
    }

    #[test]
    fn the_last_report_must_be_collected_too() {
        assert_eq!(run(&[A, UP], 3, usize::MAX).1, Ending::Uncollected(Function::Keyboard));
    }

    #[test]
    fn a_sender_that_was_frozen_releases_and_types_no_more() {
        let mut now = Timestamp::default();
        let mut sequence = Sequence::new(vec![A, UP, A, UP], now);
        let steps = [PACE, PACE, PACE, 30 * DEADLINE, PACE].map(|pause| {
            now = now + pause;
            sequence.step(now, |_| true)
        });
        assert_eq!(steps[2..], [Step::Send(A), Step::Send(UP), Step::End(Ending::Expired)]);
    }

    fn any_report() -> impl Strategy<Value = Report> {
        prop_oneof![
            (0..3u8, 0..6u8).prop_map(|(modifiers, key)| Report::Keys { modifiers, key }),
            (0..3u8, 0..9u16).prop_map(|(buttons, x)| Report::At { buttons, place: [x, 1] }),
            (0..3u8, -9..9i8).prop_map(|(buttons, x)| Report::By { buttons, step: [x, 0, 0] }),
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
            prop_assert!(sent.len() <= cancel + Function::ALL.len());
            prop_assert!(sent.iter().skip(cancel).all(|report| report.release().is_none()));
        }
    }
}
