//! Turns text into key strokes. A keyboard sends key positions, and the computer's layout gives them meaning.

use base::config::KeyboardLayout;

use super::report::{MODIFIERS, modifier_bit};
use super::stroke::KeyStroke;
use super::usage::{ALT_GR, ENTER, RIGHT_SHIFT, SHIFT, TAB};
use super::xkb::{COMPOSE_FILE, Keysyms, Spellings, XkbKeyboard, composer};
use super::{InputError, MAX_TEXT_CHARS};

/// A package from which the layouts are read is missing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum LayoutFault {
    #[error(
        "the keyboard layouts are missing, so no text can be typed, and a VNC server may get no key at all"
    )]
    NoLayouts,
    #[error("{COMPOSE_FILE} is missing, so characters that take a dead key cannot be typed")]
    NoDeadKeys,
}

impl LayoutFault {
    pub fn of(layout: &KeyboardLayout) -> Option<Self> {
        match layout.compile() {
            None => Some(Self::NoLayouts),
            Some(_) => composer().is_none().then_some(Self::NoDeadKeys),
        }
    }

    pub fn cure(self) -> &'static str {
        match self {
            Self::NoLayouts => "Install the package xkb-data, and restart the service.",
            Self::NoDeadKeys => "Install the package libx11-data, and restart the service.",
        }
    }
}

/// What the keys of one layout mean. On a machine without XKB data it is empty.
#[derive(Default)]
pub struct Keymap {
    spellings: Spellings,
    keysyms: Keysyms,
}

impl Keymap {
    pub fn new(layout: &KeyboardLayout) -> Self {
        let Some(keyboard) = layout.compile().map(XkbKeyboard) else {
            tracing::warn!("keyboard: {}", InputError::NoLayouts);
            return Self::default();
        };
        let mut spellings = keyboard.spellings();
        spellings.extend([('\n', ENTER), ('\t', TAB)].map(|(it, usage)| (it, vec![KeyStroke::new([usage])])));
        Self { spellings, keysyms: keyboard.keysyms() }
    }

    /// Returns the X keysym of a key while `modifiers` are down. Of those, only Shift and AltGr count.
    pub fn keysym(&self, usage: u8, modifiers: u8) -> Option<u32> {
        // Shift would turn Alt into Meta.
        let is_down = |key| !MODIFIERS.contains(&usage) && modifiers & modifier_bit(key) != 0;
        self.keysyms.get(&(usage, is_down(SHIFT) || is_down(RIGHT_SHIFT), is_down(ALT_GR))).copied()
    }

    /// Returns the stroke that types `character`, or `None` unless it takes exactly one.
    pub fn stroke(&self, character: char) -> Option<&KeyStroke> {
        if let [stroke] = &self.spellings.get(&character)?[..] { Some(stroke) } else { None }
    }

    /// Returns whether Latin letters are the layout's own, and need no other key.
    pub fn is_latin(&self) -> bool {
        self.stroke('a').is_some_and(|stroke| stroke.usages().len() == 1)
    }

    /// Returns the strokes that type `text`. One untypable character fails the whole text.
    pub fn strokes(&self, text: &str) -> Result<Vec<KeyStroke>, InputError> {
        if self.spellings.is_empty() {
            return Err(InputError::NoLayouts);
        } else if text.chars().nth(MAX_TEXT_CHARS).is_some() {
            return Err(InputError::TooLong);
        }
        let mut strokes = Vec::new();
        for (position, (index, character)) in (1..).zip(text.char_indices()) {
            if !text[index..].starts_with("\r\n") {
                strokes.extend_from_slice(
                    self.spellings.get(&character).ok_or(InputError::Untypable { position })?,
                );
            }
        }
        Ok(strokes)
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn keymap(layout: &str) -> Keymap {
        Keymap::new(&layout.parse().unwrap())
    }

    #[test]
    fn a_character_is_typed_where_its_key_cap_shows_it() {
        type Spelling = (char, &'static [&'static [u8]]);
        let cases: [(&str, &[Spelling]); 9] = [
            ("us", &[('@', &[&[SHIFT, 0x1f]]), ('<', &[&[SHIFT, 0x36]]), ('\\', &[&[0x31]])]),
            ("uk", &[('@', &[&[SHIFT, 0x34]]), ('\\', &[&[0x64]])]),
            ("de", &[('@', &[&[ALT_GR, 0x14]]), ('<', &[&[0x64]]), ('^', &[&[0x35], &[0x2c]])]),
            ("fr", &[('@', &[&[ALT_GR, 0x27]]), ('ê', &[&[0x2f], &[0x08]])]),
            ("br", &[('/', &[&[0x87]]), ('ã', &[&[0x34], &[0x04]])]),
            ("ch(fr)", &[('é', &[&[0x33]]), ('@', &[&[ALT_GR, 0x1f]])]),
            ("gr", &[('ά', &[&[0x33], &[0x04]])]),
            ("jp", &[('_', &[&[SHIFT, 0x87]]), ('|', &[&[SHIFT, 0x89]])]),
            ("ru", &[('Я', &[&[SHIFT, 0x1d]])]),
        ];
        for (layout, characters) in cases {
            let keymap = keymap(layout);
            for (character, expected) in characters {
                let strokes = keymap.strokes(&character.to_string()).unwrap();
                let typed = Vec::from_iter(strokes.iter().map(KeyStroke::usages));
                assert_eq!(typed, *expected, "{character} on {layout}");
            }
        }
    }

    #[test]
    fn layouts_with_other_shift_keys_have_all_of_ascii() {
        for layout in ["de(neo)", "ca(multix)", "us(intl)", "fr(bepo)"] {
            let refused = keymap(layout).strokes(&String::from_iter(' '..='~')).err();
            assert_eq!(refused, None, "{layout}");
        }
    }

    #[test]
    fn a_keysym_follows_the_layout_and_the_level() {
        let keymap = keymap("de");
        let (ctrl, right_shift, alt_gr) = (0x01, 0x20, 0x40);
        let keysyms =
            [(0x1c, ctrl), (0x1c, right_shift), (0x14, alt_gr), (0x3b, 0), (0xe2, right_shift), (0, 0)]
                .map(|(usage, modifiers)| keymap.keysym(usage, modifiers));
        let (f2, alt) = (0xffbf, 0xffe9);
        assert_eq!(
            keysyms,
            [Some('z'.into()), Some('Z'.into()), Some('@'.into()), Some(f2), Some(alt), None]
        );
    }

    #[test]
    fn text_that_cannot_be_typed_is_refused_with_its_position() {
        let keymap = keymap("de");
        for (text, position) in [("süß☃", 4), ("\u{1b}[A", 1), ("a\r\nb\r", 5)] {
            assert_eq!(keymap.strokes(text), Err(InputError::Untypable { position }));
        }
        assert_eq!(keymap.strokes(&"a".repeat(MAX_TEXT_CHARS + 1)), Err(InputError::TooLong));
        assert_eq!(Keymap::default().strokes("a"), Err(InputError::NoLayouts));
    }

    #[test]
    fn a_windows_line_end_is_one_enter() {
        let keymap = keymap("us");
        assert_eq!(keymap.strokes("a\r\n"), keymap.strokes("a\n"));
    }
}
