//! Parses key names and chords, such as `ctrl+alt+delete`.

use base::text::truncate_chars;

use super::InputError;
use super::layout::{KeyStroke, Keymap};

/// The names and bit of each modifier. Error messages list only the first name, here and in [`KEYS`].
const MODIFIERS: &[(&[&str], u8)] = &[
    (&["ctrl", "control"], 0x01),
    (&["shift"], 0x02),
    (&["alt", "option"], 0x04),
    (&["meta", "win", "windows", "super", "cmd", "command", "gui"], 0x08),
    (&["altgr"], 0x40),
];
const KEYS: &[(&[&str], u8)] = &[
    (&["enter", "return"], 0x28),
    (&["escape", "esc"], 0x29),
    (&["backspace"], 0x2a),
    (&["tab"], 0x2b),
    (&["space"], 0x2c),
    (&["capslock"], 0x39),
    (&["printscreen", "sysrq"], 0x46),
    (&["scrolllock"], 0x47),
    (&["pause", "break"], 0x48),
    (&["insert", "ins"], 0x49),
    (&["home"], 0x4a),
    (&["pageup", "pgup"], 0x4b),
    (&["delete", "del"], 0x4c),
    (&["end"], 0x4d),
    (&["pagedown", "pgdn"], 0x4e),
    (&["right", "arrowright", "rightarrow"], 0x4f),
    (&["left", "arrowleft", "leftarrow"], 0x50),
    (&["down", "arrowdown", "downarrow"], 0x51),
    (&["up", "arrowup", "uparrow"], 0x52),
    (&["numlock"], 0x53),
    (&["menu"], 0x65),
];
const F1: u8 = 0x3a;
const F13: u8 = 0x68;

/// Parses one chord, ignoring case: `ctrl+C` is `ctrl+c`.
pub fn parse(chord: &str, keymap: &Keymap) -> Result<KeyStroke, InputError> {
    let lower = chord.trim().to_lowercase();
    let unknown = || InputError::UnknownKey(truncate_chars(chord, 40));
    // The last character is never a separator, so that `+` and `ctrl++` mean the plus key.
    let last = lower.floor_char_boundary(lower.len().saturating_sub(1));
    let (held, key) = lower[..last].rfind('+').map_or(("", &*lower), |at| (&lower[..at], &lower[at + 1..]));
    let mut stroke = key_named(key.trim(), keymap).ok_or_else(unknown)?;
    for name in held.split_terminator('+') {
        stroke.modifiers |= lookup(MODIFIERS, name).ok_or_else(unknown)?;
    }
    Ok(stroke)
}

pub fn names() -> String {
    MODIFIERS.iter().chain(KEYS).map(|(names, _)| names[0]).collect::<Vec<_>>().join(", ")
}

fn key_named(name: &str, keymap: &Keymap) -> Option<KeyStroke> {
    let function = match name.strip_prefix('f').and_then(|number| number.parse::<u8>().ok()) {
        Some(number @ 1..=12) => Some(F1 + number - 1),
        Some(number @ 13..=24) => Some(F13 + number - 13),
        _ => None,
    };
    let plain = function.or_else(|| lookup(KEYS, name)).map(|key| KeyStroke { modifiers: 0, key });
    let modifier = || lookup(MODIFIERS, name).map(|modifiers| KeyStroke { modifiers, key: 0 });
    plain.or_else(modifier).or_else(|| keymap.stroke(name.parse().ok()?))
}

fn lookup(table: &[(&[&str], u8)], name: &str) -> Option<u8> {
    let name = name.replace([' ', '_', '-'], "");
    table.iter().find(|(names, _)| names.contains(&name.as_str())).map(|&(_, code)| code)
}

#[cfg(test)]
mod tests {
    use base::config::KeyboardLayout;

    use super::*;

    #[test]
    fn chords_follow_the_layout_and_what_is_not_a_key_is_refused() {
        let on = |layout, chord| {
            parse(chord, &Keymap::new(layout)).ok().map(|stroke| (stroke.modifiers, stroke.key))
        };
        for (chord, stroke) in [
            ("Ctrl + Alt + Del", (0x05, 0x4c)),
            ("Page_Down", (0, 0x4e)),
            ("F12", (0, 0x45)),
            ("f", (0, 0x09)),
            ("win", (0x08, 0)),
            ("ctrl+Z", (0x01, 0x1d)),
            ("ctrl++", (0x03, 0x2e)),
            ("-", (0, 0x2d)),
        ] {
            assert_eq!(on(KeyboardLayout::Us, chord), Some(stroke), "{chord}");
        }
        assert_eq!(on(KeyboardLayout::De, "ctrl+z"), Some((0x01, 0x1c)));
        for chord in ["", "ctrl+", "a+b", "f25", "hello", "☃"] {
            assert_eq!(on(KeyboardLayout::Us, chord), None, "{chord}");
        }
    }
}
