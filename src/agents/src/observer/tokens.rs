//! Estimates what a task's JSON and pictures cost.

use protocol::Size;
use serde::Serialize;

/// Qwen3-VL takes a token for each square with this side.
const PATCH_SIDE: u32 = 32;
/// A picture's label, and the notice before it.
const LABEL_TOKENS: usize = 50;

/// A screen is largely numbers, names and codes, which take up to twice the tokens that prose of their length does.
pub fn of_text(text: &str) -> usize {
    let before = [' '].into_iter().chain(text.chars());
    before.zip(text.chars()).map(tenths_of_a_token).sum::<usize>().div_ceil(10)
}

/// Tokenisers split between letters, digits and punctuation, take digits singly, and break up what is not a word.
/// These weights are fitted to SmolLM2's.
fn tenths_of_a_token((before, character): (char, char)) -> usize {
    let is_consonant = |letter: char| !"aeiouy".contains(letter.to_ascii_lowercase());
    match (before, character) {
        (' ', '0'..='9') => 20,
        (' ', ' ') => 3,
        (_, ' ') => 0,
        ('a'..='z' | 'A'..='Z', 'a'..='z') if is_consonant(before) && is_consonant(character) => 4,
        ('a'..='z' | 'A'..='Z', 'a'..='z') => 1,
        _ if before.is_ascii_punctuation() && character.is_ascii_punctuation() => 2,
        _ if character.is_ascii() => 10,
        _ => 12,
    }
}

pub fn of_json(value: &impl Serialize) -> usize {
    of_text(&serde_json::json!(value).to_string())
}

pub fn of_picture(size: Size) -> usize {
    (size.width.div_ceil(PATCH_SIDE) * size.height.div_ceil(PATCH_SIDE)) as usize + LABEL_TOKENS
}
