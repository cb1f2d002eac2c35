//! Detects selections that show behind the text: a bar, a fill or an outline.

use picture::Yuv;

use super::neighbours::Neighbours;
use super::style::{Backplate, COLOUR_TOLERANCE, MIN_OUTLINE, Style};
use super::{Strength, TextItem, items_on};

/// Two colours this far apart differ at a glance.
const DISTINCT_COLOUR: u8 = 30;

/// Detects a row whose background differs from the rest of its list.
pub fn in_list(
    TextItem { text, style }: &TextItem,
    column: &Neighbours,
    all: &[TextItem],
) -> Option<Strength> {
    // A terminal's cursor is a bar too.
    text.chars().nth(1)?;
    // Tables have stripes, and the row beside a bar can look like a bar itself.
    if column.within(2).any(|it| it.shares_background(style)) {
        return focus_ring(style, column);
    }
    let on_bar =
        style.backplate().and_then(|plate| on_bar(style, plate, column, items_on(plate, all).count()));
    on_bar.or_else(|| on_shaded_bar(style, column, all))
}

fn on_bar(style: &Style, plate: &Backplate, column: &Neighbours, sharing: usize) -> Option<Strength> {
    let typical = column.all().find(|it| plate.lies_on(it.background))?;
    let stands_out = style.is_inverse_of(typical) || is_accent(style.background, typical.background);
    let is_even = column.is_evenly_spaced(style);
    let is_surrounded = plate.is_surrounded();
    let is_field =
        (plate.is_outlined() || plate.is_sunken(style)) && !stands_out && !is_blue(plate.outline.colour);
    let is_first = !column.before.iter().any(|it| plate.lies_on(it.style.background));
    let is_table_head = sharing > 2 && !is_blue(style.background);
    let is_in_the_list = is_surrounded || stands_out && is_even;
    let is_heading = is_first && (is_table_head || !is_in_the_list);
    let is_status_bar = column.after.is_empty() && !is_surrounded && !is_even;
    let is_beside_the_bar = !is_surrounded
        && !is_coloured(style.background)
        && (is_coloured(plate.above) || is_coloured(plate.below));
    if is_field || is_heading || is_status_bar || is_beside_the_bar {
        None
    } else if stands_out && (is_even || column.is_adjacent(style)) {
        Some(Strength::Strong)
    } else if is_even || !is_first && column.is_adjacent(style) && is_surrounded && plate.is_wide_for(style) {
        Some(Strength::Fair)
    } else {
        Some(Strength::Weak)
    }
}

/// A glossy bar has no edges to find, so the list around it has to be plain and evenly spaced.
fn on_shaded_bar(style: &Style, column: &Neighbours, all: &[TextItem]) -> Option<Strength> {
    let typical = column.all().next()?;
    let is_plain =
        column.all().filter(|it| it.background.distance(typical.background) <= 2 * COLOUR_TOLERANCE).count()
            >= 3;
    let is_in_other_row = |it: &&TextItem| it.style.area.y.abs_diff(style.area.y) > style.area.height;
    let is_rare =
        all.iter().filter(is_in_other_row).filter(|it| it.style.shares_background(style)).count() < 2;
    let is_odd = style.background.distance(typical.background) > 2 * DISTINCT_COLOUR;
    (is_plain && is_rare && is_odd && column.is_evenly_spaced(style) && !style.has_flat_background())
        .then_some(Strength::Fair)
}

/// Detects the one row of a list that has a line around it.
fn focus_ring(style: &Style, column: &Neighbours) -> Option<Strength> {
    let plate = style.backplate().filter(|plate| plate.lies_on(style.background) && plate.is_surrounded())?;
    let is_only = column.all().count() >= 2 && column.all().all(|it| it.backplate().is_none());
    let is_heading = column.before.is_empty() && !is_accent(plate.outline.colour, style.background);
    (is_only && plate.outline.weight >= 60 && !is_heading && column.is_evenly_spaced(style))
        .then_some(Strength::Weak)
}

/// Detects a selected tab or entry of a menu bar.
pub fn in_row(item @ TextItem { style, .. }: &TextItem, row: &Neighbours) -> Option<Strength> {
    let plate = style.backplate().filter(|_| item.is_label())?;
    let plain =
        Vec::from_iter(row.all().filter(|it| plate.lies_on(it.background) && it.backplate().is_none()));
    let typical = *plain.first()?;
    if row.all().any(|it| it.shares_background(style)) {
        None
    } else if style.is_inverse_of(typical) && plate.is_tight_around(style) && plain.len() >= 2 {
        Some(Strength::Fair)
    } else {
        ((plain.len() >= 2 || style.is_inverse_of(typical)) && !plate.is_outlined()).then_some(Strength::Weak)
    }
}

/// Detects a button that is filled or outlined more strongly than its otherwise identical siblings.
pub fn among_buttons(TextItem { style, .. }: &TextItem, line: &Neighbours) -> Option<Strength> {
    let plate = style.backplate()?;
    let is_sibling = |other: &&Backplate| {
        let (ours, theirs) = (plate.area, other.area);
        let is_similar = |a: u32, b: u32| 4 * a.abs_diff(b) <= a;
        let is_beside = ours.y.abs_diff(theirs.y) < ours.height / 2;
        let is_stacked =
            is_similar(ours.width, theirs.width) && other.is_surrounded() && plate.is_surrounded();
        is_similar(ours.height, theirs.height) && (is_beside || is_stacked) && !ours.intersects(theirs)
    };
    let siblings = Vec::from_iter(line.all().filter_map(|it| Some((it, it.backplate().filter(is_sibling)?))));
    let (typical, _) = *siblings.first()?;
    let prominence = |it: &Style| it.background.distance(plate.above);
    let is_filled = siblings.iter().all(|(it, _)| {
        let is_stronger = prominence(style) > prominence(it).saturating_add(DISTINCT_COLOUR / 2);
        is_stronger
            && it.background.distance(style.background) > DISTINCT_COLOUR / 2
            && it.background.distance(typical.background) <= 3 * COLOUR_TOLERANCE
    });
    let is_no_field = siblings.len() >= 2
        || is_accent(style.background, typical.background)
        || style.is_inverse_of(typical);
    let is_ringed = siblings.iter().all(|(it, other)| {
        let (ours, theirs) = (plate.outline, other.outline);
        // A button beside a disabled one is merely usable.
        let is_heavier = ours.weight > 2 * theirs.weight + 2 * MIN_OUTLINE
            && it.contrast().saturating_add(DISTINCT_COLOUR) > style.contrast();
        plate.is_outlined() && other.is_outlined() && (is_heavier || is_accent(ours.colour, theirs.colour))
    });
    (is_filled && is_no_field || is_ringed).then_some(Strength::Fair)
}

/// Detects an item without siblings: a text dialog's button, a search's only result, or a default button.
pub fn standalone(item @ TextItem { text, style }: &TextItem, all: &[TextItem]) -> Option<Strength> {
    let plate = style.backplate().filter(|it| item.is_label() && items_on(it, all).count() <= 2)?;
    let around = [plate.above, plate.below];
    let is_in_brackets = text.starts_with(['<', '[']) && text.ends_with(['>', ']']);
    let is_filled = around.iter().all(|&it| it.distance(style.background) > DISTINCT_COLOUR);
    let is_set_off =
        |&it: &Yuv| is_accent(style.background, it) && it.distance(style.background) > 2 * COLOUR_TOLERANCE;
    let is_blue_accent = is_blue(style.background) && around.iter().all(is_set_off);
    let is_text_button = is_in_brackets && is_filled && plate.is_tight_around(style) && plate.is_surrounded();
    let is_title_bar =
        plate.above.distance(plate.below) > 2 * DISTINCT_COLOUR || is_accent(plate.above, plate.below);
    (is_text_button || is_blue_accent && !is_title_bar).then_some(Strength::Fair)
}

/// Nearly every theme selects in blue, and keeps red, amber and green for messages.
fn is_blue(Yuv([_, blue, red]): Yuv) -> bool {
    blue >= 140 && red <= 122
}

fn is_coloured(colour: Yuv) -> bool {
    colour.saturation() >= 12
}

/// Returns whether `colour` is saturated, and differs in chroma from `around`.
pub fn is_accent(colour: Yuv, around: Yuv) -> bool {
    let Yuv([_, blue, red]) = colour;
    is_coloured(colour) && blue.abs_diff(around.0[1]).max(red.abs_diff(around.0[2])) >= 12
}
