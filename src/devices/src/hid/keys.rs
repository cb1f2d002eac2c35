//! Parses key names and chords, such as `ctrl+alt+delete`.

use base::text::truncate_chars;

use super::InputError;
use super::layout::Keymap;
use super::report::{MAX_KEYS_DOWN, MODIFIERS};
use super::stroke::KeyStroke;
use super::usage::{ALT_GR, CAPS_LOCK, ENTER, NUM_LOCK, RIGHT_SHIFT, SHIFT, SPACE, SYS_RQ, TAB, us_position};

/// The names and usage of each key. Error messages list only the first name.
const KEYS: &[(&[&str], u8)] = &[
    (&["ctrl", "control", "leftctrl"], 0xe0),
    (&["shift", "leftshift"], SHIFT),
    (&["alt", "option", "leftalt"], 0xe2),
    (&["meta", "win", "windows", "super", "cmd", "command", "gui", "leftmeta"], 0xe3),
    (&["rightctrl"], 0xe4),
    (&["rightshift"], RIGHT_SHIFT),
    (&["altgr", "rightalt"], ALT_GR),
    (&["rightmeta"], 0xe7),
    (&["enter", "return"], ENTER),
    (&["escape", "esc"], 0x29),
    (&["backspace"], 0x2a),
    (&["tab"], TAB),
    (&["space"], SPACE),
    (&["capslock"], CAPS_LOCK),
    (&["printscreen", "sysrq"], SYS_RQ),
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
    (&["numlock"], NUM_LOCK),
    (&["kpdivide", "kpslash"], 0x54),
    (&["kpmultiply", "kpasterisk"], 0x55),
    (&["kpminus", "kpsubtract"], 0x56),
    (&["kpplus", "kpadd"], 0x57),
    (&["kpenter"], 0x58),
    (&["kpdecimal", "kpdot"], 0x63),
    (&["menu"], 0x65),
];
const F1: u8 = 0x3a;
const F13: u8 = 0x68;
const KEYPAD_1: u8 = 0x59;
const KEYPAD_0: u8 = 0x62;

/// Parses one chord, ignoring case: `ctrl+C` is `ctrl+c`.
pub fn parse(chord: &str, keymap: &Keymap) -> Result<KeyStroke, InputError> {
    let lower = chord.trim().to_lowercase();
    let unknown = || InputError::UnknownKey(truncate_chars(chord, 40));
    // The last character is never a separator, so that `+` and `ctrl++` mean the plus key.
    let last = lower.floor_char_boundary(lower.len().saturating_sub(1));
    let (held, key) = lower[..last].rfind('+').map_or(("", &*lower), |at| (&lower[..at], &lower[at + 1..]));
    let mut usages = Vec::new();
    for name in held.split_terminator('+').chain([key]).map(str::trim) {
        // Linux reads a SysRq command by its position, and so do programs a shortcut on a layout such as `ru`.
        let is_by_position = usages.contains(&SYS_RQ) || !keymap.is_latin();
        let character = name.parse().ok();
        let stroke = || character.and_then(|it| keymap.stroke(it));
        let by_position =
            character.filter(|it: &char| is_by_position || it.is_alphabetic() && stroke().is_none());
        match key_named(name).or_else(|| us_position(by_position?)) {
            Some(usage) => usages.push(usage),
            None => usages.extend(stroke().ok_or_else(unknown)?.usages()),
        }
    }
    let keys = Vec::from_iter(usages.iter().filter(|usage| !MODIFIERS.contains(usage)));
    if keys.len() > MAX_KEYS_DOWN || (1..keys.len()).any(|at| keys[..at].contains(&keys[at])) {
        return Err(InputError::BadChord);
    }
    Ok(KeyStroke::new(usages))
}

pub fn names() -> String {
    KEYS.iter().map(|(names, _)| names[0]).collect::<Vec<_>>().join(", ")
}

fn key_named(name: &str) -> Option<u8> {
    let name = name.replace([' ', '_', '-'], "").replace("numpad", "kp");
    let number_after = |prefix| name.strip_prefix(prefix)?.parse::<u8>().ok();
    match (number_after("f"), number_after("kp")) {
        (Some(number @ 1..=12), _) => Some(F1 + number - 1),
        (Some(number @ 13..=24), _) => Some(F13 + number - 13),
        (_, Some(0)) => Some(KEYPAD_0),
        (_, Some(number @ 1..=9)) => Some(KEYPAD_1 + number - 1),
        _ => KEYS.iter().find(|(names, _)| names.contains(&name.as_str())).map(|&(_, usage)| usage),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hid::layout::tests::keymap;

    const CTRL: u8 = 0xe0;
    const ALT: u8 = 0xe2;

    #[test]
    fn chords_follow_the_layout() {
        let [us, de, fr, ru] = ["us", "de", "fr", "ru"].map(keymap);
        let cases: [(_, _, &[u8]); 17] = [
            (&us, "Ctrl + Alt + Del", &[CTRL, ALT, 0x4c]),
            (&us, "Page_Down", &[0x4e]),
            (&us, "F12", &[0x45]),
            (&us, "f", &[0x09]),
            (&us, "win", &[0xe3]),
            (&us, "ctrl+Z", &[CTRL, 0x1d]),
            (&us, "ctrl++", &[CTRL, SHIFT, 0x2e]),
            (&us, "-", &[0x2d]),
            (&us, "right-ctrl+Numpad0", &[0xe4, 0x62]),
            (&us, "kp9", &[0x61]),
            (&us, "cmd+option+p+r", &[0xe3, ALT, 0x13, 0x15]),
            (&de, "ctrl+z", &[CTRL, 0x1c]),
            (&fr, "alt+m", &[ALT, 0x33]),
            (&fr, "alt+sysrq+m", &[ALT, SYS_RQ, 0x10]),
            (&ru, "ctrl+c", &[CTRL, 0x06]),
            (&ru, "ctrl+я", &[CTRL, 0x1d]),
            (&Keymap::default(), "ctrl+c", &[CTRL, 0x06]),
        ];
        for (keymap, chord, usages) in cases {
            assert_eq!(parse(chord, keymap).unwrap().usages(), usages, "{chord}");
        }
    }

    #[test]
    fn what_no_keyboard_could_press_is_refused() {
        let us = keymap("us");
        for chord in ["", "ctrl+", "f25", "kp10", "hello", "☃"] {
            assert_eq!(parse(chord, &us), Err(InputError::UnknownKey(chord.into())));
        }
        for chord in ["down+down", "a+b+c+d+e+f+g"] {
            assert_eq!(parse(chord, &us), Err(InputError::BadChord));
        }
    }
}
