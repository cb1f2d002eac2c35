//! Parses a day, a part of the day and a time of day together, and finds when that was.

use std::ops::Range;

use jiff::civil::{Date, DateTime};
use jiff::{ToSpan, ZonedDateTime};
use protocol::WallTime;

use super::clock::{self, Clock, Reading};
use super::day;
use super::duration::MINUTE;

/// The most words that name a day or a time of day.
const MAX_PIECE_WORDS: usize = 6;
/// An earlier hour that does not say which half of the day it is in is more often in the afternoon.
const FIRST_WORKING_HOUR: i64 = 7;

/// A part of the day, in hours from its start.
struct DayPart {
    names: &'static [&'static str],
    /// The hours that it names by itself.
    span: Range<i64>,
    /// The hours that may be said with it, as in "two in the morning".
    hours: Range<i64>,
}

const NIGHT: DayPart = DayPart { names: &["night"], span: 18..30, hours: 18..30 };
const DAY_PARTS: &[DayPart] = &[
    DayPart { names: &["morning"], span: 4..12, hours: 0..12 },
    DayPart { names: &["lunch", "lunchtime"], span: 11..14, hours: 11..15 },
    DayPart { names: &["afternoon"], span: 12..18, hours: 12..19 },
    DayPart { names: &["evening"], span: 17..24, hours: 16..25 },
    NIGHT,
];

/// A parsed time: the span to search, and the instant if the phrase names one.
pub struct TimeRef {
    pub span: Range<WallTime>,
    pub point: Option<WallTime>,
}

#[derive(Clone, Copy, Default)]
pub struct CalendarTime {
    day: Option<Date>,
    part: Option<&'static DayPart>,
    clock: Option<Clock>,
}

impl From<Date> for CalendarTime {
    fn from(day: Date) -> Self {
        Self { day: Some(day), ..Self::default() }
    }
}

impl CalendarTime {
    /// Every word must belong to the day, the part or the clock, and none of them may be named twice.
    pub fn parse(mut words: &[&str], now: &ZonedDateTime) -> Option<Self> {
        let mut whole = None::<Self>;
        while !words.is_empty() {
            let mut lengths = (1..=MAX_PIECE_WORDS.min(words.len())).rev();
            let (length, piece) =
                lengths.find_map(|length| Some((length, Self::parse_piece(&words[..length], now)?)))?;
            let known = whole.unwrap_or_default();
            if known.day.and(piece.day).is_some()
                || known.part.and(piece.part).is_some()
                || known.clock.and(piece.clock).is_some()
            {
                return None;
            }
            whole = Some(Self {
                day: known.day.or(piece.day),
                part: known.part.or(piece.part),
                clock: known.clock.or(piece.clock),
            });
            words = &words[length..];
        }
        whole
    }

    fn parse_piece(words: &[&str], now: &ZonedDateTime) -> Option<Self> {
        let today = now.date();
        let yesterday = today.yesterday().ok()?;
        let part = |word: &str| DAY_PARTS.iter().find(|part| part.names.contains(&word));
        let none = Self::default();
        Some(match words {
            ["tonight"] => {
                let is_after_midnight = NIGHT.span.contains(&(i64::from(now.hour()) + 24));
                Self {
                    day: Some(if is_after_midnight { yesterday } else { today }),
                    part: Some(&NIGHT),
                    ..none
                }
            }
            ["last", name @ ("night" | "evening")] => Self { day: Some(yesterday), part: part(name), ..none },
            ["earlier", rest @ ..] => Self::parse_piece(rest, now).filter(|it| it.day.is_some())?,
            [name] | ["at", name] if part(name).is_some() => Self { part: part(name), ..none },
            // An instant with an offset is not a local time.
            [word]
                if word.contains('t')
                    && word.parse::<jiff::Timestamp>().is_err()
                    && word.parse::<DateTime>().is_ok() =>
            {
                let time: DateTime = word.parse().ok()?;
                let seconds = i64::from(time.minute()) * 60 + i64::from(time.second());
                let clock = Clock { hour: time.hour().into(), seconds, reading: Reading::Exact };
                Self { day: Some(time.date()), clock: Some(clock), ..none }
            }
            _ => match day::parse(words, today) {
                Some(day) => Self { day: Some(day), ..none },
                None => Self { clock: Some(clock::parse(words)?), ..none },
            },
        })
    }

    /// Without a day, the latest such time is meant.
    pub fn resolve(self, now: &ZonedDateTime) -> Option<TimeRef> {
        let present = WallTime::from(now.timestamp());
        let mut past = self.readings(now);
        match (self.day, self.clock.map(|clock| clock.reading)) {
            (_, Some(Reading::Bare)) if self.part.is_none() => return None,
            (Some(_), _) if past.len() == 1 => return past.pop(),
            _ => past.retain(|it| it.point.unwrap_or(it.span.start) <= present),
        }
        let is_spoken = self.clock.is_some_and(|clock| clock.reading == Reading::Spoken);
        // "Yesterday at eight" may be either.
        past.pop().filter(|_| past.is_empty() || self.day.is_none() || !is_spoken)
    }

    /// Resolves the two ends of a range. In "yesterday from 2 to 3pm", each takes what it lacks from the other.
    pub fn resolve_range(from: Self, to: Self, now: &ZonedDateTime) -> Option<Range<WallTime>> {
        let completed = |own: Self, other: Self| {
            let own = Self { day: own.day.or(other.day), ..own };
            let with_part = Self { part: own.part.or(other.part.filter(|_| own.clock.is_some())), ..own };
            if with_part.readings(now).is_empty() { own } else { with_part }
        };
        let end = completed(to, from);
        if from.clock.is_some()
            && end.part.is_none()
            && end.clock.is_some_and(|it| it.reading == Reading::Bare)
        {
            return Self::resolve_hours(completed(from, to), end, now);
        }
        let end = end.resolve(now)?;
        let end = end.point.unwrap_or(end.span.end);
        let from = completed(from, to);
        // The end has settled the half of the day, so "from 9:00 to 9:30pm" is half an hour.
        let from = Self {
            clock: from.clock.map(|it| {
                if it.reading == Reading::Written { Clock { reading: Reading::Spoken, ..it } } else { it }
            }),
            ..from
        };
        let starts = from.readings(now).into_iter().map(|it| it.point.unwrap_or(it.span.start));
        // Without a day, a range lies within one night or day.
        let is_near = |start: WallTime| from.day.is_some() || end - start <= 18 * 60 * MINUTE;
        Some(starts.filter(|&start| start < end && is_near(start)).max()?..end)
    }

    /// Resolves "from 9 to 5", which lies within one day. It is the latest such range, or on a named day the
    /// one that begins in working hours.
    fn resolve_hours(from: Self, to: Self, now: &ZonedDateTime) -> Option<Range<WallTime>> {
        let points = |time: Self| Vec::from_iter(time.readings(now).into_iter().filter_map(|it| it.point));
        let ranges_on = |day: Date| {
            let [starts, ends] = [from, to].map(|time| points(Self { day: Some(day), ..time }));
            let range = |start| Some(start..*ends.iter().find(|&&end| end > start)?);
            Vec::from_iter(starts.into_iter().filter_map(range))
        };
        let Some(day) = from.day else {
            let ranges = [now.date().yesterday().ok()?, now.date()].into_iter().flat_map(ranges_on);
            return ranges.rev().find(|range| range.start <= now.timestamp().into());
        };
        let is_early = from.clock?.hour < FIRST_WORKING_HOUR;
        let mut ranges = ranges_on(day).into_iter();
        (if is_early { ranges.next_back() } else { ranges.next() }).filter(|_| from.day == to.day)
    }

    /// Returns each time that it may mean, the earliest first.
    fn readings(self, now: &ZonedDateTime) -> Vec<TimeRef> {
        let at = |day: Date, hour: i64, seconds: i64| {
            let local =
                DateTime::from(day).checked_add(hour.hours()).ok()?.checked_add(seconds.seconds()).ok()?;
            Some(WallTime::from(local.to_zoned_datetime(now.time_zone().clone()).ok()?.timestamp()))
        };
        let days = match self.day {
            Some(day) => vec![day],
            None => Vec::from_iter(now.date().yesterday().into_iter().chain([now.date()])),
        };
        let Some(clock) = self.clock else {
            let hours = self.part.map_or(0..24, |part| part.span.clone());
            let span =
                |day| Some(TimeRef { span: at(day, hours.start, 0)?..at(day, hours.end, 0)?, point: None });
            return days.into_iter().filter_map(span).collect();
        };
        let mut hours = clock.hours();
        match self.part {
            Some(part) => {
                let same_hours = hours.iter().flat_map(|hour| [hour % 24, hour % 24 + 24]);
                hours = same_hours.filter(|hour| part.hours.contains(hour)).collect();
            }
            // "3:30" is more often in the afternoon, but "9:30" is read as it is written.
            None if clock.reading == Reading::Written && clock.hour >= FIRST_WORKING_HOUR => {
                hours.truncate(1)
            }
            None => {}
        }
        let points =
            days.iter().flat_map(|&day| hours.iter().filter_map(move |&hour| at(day, hour, clock.seconds)));
        points
            .map(|point| TimeRef { span: point - 20 * MINUTE..point + 20 * MINUTE, point: Some(point) })
            .collect()
    }
}
