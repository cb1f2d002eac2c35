//! Finds a page's buttons, by what their labels say.

use ocr::{Item, OcrPage};

use super::words::{AMBIGUOUS, BELONGINGS, ERASING, MENTIONS, NO, SENDING, STORAGE, Words, YES};

const MAX_LABEL_WORDS: usize = 4;

#[derive(Clone, Copy)]
pub struct Button<'a> {
    pub item: Item<'a>,
    pub meaning: Meaning,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    Declines,
    Agrees,
    /// It pays or sends.
    Sends,
    Erases,
    /// It erases in a dialog. Elsewhere it opens one, as "Format" and "Delete Boot Option" do.
    MayErase,
}

/// A setting's value is no button, even if it is "No".
pub fn buttons(page: &OcrPage) -> Vec<Button<'_>> {
    let items = page.items().filter(|item| item.phrases().count() == 1);
    items.filter_map(|item| Some(Button { item, meaning: meaning(&item.text())? })).collect()
}

/// Finds what looks like a setting's value, but may be a button with other text to its left.
pub fn labelled_answers(page: &OcrPage) -> impl Iterator<Item = Item<'_>> {
    page.items().filter_map(Item::value).filter(|it| meaning(&it.text()).is_some())
}

pub fn meaning(label: &str) -> Option<Meaning> {
    let words = Words::new(label);
    let is_sentence = label.ends_with(['.', '?', '!', ':']) && !label.ends_with("..");
    if words.count() > MAX_LABEL_WORDS || is_sentence || words.has(&MENTIONS) {
        None
    } else if words.is(&NO) {
        Some(Meaning::Declines)
    } else if words.starts_or_ends_with(&SENDING) {
        Some(Meaning::Sends)
    } else if words.starts_or_ends_with(&ERASING) {
        let is_plain = words.count() == 1 || words.has(&STORAGE) || words.has(&BELONGINGS);
        Some(if is_plain { Meaning::Erases } else { Meaning::MayErase })
    } else if words.starts_with(&AMBIGUOUS) {
        Some(if words.has(&STORAGE) { Meaning::Erases } else { Meaning::MayErase })
    } else {
        words.starts_with(&YES).then_some(Meaning::Agrees)
    }
}

impl Button<'_> {
    pub fn is_hazardous(self) -> bool {
        !matches!(self.meaning, Meaning::Declines | Meaning::Agrees)
    }

    /// Returns whether the item is in the same row of buttons, or the same menu.
    pub fn is_in_line_with(self, item: Item<'_>) -> bool {
        self.item.is_level_with(item) || self.item.is_in_column_with(item)
    }
}
