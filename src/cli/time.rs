//! Parses and formats times as people type and read them.

use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::SpanRelativeTo;
use protocol::{Millis, Seconds, WallTime};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected a time such as 90, 90s, 2m, 1h or 1:30")]
pub struct ParseTimeError;

#[derive(Clone, Copy)]
pub struct Unit {
    name: &'static str,
    seconds: f64,
}

impl Unit {
    const MILLISECONDS: Self = Self { name: "milliseconds", seconds: 0.001 };
    const SECONDS: Self = Self { name: "seconds", seconds: 1.0 };
    const DAYS: Self = Self { name: "days", seconds: 86_400.0 };

    /// Returns the unit that the name of a setting ends in, as `retention_days` does.
    pub fn of_key(key: &str) -> Option<Self> {
        match key.rsplit(['.', '_']).next()? {
            "ms" => Some(Self::MILLISECONDS),
            "seconds" => Some(Self::SECONDS),
            "days" => Some(Self::DAYS),
            _ => None,
        }
    }
}

/// Parses `90`, `1:30`, `1:02:03.5`, `2h5m` or `3d` into seconds.
pub fn parse_time(typed: &str) -> Result<f64, ParseTimeError> {
    let in_fields =
        typed.trim().split(':').try_fold(0.0, |time, field| Some(time * 60.0 + field.parse::<f64>().ok()?));
    let with_units =
        || typed.trim().parse::<jiff::Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok();
    let seconds = in_fields.or_else(|| Some(with_units()?.as_secs_f64()));
    let seconds = seconds.filter(|seconds| seconds.is_finite() && !typed.contains('-') && *seconds >= 0.0);
    seconds.ok_or(ParseTimeError)
}

/// Parses a count of `unit`, or a time such as `2m` that is a whole number of them.
pub fn parse_count(typed: &str, unit: Unit) -> Result<u32> {
    let count = typed.trim().parse::<f64>().or_else(|_| parse_time(typed).map(|time| time / unit.seconds))?;
    let is_whole = (count - count.round()).abs() < 1e-6 && (0.0..=f64::from(u32::MAX)).contains(&count);
    ensure!(is_whole, "expected a whole number of {}", unit.name);
    Ok(count.round() as u32)
}

pub fn parse_days(typed: &str) -> Result<u32> {
    parse_count(typed, Unit::DAYS)
}

/// Saturates, and leaves it to the service to refuse a time that is too long.
pub fn to_seconds(time: f64) -> Seconds {
    Seconds(Duration::try_from_secs_f64(time).unwrap_or(Duration::MAX))
}

/// Formats a time in a form that [`parse_time`] accepts.
pub fn format_duration(time: Millis) -> String {
    let tenths = (time.0 as f64 / 1000.0 * 10.0).round() as u64;
    let (hours, minutes, seconds) = (tenths / 36_000, tenths / 600 % 60, (tenths % 600) as f64 / 10.0);
    if hours > 0 {
        format!("{hours}:{minutes:02}:{seconds:04.1}")
    } else {
        format!("{minutes}:{seconds:04.1}")
    }
}

/// Formats a time in this machine's time zone.
pub fn format_local(time: WallTime, format: &str) -> String {
    let time = jiff::Timestamp::from_millisecond(time.0).unwrap_or_default();
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime(format).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_understood_as_people_type_it_and_as_it_is_shown() {
        for (typed, meant) in [
            ("90", 90.0),
            (" 1:30", 90.0),
            ("1:02:03.5", 3723.5),
            ("2h5m", 7500.0),
            ("20 min", 1200.0),
            ("200ms", 0.2),
            ("1.5h", 5400.0),
            ("2d", 172_800.0),
        ] {
            assert_eq!(parse_time(typed), Ok(meant), "{typed}");
            assert_eq!(parse_time(&format_duration(Millis::from_seconds(meant))), Ok(meant));
        }
        assert!(["", "-5", "1:-5", "inf", "soon", "5m ago"].iter().all(|typed| parse_time(typed).is_err()));
    }

    #[test]
    fn a_setting_takes_a_time_in_any_unit_that_gives_a_whole_number_of_its_own() {
        let count = |key, typed| parse_count(typed, Unit::of_key(key).unwrap()).ok();
        assert_eq!(count("replay.seconds", "2m"), Some(120));
        assert_eq!(count("voice.end_of_turn_ms", "0.7s"), Some(700));
        assert_eq!(
            ["30", "2w", "48h", "36h"].map(|it| count("retention_days", it)),
            [Some(30), Some(14), Some(2), None]
        );
    }
}
