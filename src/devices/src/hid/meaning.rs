//! Tells what a key or a chord does in most programs, for the rules that judge a task's input.

use super::layout::Keymap;
use super::report::{MODIFIERS, modifier_bit};
use super::stroke::KeyStroke;
use super::usage::{DIGITS, ENTER, INTERNATIONAL, LETTERS, SPACE, TAB};

const CTRL_BITS: u8 = 0x11;
const ALT_AND_META_BITS: u8 = 0x8c;
const ESCAPE: u8 = 0x29;
const BACKSPACE: u8 = 0x2a;
const DELETE: u8 = 0x4c;
const KEYPAD_ENTER: u8 = 0x58;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Key {
    Character(char),
    /// A character with Alt or Meta, which presses the button that has it underlined.
    Accelerator(char),
    Enter,
    Backspace,
    /// Tab, an arrow, a page key or a lone modifier. At most it moves the focus.
    Move,
    Escape,
    Delete,
    Function(u8),
    Other,
}

impl From<char> for Key {
    fn from(character: char) -> Self {
        match character {
            '\n' => Self::Enter,
            // A carriage return is typed only as part of a line end.
            '\t' | '\r' => Self::Move,
            other => Self::Character(other),
        }
    }
}

impl Key {
    pub(super) fn of(stroke: &KeyStroke, keymap: &Keymap) -> Self {
        let modifiers = stroke.usages().iter().fold(0, |bits, &usage| bits | modifier_bit(usage));
        let keys = Vec::from_iter(stroke.usages().iter().copied().filter(|usage| !MODIFIERS.contains(usage)));
        let usage = match keys[..] {
            [] => return Self::Move,
            [usage] => usage,
            // Keys that are down together may press anything.
            _ => return Self::Accelerator(char::REPLACEMENT_CHARACTER),
        };
        // A keysym of Latin-1 is its character.
        let character = keymap.keysym(usage, modifiers).and_then(|keysym| u8::try_from(keysym).ok());
        let character = character.map_or(char::REPLACEMENT_CHARACTER, char::from);
        let is_shortcut = modifiers & (CTRL_BITS | ALT_AND_META_BITS) != 0;
        match usage {
            ENTER | KEYPAD_ENTER if is_shortcut => Self::Accelerator('\n'),
            ENTER | KEYPAD_ENTER => Self::Enter,
            ESCAPE => Self::Escape,
            BACKSPACE => Self::Backspace,
            DELETE if modifiers == 0 => Self::Delete,
            TAB | 0x4a | 0x4b | 0x4d..=0x52 => Self::Move,
            0x3a..=0x45 if !is_shortcut => Self::Function(usage - 0x39),
            0x68..=0x73 if !is_shortcut => Self::Function(usage - 0x5b),
            _ if !types_character(usage) => Self::Other,
            _ if modifiers & ALT_AND_META_BITS != 0 => Self::Accelerator(character),
            // A terminal takes these two for Enter.
            _ if is_shortcut && matches!(character.to_ascii_lowercase(), 'j' | 'm') => Self::Enter,
            _ if is_shortcut => Self::Other,
            _ => Self::Character(character),
        }
    }
}

fn types_character(usage: u8) -> bool {
    let is_sign_or_keypad = matches!(usage, SPACE..=0x38 | 0x54..=0x63);
    LETTERS.contains(&usage) || DIGITS.contains(&usage) || INTERNATIONAL.contains(&usage) || is_sign_or_keypad
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hid::keys::parse;
    use crate::hid::layout::tests::keymap;

    #[test]
    fn a_key_has_one_meaning_under_all_its_names() {
        let keymap = keymap("de");
        for (chords, key) in [
            (&["Return", "kp_enter", "shift+enter", "ctrl+m", "ctrl+j"][..], Key::Enter),
            (&["y"], Key::Character('y')),
            (&["shift+y", "rightshift+y"], Key::Character('Y')),
            (&["|"], Key::Character('|')),
            (&["space"], Key::Character(' ')),
            (&["alt+j", "cmd+j"], Key::Accelerator('j')),
            (&["ctrl+enter"], Key::Accelerator('\n')),
            (&["tab+enter"], Key::Accelerator(char::REPLACEMENT_CHARACTER)),
            (&["shift", "shift+tab", "up", "pagedown"], Key::Move),
            (&["f12"], Key::Function(12)),
            (&["f13"], Key::Function(13)),
            (&["ctrl+a", "shift+delete", "alt+f4", "insert"], Key::Other),
        ] {
            for chord in chords {
                assert_eq!(Key::of(&parse(chord, &keymap).unwrap(), &keymap), key, "{chord}");
            }
        }
    }
}
