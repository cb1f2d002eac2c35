//! Parses a time of day: "9:30", "3 pm", "half past nine", "midnight".

use super::duration::parse_whole;

/// A time of day. Hours count from the day's start, and may pass 24.
#[derive(Debug, Clone, Copy)]
pub struct Clock {
    pub hour: i64,
    /// This is negative for "quarter to".
    pub seconds: i64,
    pub reading: Reading,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// It has "am" or "pm", or can only be on the 24-hour clock.
    Exact,
    /// It is written like "9:30", which may be on either clock.
    Written,
    /// It is on the 12-hour clock, and does not say which half of the day.
    Spoken,
    /// It is a number that is a time only beside a part of the day or another time.
    Bare,
}

/// Returns the time that all of `words` name.
pub fn parse(words: &[&str]) -> Option<Clock> {
    let exact = |hour| Some(Clock { hour, seconds: 0, reading: Reading::Exact });
    let spoken = |clock: Clock| match clock.reading {
        Reading::Bare => Clock { reading: Reading::Spoken, ..clock },
        _ => clock,
    };
    let shifted = |hour: &[&str], minutes: i64| {
        parse(hour).filter(|it| it.seconds == 0).map(|it| Clock { seconds: minutes * 60, ..spoken(it) })
    };
    match words {
        ["noon" | "midday"] | ["12" | "twelve", "noon"] => exact(12),
        ["midnight"] => exact(24),
        ["at", rest @ ..] | [rest @ .., "o'clock" | "oclock"] => parse(rest).map(spoken),
        [rest @ .., half @ ("am" | "pm")] => {
            let clock = parse(rest).filter(|it| it.hour <= 12 || *half == "pm" && it.hour < 24)?;
            let hour = clock.hour % 12 + if *half == "pm" { 12 } else { 0 };
            Some(Clock { hour, reading: Reading::Exact, ..clock })
        }
        ["a", "quarter", ..] => parse(&words[1..]),
        ["half", "past", hour @ ..] => shifted(hour, 30),
        ["quarter", "past" | "after", hour @ ..] => shifted(hour, 15),
        ["quarter", "to", hour @ ..] => shifted(hour, -15),
        [minutes, "past", hour @ ..] | [minutes, "minutes", "past", hour @ ..] => {
            shifted(hour, parse_whole(&[minutes]).filter(|it| *it < 60)?.into())
        }
        [word] if word.starts_with(|c: char| c.is_ascii_digit()) => parse_digits(word),
        // "Nine thirty" is a time, but "9 30" may be two.
        [hour, minutes @ ..] if !words.concat().contains(|c: char| c.is_ascii_digit()) => {
            let hour = parse_whole(&[hour]).filter(|hour| *hour <= 12)?.into();
            let minutes = if minutes.is_empty() {
                0
            } else {
                parse_whole(minutes).filter(|it| (10..60).contains(it))?
            };
            Some(Clock { hour, seconds: i64::from(minutes) * 60, reading: Reading::Bare })
        }
        _ => None,
    }
}

fn parse_digits(word: &str) -> Option<Clock> {
    let mut parts = word.split([':', '.']);
    let hour = i64::from(parse_whole(&[parts.next()?]).filter(|hour| *hour < 24)?);
    let sixtieths = |part: &str| parse_whole(&[part]).filter(|it| *it < 60 && part.len() == 2).map(i64::from);
    let seconds = match Vec::from_iter(parts)[..] {
        [] => 0,
        [minutes] => sixtieths(minutes)? * 60,
        [minutes, seconds] if !word.contains('.') => sixtieths(minutes)? * 60 + sixtieths(seconds)?,
        _ => return None,
    };
    let reading = match word.contains(':') {
        true if word.starts_with('0') || hour > 12 => Reading::Exact,
        true => Reading::Written,
        false => Reading::Bare,
    };
    Some(Clock { hour, seconds, reading })
}

impl Clock {
    /// Returns the hours that it may mean, the earlier first.
    pub fn hours(self) -> Vec<i64> {
        match (self.reading, self.hour) {
            (Reading::Exact, hour) | (_, hour @ (0 | 13..)) => vec![hour],
            (_, hour) => vec![hour, hour + 12],
        }
    }
}
