//! Detects selections that show beside the text: a symbol or a dot before it, or a line below it.

use picture::Planes;
use protocol::Rect;

use super::background::is_accent;
use super::neighbours::Neighbours;
use super::style::Style;
use super::{MARKERS, Strength, TextItem};

/// Detects a symbol before one row, where the others have a blank margin.
pub fn text_marker(
    TextItem { text, style }: &TextItem,
    column: &Neighbours,
    picture: &Planes,
) -> Option<Strength> {
    let label = text.strip_prefix(MARKERS)?.trim_start();
    let length = text.chars().count() as u32;
    let area = style.area;
    let label_x = area.x + area.width * (length - label.chars().count() as u32) / length;
    let is_near = |it: &&&TextItem| it.style.area.y.abs_diff(area.y) <= 5 * area.height;
    let near = Vec::from_iter(column.before.iter().chain(&column.after).filter(is_near));
    let is_unmarked = |it: &&&TextItem| {
        let row = it.style.area;
        let margin = Rect::from_edges(area.x, row.y, label_x.saturating_sub(area.height / 3), row.bottom());
        row.x.abs_diff(label_x) <= area.height / 2
            && ink_by_column(margin, &it.style, picture).iter().all(|&ink| ink < 6 * area.height)
    };
    // A bullet's text may run on in the next row, which then starts in lower case.
    let is_list =
        near.iter().all(is_unmarked) && near.iter().any(|it| !it.text.starts_with(char::is_lowercase));
    let is_prompt = style.backplate().is_some_and(|plate| plate.is_outlined());
    let is_text_mode = near.iter().any(|it| 5 * it.style.area.y.abs_diff(area.y) <= 9 * area.height);
    (is_list && is_text_mode && !is_prompt && label.starts_with(char::is_alphanumeric))
        .then_some(Strength::Fair)
}

/// Detects a dot in one radio button, or an arrow before one row, where the other rows' margins are alike.
pub fn graphic_marker(
    item @ TextItem { style, .. }: &TextItem,
    column: &Neighbours,
    all: &[TextItem],
    picture: &Planes,
) -> Option<Strength> {
    let height = style.area.height;
    let is_row = |it: &&Style| it.area.x.abs_diff(style.area.x) <= height / 4 && it.shares_background(style);
    let others = Vec::from_iter(column.all().take_while(is_row));
    let margin = |it: &Style| {
        let top = it.area.centre()[1].saturating_sub(height * 5 / 8);
        let [left, right] = [5 * height / 2, height / 4].map(|gap| style.area.x.saturating_sub(gap));
        Rect::from_edges(left, top, right, top + height * 5 / 4)
    };
    let has_text = |it: &Style| all.iter().any(|other| other.style.area.intersects(margin(it)));
    if !item.is_label() || others.is_empty() || has_text(style) || others.iter().any(|it| has_text(it)) {
        return None;
    }
    let [ours, typical] = [style, others[0]].map(|it| ink_by_column(margin(it), it, picture));
    let difference = |ink: &[u32]| ink.iter().zip(&typical).map(|(a, b)| a.abs_diff(*b)).sum::<u32>();
    let noise = others[1..].iter().map(|it| difference(&ink_by_column(margin(it), it, picture))).max();
    let has_more = ours.iter().sum::<u32>() > typical.iter().sum::<u32>();
    let is_marked = has_more && difference(&ours) > 4 * noise.unwrap_or(0) + 8 * height * height;
    // Two rows may just have different icons, unless those have one outline.
    let is_list =
        if noise.is_some() { column.is_evenly_spaced(style) } else { is_filled_in(&ours, &typical, height) };
    (is_marked && is_list).then_some(Strength::Weak)
}

pub fn tab_underline(item @ TextItem { style, .. }: &TextItem, row: &Neighbours) -> Option<Strength> {
    let colour = style.underline?;
    let needed = if is_accent(colour, style.background) { 1 } else { 2 };
    let is_plain = |it: &Style| it.underline.is_none() && it.shares_background(style);
    let is_only = row.all().count() >= needed && row.all().all(is_plain);
    (item.is_label() && is_only && style.backplate().is_none()).then_some(Strength::Weak)
}

/// Returns whether both profiles begin and end in the same columns, and `ours` has more ink between.
fn is_filled_in(ours: &[u32], empty: &[u32], height: u32) -> bool {
    let ends = |ink: &[u32]| {
        let is_inked = |ink: &u32| *ink > 4 * height;
        ink.iter().position(is_inked).zip(ink.iter().rposition(is_inked))
    };
    let is_nowhere_less = ours.iter().zip(empty).all(|(ours, empty)| ours + 4 * height >= *empty);
    ends(empty).is_some() && ends(ours) == ends(empty) && is_nowhere_less
}

/// Sums the ink in each column. The sums do not depend on a row's exact vertical position.
fn ink_by_column(area: Rect, style: &Style, picture: &Planes) -> Vec<u32> {
    let area = area.intersection(picture.size().to_rect());
    let ink =
        |x| (area.y..area.bottom()).map(|y| u32::from(picture.pixel(x, y).distance(style.background))).sum();
    (area.x..area.right()).map(ink).collect()
}
