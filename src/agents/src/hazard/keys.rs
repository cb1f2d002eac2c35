//! Tells which keys may land on a screen that nobody has seen.

use devices::hid::Key;

/// Returns whether the key neither types nor confirms.
pub fn may_go_unseen(key: Key) -> bool {
    matches!(key, Key::Move | Key::Escape | Key::Delete | Key::Function(_))
}

/// Returns whether the key `at` presses the focused button. Within a text, a space is only a space.
pub(super) fn presses_focus(keys: &[Key], at: usize) -> bool {
    let is_within_text = matches!(keys[..at].last(), Some(Key::Character(_) | Key::Backspace));
    keys[at] == Key::Enter || keys[at] == Key::Character(' ') && !is_within_text
}

/// Splits keys after each that may open a dialog, since those that follow it would answer one unseen.
pub fn split_unseen(keys: &[Key]) -> Vec<&[Key]> {
    let mut at = 0;
    let may_open_dialog = |key: &Key| {
        at += 1;
        presses_focus(keys, at - 1) || !matches!(key, Key::Character(_) | Key::Backspace | Key::Move)
    };
    keys.split_inclusive(may_open_dialog).collect()
}
