//! Asks libxkbcommon what the keys of a layout type, alone and after dead keys.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use xkbcommon::xkb::{self, KeyDirection, Keycode, Keysym, compose};

use super::report::MODIFIERS;
use super::stroke::KeyStroke;
use super::usage::{ALT_GR, DIGITS, INTERNATIONAL, KEYPAD, LETTERS, NUM_LOCK, SHIFT, SPACE, xkb_keycode};

/// Every UTF-8 locale builds on this file. A user's own rules would not be the watched computer's.
pub const COMPOSE_FILE: &str = "/usr/share/X11/locale/en_US.UTF-8/Compose";
const DEAD_KEYSYMS: RangeInclusive<u32> = 0xfe50..=0xfe93;
/// Polytonic Greek stacks three accents.
const MAX_DEAD_KEYS: usize = 3;
const PUNCTUATION: RangeInclusive<u8> = 0x2d..=0x38;

/// The keysym of a key, by its usage and whether Shift and AltGr are down.
pub type Keysyms = HashMap<(u8, bool, bool), u32>;
pub type Spellings = HashMap<char, Vec<KeyStroke>>;

/// A computer's idea of the keyboard.
pub struct XkbKeyboard(pub xkb::Keymap);

impl XkbKeyboard {
    pub fn keysyms(&self) -> Keysyms {
        let mut keysyms = Keysyms::new();
        for (shift, alt_gr) in [(false, false), (true, false), (false, true), (true, true)] {
            let held = Vec::from_iter(shift.then_some(SHIFT).into_iter().chain(alt_gr.then_some(ALT_GR)));
            // A keypad's key stands for its digit.
            let keypad = self.level(&[NUM_LOCK], KEYPAD);
            let keys = self.level(&held, 0..=*MODIFIERS.end()).chain(keypad);
            keysyms.extend(keys.map(|(usage, keysym)| ((usage, shift, alt_gr), keysym.raw())));
        }
        keysyms
    }

    /// Returns the simplest way to type each character.
    pub fn spellings(&self) -> Spellings {
        let [third, fifth] = [Keysym::ISO_Level3_Shift, Keysym::ISO_Level5_Shift].map(|it| self.key_of(it));
        let usual = self.strokes(None, third);
        let rare = fifth.map_or(Vec::new(), |fifth| self.strokes(Some(fifth), third));
        let mut composer = composer();
        let mut spellings = Spellings::new();
        for (stroke, keysym) in usual.iter().chain(&rare) {
            // The rules make two letters of an Arabic ligature's key.
            let is_plain = composer.as_mut().is_none_or(|it| feed(it, [*keysym]) == compose::Status::Nothing);
            if let Some(character) = character_of(*keysym).filter(|_| is_plain) {
                spellings.entry(character).or_insert_with(|| vec![stroke.clone()]);
            }
        }
        match composer {
            Some(composer) => add_composed(&mut spellings, &usual, &rare, composer),
            None => tracing::warn!("keyboard: dead keys are not used, because {COMPOSE_FILE} is missing"),
        }
        spellings
    }

    /// Returns the strokes of four levels, with `fifth` down throughout. Those that other systems agree on come
    /// first. `third` is usually AltGr, and few layouts have a shift for the fifth level.
    fn strokes(&self, fifth: Option<u8>, third: Option<u8>) -> Vec<(KeyStroke, Keysym)> {
        // XKB repeats some symbols on letter keys. The one that a key cap shows is on the other keys.
        let main = Vec::from_iter(DIGITS.chain([SPACE]).chain(PUNCTUATION).chain(LETTERS));
        let mut strokes = Vec::new();
        for third in [None].into_iter().chain(third.map(Some)) {
            // XKB gives `<` to the key beside the left Shift even where keyboards have no such key.
            for keys in [&main[..], &INTERNATIONAL] {
                for shift in [None, Some(SHIFT)] {
                    let held = Vec::from_iter([fifth, third, shift].into_iter().flatten());
                    let stroke = |usage| KeyStroke::new(held.iter().copied().chain([usage]));
                    let level = self.level(&held, keys.iter().copied());
                    strokes.extend(level.map(|(usage, keysym)| (stroke(usage), keysym)));
                }
            }
        }
        strokes
    }

    fn key_of(&self, shift: Keysym) -> Option<u8> {
        let mut keys = self.level(&[], MODIFIERS.chain(0..=INTERNATIONAL[0]));
        keys.find_map(|(usage, keysym)| (keysym == shift).then_some(usage))
    }

    /// Returns the keysym of each of `keys` that has one, while `held` are down.
    fn level(&self, held: &[u8], keys: impl Iterator<Item = u8>) -> impl Iterator<Item = (u8, Keysym)> {
        let keycode = |usage| xkb_keycode(usage).map(Keycode::from);
        let mut state = xkb::State::new(&self.0);
        for key in held.iter().copied().filter_map(keycode) {
            state.update_key(key, KeyDirection::Down);
        }
        let keysyms = keys.filter_map(move |usage| Some((usage, state.key_get_one_sym(keycode(usage)?))));
        keysyms.filter(|(_, keysym)| ![Keysym::NoSymbol, Keysym::VoidSymbol].contains(keysym))
    }
}

pub fn composer() -> Option<compose::State> {
    let mut context = xkb::Context::new(xkb::CONTEXT_NO_DEFAULT_INCLUDES);
    context.set_log_level(xkb::LogLevel::Critical);
    let rules = std::fs::read(COMPOSE_FILE).ok()?;
    let (format, flags) = (compose::FORMAT_TEXT_V1, compose::COMPILE_NO_FLAGS);
    let table = compose::Table::new_from_buffer(&context, rules, "C", format, flags).ok()?;
    Some(compose::State::new(&table, compose::STATE_NO_FLAGS))
}

fn feed(composer: &mut compose::State, keysyms: impl IntoIterator<Item = Keysym>) -> compose::Status {
    composer.reset();
    keysyms.into_iter().for_each(|keysym| _ = composer.feed(keysym));
    composer.status()
}

/// Adds what dead keys make of a letter or a space, or of another dead key. Systems disagree on the rest.
///
/// A `rare` stroke can only come first, because some systems drop an accent at the fifth level's shift.
fn add_composed(
    spellings: &mut Spellings,
    usual: &[(KeyStroke, Keysym)],
    rare: &[(KeyStroke, Keysym)],
    mut composer: compose::State,
) {
    let is_dead = |keysym: Keysym| DEAD_KEYSYMS.contains(&keysym.raw());
    let is_base = |keysym| character_of(keysym).is_some_and(|it| it.is_alphabetic() || it == ' ');
    let mut seen = HashSet::new();
    let mut keys =
        Vec::from_iter(usual.iter().filter(|it| (is_dead(it.1) || is_base(it.1)) && seen.insert(it.1)));
    keys.sort_by_key(|key| is_dead(key.1));
    let dead_keys = keys.iter().copied().chain(rare).filter(|key| is_dead(key.1));
    let mut prefixes = Vec::from_iter(dead_keys.map(|key| vec![key]));
    for _ in 0..MAX_DEAD_KEYS {
        for prefix in std::mem::take(&mut prefixes) {
            for &key in &keys {
                let sequence = || prefix.iter().copied().chain([key]);
                match feed(&mut composer, sequence().map(|it| it.1)) {
                    compose::Status::Composing if is_dead(key.1) => prefixes.push(sequence().collect()),
                    compose::Status::Composed => {
                        if let Some(character) = composer.utf8().and_then(|text| text.parse().ok()) {
                            let strokes = || sequence().map(|it| it.0.clone()).collect();
                            spellings.entry(character).or_insert_with(strokes);
                        }
                    }
                    _ => {}
                }
            }
        }
    }
}

fn character_of(keysym: Keysym) -> Option<char> {
    char::from_u32(xkb::keysym_to_utf32(keysym)).filter(|it| !it.is_control())
}

#[cfg(test)]
mod tests {
    use base::config::KeyboardLayout;

    use super::*;

    /// All of them take several seconds. Try that, with a step of 1, after a change here.
    const LAYOUT_STEP: usize = 5;

    fn listed_layouts() -> Vec<String> {
        let list = std::fs::read_to_string("/usr/share/X11/xkb/rules/evdev.lst").unwrap();
        let rows = |section: &str| {
            let rows = list.split_once(section).unwrap().1.lines().take_while(|row| !row.is_empty());
            Vec::from_iter(rows.map(|row| Vec::from_iter(row.split([' ', ':']).filter(|it| !it.is_empty()))))
        };
        // `custom` is a name for a file that the user may write.
        let layouts = rows("! layout\n").into_iter().map(|row| row[0].to_owned()).filter(|it| it != "custom");
        let variants = rows("! variant\n").into_iter().map(|row| format!("{}({})", row[1], row[0]));
        // These two have only chords of dots, on the keypad.
        layouts.chain(variants.filter(|it| !it.starts_with("brai(right_hand"))).collect()
    }

    /// Moves each key as a computer would see it, so that a shift which latches or locks would show.
    fn read_back(state: &mut xkb::State, composer: &mut compose::State, strokes: &[KeyStroke]) -> String {
        let mut text = String::new();
        for stroke in strokes {
            let keys =
                Vec::from_iter(stroke.usages().iter().map(|&it| Keycode::from(xkb_keycode(it).unwrap())));
            for &key in &keys {
                if composer.feed(state.key_get_one_sym(key)) == compose::FeedResult::Accepted {
                    match composer.status() {
                        compose::Status::Nothing => text += &state.key_get_utf8(key),
                        compose::Status::Composed => text.extend(composer.utf8()),
                        _ => {}
                    }
                }
                state.update_key(key, KeyDirection::Down);
            }
            keys.into_iter().for_each(|key| _ = state.update_key(key, KeyDirection::Up));
        }
        text
    }

    #[test]
    fn the_layouts_that_xkb_lists_type_each_of_their_characters() {
        let mut composer = composer().unwrap();
        let mut faults = Vec::new();
        let layouts = listed_layouts();
        assert!(layouts.len() > 500);
        for name in layouts.iter().step_by(LAYOUT_STEP) {
            let Some(keymap) = name.parse().ok().as_ref().and_then(KeyboardLayout::compile) else {
                faults.push(format!("{name} is refused"));
                continue;
            };
            let mut state = xkb::State::new(&keymap);
            for (character, strokes) in XkbKeyboard(keymap).spellings() {
                composer.reset();
                let read = read_back(&mut state, &mut composer, &strokes);
                faults.extend(
                    (read != character.to_string()).then(|| format!("{name}: {read:?} for {character:?}")),
                );
            }
        }
        assert!(faults.is_empty(), "{faults:?}");
    }
}
