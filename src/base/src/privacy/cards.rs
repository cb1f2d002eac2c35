//! Masks payment card numbers in text that is about to be stored.

use std::ops::{Range, RangeInclusive};

use serde_json::Value;

const CARD_LENGTHS: RangeInclusive<usize> = 13..=19;
const SHOWN_DIGITS: usize = 4;
const SEPARATORS: [char; 3] = [' ', '-', '\n'];

/// Masks all but the last four digits of each card number.
pub fn mask_cards(text: &str) -> String {
    let hidden = offsets_to_mask(&fix_misread_digits(text));
    text.char_indices()
        .map(|(at, character)| if hidden.binary_search(&at).is_ok() { '•' } else { character })
        .collect()
}

/// Restores the digit in each group of four where OCR has read a look-alike. Byte offsets are preserved.
fn fix_misread_digits(text: &str) -> String {
    let fix = |word: &str| {
        let group = word.trim_end_matches(SEPARATORS);
        if group.len() == 4 && group.bytes().filter(u8::is_ascii_digit).count() == 3 {
            word.replace(['l', 'I', '|', '!', ']', '['], "1").replace(['O', 'o'], "0")
        } else {
            word.into()
        }
    };
    text.split_inclusive(SEPARATORS).map(fix).collect()
}

/// Returns the byte offsets of the digits to mask, in ascending order.
fn offsets_to_mask(text: &str) -> Vec<usize> {
    let groups = digit_groups(text);
    let mut hidden = Vec::new();
    // A number just before a card can pass for its start, so a card may also begin inside another.
    let mut covered = 0;
    for first in 0..groups.len() {
        let is_joined =
            |pair: &&[Range<usize>]| matches!(&text[pair[0].end..pair[1].start], " " | "-" | "  ");
        let joined = groups[first..].windows(2).take(4).take_while(is_joined).count();
        let longest_first = || (0..=joined).rev().map(|more| &groups[first..=first + more]);
        let whole = longest_first().find(|groups| is_card(text, groups)).map(|card| (card, SHOWN_DIGITS));
        // A half-typed number is masked whole, or its successive last four digits would reveal the card.
        let half_typed = || longest_first().find(|groups| first >= covered && is_half_typed(text, groups));
        let (card, shown) = whole.or_else(|| half_typed().map(|card| (card, 0))).unwrap_or_default();
        hidden.extend(card.iter().cloned().flatten().rev().skip(shown));
        covered = covered.max(first + card.len());
    }
    hidden.sort_unstable();
    hidden
}

pub fn mask_cards_in_json(value: &mut Value) {
    match value {
        Value::String(text) => *text = mask_cards(text),
        Value::Array(items) => items.iter_mut().for_each(mask_cards_in_json),
        Value::Object(fields) => fields.values_mut().for_each(mask_cards_in_json),
        _ => {}
    }
}

/// Finds the runs of digits that are neither part of a word or an id, nor the fraction of a number.
fn digit_groups(text: &str) -> Vec<Range<usize>> {
    let mut start = 0;
    let mut groups = Vec::new();
    for run in text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        let (before, after) = (&text.as_bytes()[..start], &text.as_bytes()[start + run.len()..]);
        let stands_alone = match before {
            // This is a line break as escaped in JSON text.
            [.., b'\\', b'n'] => true,
            [.., digit, b'.'] => !digit.is_ascii_digit(),
            _ => !before.last().is_some_and(u8::is_ascii_alphabetic),
        };
        if run[0].is_ascii_digit() && stands_alone && !after.first().is_some_and(u8::is_ascii_alphabetic) {
            groups.push(start..start + run.len());
        }
        start += run.len();
    }
    groups
}

/// Sixteen digits in fours count even if the Luhn check fails: OCR may misread a digit, or lose a space.
fn is_card(text: &str, groups: &[Range<usize>]) -> bool {
    let lengths: Vec<_> = groups.iter().map(Range::len).collect();
    // The first pattern is a half-typed number, which passes the Luhn check one time in ten.
    if matches!(lengths[..], [4, 4, 4, 1..=3] | [1..=3, ..])
        || !CARD_LENGTHS.contains(&lengths.iter().sum::<usize>())
    {
        return false;
    }
    let digits: Vec<_> =
        groups.iter().cloned().flatten().map(|at| u32::from(text.as_bytes()[at] - b'0')).collect();
    let luhn =
        |(index, digit): (usize, &u32)| if index % 2 == 0 { *digit } else { digit * 2 % 10 + digit / 5 };
    let passes_luhn = digits.iter().rev().enumerate().map(luhn).sum::<u32>() % 10 == 0;
    match digits[0] {
        // The second digit rules out a list of four years.
        2 => passes_luhn && digits[1] >= 2,
        3..=6 => {
            passes_luhn
                || digits.len() == 16 && lengths.len() > 1 && lengths.iter().all(|length| length % 4 == 0)
        }
        _ => false,
    }
}

fn is_half_typed(text: &str, groups: &[Range<usize>]) -> bool {
    let is_grouped = |(last, full): (&Range<usize>, &[Range<usize>])| {
        last.len() <= 4 && full.iter().all(|it| it.len() == 4)
    };
    (3..=4).contains(&groups.len())
        && matches!(text.as_bytes()[groups[0].start], b'3'..=b'6')
        && groups.split_last().is_some_and(is_grouped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn card_numbers_are_masked_however_they_are_spaced() {
        for (text, masked) in [
            ("Visa 4111 1111 1111 1111 12/29", "Visa •••• •••• •••• 1111 12/29"),
            ("№5555555555554444.", "№••••••••••••4444."),
            ("7 3782-822463-10005", "7 ••••-••••••-•0005"),
            ("typing 4539 1488 0343 64", "typing •••• •••• •••• ••"),
            ("misread 4111 1171 1111 1111", "misread •••• •••• •••• 1111"),
            ("slips 411] 11l1 1O11 1111", "slips •••• •••• •••• 1111"),
            (r#"{"text":"Card\n4111111111111111"}"#, r#"{"text":"Card\n••••••••••••1111"}"#),
        ] {
            assert_eq!(mask_cards(text), masked);
        }
    }

    #[test]
    fn other_numbers_stay() {
        for text in [
            "order 4111111111111112",
            "at 1798232400000 ms",
            "2023 2024 2025 2026",
            "0.4111111111111111",
            "41111111-1111-1111a",
            "call 555 867 5309 4 4 4",
        ] {
            assert_eq!(mask_cards(text), text);
        }
    }
}
