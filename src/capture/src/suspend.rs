//! Tracks when capture of a screen is suspended, because its computer is locked or shows a denied window.
//!
//! The report of that comes a little after the frames do, so each suspension is backdated. Whoever copies
//! from the ring asks for the spans, and discards what it has from them.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use base::clock::Timestamp;
use base::privacy::CaptureEpoch;

const BACKDATE: Duration = Duration::from_secs(1);
const MAX_PAST_SPANS: usize = 32;

#[derive(Default)]
pub struct Suspensions {
    /// The start of the suspension in force, and its reason.
    current: Option<(Timestamp, String)>,
    past: VecDeque<Range<Timestamp>>,
    epoch: CaptureEpoch,
}

impl Suspensions {
    pub fn reason(&self) -> Option<&str> {
        self.current.as_ref().map(|(_, reason)| reason.as_str())
    }

    pub fn begin_epoch(&mut self, epoch: &CaptureEpoch) -> CaptureEpoch {
        self.epoch = epoch.child();
        self.epoch.clone()
    }

    /// Begins, updates or ends a suspension. If one begins, returns its backdated start.
    pub fn set(&mut self, reason: Option<String>, now: Timestamp) -> Option<Timestamp> {
        match (self.current.take(), reason) {
            (None, Some(reason)) => {
                self.epoch.cancel();
                return Some(self.current.insert((now.earlier_by(BACKDATE), reason)).0);
            }
            (Some((since, _)), Some(reason)) => self.current = Some((since, reason)),
            (Some((since, _)), None) => {
                self.past.truncate(MAX_PAST_SPANS - 1);
                self.past.push_front(since..now);
            }
            (None, None) => {}
        }
        None
    }

    /// Returns the suspended spans, newest first.
    pub fn spans(&self, now: Timestamp) -> Vec<Range<Timestamp>> {
        self.current.iter().map(|(since, _)| *since..now).chain(self.past.iter().cloned()).collect()
    }
}
