//! Parses lengths of time and numbers: "ten minutes", "half an hour", "1h 30m".

use std::time::Duration;

pub const MINUTE: Duration = Duration::from_secs(60);
const HOUR: Duration = MINUTE.saturating_mul(60);
pub const DAY: Duration = HOUR.saturating_mul(24);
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
const AMOUNTS: &[(&str, f64)] =
    &[("couple", 2.0), ("few", 3.0), ("several", 4.0), ("half", 0.5), ("quarter", 0.25)];

/// Parses one or more amounts with their units, the largest unit first.
pub fn parse(words: &[&str]) -> Option<Duration> {
    let at = words.iter().position(|word| parse_unit(word).is_some())?;
    let unit = parse_unit(words[at])?;
    let count = parse_count(&words[..at]).filter(|count| *count < 1e6)?;
    let more = match &words[at + 1..] {
        [] => Duration::ZERO,
        ["and", "a", "half"] => unit / 2,
        rest => parse(rest.strip_prefix(&["and"]).unwrap_or(rest)).filter(|more| *more < unit)?,
    };
    Some(Duration::from_millis((count * unit.as_millis() as f64).round() as u64) + more)
}

fn parse_unit(word: &str) -> Option<Duration> {
    UNITS.iter().find(|(names, _)| names.contains(&word)).map(|(_, unit)| *unit)
}

fn parse_count(words: &[&str]) -> Option<f64> {
    let amount = |word: &str| AMOUNTS.iter().find(|it| it.0 == word).map(|it| it.1);
    match words {
        [] | ["a" | "an"] => Some(1.0),
        [whole @ .., "and", "a", "half"] => Some(f64::from(parse_whole(whole)?) + 0.5),
        ["a", word] | [word, "a" | "an"] | ["a", word, "a" | "an"] => amount(word),
        [word] => amount(word).or_else(|| parse_fraction(word)).or_else(|| parse_whole(words).map(f64::from)),
        _ => parse_whole(words).map(f64::from),
    }
}

/// Parses "1.5", "1,5", ".5" or "1/2". "1,500" may be a thousand times either, and is refused.
fn parse_fraction(word: &str) -> Option<f64> {
    let (whole, part) = word.split_once(['.', ',', '/'])?;
    let is_digits = |digits: &str| digits.bytes().all(|byte| byte.is_ascii_digit());
    if !is_digits(whole) || !is_digits(part) || part.len() == 3 && !["", "0"].contains(&whole) {
        return None;
    }
    if word.contains('/') {
        return Some(whole.parse::<f64>().ok()? / part.parse::<f64>().ok()?).filter(|value| *value < 1.0);
    }
    format!("{whole}.{part}").parse().ok()
}

/// Parses one whole number: "25", "twenty-five" or "twenty five".
pub fn parse_whole(words: &[&str]) -> Option<u32> {
    let place = |word: &str, among: &str| among.split(' ').position(|it| it == word).map(|at| at as u32);
    let ones = |word: &str| Some(place(word, ONES)? + 1);
    let tens = |word: &str| Some((place(word, TENS)? + 2) * 10);
    let both = |first: &str, last: &str| Some(tens(first)? + ones(last).filter(|ones| *ones < 10)?);
    match *words {
        [word] if word.bytes().all(|byte| byte.is_ascii_digit()) => word.parse().ok(),
        [word] => ones(word).or(tens(word)).or_else(|| word.split_once('-').and_then(|(a, b)| both(a, b))),
        [first, last] => both(first, last),
        _ => None,
    }
}
