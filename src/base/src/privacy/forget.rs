//! The range of time that `eyes forget` asks every store to erase.

use std::ops::Range;
use std::time::Duration;

use protocol::WallTime;

/// The placeholder for forgotten content, where a row has to stay.
pub const FORGOTTEN: &str = "(Forgotten.)";
/// The placeholder for a tool's result that is older than the timeline's retention.
pub const EXPIRED: &str = "(No longer kept: it is older than the retention time.)";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ForgetMode {
    Delete,
    /// Only finds what would be deleted.
    DryRun,
}

/// A range of time to forget.
#[derive(Debug, Clone)]
pub struct ForgetRange {
    pub span: Range<WallTime>,
    /// The ring's length, which is how long after `span` its frames could still be replayed.
    pub ring_span: Duration,
}

impl ForgetRange {
    /// Returns the range in which a request or an action may have used frames from the span.
    pub fn affected(&self) -> Range<WallTime> {
        self.span.start..self.span.end + self.ring_span
    }
}
