//! The circuit breaker: after several failed calls in a row, a host is left alone for a while.
//!
//! Once the cooldown is over, calls go through on trial, and a single failure starts the next one.
//! No call holds the trial for itself. So a cancelled call needs no tidying up, and a question is
//! never turned away because background work got there first.

use std::time::Duration;

use base::clock::Timestamp;

#[derive(Debug)]
pub struct Breaker {
    threshold: u32,
    cooldown: Duration,
    state: State,
}

#[derive(Debug, Clone, Copy)]
enum State {
    Closed { failures: u32 },
    Tripped { until: Timestamp },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    Free,
    Trial,
    Refused { remaining: Duration },
}

impl Breaker {
    pub fn new(threshold: u32, cooldown: Duration) -> Self {
        Self { threshold, cooldown, state: State::Closed { failures: 0 } }
    }

    pub fn admission(&self, now: Timestamp) -> Admission {
        match self.state {
            State::Closed { .. } => Admission::Free,
            State::Tripped { until } if now < until => Admission::Refused { remaining: until - now },
            State::Tripped { .. } => Admission::Trial,
        }
    }

    pub fn succeeded(&mut self) {
        self.state = State::Closed { failures: 0 };
    }

    pub fn failed(&mut self, now: Timestamp) {
        self.state = match self.state {
            State::Closed { failures } if failures + 1 < self.threshold => {
                State::Closed { failures: failures + 1 }
            }
            // A straggler from before the trip says nothing new.
            State::Tripped { until } if now < until => State::Tripped { until },
            State::Closed { .. } | State::Tripped { .. } => State::Tripped { until: now + self.cooldown },
        };
    }

    /// A host that was gone is back, so the trial need not wait.
    pub fn end_cooldown(&mut self, now: Timestamp) {
        if let State::Tripped { until } = &mut self.state {
            *until = now;
        }
    }
}
