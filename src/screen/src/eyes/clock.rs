//! Recognises a clock, whose ticking is neither activity nor a changed dialog.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

/// A clock that stands alone may have a date, whose words are no longer than `Sat` and `Jan`.
const MAX_DATE_LETTERS: usize = 3;
/// A reading can be late by this many seconds.
pub const MAX_LATENESS: u64 = 2;

static TIME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b[0-9]{1,2}(?: ?: ?[0-5][0-9]){1,2}").expect("it is a valid regex"));

pub fn has_time(text: &str) -> bool {
    TIME.is_match(text)
}

pub fn without_times(text: &str) -> String {
    TIME.replace_all(text, "").into()
}

/// Returns whether one text became the other by the ticking of a clock in it. A time within a sentence must
/// have moved on by no more than `elapsed` explains, since it may be what a dialog is asking about.
pub fn has_ticked(old: &str, new: &str, elapsed: Duration) -> bool {
    let Some((then, now)) = TIME.find(old).zip(TIME.find(new)) else { return false };
    let count = |time: &str| time.split(':').fold(0, |sum, it| sum * 60 + it.trim().parse().unwrap_or(0u64));
    let is_alone = |text: &str| {
        text.split(|it: char| !it.is_alphabetic()).all(|it| it.chars().count() <= MAX_DATE_LETTERS)
    };
    let steps = count(now.as_str()).checked_sub(count(then.as_str()));
    TIME.replace(old, "") == TIME.replace(new, "")
        && (is_alone(new) || steps.is_some_and(|steps| steps <= elapsed.as_secs() + MAX_LATENESS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_in_a_sentence_is_a_clock_only_if_it_keeps_time() {
        for (old, new, is_clock) in [
            ("Sat 2 Jan 12:59", "Sat 2 Jan 1:00", true),
            ("System Time [10:41:58]", "System Time [10:42:01]", true),
            ("Restart at 10:30?", "Restart at 11:30?", false),
            ("00:59 remaining", "00:58 remaining", false),
            ("10:30 sdb", "10:31 sda", false),
        ] {
            assert_eq!(has_ticked(old, new, Duration::from_secs(3)), is_clock, "{new}");
        }
    }
}
