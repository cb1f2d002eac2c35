//! Tells a viewer that has missed events whether the screen's past was erased meanwhile.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

use protocol::WallTime;

/// A value that changes with each erasure, and differs from one start of the service to the next.
pub struct Erasure {
    started: WallTime,
    count: AtomicU64,
}

impl Erasure {
    pub fn at_start() -> Self {
        Self { started: WallTime::now(), count: 0.into() }
    }

    pub fn advance(&self) {
        self.count.fetch_add(1, Ordering::SeqCst);
    }
}

impl fmt::Display for Erasure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x}.{}", self.started.0, self.count.load(Ordering::SeqCst))
    }
}
