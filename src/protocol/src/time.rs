//! Times and durations as clients see them.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::ToSchema;

/// A duration as people and programs see it: seconds, to the millisecond.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, ToSchema)]
#[schema(value_type = f64)]
pub struct Seconds(pub Duration);

impl Seconds {
    /// Clamps a negative value to zero.
    pub fn from_milliseconds(milliseconds: i64) -> Self {
        Self(Duration::from_millis(milliseconds.max(0).unsigned_abs()))
    }
}

impl Serialize for Seconds {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64((self.0.as_secs_f64() * 1000.0).round() / 1000.0)
    }
}

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Duration::try_from_secs_f64(f64::deserialize(deserializer)?)
            .map(Self)
            .map_err(|_| serde::de::Error::custom("expected a number of seconds, zero or more"))
    }
}

impl std::fmt::Display for Seconds {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0.as_secs_f64() {
            brief if brief < 1.0 => write!(f, "{brief:.2} s"),
            short if short < 100.0 => write!(f, "{short:.1} s"),
            long => write!(f, "{long:.0} s"),
        }
    }
}
