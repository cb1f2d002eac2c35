//! What `eyes forget` asks of each part that stores things.

use std::ops::Range;
use std::time::Duration;

use serde_json::Value;

/// Stored in place of what has been forgotten, where something has to stay.
pub const FORGOTTEN: &str = "(Forgotten.)";

/// Times are Unix milliseconds.
#[derive(Debug, Clone)]
pub struct ForgetRange {
    pub span: Range<i64>,
    /// For how long after it the ring could still show the span.
    pub ring_span: Duration,
}

impl ForgetRange {
    /// Whatever was asked or done within this may rest on the span's pictures.
    pub fn affected(&self) -> Range<i64> {
        self.span.start..self.span.end + self.ring_span.as_millis() as i64
    }

    /// Whether a tool's stored result tells of the span: a search by a match, an analysis by its chunks.
    pub fn is_quoted_in(&self, result: &str) -> bool {
        let time = |of: &Value| Some(of.as_str()?.parse::<jiff::Timestamp>().ok()?.as_millisecond());
        let overlaps = |from: &Value, until: &Value| {
            time(from)
                .zip(time(until))
                .is_some_and(|(from, until)| from < self.span.end && until >= self.span.start)
        };
        let is_within = |found: &Value| {
            overlaps(&found["from"], &found["until"])
                || time(&found["saved_at"]).is_some_and(|saved| self.affected().contains(&saved))
        };
        let result: Value = serde_json::from_str(result).unwrap_or_default();
        overlaps(&result["captured_from"], &result["captured_until"])
            || result["matches"].as_array().is_some_and(|matches| matches.iter().any(is_within))
    }
}
