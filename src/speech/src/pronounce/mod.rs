//! Turns written text into what a voice is given, so that the voice says what is written.
//!
//! A voice reads prose well, but drops most signs, and each voice drops other ones. So a line goes through three steps:
//!
//! 1. [`decoration`] drops what is only drawn, such as borders and dot leaders.
//! 2. [`prose`] leaves words and numbers as they are, and picks out codes, paths, addresses and options.
//! 3. [`code`] names their signs and spells what is no word, so that a listener can type them.
//!
//! An answer first goes through [`Markdown`]. The result has no brackets and no control characters, so no voice can
//! take it for phonemes, SSML or a command.

mod code;
mod decoration;
mod markdown;
mod prose;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use base::messages::Messages;
pub use code::spell;
pub use markdown::Markdown;
use regex::Regex;

/// The prompts of a Unix shell, of Windows, and of a boot loader or an interpreter.
static PROMPT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:[$#]|[^ ]+@[^ ]+(?: [^ ]+)? ?[$#%]|[^ ]*[~/][^ ]* ?[$#]|[A-Za-z]+(?: rescue)?>)(?: |$)",
        r"|^(?:PS )?[A-Za-z]+[0-9]?:\\[^>]*>",
    ))
});

/// Takes one line as a screen shows it. The result is empty if nothing of it can be said.
pub fn screen_text(text: &str, messages: &Messages) -> String {
    let line = decoration::without_drawing(text);
    let spoken = match PROMPT.find(&line) {
        Some(prompt) => {
            let parts = [prompt.as_str(), &line[prompt.end()..]].map(|part| code::line(part, messages));
            Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(", ")
        }
        None => prose::line(&decoration::without_ornaments(&line, messages), messages),
    };
    if spoken.contains(char::is_alphanumeric) { spoken } else { String::new() }
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}
