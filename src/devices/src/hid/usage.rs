//! The USB usages, which number a keyboard's keys by their position, that the rules here refer to.

use std::ops::RangeInclusive;

use super::report::MODIFIERS;

const KEYBOARD_PAGE: u16 = 0x07;

/// These are A to Z, and 1 to 9 and 0, on a US keyboard.
pub const LETTERS: RangeInclusive<u8> = 0x04..=0x1d;
pub const DIGITS: RangeInclusive<u8> = 0x1e..=0x27;
/// These are the key beside the left Shift, and those that Brazilian and Japanese keyboards add.
pub const INTERNATIONAL: [u8; 3] = [0x64, 0x87, 0x89];
pub const KEYPAD: RangeInclusive<u8> = 0x54..=0x63;
pub const ENTER: u8 = 0x28;
pub const TAB: u8 = 0x2b;
pub const SPACE: u8 = 0x2c;
pub const CAPS_LOCK: u8 = 0x39;
pub const SYS_RQ: u8 = 0x46;
const PAUSE: u8 = 0x48;
pub const NUM_LOCK: u8 = 0x53;
const F13: u8 = 0x68;
const F24: u8 = 0x73;
pub const SHIFT: u8 = 0xe1;
pub const RIGHT_SHIFT: u8 = 0xe5;
pub const ALT_GR: u8 = 0xe6;

const F13_TO_F24_SCANCODES: [u8; 12] =
    [0x5d, 0x5e, 0x5f, 0x55, 0x83, 0xf7, 0x84, 0x5a, 0x74, 0xf9, 0x6d, 0x6f];

/// Returns the keys of a full keyboard, with the modifiers last.
pub fn all() -> impl Iterator<Item = u8> {
    (*LETTERS.start()..=F24).chain(INTERNATIONAL.into_iter().filter(|&usage| usage > F24)).chain(MODIFIERS)
}

/// Returns the key's code in X11 and XKB, which is its code in Linux plus 8.
pub fn xkb_keycode(usage: u8) -> Option<u8> {
    u8::try_from(codes(usage)?.xkb).ok().filter(|&code| code != 0)
}

/// Returns the key's XT scancode as QEMU numbers it, with the top bit in place of the prefix 0xe0.
pub fn qemu_scancode(usage: u8) -> Option<u8> {
    match (usage, codes(usage)?.win.to_be_bytes()) {
        // Windows has numbers of its own for these.
        (NUM_LOCK, _) => Some(0x45),
        (PAUSE, _) => Some(0xc6),
        (F13..=F24, _) => Some(F13_TO_F24_SCANCODES[usize::from(usage - F13)]),
        (_, [0xe0, code]) => Some(code | 0x80),
        (_, [_, code]) => Some(code).filter(|&code| code != 0),
    }
}

fn codes(usage: u8) -> Option<keycode::KeyMap> {
    keycode::KeyMap::from_usb_code(KEYBOARD_PAGE, usage.into()).ok()
}

/// Returns the key that has a small letter or a digit on a US keyboard.
pub fn us_position(character: char) -> Option<u8> {
    let caps = ('a'..='z').chain('1'..='9').chain(['0']);
    caps.zip(LETTERS.chain(DIGITS)).find_map(|(cap, usage)| (cap == character).then_some(usage))
}

/// Returns the key that a browser calls `code`, as in `KeyA` or `ShiftLeft`.
pub fn usage_of_browser_code(code: &str) -> Option<u8> {
    let key = keycode::KeyMap::try_from(keycode::KeyMapping::Code(Some(code.parse().ok()?))).ok()?;
    // The crate leaves out the page, so a media key could be taken for the keyboard's key of the same number.
    u8::try_from(key.usb).ok().filter(|&usage| codes(usage).is_some_and(|it| it.code == key.code))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_browsers_code_names_a_key_of_the_keyboard_or_none() {
        let codes = ["KeyA", "F2", "IntlBackslash", "NumpadEnter", "MetaRight", "MediaStop", "Sleep", "a"];
        let usages = [Some(0x04), Some(0x3b), Some(0x64), Some(0x58), Some(0xe7), None, None, None];
        assert_eq!(codes.map(usage_of_browser_code), usages);
    }
}
