//! Selections that show behind the text: a bar, a fill or an outline.

use base::picture::Yuv;

use super::look::{Look, MIN_OUTLINE, Plate, SAME};
use super::neighbours::Neighbours;
use super::{Item, Strength};

/// Two colours this far apart differ at a glance.
const PLAINLY: u8 = 30;

/// A row on other paper than the rest of its list.
pub fn in_list(Item { text, look }: &Item, column: &Neighbours, all: &[Item]) -> Option<Strength> {
    // A terminal's cursor is a bar too.
    text.chars().nth(1)?;
    // Tables have stripes, and the row beside a bar can look like a bar itself.
    if column.within(2).any(|it| it.paper.distance(look.paper) <= SAME) {
        return focus_ring(look, column);
    }
    let on_bar = look.own_plate().and_then(|plate| on_bar(look, plate, column, sharing(plate, all)));
    on_bar.or_else(|| on_shaded_bar(look, column, all))
}

fn on_bar(look: &Look, plate: &Plate, column: &Neighbours, sharing: usize) -> Option<Strength> {
    let usual = column.all().find(|it| plate.lies_on(it.paper))?;
    let stands_out = look.is_inverse_of(usual) || is_accent(look.paper, usual.paper);
    let (is_even, is_surrounded) = (column.is_even(look), plate.is_surrounded());
    let is_field = plate.is_outlined() && !stands_out && !is_blue(plate.outline.colour);
    let is_first = !column.before.iter().any(|it| plate.lies_on(it.look.paper));
    let is_table_head = sharing > 2 && !is_blue(look.paper);
    let is_in_the_list = is_surrounded || stands_out && is_even;
    let is_heading = is_first && (is_table_head || !is_in_the_list);
    let is_status_bar = column.after.is_empty() && !is_surrounded && !is_even;
    let is_beside_the_bar =
        !is_surrounded && !is_coloured(look.paper) && (is_coloured(plate.above) || is_coloured(plate.below));
    if is_field || is_heading || is_status_bar || is_beside_the_bar {
        None
    } else if stands_out && (is_even || column.is_close(look)) {
        Some(Strength::Strong)
    } else if is_even || !is_first && column.is_close(look) && is_surrounded && plate.is_wide_for(look) {
        Some(Strength::Fair)
    } else {
        Some(Strength::Weak)
    }
}

/// A glossy bar has no edges to find, so the list around it has to be plain and even.
fn on_shaded_bar(look: &Look, column: &Neighbours, all: &[Item]) -> Option<Strength> {
    let usual = column.all().next()?;
    let is_plain = column.all().filter(|it| it.paper.distance(usual.paper) <= 2 * SAME).count() >= 3;
    let is_in_other_row = |it: &&Item| it.look.area.y.abs_diff(look.area.y) > look.area.height;
    let is_rare =
        all.iter().filter(is_in_other_row).filter(|it| it.look.paper.distance(look.paper) <= SAME).count()
            < 2;
    let is_odd = look.paper.distance(usual.paper) > 2 * PLAINLY;
    (is_plain && is_rare && is_odd && column.is_even(look) && !look.is_on_flat_paper())
        .then_some(Strength::Fair)
}

/// The one row of a list that has a line around it.
fn focus_ring(look: &Look, column: &Neighbours) -> Option<Strength> {
    let plate = look.own_plate().filter(|plate| plate.lies_on(look.paper) && plate.is_surrounded())?;
    let is_only = column.all().count() >= 2 && column.all().all(|it| it.own_plate().is_none());
    let is_heading = column.before.is_empty() && !is_accent(plate.outline.colour, look.paper);
    (is_only && plate.outline.weight >= 60 && !is_heading && column.is_even(look)).then_some(Strength::Weak)
}

/// A tab or an entry of a menu bar.
pub fn in_row(item @ Item { look, .. }: &Item, row: &Neighbours) -> Option<Strength> {
    let plate = look.own_plate().filter(|_| item.is_label())?;
    let plain = Vec::from_iter(row.all().filter(|it| plate.lies_on(it.paper) && it.own_plate().is_none()));
    let usual = *plain.first()?;
    if row.all().any(|it| it.paper.distance(look.paper) <= SAME) {
        None
    } else if look.is_inverse_of(usual) && plate.is_low_for(look) && plain.len() >= 2 {
        Some(Strength::Fair)
    } else {
        ((plain.len() >= 2 || look.is_inverse_of(usual)) && !plate.is_outlined()).then_some(Strength::Weak)
    }
}

/// Of buttons that are otherwise alike, the one that is filled or outlined more strongly.
pub fn among_buttons(Item { look, .. }: &Item, line: &Neighbours) -> Option<Strength> {
    let plate = look.own_plate()?;
    let is_sibling = |other: &&Plate| {
        let (ours, theirs) = (plate.area, other.area);
        let is_like = |a: u32, b: u32| 4 * a.abs_diff(b) <= a;
        let is_beside = ours.y.abs_diff(theirs.y) < ours.height / 2;
        let is_stacked = is_like(ours.width, theirs.width) && other.is_surrounded() && plate.is_surrounded();
        is_like(ours.height, theirs.height) && (is_beside || is_stacked) && !ours.touches(theirs)
    };
    let siblings = Vec::from_iter(line.all().filter_map(|it| Some((it, it.own_plate().filter(is_sibling)?))));
    let (usual, _) = *siblings.first()?;
    let prominence = |it: &Look| it.paper.distance(plate.above);
    let is_filled = siblings.iter().all(|(it, _)| {
        let is_stronger = prominence(look) > prominence(it).saturating_add(PLAINLY / 2);
        is_stronger
            && it.paper.distance(look.paper) > PLAINLY / 2
            && it.paper.distance(usual.paper) <= 3 * SAME
    });
    let is_no_field = siblings.len() >= 2 || is_accent(look.paper, usual.paper) || look.is_inverse_of(usual);
    let is_ringed = siblings.iter().all(|(it, other)| {
        let (ours, theirs) = (plate.outline, other.outline);
        // A button beside a disabled one is merely usable.
        let is_heavier = ours.weight > 2 * theirs.weight + 2 * MIN_OUTLINE
            && it.contrast().saturating_add(PLAINLY) > look.contrast();
        plate.is_outlined() && other.is_outlined() && (is_heavier || is_accent(ours.colour, theirs.colour))
    });
    (is_filled && is_no_field || is_ringed).then_some(Strength::Fair)
}

/// With nothing to compare it to: a text dialog's button, a search's only result, a default button.
pub fn alone(item @ Item { text, look }: &Item, all: &[Item]) -> Option<Strength> {
    let plate = look.own_plate().filter(|it| item.is_label() && sharing(it, all) <= 2)?;
    let around = [plate.above, plate.below];
    let is_in_brackets = text.starts_with(['<', '[']) && text.ends_with(['>', ']']);
    let is_filled = around.iter().all(|&it| it.distance(look.paper) > PLAINLY);
    let is_set_off = |&it: &Yuv| is_accent(look.paper, it) && it.distance(look.paper) > 2 * SAME;
    let is_blue_accent = is_blue(look.paper) && around.iter().all(is_set_off);
    let is_text_button = is_in_brackets && is_filled && plate.is_low_for(look) && plate.is_surrounded();
    let is_title_bar = plate.above.distance(plate.below) > 2 * PLAINLY || is_accent(plate.above, plate.below);
    (is_text_button || is_blue_accent && !is_title_bar).then_some(Strength::Fair)
}

fn sharing(plate: &Plate, all: &[Item]) -> usize {
    all.iter().filter(|it| it.look.area.share_within(plate.area) > 0.5).count()
}

/// Nearly every theme selects in blue, and keeps red, amber and green for messages.
fn is_blue(Yuv([_, blue, red]): Yuv) -> bool {
    blue >= 140 && red <= 122
}

fn is_coloured(colour: Yuv) -> bool {
    colour.saturation() >= 12
}

/// Whether it is a colour, and not the one around it.
pub fn is_accent(colour: Yuv, around: Yuv) -> bool {
    let Yuv([_, blue, red]) = colour;
    is_coloured(colour) && blue.abs_diff(around.0[1]).max(red.abs_diff(around.0[2])) >= 12
}
