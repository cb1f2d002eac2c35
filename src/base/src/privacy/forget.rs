//! The range of time that `eyes forget` asks every store to erase.

use std::ops::Range;
use std::time::Duration;

/// The placeholder for forgotten content, where a row has to stay.
pub const FORGOTTEN: &str = "(Forgotten.)";

/// A range of time to forget, in Unix milliseconds.
#[derive(Debug, Clone)]
pub struct ForgetRange {
    pub span: Range<i64>,
    /// The ring's length, which is how long after `span` its frames could still be replayed.
    pub ring_span: Duration,
}

impl ForgetRange {
    /// Returns the range in which a request or an action may have used frames from the span.
    pub fn affected(&self) -> Range<i64> {
        self.span.start..self.span.end + self.ring_span.as_millis() as i64
    }
}
