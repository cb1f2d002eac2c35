//! The circuit breaker: after several failed calls in a row, a host is left alone for a while.
//!
//! Once the cooldown is over, calls go through on trial, and a single failure starts the next one.
//! No call holds the trial for itself. So a cancelled call needs no tidying up, and a question is
//! never turned away because background work got there first.

use std::time::Duration;

use base::clock::Timestamp;

#[derive(Debug)]
pub struct CircuitBreaker {
    threshold: u32,
    cooldown: Duration,
    state: BreakerState,
}

#[derive(Debug, Clone, Copy)]
enum BreakerState {
    Closed { failures: u32 },
    Open { until: Timestamp },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    Allowed,
    HalfOpen,
    Refused { remaining: Duration },
}

impl CircuitBreaker {
    pub fn new(threshold: u32, cooldown: Duration) -> Self {
        Self { threshold, cooldown, state: BreakerState::Closed { failures: 0 } }
    }

    pub fn admission(&self, now: Timestamp) -> Admission {
        match self.state {
            BreakerState::Closed { .. } => Admission::Allowed,
            BreakerState::Open { until } if now < until => Admission::Refused { remaining: until - now },
            BreakerState::Open { .. } => Admission::HalfOpen,
        }
    }

    pub fn record_success(&mut self) {
        self.state = BreakerState::Closed { failures: 0 };
    }

    pub fn record_failure(&mut self, now: Timestamp) {
        self.state = match self.state {
            BreakerState::Closed { failures } if failures + 1 < self.threshold => {
                BreakerState::Closed { failures: failures + 1 }
            }
            // A straggler from before the trip says nothing new.
            BreakerState::Open { until } if now < until => BreakerState::Open { until },
            BreakerState::Closed { .. } | BreakerState::Open { .. } => {
                BreakerState::Open { until: now + self.cooldown }
            }
        };
    }

    /// A host that was gone is back, so the trial need not wait.
    pub fn end_cooldown(&mut self, now: Timestamp) {
        if let BreakerState::Open { until } = &mut self.state {
            *until = now;
        }
    }
}
