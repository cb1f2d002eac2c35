//! Queues a person's keys and pointer, and passes each report on as soon as the computer can take it.
//!
//! Unlike a [`Sequence`](super::sequence::Sequence), this sends no probes and keeps no pace. Firmware often
//! reads no pointer, so a function that is not being read holds up the others only for a moment.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use base::clock::Timestamp;

use super::report::{Buttons, HidFunction, HidReport, MAX_KEYS_DOWN, MODIFIERS, Motion};
use super::sequence::REPORT_TIMEOUT;
use super::usage::LETTERS;

/// Moves are merged, so no hand makes this many reports within [`REPORT_TIMEOUT`].
const MAX_QUEUED_REPORTS: usize = 512;
/// A report waits this long for another function's, so that Ctrl arrives before the click that it goes with.
const ORDER_TIMEOUT: Duration = Duration::from_millis(50);

/// What a person does. It has no `Debug` form, because their keys are never logged.
#[derive(Clone, Copy)]
pub enum LiveEvent {
    /// Moves the key with this USB usage. The modifiers are 0xe0 to 0xe7.
    Key {
        usage: u8,
        is_down: bool,
    },
    Pointer(Motion, Buttons),
    ReleaseAll,
}

#[derive(Debug, PartialEq, Eq)]
pub enum LiveStep {
    Send(HidReport),
    /// The computer has yet to collect a report.
    Wait,
    Idle,
    /// The computer did not collect a report that holds something down.
    Uncollected(HidFunction),
}

#[derive(Default)]
pub struct LiveQueue {
    /// The keys that are down once the queue has been sent.
    keys_down: Vec<u8>,
    queue: VecDeque<Entry>,
    /// The latest report of each function, with the time of its sending.
    sent: BTreeMap<HidFunction, (HidReport, Timestamp)>,
}

struct Entry {
    report: HidReport,
    queued_at: Timestamp,
    /// The report changes no button, so a later move may be merged into it.
    is_move: bool,
}

impl LiveQueue {
    pub fn push(&mut self, event: LiveEvent, now: Timestamp) {
        match event {
            LiveEvent::Key { usage, is_down } => self.move_key(usage, is_down, now),
            LiveEvent::Pointer(motion, buttons) => {
                motion.reports(buttons).into_iter().for_each(|report| self.move_pointer(report, now));
            }
            LiveEvent::ReleaseAll => HidFunction::ALL.into_iter().for_each(|it| self.release(it, now)),
        }
        // Leaving out single reports could leave out a release.
        if self.queue.len() > MAX_QUEUED_REPORTS {
            self.cancel(now);
        }
    }

    /// Drops what has not been sent, and releases everything.
    pub fn cancel(&mut self, now: Timestamp) {
        self.queue.clear();
        self.push(LiveEvent::ReleaseAll, now);
    }

    /// Starts afresh after the link has failed, and returns the functions that may still hold something down.
    pub fn reset(&mut self) -> Vec<HidFunction> {
        std::mem::take(self).sent.into_keys().collect()
    }

    /// Returns whether nothing is queued, and nothing is down.
    pub fn is_at_rest(&self) -> bool {
        self.queue.is_empty() && self.sent.values().all(|(report, _)| report.release().is_none())
    }

    /// Returns what to do next. `is_free` tells whether the computer has collected a function's last report.
    pub fn step(&mut self, now: Timestamp, is_free: impl Fn(HidFunction) -> bool) -> LiveStep {
        while let Some(late) = self.queue.front().filter(|it| now - it.queued_at > REPORT_TIMEOUT) {
            let function = late.report.function();
            self.queue.retain(|entry| entry.report.function() != function);
            self.release(function, now);
        }
        let in_flight = Vec::from_iter(self.sent.values().filter(|(report, _)| !is_free(report.function())));
        let presses = || in_flight.iter().filter(|(report, _)| report.release().is_some());
        if let Some((report, _)) = presses().find(|(_, sent_at)| now - *sent_at > REPORT_TIMEOUT) {
            return LiveStep::Uncollected(report.function());
        } else if self.queue.is_empty() && presses().next().is_none() {
            return LiveStep::Idle;
        } else if in_flight.iter().any(|(_, sent_at)| now - *sent_at < ORDER_TIMEOUT) {
            return LiveStep::Wait;
        }
        let next = self.queue.iter().position(|entry| is_free(entry.report.function()));
        let Some(Entry { report, .. }) = next.and_then(|at| self.queue.remove(at)) else {
            return LiveStep::Wait;
        };
        self.sent.insert(report.function(), (report, now));
        LiveStep::Send(report)
    }

    fn move_key(&mut self, usage: u8, is_down: bool, now: Timestamp) {
        let is_key = (*LETTERS.start()..=*MODIFIERS.end()).contains(&usage);
        let others = self.keys_down.iter().filter(|it| !MODIFIERS.contains(it)).count();
        let fits = MODIFIERS.contains(&usage) || others < MAX_KEYS_DOWN;
        match (is_down, self.keys_down.contains(&usage)) {
            (true, false) if is_key && fits => self.keys_down.push(usage),
            (false, true) => self.keys_down.retain(|&it| it != usage),
            _ => return,
        }
        self.queue.push_back(Entry {
            report: HidReport::keys(&self.keys_down),
            queued_at: now,
            is_move: false,
        });
    }

    fn move_pointer(&mut self, report: HidReport, now: Timestamp) {
        let is_move = self.latest(report.function()).buttons() == report.buttons();
        let last = self.queue.back_mut().filter(|last| last.is_move);
        match last.and_then(|last| Some((last.report.merged_with(report)?, last))) {
            Some((merged, last)) => last.report = merged,
            None => self.queue.push_back(Entry { report, queued_at: now, is_move }),
        }
        // The wheel turns on the relative pointer, so one button may be down on both.
        for function in [HidFunction::Absolute, HidFunction::Relative] {
            if self.latest(function).buttons() & !report.buttons() != 0 {
                self.release(function, now);
            }
        }
    }

    fn release(&mut self, function: HidFunction, now: Timestamp) {
        if function == HidFunction::Keyboard {
            self.keys_down.clear();
        }
        let release = self.latest(function).release();
        self.queue.extend(release.map(|report| Entry { report, queued_at: now, is_move: false }));
    }

    /// Returns the state in which the queue leaves a function.
    fn latest(&self, function: HidFunction) -> HidReport {
        let queued = self.queue.iter().map(|entry| entry.report).rfind(|it| it.function() == function);
        queued.or(self.sent.get(&function).map(|sent| sent.0)).unwrap_or(function.idle())
    }
}

#[cfg(test)]
mod tests;
