//! Parses and formats times as people type and read them.

use std::time::Duration;

use protocol::{Millis, Seconds, WallTime};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected a time such as 90, 1:30 or 2h5m")]
pub struct ParseTimeError;

/// Parses `90`, `1:30`, `1:02:03.5` or `2h5m` into seconds.
pub fn parse_time(typed: &str) -> Result<f64, ParseTimeError> {
    let in_fields =
        typed.trim().split(':').try_fold(0.0, |time, field| Some(time * 60.0 + field.parse::<f64>().ok()?));
    let seconds =
        in_fields.or_else(|| Some(typed.trim().parse::<jiff::SignedDuration>().ok()?.as_secs_f64()));
    let seconds = seconds.filter(|seconds| seconds.is_finite() && !typed.contains('-') && *seconds >= 0.0);
    seconds.ok_or(ParseTimeError)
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
        ] {
            assert_eq!(parse_time(typed), Ok(meant), "{typed}");
            assert_eq!(parse_time(&format_duration(Millis::from_seconds(meant))), Ok(meant));
        }
        assert!(["", "-5", "1:-5", "inf", "soon", "5m ago"].iter().all(|typed| parse_time(typed).is_err()));
    }
}
