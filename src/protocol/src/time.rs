//! Times and durations as clients see them.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::ToSchema;

/// A duration as people and programs see it: seconds, to the millisecond.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, ToSchema)]
#[schema(value_type = f64)]
pub struct Seconds(pub Duration);

impl Seconds {
    pub fn to_f64(self) -> f64 {
        (self.0.as_secs_f64() * 1000.0).round() / 1000.0
    }
}

impl Serialize for Seconds {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.to_f64())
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

/// A time on the wall clock, in Unix milliseconds. Clients see it as RFC 3339 text.
///
/// The board has no battery clock, so this may start in 1970 and jump. It orders and measures nothing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WallTime(pub i64);

impl WallTime {
    pub const UNIX_EPOCH: Self = Self(0);

    pub fn now() -> Self {
        jiff::Timestamp::now().into()
    }

    pub fn ago(self) -> Duration {
        Self::now() - self
    }

    pub fn abs_diff(self, other: Self) -> Duration {
        self.max(other) - self.min(other)
    }

    /// Returns the next millisecond, which ends a half-open range that includes this time.
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

impl From<jiff::Timestamp> for WallTime {
    fn from(time: jiff::Timestamp) -> Self {
        Self(time.as_millisecond())
    }
}

impl std::ops::Add<Duration> for WallTime {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0 + duration.as_millis() as i64)
    }
}

impl std::ops::Sub<Duration> for WallTime {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0 - duration.as_millis() as i64)
    }
}

impl std::ops::Sub for WallTime {
    type Output = Duration;

    /// Saturates at zero if `earlier` is in fact later.
    fn sub(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).max(0).unsigned_abs())
    }
}

impl std::fmt::Display for WallTime {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        jiff::Timestamp::from_millisecond(self.0).map_or(Ok(()), |time| write!(f, "{time}"))
    }
}

impl Serialize for WallTime {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for WallTime {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let time: Result<jiff::Timestamp, _> = String::deserialize(deserializer)?.parse();
        time.map(Self::from).map_err(serde::de::Error::custom)
    }
}
