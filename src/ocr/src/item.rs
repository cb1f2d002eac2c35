//! Items, which are what a menu selects: a row, a tab, a button, or a setting with its value.

use protocol::{Rect, Selection};

use crate::page::OcrPage;
use crate::phrase::Phrase;

/// One or more phrases of a row.
#[derive(Debug, Clone, Copy)]
pub struct Item<'a>(&'a [Phrase]);

impl<'a> Item<'a> {
    pub fn phrases(self) -> &'a [Phrase] {
        self.0
    }

    pub fn text(self) -> String {
        Vec::from_iter(self.0.iter().map(|phrase| phrase.text.as_str())).join(" ")
    }

    pub fn area(self) -> Rect {
        self.0.iter().map(|phrase| phrase.area).reduce(Rect::union).unwrap_or_default()
    }

    pub fn is_selected(self) -> bool {
        self.0.iter().any(|phrase| phrase.is_highlighted)
    }

    /// Returns whether this is a button as text mode draws it, such as `<Ok>`.
    pub fn is_text_button(self) -> bool {
        matches!(self.0, [only] if is_bracketed(only) && only.text.ends_with(['>', ']']))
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
    /// Returns the items in reading order. Every phrase with a letter or a digit is in one.
    pub fn items(&self) -> impl Iterator<Item = Item<'_>> {
        let items = self.rows().flat_map(|row| row.chunk_by(are_one_item));
        items.filter(|phrases| phrases.iter().any(Phrase::has_letter_or_digit)).map(Item)
    }

    pub fn selection(&self) -> Selection {
        let selected = Vec::from_iter(self.items().filter(|item| item.is_selected()));
        let sure = !selected.is_empty() && !self.has_faint_mark;
        Selection { items: selected.into_iter().map(Item::text).collect(), sure }
    }
}

/// Much firmware marks only a setting's value, which says little without its label.
fn are_one_item(left: &Phrase, right: &Phrase) -> bool {
    let is_label = !is_bracketed(left) && left.has_letter_or_digit() && !left.text.ends_with('?');
    left.is_highlighted && right.is_highlighted || is_label && is_bracketed(right)
}

fn is_bracketed(phrase: &Phrase) -> bool {
    phrase.text.starts_with(['<', '['])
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
