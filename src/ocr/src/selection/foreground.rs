//! Detects selections that show in the text colour alone, as in firmware that draws no bars.

use super::neighbours::Neighbours;
use super::style::Style;
use super::{Strength, TextItem};

const MIN_BRIGHT_LUMA: u8 = 200;
const MIN_LUMA_LEAD: u8 = 45;

pub fn brighter(item @ TextItem { style, .. }: &TextItem, column: &Neighbours) -> Option<Strength> {
    let others = Vec::from_iter(column.all().filter(|it| it.shares_background(style)));
    let typical = *others.first()?;
    let is_dimmer =
        |it: &&Style| style.foreground.luma() > it.foreground.luma().saturating_add(MIN_LUMA_LEAD);
    if !(item.is_label()
        && style.foreground.luma() >= MIN_BRIGHT_LUMA
        && others.len() >= 2
        && others.iter().all(is_dimmer))
    {
        None
    } else if others.iter().all(|it| style.is_inverse_of(it)) {
        Some(Strength::Strong)
    } else {
        // A heading is often brighter than its list, but in the same hue.
        let is_heading = column.before.is_empty() && typical.foreground.saturation() < 14;
        let is_menu = column.before.iter().chain(&column.after).all(|it| it.is_label())
            && others.iter().all(|it| it.foreground.distance(typical.foreground) <= 30);
        (is_menu && !is_heading && column.is_adjacent(style) && column.is_evenly_spaced(style))
            .then_some(Strength::Weak)
    }
}
