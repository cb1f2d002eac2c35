//! The range of time that `eyes forget` asks every store to erase.

use std::ops::Range;
use std::time::Duration;

use serde_json::Value;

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

    /// Returns whether a stored tool result covers the span: a search by a match, an analysis by its chunks.
    pub fn is_quoted_in(&self, result: &str) -> bool {
        let time = |value: &Value| Some(value.as_str()?.parse::<jiff::Timestamp>().ok()?.as_millisecond());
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
