//! The fuzz target for text files and web pages.

use unicode_normalization::UnicodeNormalization;

use super::{html, passages, plain_text};

pub fn document(input: &[u8]) {
    let Some(text) = plain_text::read(input) else { return };
    let is_plain = |c: char| c == '\n' || !c.is_control() && !('\u{e000}'..='\u{ffff}').contains(&c);
    if text.chars().all(is_plain) {
        let utf16 = Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes));
        for saved in [text.as_bytes(), &utf16] {
            assert_eq!(plain_text::read(saved).as_ref(), Some(&text), "saved again as Unicode");
        }
    }
    for page in [html::read(&text), text] {
        let passages = passages::split(&page);
        assert!(passages.iter().all(|it| (1..=480).contains(&it.len()) && it.trim() == it), "{passages:?}");
        assert_eq!(latin(&passages.concat()), latin(&page), "a letter is lost");
    }
}

/// Returns the text's Latin letters and digits, however they are composed.
fn latin(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).nfkd().filter(char::is_ascii_alphanumeric).collect()
}
