//! Selections that show beside the text: a sign or a dot before it, or a line below it.

use base::picture::Planes;
use protocol::Rect;

use super::appearance::{Appearance, COLOUR_TOLERANCE};
use super::background::is_accent;
use super::neighbours::Neighbours;
use super::{Strength, TextItem};

/// These stand before the selected row of a text menu.
pub const MARKERS: [char; 4] = ['*', '>', '»', '→'];

/// A sign before one row, where the others have a blank margin.
pub fn text_marker(
    TextItem { text, appearance }: &TextItem,
    column: &Neighbours,
    picture: &Planes,
) -> Option<Strength> {
    let label = text.strip_prefix(MARKERS)?.trim_start();
    let (length, area) = (text.chars().count() as u32, appearance.area);
    let label_x = area.x + area.width * (length - label.chars().count() as u32) / length;
    let is_near = |it: &&&TextItem| it.appearance.area.y.abs_diff(area.y) <= 5 * area.height;
    let near = Vec::from_iter(column.before.iter().chain(&column.after).filter(is_near));
    let is_unmarked = |it: &&&TextItem| {
        let margin = Rect::from_edges(
            area.x,
            it.appearance.area.y,
            label_x.saturating_sub(area.height / 3),
            it.appearance.area.bottom(),
        );
        it.appearance.area.x.abs_diff(label_x) <= area.height / 2
            && ink_by_column(margin, &it.appearance, picture).iter().all(|&ink| ink < 6 * area.height)
    };
    // A bullet's text may run on in the next row, which then starts in lower case.
    let is_list =
        near.iter().all(is_unmarked) && near.iter().any(|it| !it.text.starts_with(char::is_lowercase));
    let is_prompt = appearance.backplate().is_some_and(|plate| plate.is_outlined());
    let is_text_mode = near.iter().any(|it| 5 * it.appearance.area.y.abs_diff(area.y) <= 9 * area.height);
    (is_list && is_text_mode && !is_prompt && label.starts_with(char::is_alphanumeric))
        .then_some(Strength::Fair)
}

/// A dot in one radio button, or a pointer before one row: the margin is alike in all the others.
pub fn graphic_marker(
    item @ TextItem { appearance, .. }: &TextItem,
    column: &Neighbours,
    all: &[TextItem],
    picture: &Planes,
) -> Option<Strength> {
    let height = appearance.area.height;
    let is_row = |it: &&Appearance| {
        it.area.x.abs_diff(appearance.area.x) <= height / 4
            && it.background.distance(appearance.background) <= COLOUR_TOLERANCE
    };
    let others = Vec::from_iter(column.all().take_while(is_row));
    let margin = |it: &Appearance| {
        let (top, x) = (it.area.centre()[1].saturating_sub(height * 5 / 8), appearance.area.x);
        Rect::from_edges(
            x.saturating_sub(5 * height / 2),
            top,
            x.saturating_sub(height / 4),
            top + height * 5 / 4,
        )
    };
    let has_text = |it: &Appearance| all.iter().any(|other| other.appearance.area.intersects(margin(it)));
    if !item.is_label() || others.is_empty() || has_text(appearance) || others.iter().any(|it| has_text(it)) {
        return None;
    }
    let [ours, usual] = [appearance, others[0]].map(|it| ink_by_column(margin(it), it, picture));
    let difference = |ink: &[u32]| ink.iter().zip(&usual).map(|(a, b)| a.abs_diff(*b)).sum::<u32>();
    let noise = others[1..].iter().map(|it| difference(&ink_by_column(margin(it), it, picture))).max();
    let has_more = ours.iter().sum::<u32>() > usual.iter().sum::<u32>();
    let is_marked = has_more && difference(&ours) > 4 * noise.unwrap_or(0) + 8 * height * height;
    // Two rows may just have different icons, unless those have one outline.
    let is_list = if noise.is_some() {
        column.is_evenly_spaced(appearance)
    } else {
        is_filled_in(&ours, &usual, height)
    };
    (is_marked && is_list).then_some(Strength::Weak)
}

/// A line below one tab.
pub fn tab_underline(item @ TextItem { appearance, .. }: &TextItem, row: &Neighbours) -> Option<Strength> {
    let colour = appearance.underline?;
    let needed = if is_accent(colour, appearance.background) { 1 } else { 2 };
    let is_plain = |it: &Appearance| {
        it.underline.is_none() && it.background.distance(appearance.background) <= COLOUR_TOLERANCE
    };
    let is_only = row.all().count() >= needed && row.all().all(is_plain);
    (item.is_label() && is_only && appearance.backplate().is_none()).then_some(Strength::Weak)
}

/// Whether both begin and end alike, and the first has more ink between.
fn is_filled_in(ours: &[u32], empty: &[u32], height: u32) -> bool {
    let ends = |ink: &[u32]| {
        let is_inked = |ink: &u32| *ink > 4 * height;
        ink.iter().position(is_inked).zip(ink.iter().rposition(is_inked))
    };
    let is_nowhere_less = ours.iter().zip(empty).all(|(ours, empty)| ours + 4 * height >= *empty);
    ends(empty).is_some() && ends(ours) == ends(empty) && is_nowhere_less
}

/// Sums down each column, which do not depend on a row's exact place.
fn ink_by_column(area: Rect, appearance: &Appearance, picture: &Planes) -> Vec<u32> {
    let area = area.intersection(picture.size().to_rect());
    let ink = |x| {
        (area.y..area.bottom()).map(|y| u32::from(picture.pixel(x, y).distance(appearance.background))).sum()
    };
    (area.x..area.right()).map(ink).collect()
}
