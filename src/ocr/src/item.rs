//! Items, which are what a menu selects: a row, a tab, a button, or a setting with its value.

use protocol::{Rect, Selection};

use crate::page::OcrPage;
use crate::phrase::Phrase;

#[derive(Debug, Clone, Copy)]
pub struct Item<'a> {
    /// Much firmware marks only a setting's value, which says little without its label.
    label: &'a [Phrase],
    /// One phrase, or those on one bar.
    body: &'a [Phrase],
}

impl<'a> Item<'a> {
    pub fn phrases(self) -> impl Iterator<Item = &'a Phrase> {
        self.label.iter().chain(self.body)
    }

    pub fn text(self) -> String {
        Vec::from_iter(self.phrases().map(|phrase| phrase.text.as_str())).join(" ")
    }

    pub fn area(self) -> Rect {
        self.phrases().map(|phrase| phrase.area).reduce(Rect::union).unwrap_or_default()
    }

    pub fn is_selected(self) -> bool {
        self.phrases().any(|phrase| phrase.is_highlighted)
    }

    /// Returns whether this is a button as text mode draws it, such as `<Ok>`.
    pub fn is_text_button(self) -> bool {
        let text = self.text();
        text.starts_with('<') || text.starts_with('[') && text.ends_with(']')
    }

    /// Returns a setting's value without its label.
    pub fn value(self) -> Option<Self> {
        (!self.label.is_empty()).then_some(Self { label: &[], ..self })
    }

    /// A row that only begins with brackets, as `[x] Gift wrap` does, has its own label.
    fn is_bracketed(self) -> bool {
        let text = &self.body[0].text;
        let is_ticked_row = text.starts_with('[')
            && text
                .split_once("] ")
                .is_some_and(|(inside, _)| inside.chars().count() <= 2 && !text.ends_with(']'));
        text.starts_with(['<', '[']) && !is_ticked_row
    }

    pub fn is_level_with(self, other: Self) -> bool {
        let (ours, theirs) = (self.area(), other.area());
        2 * ours.centre()[1].abs_diff(theirs.centre()[1]) <= ours.height.max(theirs.height)
    }

    /// Rows are left-aligned or centred, but a marker may shift one by a letter or two.
    pub fn is_in_column_with(self, other: Self) -> bool {
        let (ours, theirs) = (self.area(), other.area());
        ours.x.abs_diff(theirs.x) <= 2 * ours.height
            || ours.centre()[0].abs_diff(theirs.centre()[0]) <= ours.height / 2
    }
}

impl OcrPage {
    /// Every phrase with a letter or a digit is in one item.
    pub fn items(&self) -> impl Iterator<Item = Item<'_>> {
        let bodies = self.rows().flat_map(|row| row.chunk_by(|a, b| a.is_highlighted && b.is_highlighted));
        let bodies = bodies.filter(|body| body.iter().any(Phrase::has_letter_or_digit));
        let parts = Vec::from_iter(bodies.map(|body| Item { label: &[], body }));
        let mut items = Vec::from_iter(parts.iter().copied().map(Some));
        for (at, &value) in parts.iter().enumerate() {
            if let Some(label) = find_label(value, &parts) {
                items[label] = Some(Item { label: parts[label].body, ..value });
                items[at] = None;
            }
        }
        items.into_iter().flatten()
    }

    pub fn selection(&self) -> Selection {
        let selected = Vec::from_iter(self.items().filter(|item| item.is_selected()));
        let sure = !selected.is_empty() && !self.has_faint_mark;
        Selection { items: selected.into_iter().map(Item::text).collect(), sure }
    }
}

/// A label and its value may be in different blocks. Several things in brackets in one row are buttons.
fn find_label(value: Item<'_>, parts: &[Item<'_>]) -> Option<usize> {
    if !value.is_bracketed() {
        return None;
    }
    let row = || parts.iter().enumerate().filter(|(_, it)| it.is_level_with(value));
    let (at, label) =
        row().filter(|(_, it)| it.area().x < value.area().x).max_by_key(|(_, it)| it.area().x)?;
    let is_alone = row().filter(|(_, it)| it.is_bracketed()).count() == 1;
    (is_alone && !label.text().ends_with('?')).then_some(at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_named_with_its_label_and_a_button_alone() {
        for (screen, items) in [
            ("Language    {<English>}\nBoot order", &["Language <English>"][..]),
            ("Reboot now?    <Yes>    {<No>}", &["<No>"]),
            ("Main    {Boot}    Exit\n\n{Quiet boot}    {Off}", &["Boot", "Quiet boot Off"]),
            ("Boot order    {[Yes]}    [No]", &["[Yes]"]),
            (
                "Select language      {<English>}\n\nDevice manager\n                     This changes the\nBoot manager\n                     system's language",
                &["Select language <English>"],
            ),
            ("{Plums}            [x] Gift wrap", &["Plums"]),
            ("Main    Boot", &[]),
        ] {
            let selection = OcrPage::typeset(screen).selection();
            assert_eq!(
                (selection.items, selection.sure),
                (items.iter().map(|&it| it.into()).collect(), !items.is_empty())
            );
        }
    }
}
