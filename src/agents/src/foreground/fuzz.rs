//! Fuzz targets for the conversation's input.

use super::answer::Answer;
pub use super::provider::fuzz::{gemini, openai};

/// Fuzzes the joining of steps, which are separated by `|` in the input.
pub fn answer(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let steps: Vec<_> = text.split('|').collect();
    let whole = join(&steps, true, usize::MAX);
    for size in [1, 2 + input.len() % 7] {
        assert_eq!(join(&steps, true, size), whole, "in pieces of {size}");
    }

    let once = join(&steps[..1], false, 1);
    let (kept, said) = (once.replace(char::is_whitespace, ""), steps[0].replace(char::is_whitespace, ""));
    assert_eq!(kept, said, "a first step loses only spaces");
    let twice = join(&[steps[0]; 2], false, 1);
    assert!(twice.strip_prefix(&once).is_some_and(|more| !more.contains(char::is_alphabetic)), "{twice:?}");
}

fn join(steps: &[&str], may_skip: bool, size: usize) -> String {
    let mut answer = Answer::default();
    let mut streamed = String::new();
    for step in steps {
        answer.begin_step(may_skip);
        for piece in Vec::from_iter(step.chars()).chunks(size) {
            streamed += &answer.push(&String::from_iter(piece));
        }
        streamed += &answer.end_step();
    }
    assert_eq!(streamed, answer.text(), "nothing is taken back");
    streamed
}
