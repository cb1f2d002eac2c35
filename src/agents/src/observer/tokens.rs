//! Estimates what a task's JSON and pictures cost. The estimates are meant to be a little high.

use protocol::Size;
use serde::Serialize;

/// Qwen3-VL takes a token for each square with this side.
const PATCH_SIDE: u32 = 32;
/// A picture's label, and the notice before it.
const LABEL_TOKENS: usize = 50;

/// Counts by the kind of character, since a result is largely numbers and models take those digit by digit.
pub fn of_text(text: &str) -> usize {
    let tenths = |character: char| match character {
        ' ' => 1,
        'a'..='z' => 2,
        'A'..='Z' => 6,
        _ if character.is_ascii_punctuation() => 5,
        _ => 10,
    };
    text.chars().map(tenths).sum::<usize>().div_ceil(10)
}

pub fn of_json(value: &impl Serialize) -> usize {
    of_text(&serde_json::json!(value).to_string())
}

pub fn of_picture(size: Size) -> usize {
    (size.width.div_ceil(PATCH_SIDE) * size.height.div_ceil(PATCH_SIDE)) as usize + LABEL_TOKENS
}
