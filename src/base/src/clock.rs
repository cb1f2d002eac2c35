//! The monotonic clock that frames, signal gaps and observations share.
//!
//! The board has no battery clock, so wall time may start in 1970 and jump. Everything that is
//! ordered or measured uses [`Timestamp`]; wall time is only ever shown.

use std::ops::{Add, Sub};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use jiff::ZonedDateTime;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use parking_lot::Mutex;
use protocol::{Seconds, WallTime};

static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);

/// A point on this process's monotonic timeline.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(Duration);

impl Timestamp {
    pub fn now() -> Self {
        Self(ORIGIN.elapsed())
    }

    /// Returns the time since the service started.
    pub fn seconds(self) -> Seconds {
        Seconds(self.0)
    }

    pub fn milliseconds(self) -> i64 {
        self.0.as_millis() as i64
    }

    /// Converts by the wall clock's current setting.
    pub fn wall_time(self) -> WallTime {
        WallTime::now() - Self::now().0 + self.0
    }

    /// Subtracts `duration`, saturating at the start of the service.
    pub fn earlier_by(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(duration))
    }

    pub fn elapsed(self) -> Duration {
        Self::now() - self
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, later_by: Duration) -> Self {
        Self(self.0 + later_by)
    }
}

impl Sub for Timestamp {
    type Output = Duration;

    /// Saturates at zero if `earlier` is in fact later.
    fn sub(self, earlier: Self) -> Duration {
        self.0.saturating_sub(earlier.0)
    }
}

/// The time zone in which someone means "yesterday" or "3pm". The default is the box's own.
#[derive(Debug, Clone, Default)]
pub struct Zone(Option<TimeZone>);

impl Zone {
    /// Takes the first of a list such as `America/New_York, -05:00` that this machine knows.
    pub fn first_known(list: &str) -> Option<Self> {
        let parse = |name: &str| DateTimeParser::new().parse_time_zone(name.trim()).ok();
        list.split(',').find_map(parse).map(|zone| Self(Some(zone)))
    }

    pub fn now(&self) -> ZonedDateTime {
        jiff::Timestamp::now().to_zoned_datetime(self.0.clone().unwrap_or_else(TimeZone::system))
    }
}

/// The time of a thread's last progress. The service feeds systemd's watchdog only while none has stalled.
#[derive(Debug, Clone)]
pub struct Heartbeat(Arc<Mutex<Option<Timestamp>>>);

impl Default for Heartbeat {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Some(Timestamp::now()))))
    }
}

impl Heartbeat {
    pub fn beat(&self) {
        *self.0.lock() = Some(Timestamp::now());
    }

    /// Creates a heartbeat for an on-demand worker, which never counts as silent while idle.
    pub fn idle() -> Self {
        Self(Arc::default())
    }

    /// Runs `work`, and counts as silent only once `work` has taken longer than `timeout`.
    pub fn during<T>(&self, timeout: Duration, work: impl FnOnce() -> T) -> T {
        *self.0.lock() = Some(Timestamp::now() + timeout);
        let done = work();
        *self.0.lock() = None;
        done
    }

    pub fn silent_for(&self) -> Duration {
        self.0.lock().map_or(Duration::ZERO, Timestamp::elapsed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_offset_stands_in_for_a_zone_that_is_not_known() {
        let offset = |list| Zone::first_known(list).map(|zone| zone.now().strftime("%:z").to_string());
        assert_eq!(offset("Mars/Olympus_Mons, -03:30").unwrap(), "-03:30");
        assert_eq!([offset("Mars/Olympus_Mons"), offset(""), offset("../../etc/passwd")], [None, None, None]);
    }
}
