//! The fuzz target for the masking of card numbers.

use super::CardMask;

const CARDS: [&str; 3] = ["4111 1111 1111 1111", "5555555555554444", "3782-822463-10005"];
/// The characters that OCR may read instead of a 1 or a 0.
const LOOK_ALIKES: &str = "lI|!][Oo";

/// Inserts a card number at the first `|` of the input, and checks that it gets masked.
pub fn cards(input: &[u8]) {
    let input = String::from_utf8_lossy(input);
    let (before, after) = input.split_once('|').unwrap_or((&input, ""));
    let card = CARDS[input.len() % 3];
    let text = format!("{before} {card} {after}");
    let masked = CardMask::for_context(&text).apply(&text);
    assert_eq!(masked.chars().count(), text.chars().count());
    let may_be_digit = |c: char| c.is_ascii_digit() || LOOK_ALIKES.contains(c);
    let is_valid = |(was, is): (char, char)| was == is || may_be_digit(was) && is == '•';
    assert!(text.chars().zip(masked.chars()).all(is_valid), "{masked:?}");
    let mut secret = masked.chars().skip(before.chars().count() + 1).take(card.len() - 4);
    assert!(!secret.any(|c| c.is_ascii_digit()), "more than four digits show in {masked:?}");
}
