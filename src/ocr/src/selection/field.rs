//! Detects a setting's value in inverse video beside its label, by the pixels alone.
//!
//! Firmware marks only the value. One as short as `[ ]` or `[0]` may not be read at all, and one that takes
//! several rows looks like a list.

use picture::Planes;
use protocol::Rect;

use super::TextItem;
use super::style::Style;

const MIN_CONTRAST: u8 = 60;
/// A field's colours are within this distance of its label's, swapped.
const COLOUR_TOLERANCE: u8 = 30;
/// An edge may be blurred over this many pixels.
const BLUR: u32 = 2;
/// These lengths are in heights of the label's text.
const MAX_DISTANCE: u32 = 30;
const MAX_UNREAD_WIDTH: u32 = 6;

/// Returns the area of the value's first row, or of its label if that was not read. Where several fields are
/// inverse, that is how they all look.
pub fn selected(all: &[TextItem], picture: &Planes) -> Option<Rect> {
    let mut found = all.iter().filter(|it| it.is_label()).filter_map(|label| {
        let field = beside(&label.style, picture)?;
        let height = label.style.area.height;
        match all.iter().find(|it| it.style.area.fraction_inside(field) > 0.5) {
            Some(value) => value.text.starts_with(['<', '[']).then_some(value.style.area),
            None => (field.width <= MAX_UNREAD_WIDTH * height).then_some(label.style.area),
        }
    });
    found.next().filter(|_| found.next().is_none())
}

/// Returns the first row of the block that follows `label`, if that has its colours swapped and holds some text.
fn beside(label: &Style, picture: &Planes) -> Option<Rect> {
    let (text, size) = (label.area, picture.size());
    if label.contrast() < MIN_CONTRAST {
        return None;
    }
    let is_ink = |x, y| {
        let level = picture.luma[(x, y)].0[0];
        level.abs_diff(label.foreground.luma()) < level.abs_diff(label.background.luma())
    };
    let rows = text.y + text.height / 8..text.bottom() - text.height / 8;
    let end = size.width.min(text.right() + MAX_DISTANCE * text.height);
    let first = (text.right() + text.height / 2..end).find(|&x| rows.clone().any(|y| is_ink(x, y)))?;
    let left = (first..end.min(first + BLUR)).find(|&x| is_ink(x, rows.start) && is_ink(x, rows.end - 1))?;
    let above = (text.y.saturating_sub(text.height / 3)..rows.start).rfind(|&y| !is_ink(left, y))?;
    // Letters leave the top of their cells free.
    let top_row = rows.start.min(above + BLUR);
    let right = (left..size.width).find(|&x| !is_ink(x, top_row))?;
    let field = Rect::from_edges(left, above + 1, right, text.bottom());

    let [x, y] = field.centre();
    let around =
        [(x, above.checked_sub(1)?), (first.checked_sub(BLUR)?, y), ((right + BLUR).min(size.width - 1), y)];
    let stands_alone =
        around.iter().all(|&(x, y)| picture.pixel(x, y).distance(label.background) <= COLOUR_TOLERANCE);
    let is_inverse = picture.pixel(x, top_row).distance(label.foreground) <= COLOUR_TOLERANCE;
    let letters =
        Rect::from_edges(left, rows.start, right, rows.end).points().filter(|&(x, y)| !is_ink(x, y));
    let holds_text =
        (2 * u64::from(text.height)..field.size().area() / 2).contains(&(letters.count() as u64));
    // A cursor is one letter wide, and a box to tick is square.
    let is_wide = 4 * field.width >= 5 * text.height;
    (stands_alone && is_inverse && holds_text && is_wide).then_some(field)
}
