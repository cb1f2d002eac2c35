//! Finds the selected or focused item: the one that differs from its neighbours in one of the ways that
//! programs show a selection. Marking nothing is better than marking the wrong item.
//!
//! Each phrase's [`style`] is compared with that of its [`neighbours`]. The clues are in its
//! [`background`], in its [`foreground`], or in a [`marker`] or a [`field`] beside it.

mod background;
mod field;
mod foreground;
mod marker;
mod neighbours;
mod style;

use neighbours::Neighbours;
use picture::Planes;
use protocol::Rect;
use style::Backplate;
pub use style::Style;

use crate::layout::gap;
use crate::phrase::Phrase;

/// A screen may show a tab, a row and a button as selected. With more, they are decoration.
const MAX_MARKS: usize = 4;
/// Each phrase is compared with all others, and no screen with a menu has more than this.
const MAX_PHRASES: usize = 1000;
/// A longer text is a sentence or a line of output.
const MAX_LABEL_LENGTH: usize = 60;
/// These symbols precede the selected row of a text menu.
const MARKERS: [char; 4] = ['*', '>', '»', '→'];

struct TextItem<'a> {
    text: &'a str,
    style: Style,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// The clue counts only if nothing else on the screen stands out.
    Weak,
    /// The clue counts unless the screen is full of similar ones.
    Fair,
    Strong,
}

/// Marks the selected items, and the phrases that share a bar with them. Returns the strength of the weakest mark.
pub fn mark(phrases: &mut [Phrase], picture: &Planes) -> Option<Strength> {
    if phrases.len() > MAX_PHRASES {
        return None;
    }
    let is_item = |phrase: &Phrase| phrase.has_letter_or_digit() && phrase.area.size().area() > 0;
    let items = phrases.iter().filter(|phrase| is_item(phrase));
    let items =
        Vec::from_iter(items.map(|it| TextItem { text: &it.text, style: Style::measure(it.area, picture) }));
    let clues =
        Vec::from_iter(items.iter().filter_map(|it| Some((strongest_clue(it, &items, picture)?, it))));
    // A list that has opened over the field has the selection then.
    if clues.iter().all(|(strength, _)| *strength == Strength::Weak)
        && let Some(area) = field::selected(&items, picture)
    {
        phrases.iter_mut().for_each(|phrase| phrase.is_highlighted = phrase.area == area);
        return Some(Strength::Fair);
    }
    let tiers = [(Strength::Weak, 1), (Strength::Fair, MAX_MARKS), (Strength::Strong, MAX_MARKS)];
    let selected = tiers.into_iter().find_map(|(minimum, max_marks)| {
        let areas = highlight_areas(
            clues.iter().filter(|(strength, _)| *strength >= minimum).map(|(_, it)| &it.style),
        );
        (areas.len() <= max_marks).then_some(areas)
    })?;
    let strength = |&area: &Rect| {
        clues.iter().filter(|(_, it)| it.style.area.fraction_inside(area) > 0.5).map(|(it, _)| *it).max()
    };
    let weakest = selected.iter().filter_map(strength).min();
    for phrase in phrases.iter_mut().filter(|phrase| is_item(phrase)) {
        phrase.is_highlighted = selected.iter().any(|&area| phrase.area.fraction_inside(area) > 0.5);
    }
    unmark_rows_of_buttons(phrases);
    weakest
}

/// The strip that holds a text dialog's buttons can look like a bar, but two buttons are never selected together.
fn unmark_rows_of_buttons(phrases: &mut [Phrase]) {
    for bar in
        phrases.chunk_by_mut(|a, b| a.is_highlighted && b.is_highlighted && gap(a.area, b.area)[1] == 0)
    {
        if String::from_iter(bar.iter().flat_map(|it| it.text.split(' '))).contains("><") {
            bar.iter_mut().for_each(|it| it.is_highlighted = false);
        }
    }
}

fn strongest_clue(item: &TextItem, all: &[TextItem], picture: &Planes) -> Option<Strength> {
    if is_in_list_box(item, all) {
        return None;
    }
    let column = Neighbours::in_column(item, all);
    let row = Neighbours::in_row(item, all);
    let clues = [
        background::in_list(item, &column, all),
        background::in_row(item, &row),
        background::among_buttons(item, &row),
        background::among_buttons(item, &column),
        background::standalone(item, all),
        foreground::brighter(item, &column),
        marker::text_marker(item, &column, picture),
        marker::graphic_marker(item, &column, all, picture),
        marker::tab_underline(item, &row),
    ];
    clues.into_iter().flatten().max()
}

/// A text dialog may paint a whole list in one colour. A bar holds at most a title and a line below it.
fn is_in_list_box(TextItem { style, .. }: &TextItem, all: &[TextItem]) -> bool {
    let Some(plate) = style.backplate() else { return false };
    let mut rows = Vec::from_iter(items_on(plate, all));
    rows.sort_by_key(|it| it.style.area.y);
    let has_check_box = rows.iter().any(|it| it.text.starts_with(['[', '(']));
    rows.dedup_by(|next, row| next.style.area.y < row.style.area.centre()[1]);
    rows.len() > if has_check_box { 1 } else { 2 }
}

fn items_on<'a>(plate: &Backplate, all: &'a [TextItem]) -> impl Iterator<Item = &'a TextItem<'a>> {
    all.iter().filter(|it| it.style.area.fraction_inside(plate.area) > 0.5)
}

/// Returns the area of each highlight. Items on the same bar share one.
fn highlight_areas<'a>(styles: impl Iterator<Item = &'a Style>) -> Vec<Rect> {
    let mut areas = Vec::new();
    for style in styles {
        if !areas.iter().any(|&known| style.area.fraction_inside(known) > 0.5) {
            areas.push(style.backplate().map_or(style.area, |plate| plate.area));
        }
    }
    areas
}

impl TextItem<'_> {
    fn is_label(&self) -> bool {
        (2..=MAX_LABEL_LENGTH).contains(&self.text.chars().count())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_buttons_are_never_selected_together() {
        let mut phrases = [("Install", 0, 0), ("< OK >", 0, 60), ("<Cancel>", 90, 60)]
            .map(|(text, x, y)| Phrase { is_highlighted: true, ..Phrase::typeset(text, x, y) });
        unmark_rows_of_buttons(&mut phrases);
        assert_eq!(phrases.map(|it| it.is_highlighted), [true, false, false]);
    }
}
