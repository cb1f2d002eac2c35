//! Selections that show in the ink alone, as in firmware that draws no bars.

use super::appearance::{Appearance, COLOUR_TOLERANCE};
use super::neighbours::Neighbours;
use super::{Strength, TextItem};

const MIN_BRIGHT_LUMA: u8 = 200;
const MIN_LUMA_LEAD: u8 = 45;

pub fn brighter(item @ TextItem { appearance, .. }: &TextItem, column: &Neighbours) -> Option<Strength> {
    let others = Vec::from_iter(
        column.all().filter(|it| it.background.distance(appearance.background) <= COLOUR_TOLERANCE),
    );
    let usual = *others.first()?;
    let is_dimmer =
        |it: &&Appearance| appearance.foreground.luma() > it.foreground.luma().saturating_add(MIN_LUMA_LEAD);
    if !(item.is_label()
        && appearance.foreground.luma() >= MIN_BRIGHT_LUMA
        && others.len() >= 2
        && others.iter().all(is_dimmer))
    {
        None
    } else if others.iter().all(|it| appearance.is_inverse_of(it)) {
        Some(Strength::Strong)
    } else {
        // A heading is often brighter than its list, but in the same hue.
        let is_heading = column.before.is_empty() && usual.foreground.saturation() < 14;
        let is_menu = column.before.iter().chain(&column.after).all(|it| it.is_label())
            && others.iter().all(|it| it.foreground.distance(usual.foreground) <= 30);
        (is_menu && !is_heading && column.is_adjacent(appearance) && column.is_evenly_spaced(appearance))
            .then_some(Strength::Weak)
    }
}
