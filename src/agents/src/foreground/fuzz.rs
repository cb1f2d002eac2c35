//! Fuzz targets for the conversation's input.

use super::answer::{SKIP, join_in_pieces};
pub use super::provider::fuzz::{gemini, openai};

/// Fuzzes the joining of steps, which are separated by `|` in the input.
pub fn answer(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let steps: Vec<_> = text.split('|').collect();
    let whole = join_in_pieces(&steps, true, || usize::MAX);
    for size in [1, 2 + input.len() % 7] {
        assert_eq!(join_in_pieces(&steps, true, || size), whole, "in pieces of {size}");
    }

    let once = join_in_pieces(&steps[..1], false, || 1);
    let (kept, said) = (once.replace(char::is_whitespace, ""), steps[0].replace(char::is_whitespace, ""));
    assert!(kept == said || said.contains(SKIP), "a first step loses only spaces and SKIP: {kept:?}");
    let twice = join_in_pieces(&[steps[0]; 2], false, || 1);
    assert!(twice.strip_prefix(&once).is_some_and(|more| !more.contains(char::is_alphabetic)), "{twice:?}");
}
