//! Masks payment card numbers in text that is about to be stored.
//!
//! Ports, process ids and resolutions come in groups of four digits too. So a number is masked if it is laid
//! out like a card's and passes the Luhn check. One that fails the check, because it is misread or half typed,
//! is masked only where the text around it speaks of a card.

use std::ops::Range;

use uuid::Uuid;

const SHOWN_DIGITS: usize = 4;
const MAX_GROUPS: usize = 5;
const SEPARATORS: [char; 3] = [' ', '-', '\n'];
const CARD_WORDS: &[&str] = &[
    "card",
    "cards",
    "cardholder",
    "visa",
    "mastercard",
    "amex",
    "cvv",
    "cvc",
    "payment",
    "carte",
    "carta",
    "cartão",
    "tarjeta",
    "karte",
    "kreditkarte",
    "kartennummer",
    "kaartnummer",
];
/// After one of these words, a card is a part of a computer.
const HARDWARE_WORDS: &[&str] = &[
    "graphics", "video", "display", "capture", "sound", "audio", "network", "memory", "sd", "microsd", "sim",
];
/// The widths of the screens whose modes begin like a card's number.
const SCREEN_WIDTHS: [u32; 7] = [2256, 2560, 2736, 4096, 5120, 6016, 6144];

/// The masking that suits one screen, message or result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CardMask {
    /// Only whole, valid numbers are masked.
    Valid,
    /// Misread and half-typed numbers are masked too, and those that are set one group to a line.
    Likely,
}

impl CardMask {
    pub fn for_context(text: &str) -> Self {
        let text = text.to_lowercase();
        let words = text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
        let mut with_previous = words.clone().zip([""].into_iter().chain(words));
        if with_previous.any(|(word, before)| CARD_WORDS.contains(&word) && !HARDWARE_WORDS.contains(&before))
        {
            Self::Likely
        } else {
            Self::Valid
        }
    }

    /// Masks all but the last four digits of each card number.
    pub fn apply(self, text: &str) -> String {
        let hidden = self.offsets_to_mask(&fix_misread_digits(text));
        text.char_indices()
            .map(|(at, character)| if hidden.binary_search(&at).is_ok() { '•' } else { character })
            .collect()
    }

    /// Returns the byte offsets of the digits to mask, in ascending order.
    fn offsets_to_mask(self, text: &str) -> Vec<usize> {
        let groups = digit_groups(text);
        let mut hidden = Vec::new();
        // A number just before a card can pass for its start, so a card may also begin inside another.
        let mut covered = 0;
        for first in 0..groups.len() {
            let joined = self.count_joined(text, &groups[first..]);
            let longest_first =
                || (1..=joined).rev().map(|count| Number::new(text, &groups[first..first + count]));
            let is_card = |it: &Number| it.is_valid() || self == Self::Likely && it.is_misread();
            let whole = longest_first().find(is_card).map(|card| (card.groups, SHOWN_DIGITS));
            // A half-typed number is masked whole, or its successive last four digits would reveal the card.
            let half_typed =
                || longest_first().find(|it| self == Self::Likely && first >= covered && it.is_half_typed());
            let (card, shown) =
                whole.or_else(|| half_typed().map(|card| (card.groups, 0))).unwrap_or_default();
            hidden.extend(card.iter().cloned().flatten().rev().skip(shown));
            covered = covered.max(first + card.len());
        }
        hidden.sort_unstable();
        hidden
    }

    /// Counts the leading groups that are set apart alike. A code and a date, as in `4127 2026-12-01`, are not.
    fn count_joined(self, text: &str, groups: &[Range<usize>]) -> usize {
        let separators = groups.windows(2).map(|pair| match &text[pair[0].end..pair[1].start] {
            " " | "  " | "\t" | "\u{a0}" => Some(' '),
            "\n" if self == Self::Likely => Some(' '),
            "-" | " - " => Some('-'),
            "." => Some('.'),
            _ => None,
        });
        let first = separators.clone().next().flatten();
        1 + separators.take(MAX_GROUPS - 1).take_while(|it| it.is_some() && *it == first).count()
    }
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

/// Finds the runs of digits that are neither part of a word or an id, nor the fraction of a number.
fn digit_groups(text: &str) -> Vec<Range<usize>> {
    let mut start = 0;
    let mut groups = Vec::new();
    for token in text.as_bytes().chunk_by(|a, b| is_in_uuid(*a) == is_in_uuid(*b)) {
        if token.contains(&b'-') && Uuid::try_parse_ascii(token).is_ok() {
            start += token.len();
            continue;
        }
        for run in token.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
            let (before, after) = (&text.as_bytes()[..start], &text.as_bytes()[start + run.len()..]);
            let stands_alone = match before {
                // Four digits after a point may be a card's next group.
                [.., digit, b'.'] => !digit.is_ascii_digit() || run.len() == 4,
                _ => !before.last().is_some_and(u8::is_ascii_alphabetic),
            };
            if run[0].is_ascii_digit() && stands_alone && !after.first().is_some_and(u8::is_ascii_alphabetic)
            {
                groups.push(start..start + run.len());
            }
            start += run.len();
        }
    }
    groups
}

fn is_in_uuid(byte: u8) -> bool {
    byte.is_ascii_hexdigit() || byte == b'-'
}

/// Groups of digits that may be one card number.
struct Number<'a> {
    groups: &'a [Range<usize>],
    lengths: Vec<usize>,
    digits: Vec<u8>,
}

impl<'a> Number<'a> {
    fn new(text: &str, groups: &'a [Range<usize>]) -> Self {
        let digits = groups.iter().cloned().flatten().map(|at| text.as_bytes()[at] - b'0');
        Self { groups, lengths: groups.iter().map(Range::len).collect(), digits: digits.collect() }
    }

    fn is_valid(&self) -> bool {
        let is_amex_or_diners = self.digits[0] == 3;
        let has_layout = match self.lengths[..] {
            [13..=19] | [4, 4, 4, 4, 1..=3] => self.has_issuer() || is_amex_or_diners,
            [4, 6, 4..=5] | [4, 4, 4, 2..=3] => is_amex_or_diners,
            _ => self.is_in_fours(),
        };
        let luhn = |(index, &digit): (usize, &u8)| {
            u32::from(if index % 2 == 0 { digit } else { digit * 2 % 10 + digit / 5 })
        };
        has_layout && self.digits.iter().rev().enumerate().map(luhn).sum::<u32>() % 10 == 0
    }

    fn is_misread(&self) -> bool {
        self.lengths.len() > 1 && self.is_in_fours() && !self.is_screen_mode()
    }

    fn is_half_typed(&self) -> bool {
        matches!(self.lengths[..], [4, 4, 1..=4] | [4, 4, 4, 1..=3])
            && self.has_issuer()
            && !self.is_screen_mode()
    }

    fn is_screen_mode(&self) -> bool {
        let number = |digits: &[u8]| digits.iter().fold(0, |sum, &digit| sum * 10 + u32::from(digit));
        let (width, height) = (number(&self.digits[..4]), number(&self.digits[4..8]));
        SCREEN_WIDTHS.contains(&width) && height < width && height % 4 == 0
    }

    /// OCR may lose a space, so a group may be several fours long.
    fn is_in_fours(&self) -> bool {
        self.digits.len() == 16 && self.lengths.iter().all(|length| length % 4 == 0) && self.has_issuer()
    }

    /// The networks of 16-digit cards begin so. That rules out years, most resolutions, and ports from 5000.
    fn has_issuer(&self) -> bool {
        matches!(
            self.digits[..],
            [2, 2..=7, ..] | [3, 5, ..] | [4, ..] | [5..=6, 1..=9, ..] | [5..=6, 0, 1..=9, ..]
        )
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn mask_cards(text: &str) -> String {
        CardMask::for_context(text).apply(text)
    }

    #[test]
    fn card_numbers_are_masked_however_they_are_spaced() {
        for (text, masked) in [
            ("Visa 4111 1111 1111 1111 12/29", "Visa •••• •••• •••• 1111 12/29"),
            ("№5555555555554444.", "№••••••••••••4444."),
            ("7 3782-822463-10005", "7 ••••-••••••-•0005"),
            ("5105.1051.0510.5100", "••••.••••.••••.5100"),
            ("use 4539-1488-0343-6467", "use ••••-••••-••••-6467"),
            ("slips 411] 11l1 1111 1111", "slips •••• •••• •••• 1111"),
            ("Card 4539 1488 0343 64", "Card •••• •••• •••• ••"),
            ("Card 4111 1171 1111 1111", "Card •••• •••• •••• 1111"),
            ("Card 411] 11l1 1O11 1111", "Card •••• •••• •••• 1111"),
            ("Karte\n4539\n1488\n0343\n6467", "Karte\n••••\n••••\n••••\n6467"),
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
            "Card reader: Error 4127 2026-12-01",
            "Graphics card mode 3840 2160 60",
            "Graphics card mode 4096 2160 60",
            "card 0: 5120 2880 60",
            "Network card ports 4410 4411 22",
            "PID PPID C: 4312 4300 0",
            "listening on 5000 5001 5002 5003",
            "card 5623563e-4675-4914-9106-9f4f51df0f93",
            "41111111-1111-1111-8111-111111111111",
        ] {
            assert_eq!(mask_cards(text), text);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_uuid_is_masked(id in "[4-6][0-9]{6}[0-9a](-[4-6][0-9]{3}){3}-[0-9]{11}[0-9f]") {
            let text = format!("card {id} /api/screen/evidence/{id}");
            prop_assert_eq!(mask_cards(&text), text);
        }
    }
}
