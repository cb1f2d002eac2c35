//! A circuit breaker, which stops calls to a host for a cooldown after several consecutive failures.
//!
//! After the cooldown the breaker is half open: calls go through, and a single failure reopens it. No call
//! has exclusive use of that state, so a cancelled call needs no cleanup, and background work never causes a
//! user's question to be refused.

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
            // A late failure of a call that began before the breaker opened does not extend the cooldown.
            BreakerState::Open { until } if now < until => BreakerState::Open { until },
            BreakerState::Closed { .. } | BreakerState::Open { .. } => {
                BreakerState::Open { until: now + self.cooldown }
            }
        };
    }

    /// Makes an open breaker half open at once. This is used when an unreachable host is back.
    pub fn end_cooldown(&mut self, now: Timestamp) {
        if let BreakerState::Open { until } = &mut self.state {
            *until = now;
        }
    }
}
