//! Splits a time phrase into words. Nothing that could change its meaning is dropped.

use super::duration;

const FILLERS: &[&str] = &["about", "around", "roughly", "on", "in", "the", "of", "this", "during", "within"];
const PARTS_OF_TODAY: &[&str] = &["morning", "afternoon", "evening"];

/// Returns lower-case words without fillers. "10m" and "3pm" become two words each, and a dash becomes "to".
pub fn tokenise(text: &str) -> Vec<String> {
    let text = text.to_lowercase().replace("..", " to ").replace("a.m", "am").replace("p.m", "pm");
    let text = text.replace(['–', '—'], "-").replace('’', "'");
    let words: Vec<_> = text.split_whitespace().flat_map(split_word).collect();
    let kept = words.iter().enumerate().filter_map(|(at, &word)| {
        let next = words.get(at + 1).copied().unwrap_or_default();
        match word {
            "this" if PARTS_OF_TODAY.contains(&next) => Some("today"),
            // "In 10 minutes" is the future, so this stays to have the phrase refused.
            "in" if at == 0 && duration::parse(&words[1..]).is_some() && next != "the" => Some(word),
            _ => (!word.is_empty() && !FILLERS.contains(&word)).then_some(word),
        }
    });
    kept.map(str::to_owned).collect()
}

fn split_word(word: &str) -> Vec<&str> {
    if word == "-" {
        return vec!["to"];
    }
    // A point or a sign in front is part of a number.
    let word = word.trim_start_matches(['"', '\'', '“', '‘', '(', '[']);
    let word = word.trim_end_matches(['"', '\'', '”', ')', ']', '.', ',', ';', ':', '!', '?']);
    let starts_with_digit = |part: &str| part.starts_with(|c: char| c.is_ascii_digit());
    match word.split_once('-') {
        Some((from, to)) if starts_with_digit(from) && starts_with_digit(to) && !to.contains('-') => {
            [split_word(from), vec!["to"], split_word(to)].concat()
        }
        None if word.starts_with(|c: char| c.is_ascii_digit() || c == '.') => {
            let runs = word.as_bytes().chunk_by(|a, b| a.is_ascii_alphabetic() == b.is_ascii_alphabetic());
            runs.filter_map(|run| str::from_utf8(run).ok()).collect()
        }
        _ => vec![word],
    }
}
