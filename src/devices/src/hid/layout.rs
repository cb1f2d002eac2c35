//! Turns text into key strokes. A keyboard sends key positions, and the computer's layout gives them meaning.
//!
//! `layouts/xkb.py` makes the tables from XKB, and the tests have XKB read back what we type.

use std::collections::HashMap;

use base::config::KeyboardLayout;

use super::report::{HidFunction, HidReport};
use super::{InputError, MAX_TEXT_CHARS};

const ENTER: u8 = 0x28;
const TAB: u8 = 0x2b;
const CAPS_LOCK: u8 = 0x39;

#[derive(Clone, Copy)]
pub struct KeyStroke {
    pub modifiers: u8,
    pub key: u8,
}

impl KeyStroke {
    fn plain(key: u8) -> Self {
        Self { modifiers: 0, key }
    }

    /// Returns the reports that press and release the stroke. Modifiers go down one report ahead of the key,
    /// because firmware and remote desktops may read the key first.
    pub fn reports(self) -> impl Iterator<Item = HidReport> {
        let Self { modifiers, key } = self;
        let ahead = (modifiers != 0).then_some(HidReport::Keys { modifiers, key: 0 });
        ahead.into_iter().chain([HidReport::Keys { modifiers, key }, HidFunction::Keyboard.idle()])
    }
}

pub fn caps_lock_tap() -> impl Iterator<Item = HidReport> {
    KeyStroke::plain(CAPS_LOCK).reports()
}

pub struct Keymap(HashMap<char, Vec<KeyStroke>>);

impl Keymap {
    pub fn new(layout: KeyboardLayout) -> Self {
        let table = match layout {
            KeyboardLayout::Us => include_str!("layouts/us.txt"),
            KeyboardLayout::Uk => include_str!("layouts/uk.txt"),
            KeyboardLayout::De => include_str!("layouts/de.txt"),
            KeyboardLayout::Fr => include_str!("layouts/fr.txt"),
        };
        let rows = table.lines().skip(1).map(|row| parse(row).expect("the tables are generated"));
        let controls =
            [('\n', ENTER), ('\t', TAB)].map(|(control, key)| (control, vec![KeyStroke::plain(key)]));
        Self(rows.chain(controls).collect())
    }

    /// Returns the stroke that types `character`, or `None` unless it takes exactly one.
    pub fn stroke(&self, character: char) -> Option<KeyStroke> {
        if let [stroke] = self.0.get(&character)?[..] { Some(stroke) } else { None }
    }

    /// Returns the reports that type `text`. One untypable character fails the whole text.
    pub fn reports(&self, text: &str) -> Result<Vec<HidReport>, InputError> {
        if text.chars().nth(MAX_TEXT_CHARS).is_some() {
            return Err(InputError::TooLong);
        }
        let mut reports = Vec::new();
        for (index, character) in text.char_indices() {
            if text[index..].starts_with("\r\n") {
                continue;
            }
            let untypable = || InputError::Untypable { position: text[..index].chars().count() + 1 };
            let strokes = self.0.get(&character).ok_or_else(untypable)?;
            reports.extend(strokes.iter().flat_map(|stroke| stroke.reports()));
        }
        Ok(reports)
    }
}

fn parse(row: &str) -> Option<(char, Vec<KeyStroke>)> {
    let mut characters = row.chars();
    let character = characters.next()?;
    let strokes = characters.as_str().split_ascii_whitespace().map(|hex| {
        let [modifiers, key] = u16::from_str_radix(hex, 16).ok()?.to_be_bytes();
        Some(KeyStroke { modifiers, key })
    });
    Some((character, strokes.collect::<Option<_>>()?))
}

#[cfg(test)]
mod tests {
    use std::io::{Seek, Write};
    use std::process::Command;

    use super::*;

    const LAYOUTS: [(KeyboardLayout, &str, &str); 4] = [
        (KeyboardLayout::Us, "us", ""),
        (KeyboardLayout::Uk, "uk", "£€¬é"),
        (KeyboardLayout::De, "de", "äöüÄÖÜß€§°éèêÉ´"),
        (KeyboardLayout::Fr, "fr", "éèàùçâêîôûëïüÉÈÀ€£§"),
    ];

    /// Returns the text that libxkbcommon reads from the reports, or `None` if it is not installed.
    fn read_by_xkb(layout: &str, reports: &[HidReport]) -> Option<String> {
        let mut input = tempfile::tempfile().unwrap();
        for report in reports {
            writeln!(input, "{:016x}", u64::from_be_bytes(report.bytes().try_into().unwrap())).unwrap();
        }
        input.rewind().unwrap();
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/src/hid/layouts/xkb.py");
        let output = Command::new("python3").args([script, "read", layout]).stdin(input).output().ok()?;
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(matches!(output.status.code(), Some(0 | 77)), "{stderr}");
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
    }

    #[test]
    fn xkb_reads_back_every_character_of_every_layout() {
        for (layout, name, national) in LAYOUTS {
            let keymap = Keymap::new(layout);
            let mut all: Vec<char> = keymap.0.keys().copied().collect();
            all.sort_unstable();
            let text: String =
                (' '..='~').chain(national.chars()).chain("^e^^aa".chars()).chain(all).collect();
            let Some(read) = read_by_xkb(name, &keymap.reports(&text).unwrap()) else {
                return writeln!(std::io::stderr(), "skipped: needs python3, libxkbcommon and XKB data")
                    .unwrap();
            };
            assert_eq!(read, text, "{name}");
        }
    }

    #[test]
    fn the_at_sign_is_typed_where_its_key_cap_shows_it() {
        let (shift, alt_gr) = (0x02, 0x40);
        let (two, quote, q, zero) = (0x1f, 0x34, 0x14, 0x27);
        let caps = [(shift, two), (shift, quote), (alt_gr, q), (alt_gr, zero)];
        for ((layout, ..), (modifiers, key)) in LAYOUTS.into_iter().zip(caps) {
            let expected = [(modifiers, 0), (modifiers, key), (0, 0)];
            let expected = expected.map(|(modifiers, key)| HidReport::Keys { modifiers, key });
            assert_eq!(Keymap::new(layout).reports("@").unwrap(), expected);
        }
    }

    #[test]
    fn text_that_cannot_be_typed_is_refused_with_its_position() {
        let keymap = Keymap::new(KeyboardLayout::De);
        for (text, position) in [("süß☃", 4), ("\u{1b}[A", 1), ("a\r\nb\r", 5)] {
            assert_eq!(keymap.reports(text), Err(InputError::Untypable { position }));
        }
        assert_eq!(keymap.reports(&"a".repeat(MAX_TEXT_CHARS + 1)), Err(InputError::TooLong));
    }

    #[test]
    fn a_windows_line_end_is_one_enter() {
        let keymap = Keymap::new(KeyboardLayout::Us);
        assert_eq!(keymap.reports("a\r\n"), keymap.reports("a\n"));
    }
}
