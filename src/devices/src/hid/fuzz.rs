//! Fuzzes the parsers of key names and typed text.

use std::sync::LazyLock;

use super::InputError;
use super::keys::parse;
use super::layout::Keymap;
use super::stroke::KeySequence;

const CTRL: u8 = 0xe0;

static KEYMAPS: LazyLock<[Keymap; 4]> = LazyLock::new(|| {
    ["us", "de(neo)", "fr", "ru"].map(|layout| Keymap::new(&layout.parse().expect("XKB has the layout")))
});

pub fn keys(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let keymap = &KEYMAPS[input.len() % KEYMAPS.len()];
    let chord = |name: &str| parse(name, keymap).ok().map(|stroke| stroke.usages().to_vec());
    assert_eq!(chord(&text.to_ascii_uppercase()), chord(&text), "in capitals");
    if let Some(usages) = chord(&text) {
        assert!(!usages.is_empty(), "a chord presses something");
        assert_eq!(chord(&format!("ctrl+{}", text.trim())), Some([vec![CTRL], usages].concat()));
    }

    match keymap.strokes(&text) {
        Ok(strokes) => {
            let last = KeySequence::of_text(strokes).reports().pop();
            assert!(last.is_none_or(|last| last.report.release().is_none()), "a key stays down")
        }
        Err(InputError::Untypable { position }) => {
            let character = text.chars().nth(position - 1).expect("a position in the text");
            assert!(keymap.strokes(&character.to_string()).is_err(), "{character:?} can be typed");
        }
        Err(other) => assert_eq!(other, InputError::TooLong),
    }
}
