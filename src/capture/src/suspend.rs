//! Tracks when capture of a screen is suspended, because its computer is locked or shows a denied window.
//!
//! The report of that comes a little after the frames do, so each suspension is backdated. Whoever copies
//! from the ring asks for the spans, and discards what it has from them.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use base::clock::Timestamp;
use base::privacy::CaptureEpoch;
use protocol::Size;

const BACKDATE: Duration = Duration::from_secs(1);
const MAX_PAST_SPANS: usize = 32;

#[derive(Default)]
pub struct Suspensions {
    /// The start of the suspension in force, and its reason.
    current: Option<(Timestamp, String)>,
    past: VecDeque<Range<Timestamp>>,
    epoch: CaptureEpoch,
    /// The signal as it was last seen in this suspension: its size, or `None` for no signal.
    signal: Option<Option<Size>>,
    pub signal_changed_at: Option<Timestamp>,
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
                self.signal = None;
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

    pub fn note_signal(&mut self, size: Option<Size>, now: Timestamp) {
        if self.signal.replace(size).is_some_and(|before| before != size) {
            self.signal_changed_at = Some(now);
        }
    }

    /// Returns the suspended spans, newest first.
    pub fn spans(&self, now: Timestamp) -> Vec<Range<Timestamp>> {
        self.current.iter().map(|(since, _)| *since..now).chain(self.past.iter().cloned()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_signal_that_differs_within_one_suspension_has_changed() {
        let at = |seconds| Timestamp::default() + Duration::from_secs(seconds);
        let size = |width| Some(Size { width, height: 480 });
        let mut suspensions = Suspensions::default();
        for (second, width) in [(1, 640), (2, 720)] {
            suspensions.set(None, at(second));
            suspensions.set(Some("locked".into()), at(second));
            (0..2).for_each(|_| suspensions.note_signal(size(width), at(second)));
        }
        assert_eq!(suspensions.signal_changed_at, None);
        for (second, signal) in [(3, size(640)), (4, None), (5, size(640))] {
            suspensions.note_signal(signal, at(second));
            assert_eq!(suspensions.signal_changed_at, Some(at(second)));
        }
    }
}
