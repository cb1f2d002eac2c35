//! Reads the state of a check box or a radio button, whether it is drawn or made of brackets.

use std::sync::LazyLock;

use protocol::{CheckState, Rect};
use regex::Regex;

use super::pixels::inset;
use super::shapes::ShapeKind;
use super::view::{Run, View};

/// A box's line and its tick differ from the background by more than this.
const MIN_INK: u8 = 20;

static BRACKETS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[\[(] ?([*xX×✓✔•●]?) ?[\])] *[\])]?(\w.*)").expect("it is a valid regex"));

/// Returns the state and the label, if `area` is a box or holds one. `rows` are its own text.
pub fn find(
    view: &View,
    kind: ShapeKind,
    area: Rect,
    rows: &[Run],
    outside: &[Run],
) -> Option<(CheckState, Run)> {
    if let [row] = rows
        && let Some(found) = in_brackets(row)
    {
        return Some(found);
    }
    if kind != ShapeKind::Ring || rows.first().is_some_and(Run::is_bracketed) {
        return None;
    }
    if area.width.abs_diff(area.height) <= area.height / 4 {
        let is_beside = |it: &&Run| {
            (area.y..area.bottom()).contains(&it.area.centre()[1])
                && it.area.x.abs_diff(area.right()) <= it.area.height
        };
        let label = outside.iter().find(is_beside).filter(|it| area.height <= 2 * it.area.height)?;
        return Some((state(view, area, label), label.clone()));
    }
    // The ring goes around both the box and its label. OCR may have taken the box for a letter.
    let square = Rect { width: area.height, ..area };
    let text = Rect::from_edges(square.right(), area.y, area.right(), area.bottom());
    let [label] = <[Run; 1]>::try_from(view.rows_in(text)).ok()?;
    let margin = Rect::from_edges(area.x, area.y, label.area.x.min(square.right() + 4), area.bottom());
    let drawn = drawn_box(view, inset(margin, 2), &label)?;
    Some((state(view, drawn, &label), label))
}

pub fn in_brackets(row: &Run) -> Option<(CheckState, Run)> {
    let found = BRACKETS.captures(&row.text)?;
    let state = if found[1].is_empty() { CheckState::Unchecked } else { CheckState::Checked };
    Some((state, Run { text: found[2].into(), area: row.area }))
}

/// Returns the bounds of the ink within `margin`, if that is a closed square or circle of about the text's size.
fn drawn_box(view: &View, margin: Rect, label: &Run) -> Option<Rect> {
    let background = view.background(label.area);
    let is_ink = |&(x, y): &(u32, u32)| view.picture.pixel(x, y).luma().abs_diff(background.luma()) > MIN_INK;
    let dot = |(x, y)| Rect { x, y, width: 1, height: 1 };
    let bounds = margin.points().filter(is_ink).map(dot).reduce(Rect::union)?;
    let [x, y] = bounds.centre();
    let is_closed =
        [(x, bounds.y), (bounds.x, y), (bounds.right() - 1, y), (x, bounds.bottom() - 1)].iter().all(is_ink);
    let is_square = bounds.width.abs_diff(bounds.height) <= 2 && 4 * bounds.height >= 3 * label.area.height;
    (is_closed && is_square).then_some(bounds)
}

/// An empty box is plain in its middle, and about as light as the page.
fn state(view: &View, drawn: Rect, label: &Run) -> CheckState {
    let middle = inset(drawn, drawn.height / 3);
    let background = view.background(label.area).luma();
    let is_ink = |&at: &(u32, u32)| view.picture.luma[at].0[0].abs_diff(background) > 2 * MIN_INK;
    match 5 * middle.points().filter(is_ink).count() as u64 >= middle.size().area() {
        true => CheckState::Checked,
        false => CheckState::Unchecked,
    }
}
