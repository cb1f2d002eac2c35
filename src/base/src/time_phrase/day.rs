//! Parses the name of a day: "yesterday", "last Friday", "24 December", "2026-12-24".

use jiff::ToSpan;
use jiff::civil::Date;

use super::duration::parse_whole;

const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";
const MONTHS: &str = "january february march april may june july august september october november december";

/// Returns the day that all of `words` name. Without a year or a month, the latest such day is meant.
pub fn parse(words: &[&str], today: Date) -> Option<Date> {
    let back = |days: i64| today.checked_sub(days.days()).ok();
    match words {
        ["today"] => Some(today),
        ["yesterday"] => back(1),
        ["day", "before", "yesterday"] => back(2),
        ["a", "day", "ago"] => back(1),
        [count @ .., "day" | "days", "ago"] => {
            back(parse_whole(count).filter(|days| *days < 100_000)?.into())
        }
        // On a Friday, "last Friday" is not today.
        ["last", name] => latest_weekday(name, back(1)?),
        [word] => latest_weekday(word, today).or_else(|| parse_numeric(word)),
        [name, date @ ..] if position(name, WEEKDAYS).is_some() => {
            parse(date, today).filter(|&day| latest_weekday(name, day) == Some(day))
        }
        _ => parse_written(words, today),
    }
}

/// Returns the Saturday of the latest weekend that has begun by `day`.
pub fn weekend(day: Date) -> Option<Date> {
    latest_weekday("saturday", day)
}

/// Returns the place, from 1, of the name that `word` is or shortens to three letters or more.
fn position(word: &str, names: &str) -> Option<i8> {
    (1..).zip(names.split(' ')).find(|(_, name)| word.len() >= 3 && name.starts_with(word)).map(|(at, _)| at)
}

fn latest_weekday(name: &str, latest: Date) -> Option<Date> {
    let back = (latest.weekday().to_monday_one_offset() - position(name, WEEKDAYS)?).rem_euclid(7);
    latest.checked_sub(back.days()).ok()
}

/// With slashes, the day and the month come in either order, so only one order may give a date.
fn parse_numeric(word: &str) -> Option<Date> {
    let formats = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y"];
    let dates = formats.iter().filter_map(|format| Date::strptime(format, word).ok());
    let mut dates = dates.filter(|date| date.year() >= 1970);
    dates.next().filter(|&first| dates.all(|other| other == first))
}

fn parse_written(words: &[&str], today: Date) -> Option<Date> {
    let is_ordinal = |word: &&str| ["st", "nd", "rd", "th"].contains(word);
    let bare: Vec<_> = words.iter().copied().filter(|word| !is_ordinal(word)).collect();
    let (day, month, year) = match bare[..] {
        [day] if words.len() == 2 && is_ordinal(&words[1]) => (day, None, None),
        [first, second, ref year @ ..] if year.len() <= 1 => match position(first, MONTHS) {
            Some(month) => (second, Some(month), year.first()),
            None => (first, Some(position(second, MONTHS)?), year.first()),
        },
        _ => return None,
    };
    let day = day.parse().ok()?;
    if let Some(year) = year {
        return Date::new(year.parse().ok().filter(|year| *year >= 1970)?, month?, day).ok();
    }
    let mut past_year = today.series(-1.days()).take(366);
    past_year.find(|date| date.day() == day && month.is_none_or(|month| date.month() == month))
}
