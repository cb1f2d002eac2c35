//! Fuzzes the parsers of key names and typed text.

use std::sync::LazyLock;

use base::config::KeyboardLayout;

use super::InputError;
use super::keys::parse;
use super::layout::Keymap;

static KEYMAPS: LazyLock<[Keymap; 4]> = LazyLock::new(|| {
    [KeyboardLayout::Us, KeyboardLayout::Uk, KeyboardLayout::De, KeyboardLayout::Fr].map(Keymap::new)
});

pub fn keys(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let keymap = &KEYMAPS[input.len() % KEYMAPS.len()];
    let chord = |name: &str| parse(name, keymap).ok().map(|stroke| (stroke.modifiers, stroke.key));
    assert_eq!(chord(&text.to_ascii_uppercase()), chord(&text), "in capitals");
    if let Some((modifiers, key)) = chord(&text) {
        assert_ne!((modifiers, key), (0, 0), "a chord presses something");
        assert_eq!(chord(&format!("ctrl+{}", text.trim())), Some((modifiers | 0x01, key)));
    }

    match keymap.reports(&text) {
        Ok(reports) => {
            assert!(reports.last().is_none_or(|last| last.release().is_none()), "a key stays down")
        }
        Err(InputError::Untypable { position }) => {
            let character = text.chars().nth(position - 1).expect("a position in the text");
            assert!(keymap.reports(&character.to_string()).is_err(), "{character:?} can be typed");
        }
        Err(other) => assert_eq!(other, InputError::TooLong),
    }
}
