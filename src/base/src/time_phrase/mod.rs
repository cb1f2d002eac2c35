//! Parses times as people say them in English: "10 minutes ago", "yesterday afternoon", "since 3pm".

#[cfg(feature = "testing")]
pub mod fuzz;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::time::Duration;

use jiff::civil::{Date, Time};
use jiff::{Span, ToSpan, ZonedDateTime};
use protocol::WallTime;

/// The span from 1970 to the year 9000.
pub const ALL_TIME: Range<WallTime> = WallTime::UNIX_EPOCH..WallTime(221_845_392_000_000);
const MAX_WORDS: usize = 64;
const MAX_PHRASE_WORDS: usize = 9;
const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = MINUTE.saturating_mul(60);
const DAY: Duration = HOUR.saturating_mul(24);
const FILLERS: &[&str] =
    &["about", "around", "roughly", "at", "on", "in", "the", "of", "this", "during", "within"];
const UNITS: &[(&[&str], Duration)] = &[
    (&["s", "sec", "secs", "second", "seconds"], Duration::from_secs(1)),
    (&["m", "min", "mins", "minute", "minutes"], MINUTE),
    (&["h", "hr", "hrs", "hour", "hours"], HOUR),
    (&["d", "day", "days"], DAY),
    (&["w", "week", "weeks"], DAY.saturating_mul(7)),
    (&["month", "months"], DAY.saturating_mul(30)),
];
const ONES: &str = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen \
    seventeen eighteen nineteen";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
const AMOUNTS: &[(&str, f64)] = &[
    ("a", 1.0),
    ("an", 1.0),
    ("couple", 2.0),
    ("few", 3.0),
    ("several", 4.0),
    ("half", 0.5),
    ("quarter", 0.25),
];
/// The parts of a day, in hours from midnight.
const PARTS_OF_DAY: &[(&[&str], Range<i64>)] = &[
    (&["morning"], 4..12),
    (&["noon", "midday", "lunch", "lunchtime"], 11..14),
    (&["afternoon"], 12..18),
    (&["evening"], 17..24),
    (&["night", "tonight"], 18..30),
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

#[derive(Debug, thiserror::Error)]
#[error(
    "that is not a time that I know; say it like '10 minutes ago', 'last 2 hours', 'yesterday afternoon', 'since 3pm', \
     '2026-12-24 from 9:00 to 9:30' or 'all'"
)]
pub struct UnknownTimeError;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TimePurpose {
    Search,
    /// When forgetting, "10 minutes ago" means since then, and a vague word never means all time.
    Forget,
}

/// A parsed time: the span to search, and the instant if the phrase names one.
struct TimeRef {
    span: Range<WallTime>,
    point: Option<WallTime>,
}

pub fn parse(
    text: &str,
    now: &ZonedDateTime,
    purpose: TimePurpose,
) -> Result<Range<WallTime>, UnknownTimeError> {
    let words = tokenise(text);
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    match words[..] {
        ["all" | "everything"] | ["all", "time"] => Ok(ALL_TIME),
        ["ever" | "anytime" | "earlier" | "recently"] | ["any", "time"] if purpose == TimePurpose::Search => {
            Ok(ALL_TIME)
        }
        _ => parse_span(&words, now, purpose).filter(|span| span.start < span.end).ok_or(UnknownTimeError),
    }
}

/// Finds the longest time phrase in `text`. Returns the rest of the text, and the phrase's span.
pub fn extract(text: &str, now: &ZonedDateTime) -> Option<(String, Range<WallTime>)> {
    let typed: Vec<_> = text.split_whitespace().take(MAX_WORDS).collect();
    let runs = (1..=MAX_PHRASE_WORDS.min(typed.len()))
        .rev()
        .flat_map(|length| (0..=typed.len() - length).map(move |at| at..at + length));
    runs.into_iter().find_map(|run| {
        let phrase = typed[run.clone()].join(" ");
        // By itself, "30 seconds" is more likely part of a message.
        let is_duration =
            parse_duration(&Vec::from_iter(tokenise(&phrase).iter().map(String::as_str))).is_some();
        let span =
            parse(&phrase, now, TimePurpose::Search).ok().filter(|span| !is_duration && *span != ALL_TIME)?;
        Some(([&typed[..run.start], &typed[run.end..]].concat().join(" "), span))
    })
}

pub fn format_ago(age: Duration) -> String {
    match age.as_secs() {
        ..100 => format!("{} seconds ago", age.as_secs()),
        seconds @ ..6000 => format!("{} minutes ago", (seconds + 30) / 60),
        seconds @ ..172_800 => format!("{} hours ago", (seconds + 1800) / 3600),
        seconds => format!("{} days ago", (seconds + 43_200) / 86_400),
    }
}

/// Splits text into lower-case words without fillers. "10m" and "3pm" become two words each.
fn tokenise(text: &str) -> Vec<String> {
    let text = text.to_lowercase().replace("..", " to ").replace("a.m", "am").replace("p.m", "pm");
    let bare =
        text.split_whitespace().take(MAX_WORDS).map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let parts = bare.flat_map(|word| {
        let (number, unit) = word.split_at(word.find(char::is_alphabetic).unwrap_or(0));
        if unit.chars().all(char::is_alphabetic) { [number, unit] } else { ["", word] }
    });
    parts.filter(|word| !word.is_empty() && !FILLERS.contains(word)).map(str::to_owned).collect()
}

fn parse_span(words: &[&str], now: &ZonedDateTime, purpose: TimePurpose) -> Option<Range<WallTime>> {
    let until_now = WallTime::from(now.timestamp()).next();
    let start = |it: TimeRef| it.point.unwrap_or(it.span.start);
    let joins =
        |word: &&str| ["to", "until", "till"].contains(word) || *word == "and" && words.contains(&"between");
    if let Some(middle) = words.iter().position(joins).filter(|&at| at > 0) {
        // In "yesterday from 2 to 3pm", each end borrows what it lacks from the other.
        let first: Vec<_> =
            words[..middle].iter().copied().filter(|word| !["from", "between"].contains(word)).collect();
        let second = &words[middle + 1..];
        let day = |side: &[&str]| side.iter().find_map(|word| parse_day(word, now.date()));
        let end =
            parse_time_ref(second, day(&words[..middle]), now).map(|it| it.point.unwrap_or(it.span.end))?;
        let begin = |half: &[&str]| parse_time_ref(&[&first, half].concat(), day(second), now).map(start);
        let guessed =
            || [["am"], ["pm"]].iter().filter_map(|half| begin(half)).filter(|&begin| begin < end).max();
        return Some(begin(&[]).or_else(guessed)?..end);
    }
    Some(match words {
        ["since" | "from", rest @ ..] => start(parse_time_ref(rest, None, now)?)..until_now,
        ["after", rest @ ..] => {
            parse_time_ref(rest, None, now).map(|it| it.point.unwrap_or(it.span.end))?..until_now
        }
        ["before" | "until", rest @ ..] => WallTime::UNIX_EPOCH..start(parse_time_ref(rest, None, now)?),
        _ => match parse_time_ref(words, None, now)? {
            TimeRef { point: Some(point), .. }
                if purpose == TimePurpose::Forget && matches!(words, [.., "ago" | "back"]) =>
            {
                point..until_now
            }
            time => time.span,
        },
    })
}

fn parse_time_ref(words: &[&str], default_day: Option<Date>, now: &ZonedDateTime) -> Option<TimeRef> {
    let present = WallTime::from(now.timestamp());
    let around =
        |point: WallTime, slack: Duration| TimeRef { span: point - slack..point + slack, point: Some(point) };
    let back = |length: Duration| (present - length).max(WallTime::UNIX_EPOCH);
    let last = |length| TimeRef { span: back(length)..present.next(), point: None };
    let on = |day: Date| parse_calendar(&[], Some(day), now);
    match words {
        ["now"] => Some(around(present.next(), MINUTE)),
        ["just", "now"] | ["a", "moment", "ago"] => Some(last(5 * MINUTE)),
        ["last", "night"] => parse_calendar(&["night"], now.date().yesterday().ok(), now),
        ["week"] => on(parse_day("monday", now.date())?).map(|monday| last(present - monday.span.start)),
        ["day", "before", "yesterday"] => on(now.date().checked_sub(2.days()).ok()?),
        [length_words @ .., "ago" | "back"] => {
            let length = parse_duration(length_words)?;
            let rough = around(back(length), (length / 2).max(MINUTE));
            match length_words {
                [.., "day" | "days"] if length.as_millis() % DAY.as_millis() == 0 => {
                    let days = Span::new().try_days(length.div_duration_f64(DAY).round() as i64).ok()?;
                    Some(TimeRef { span: on(now.date().checked_sub(days).ok()?)?.span, ..rough })
                }
                _ => Some(rough),
            }
        }
        ["last" | "past", rest @ ..] if parse_duration(rest).is_some() => parse_duration(rest).map(last),
        [instant] if instant.parse::<jiff::Timestamp>().is_ok() => {
            Some(around(instant.parse::<jiff::Timestamp>().ok()?.into(), MINUTE))
        }
        [_, _, ..] if parse_duration(words).is_some() => parse_duration(words).map(last),
        [] => None,
        _ => parse_calendar(words, default_day, now),
    }
}

/// Parses "ten minutes", "half an hour", "an hour and a half" or "hour".
fn parse_duration(words: &[&str]) -> Option<Duration> {
    if let Some(and) = words.iter().position(|word| *word == "and") {
        let (first, rest) = (&words[..and], &words[and + 1..]);
        let more = if rest == ["a", "half"] {
            parse_duration(&[first.last().copied()?])? / 2
        } else {
            parse_duration(rest)?
        };
        return Some(parse_duration(first)? + more);
    }
    let (unit, numbers) = words.split_last()?;
    let unit = UNITS.iter().find(|(names, _)| names.contains(unit))?.1;
    let count = match numbers.iter().copied().map(parse_number).collect::<Option<Vec<f64>>>()?[..] {
        [tens, ones] if tens >= 20.0 => tens + ones,
        ref factors => factors.iter().product(),
    };
    (0.0..1e6).contains(&count).then_some(Duration::from_millis((count * unit.as_millis() as f64) as u64))
}

fn parse_number(word: &str) -> Option<f64> {
    let place = |word: &str, among: &str| among.split(' ').position(|it| it == word).map(|at| at as f64);
    let ones = |word: &str| Some(place(word, ONES)? + 1.0);
    let tens = |word: &str| Some((place(word, TENS)? + 2.0) * 10.0);
    let both = || word.split_once('-').and_then(|(first, last)| Some(tens(first)? + ones(last)?));
    let amount = || AMOUNTS.iter().find(|it| it.0 == word).map(|it| it.1);
    word.parse().ok().or_else(|| ones(word)).or_else(|| tens(word)).or_else(both).or_else(amount)
}

/// Parses any of a day, a part of the day and a clock time. Without a day, the latest such time is meant.
fn parse_calendar(words: &[&str], mut date: Option<Date>, now: &ZonedDateTime) -> Option<TimeRef> {
    let (mut hours, mut clock) = (None, None);
    // On a Friday, "last Friday" is not today.
    let today = if words.contains(&"last") { now.date().yesterday().ok()? } else { now.date() };
    let mut words = words.iter().copied().filter(|word| !["last", "earlier"].contains(word)).peekable();
    while let Some(word) = words.next() {
        if let Some(day) = parse_day(word, today) {
            date = Some(day);
        } else if let Some((_, part)) = PARTS_OF_DAY.iter().find(|(names, _)| names.contains(&word)) {
            hours = Some(part.clone());
        } else if let Ok(exact) = word.parse::<jiff::civil::DateTime>() {
            (date, clock) = (Some(exact.date()), Some(vec![exact.time()]));
        } else {
            clock = Some(parse_clock(
                word,
                words.next_if(|next| ["am", "pm", "o'clock", "oclock"].contains(next)),
            )?);
        }
    }
    let present = WallTime::from(now.timestamp());
    let at = |day: Date, time: Time| {
        let zoned = day.to_datetime(time).to_zoned_datetime(now.time_zone().clone()).ok()?;
        Some(WallTime::from(zoned.timestamp()))
    };
    let hour = |day: Date, hour: i64| {
        at(day.checked_add((hour / 24).days()).ok()?, Time::new((hour % 24) as i8, 0, 0, 0).ok()?)
    };
    if (date, &hours, &clock) == (None, &None, &None) {
        return None;
    }
    let on = |day: Date| match (&clock, hours.clone().unwrap_or(0..24)) {
        (None, hours) => Some(TimeRef { span: hour(day, hours.start)?..hour(day, hours.end)?, point: None }),
        (Some(times), hours) => {
            let fitting =
                times.iter().filter(|time| times.len() == 1 || hours.contains(&i64::from(time.hour())));
            let point = fitting
                .filter_map(|&time| at(day, time))
                .rfind(|&point| point <= present || date.is_some() && times.len() == 1)?;
            Some(TimeRef { span: point - 20 * MINUTE..point + 20 * MINUTE, point: Some(point) })
        }
    };
    date.map_or_else(
        || {
            on(now.date())
                .filter(|it| it.span.start <= present)
                .or_else(|| on(now.date().yesterday().ok()?))
        },
        on,
    )
}

fn parse_day(word: &str, today: Date) -> Option<Date> {
    match (word, WEEKDAYS.iter().position(|weekday| *weekday == word)) {
        ("today", _) => Some(today),
        ("yesterday", _) => today.yesterday().ok(),
        (_, Some(weekday)) => {
            let back = (i64::from(today.weekday().to_monday_zero_offset()) - weekday as i64).rem_euclid(7);
            today.checked_sub(back.days()).ok()
        }
        _ => Date::strptime("%Y-%m-%d", word).ok(),
    }
}

/// Returns the times that a word like "3:30" may mean, the earlier first. A bare number is not a time.
fn parse_clock(word: &str, half: Option<&str>) -> Option<Vec<Time>> {
    let parts: Vec<i8> = word.split(':').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let (hour, minute, second) = match (&parts[..], half) {
        (&[hour], Some(_)) => (hour, 0, 0),
        (&[hour, minute], _) => (hour, minute, 0),
        (&[hour, minute, second], _) => (hour, minute, second),
        _ => return None,
    };
    let hours = match (half, hour) {
        (Some("am"), 1..=12) => vec![hour % 12],
        (Some("pm"), 1..=12) => vec![hour % 12 + 12],
        // "3:30" is more often in the afternoon, and "9:30" in the morning.
        (_, 1..=6) if !word.starts_with('0') => vec![hour, hour + 12],
        _ => vec![hour],
    };
    hours.into_iter().map(|hour| Time::new(hour, minute, second, 0).ok()).collect()
}
