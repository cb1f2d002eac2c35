//! Parses times as people say them in English: "10 minutes ago", "yesterday afternoon", "since 3pm".
//!
//! Forgetting deletes whatever a phrase names, so a phrase is understood whole or refused.

mod calendar;
mod clock;
mod day;
mod duration;
#[cfg(feature = "testing")]
pub mod fuzz;
#[cfg(test)]
mod tests;
mod tokens;

use std::ops::Range;
use std::time::Duration;

use calendar::{CalendarTime, TimeRef};
use duration::{DAY, MINUTE};
use jiff::civil::Date;
use jiff::{ToSpan, ZonedDateTime};
use protocol::WallTime;
use tokens::tokenise;

/// The span from 1970 to the year 9000.
pub const ALL_TIME: Range<WallTime> = WallTime::UNIX_EPOCH..WallTime(221_845_392_000_000);
const MAX_WORDS: usize = 64;
const MAX_PHRASE_WORDS: usize = 9;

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

pub fn parse(
    text: &str,
    now: &ZonedDateTime,
    purpose: TimePurpose,
) -> Result<Range<WallTime>, UnknownTimeError> {
    let words = tokenise(text);
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    match words[..] {
        _ if words.len() > MAX_WORDS => Err(UnknownTimeError),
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
        let words = tokenise(&phrase);
        let words = Vec::from_iter(words.iter().map(String::as_str));
        let is_number = |word: &&str| duration::parse_whole(&[word]).is_some() || word.parse::<f64>().is_ok();
        // By itself, "30 seconds" or "from 3 to 5" is more likely part of a message.
        let is_message = duration::parse(&words).is_some()
            || words.iter().all(|word| is_number(word) || ["from", "between", "to", "and"].contains(word));
        let span =
            parse(&phrase, now, TimePurpose::Search).ok().filter(|span| !is_message && *span != ALL_TIME)?;
        Some(([&typed[..run.start], &typed[run.end..]].concat().join(" "), span))
    })
}

fn parse_span(words: &[&str], now: &ZonedDateTime, purpose: TimePurpose) -> Option<Range<WallTime>> {
    let until_now = WallTime::from(now.timestamp()).next();
    let start = |words: &[&str]| parse_time_ref(words, now).map(|it| it.point.unwrap_or(it.span.start));
    let end = |words: &[&str]| parse_time_ref(words, now).map(|it| it.point.unwrap_or(it.span.end));
    let joins = |at: &usize| match words[*at] {
        "to" => words[at - 1] != "quarter",
        "and" => words.contains(&"between"),
        word => ["until", "till", "through"].contains(&word),
    };
    if let Some(middle) = (1..words.len()).find(joins) {
        let is_opening = |word: &&str| ["from", "between", "since"].contains(word);
        let from: Vec<_> = words[..middle].iter().copied().filter(|word| !is_opening(word)).collect();
        let to = &words[middle + 1..];
        if let Some(span) = parse_ages(&from, to, now) {
            return Some(span);
        }
        return match CalendarTime::parse(&from, now).zip(CalendarTime::parse(to, now)) {
            Some((from, to)) => CalendarTime::resolve_range(from, to, now),
            None => Some(start(&from)?..end(to)?),
        };
    }
    Some(match words {
        ["all" | "everything", "from", rest @ ..]
            if parse_time_ref(rest, now).is_some_and(|it| it.point.is_none()) =>
        {
            parse_time_ref(rest, now)?.span
        }
        ["all" | "everything", rest @ ..] => parse_span(rest, now, purpose)?,
        ["older", "than", length @ ..] => {
            WallTime::UNIX_EPOCH..WallTime::from(now.timestamp()) - duration::parse(length)?
        }
        ["since" | "from", rest @ ..] => start(rest).or_else(|| start(&[&["at"], rest].concat()))?..until_now,
        ["after", rest @ ..] => end(rest)?..until_now,
        ["before" | "until", rest @ ..] => WallTime::UNIX_EPOCH..start(rest)?,
        // "Two days ago" names a day.
        [.., "day" | "days", "ago" | "back"] if CalendarTime::parse(words, now).is_some() => {
            parse_time_ref(words, now)?.span
        }
        [length @ .., "ago" | "back"]
            if purpose == TimePurpose::Forget && duration::parse(length).is_some() =>
        {
            start(words)?..until_now
        }
        _ => parse_time_ref(words, now).map(|it| it.span).or_else(|| parse_neighbours(words, now))?,
    })
}

/// Parses the two ends of "between 10 and 20 minutes ago", which come in either order.
fn parse_ages(first: &[&str], second: &[&str], now: &ZonedDateTime) -> Option<Range<WallTime>> {
    let [length @ .., ago @ ("ago" | "back")] = second else { return None };
    duration::parse(length)?;
    let unit = *length.last()?;
    let first = first.strip_suffix(&[*ago]).unwrap_or(first);
    let first =
        [first.to_vec(), [first, &[unit]].concat()].into_iter().find(|it| duration::parse(it).is_some())?;
    let are_days = [first.last()?, &unit].iter().all(|unit| ["day", "days"].contains(*unit));
    let span = |words: &[&str]| {
        parse_time_ref(words, now)
            .map(|it| it.point.filter(|_| !are_days).map_or(it.span, |point| point..point))
    };
    Some(hull(span(&[&first[..], &[*ago]].concat())?, span(second)?))
}

/// Parses "yesterday and today". Days with another between them are no one span, and are refused.
fn parse_neighbours(words: &[&str], now: &ZonedDateTime) -> Option<Range<WallTime>> {
    let span = |words: &[&str]| parse_time_ref(words, now).filter(|it| it.point.is_none()).map(|it| it.span);
    let mut parts = words.split(|word| *word == "and");
    let first = span(parts.next()?)?;
    parts.try_fold(first, |whole, part| {
        span(part)
            .filter(|part| part.start <= whole.end && whole.start <= part.end)
            .map(|part| hull(whole, part))
    })
}

fn hull(a: Range<WallTime>, b: Range<WallTime>) -> Range<WallTime> {
    a.start.min(b.start)..a.end.max(b.end)
}

fn parse_time_ref(words: &[&str], now: &ZonedDateTime) -> Option<TimeRef> {
    let present = WallTime::from(now.timestamp());
    let around =
        |point: WallTime, slack: Duration| TimeRef { span: point - slack..point + slack, point: Some(point) };
    let back = |length: Duration| (present - length).max(WallTime::UNIX_EPOCH);
    let last = |length| TimeRef { span: back(length)..present.next(), point: None };
    let calendar = |words: &[&str]| CalendarTime::parse(words, now)?.resolve(now);
    let since = |day: &[&str]| calendar(day).map(|day| last(present - day.span.start));
    let two_days = |first: Date| {
        let span = |day: Date| CalendarTime::from(day).resolve(now).map(|it| it.span);
        Some(TimeRef { span: hull(span(first)?, span(first.tomorrow().ok()?)?), point: None })
    };
    match words {
        ["now"] => Some(around(present.next(), MINUTE)),
        ["just", "now"] | ["a", "moment", "ago"] => Some(last(5 * MINUTE)),
        ["weekend"] | ["over" | "at", "weekend"] => day::weekend(now.date()).and_then(two_days),
        ["last" | "past", "weekend"] => {
            day::weekend(now.date().checked_sub(2.days()).ok()?).and_then(two_days)
        }
        ["week"] => since(&["monday"]),
        ["month"] => since(&["1", "st"]),
        [length_words @ .., "ago" | "back"] if duration::parse(length_words).is_some() => {
            let length = duration::parse(length_words)?;
            let rough = around(back(length), (length / 2).max(MINUTE));
            match length_words {
                [.., "day" | "days"] if length.as_millis() % DAY.as_millis() == 0 => {
                    let days = length.div_duration_f64(DAY).to_string();
                    Some(TimeRef { span: calendar(&[&days, "days", "ago"])?.span, ..rough })
                }
                _ => Some(rough),
            }
        }
        ["last" | "past", rest @ ..] if duration::parse(rest).is_some() => duration::parse(rest).map(last),
        [instant] | ["at", instant] if instant.parse::<jiff::Timestamp>().is_ok() => {
            Some(around(instant.parse::<jiff::Timestamp>().ok()?.into(), MINUTE))
        }
        [_, _, ..] if duration::parse(words).is_some() => duration::parse(words).map(last),
        _ => calendar(words),
    }
}
