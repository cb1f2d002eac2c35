//! When a screen is not captured, because its computer is locked or shows a denied window.
//!
//! Word of that comes a little after the picture does, so each veil reaches back in time. Whoever
//! copies from the ring asks for the spans, and takes back what it has of them.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use base::clock::Timestamp;
use tokio_util::sync::CancellationToken;

const REACH: Duration = Duration::from_secs(1);
const MOST_KEPT: usize = 32;

#[derive(Default)]
pub struct Veils {
    /// Since when, and why.
    present: Option<(Timestamp, String)>,
    past: VecDeque<Range<Timestamp>>,
    capture: CancellationToken,
}

impl Veils {
    pub fn reason(&self) -> Option<&str> {
        self.present.as_ref().map(|(_, why)| why.as_str())
    }

    pub fn begin_capture(&mut self, period: &CancellationToken) -> CancellationToken {
        self.capture = period.child_token();
        self.capture.clone()
    }

    /// If a veil begins with this, gives the time that it reaches back to.
    pub fn set(&mut self, why: Option<String>, now: Timestamp) -> Option<Timestamp> {
        match (self.present.take(), why) {
            (None, Some(why)) => {
                self.capture.cancel();
                return Some(self.present.insert((now.earlier_by(REACH), why)).0);
            }
            (Some((since, _)), Some(why)) => self.present = Some((since, why)),
            (Some((since, _)), None) => {
                self.past.truncate(MOST_KEPT - 1);
                self.past.push_front(since..now);
            }
            (None, None) => {}
        }
        None
    }

    /// Newest first.
    pub fn spans(&self, now: Timestamp) -> Vec<Range<Timestamp>> {
        self.present.iter().map(|(since, _)| *since..now).chain(self.past.iter().cloned()).collect()
    }
}
