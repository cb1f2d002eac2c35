//! Selections that show behind the text: a bar, a fill or an outline.

use base::picture::Yuv;

use super::appearance::{Appearance, Backplate, COLOUR_TOLERANCE, MIN_OUTLINE};
use super::neighbours::Neighbours;
use super::{Strength, TextItem};

/// Two colours this far apart differ at a glance.
const DISTINCT_COLOUR: u8 = 30;

/// A row on other paper than the rest of its list.
pub fn in_list(
    TextItem { text, appearance }: &TextItem,
    column: &Neighbours,
    all: &[TextItem],
) -> Option<Strength> {
    // A terminal's cursor is a bar too.
    text.chars().nth(1)?;
    // Tables have stripes, and the row beside a bar can look like a bar itself.
    if column.within(2).any(|it| it.background.distance(appearance.background) <= COLOUR_TOLERANCE) {
        return focus_ring(appearance, column);
    }
    let on_bar = appearance
        .backplate()
        .and_then(|plate| on_bar(appearance, plate, column, count_items_on(plate, all)));
    on_bar.or_else(|| on_shaded_bar(appearance, column, all))
}

fn on_bar(
    appearance: &Appearance,
    plate: &Backplate,
    column: &Neighbours,
    sharing: usize,
) -> Option<Strength> {
    let usual = column.all().find(|it| plate.lies_on(it.background))?;
    let stands_out = appearance.is_inverse_of(usual) || is_accent(appearance.background, usual.background);
    let (is_even, is_surrounded) = (column.is_evenly_spaced(appearance), plate.is_surrounded());
    let is_field = plate.is_outlined() && !stands_out && !is_blue(plate.outline.colour);
    let is_first = !column.before.iter().any(|it| plate.lies_on(it.appearance.background));
    let is_table_head = sharing > 2 && !is_blue(appearance.background);
    let is_in_the_list = is_surrounded || stands_out && is_even;
    let is_heading = is_first && (is_table_head || !is_in_the_list);
    let is_status_bar = column.after.is_empty() && !is_surrounded && !is_even;
    let is_beside_the_bar = !is_surrounded
        && !is_coloured(appearance.background)
        && (is_coloured(plate.above) || is_coloured(plate.below));
    if is_field || is_heading || is_status_bar || is_beside_the_bar {
        None
    } else if stands_out && (is_even || column.is_adjacent(appearance)) {
        Some(Strength::Strong)
    } else if is_even
        || !is_first && column.is_adjacent(appearance) && is_surrounded && plate.is_wide_for(appearance)
    {
        Some(Strength::Fair)
    } else {
        Some(Strength::Weak)
    }
}

/// A glossy bar has no edges to find, so the list around it has to be plain and even.
fn on_shaded_bar(appearance: &Appearance, column: &Neighbours, all: &[TextItem]) -> Option<Strength> {
    let usual = column.all().next()?;
    let is_plain =
        column.all().filter(|it| it.background.distance(usual.background) <= 2 * COLOUR_TOLERANCE).count()
            >= 3;
    let is_in_other_row =
        |it: &&TextItem| it.appearance.area.y.abs_diff(appearance.area.y) > appearance.area.height;
    let is_rare = all
        .iter()
        .filter(is_in_other_row)
        .filter(|it| it.appearance.background.distance(appearance.background) <= COLOUR_TOLERANCE)
        .count()
        < 2;
    let is_odd = appearance.background.distance(usual.background) > 2 * DISTINCT_COLOUR;
    (is_plain
        && is_rare
        && is_odd
        && column.is_evenly_spaced(appearance)
        && !appearance.has_flat_background())
    .then_some(Strength::Fair)
}

/// The one row of a list that has a line around it.
fn focus_ring(appearance: &Appearance, column: &Neighbours) -> Option<Strength> {
    let plate = appearance
        .backplate()
        .filter(|plate| plate.lies_on(appearance.background) && plate.is_surrounded())?;
    let is_only = column.all().count() >= 2 && column.all().all(|it| it.backplate().is_none());
    let is_heading = column.before.is_empty() && !is_accent(plate.outline.colour, appearance.background);
    (is_only && plate.outline.weight >= 60 && !is_heading && column.is_evenly_spaced(appearance))
        .then_some(Strength::Weak)
}

/// A tab or an entry of a menu bar.
pub fn in_row(item @ TextItem { appearance, .. }: &TextItem, row: &Neighbours) -> Option<Strength> {
    let plate = appearance.backplate().filter(|_| item.is_label())?;
    let plain =
        Vec::from_iter(row.all().filter(|it| plate.lies_on(it.background) && it.backplate().is_none()));
    let usual = *plain.first()?;
    if row.all().any(|it| it.background.distance(appearance.background) <= COLOUR_TOLERANCE) {
        None
    } else if appearance.is_inverse_of(usual) && plate.is_tight_around(appearance) && plain.len() >= 2 {
        Some(Strength::Fair)
    } else {
        ((plain.len() >= 2 || appearance.is_inverse_of(usual)) && !plate.is_outlined())
            .then_some(Strength::Weak)
    }
}

/// Of buttons that are otherwise alike, the one that is filled or outlined more strongly.
pub fn among_buttons(TextItem { appearance, .. }: &TextItem, line: &Neighbours) -> Option<Strength> {
    let plate = appearance.backplate()?;
    let is_sibling = |other: &&Backplate| {
        let (ours, theirs) = (plate.area, other.area);
        let is_like = |a: u32, b: u32| 4 * a.abs_diff(b) <= a;
        let is_beside = ours.y.abs_diff(theirs.y) < ours.height / 2;
        let is_stacked = is_like(ours.width, theirs.width) && other.is_surrounded() && plate.is_surrounded();
        is_like(ours.height, theirs.height) && (is_beside || is_stacked) && !ours.intersects(theirs)
    };
    let siblings = Vec::from_iter(line.all().filter_map(|it| Some((it, it.backplate().filter(is_sibling)?))));
    let (usual, _) = *siblings.first()?;
    let prominence = |it: &Appearance| it.background.distance(plate.above);
    let is_filled = siblings.iter().all(|(it, _)| {
        let is_stronger = prominence(appearance) > prominence(it).saturating_add(DISTINCT_COLOUR / 2);
        is_stronger
            && it.background.distance(appearance.background) > DISTINCT_COLOUR / 2
            && it.background.distance(usual.background) <= 3 * COLOUR_TOLERANCE
    });
    let is_no_field = siblings.len() >= 2
        || is_accent(appearance.background, usual.background)
        || appearance.is_inverse_of(usual);
    let is_ringed = siblings.iter().all(|(it, other)| {
        let (ours, theirs) = (plate.outline, other.outline);
        // A button beside a disabled one is merely usable.
        let is_heavier = ours.weight > 2 * theirs.weight + 2 * MIN_OUTLINE
            && it.contrast().saturating_add(DISTINCT_COLOUR) > appearance.contrast();
        plate.is_outlined() && other.is_outlined() && (is_heavier || is_accent(ours.colour, theirs.colour))
    });
    (is_filled && is_no_field || is_ringed).then_some(Strength::Fair)
}

/// With nothing to compare it to: a text dialog's button, a search's only result, a default button.
pub fn standalone(item @ TextItem { text, appearance }: &TextItem, all: &[TextItem]) -> Option<Strength> {
    let plate = appearance.backplate().filter(|it| item.is_label() && count_items_on(it, all) <= 2)?;
    let around = [plate.above, plate.below];
    let is_in_brackets = text.starts_with(['<', '[']) && text.ends_with(['>', ']']);
    let is_filled = around.iter().all(|&it| it.distance(appearance.background) > DISTINCT_COLOUR);
    let is_set_off = |&it: &Yuv| {
        is_accent(appearance.background, it) && it.distance(appearance.background) > 2 * COLOUR_TOLERANCE
    };
    let is_blue_accent = is_blue(appearance.background) && around.iter().all(is_set_off);
    let is_text_button =
        is_in_brackets && is_filled && plate.is_tight_around(appearance) && plate.is_surrounded();
    let is_title_bar =
        plate.above.distance(plate.below) > 2 * DISTINCT_COLOUR || is_accent(plate.above, plate.below);
    (is_text_button || is_blue_accent && !is_title_bar).then_some(Strength::Fair)
}

fn count_items_on(plate: &Backplate, all: &[TextItem]) -> usize {
    all.iter().filter(|it| it.appearance.area.fraction_inside(plate.area) > 0.5).count()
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
