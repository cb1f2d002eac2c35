//! Selections that show in the ink alone, as in firmware that draws no bars.

use super::look::{Look, SAME};
use super::neighbours::Neighbours;
use super::{Item, Strength};

const WHITE: u8 = 200;
const MIN_LEAD: u8 = 45;

pub fn brighter(item @ Item { look, .. }: &Item, column: &Neighbours) -> Option<Strength> {
    let others = Vec::from_iter(column.all().filter(|it| it.paper.distance(look.paper) <= SAME));
    let usual = *others.first()?;
    let is_dimmer = |it: &&Look| look.ink.luma() > it.ink.luma().saturating_add(MIN_LEAD);
    if !(item.is_label() && look.ink.luma() >= WHITE && others.len() >= 2 && others.iter().all(is_dimmer)) {
        None
    } else if others.iter().all(|it| look.is_inverse_of(it)) {
        Some(Strength::Strong)
    } else {
        // A heading is often brighter than its list, but in the same hue.
        let is_heading = column.before.is_empty() && usual.ink.saturation() < 14;
        let is_menu = column.before.iter().chain(&column.after).all(|it| it.is_label())
            && others.iter().all(|it| it.ink.distance(usual.ink) <= 30);
        (is_menu && !is_heading && column.is_close(look) && column.is_even(look)).then_some(Strength::Weak)
    }
}
