//! Describes what a bar, a ring or a caret marks: its text, its label or value, its state and its place in a list.

use ocr::Word;
use protocol::{Rect, SelectedItem, Size};

use super::shapes::ShapeKind;
use super::view::{Run, View, are_aligned, are_level, is_inside, rows};
use super::{check_box, list};

/// A label is no further from its field than this many heights of its text.
const MAX_LABEL_DISTANCE: u32 = 30;

/// A field's colour is this close to its page's.
const MAX_FIELD_SHADE: u8 = 50;
const ARROWS: [&str; 6] = ["v", "V", "~", "▼", "▾", "⌄"];

#[derive(Debug, Clone, PartialEq)]
pub struct Focus {
    pub kind: ShapeKind,
    pub area: Rect,
    /// The text is empty for an empty field.
    pub item: SelectedItem,
    /// The areas of its label and value, and of the rest of its list. Their text is no news.
    pub context: Vec<Rect>,
    pub is_in_list: bool,
}

impl Focus {
    /// Returns `None` if there is nothing to say.
    pub fn describe(view: &View, kind: ShapeKind, area: Rect) -> Option<Self> {
        // A list that drops down has an arrow at its right end, which OCR takes for a letter.
        let is_arrow = |it: &Word| {
            kind == ShapeKind::Ring
                && ARROWS.contains(&&*it.text)
                && area.right().abs_diff(it.area.right()) <= it.area.height
        };
        let rows = rows(view.runs(|it| is_inside(it, area) && !is_arrow(it)));
        let outside =
            Vec::from_iter(view.runs(|it| !is_inside(it, area)).into_iter().filter(Run::has_letter_or_digit));
        let mut focus =
            Self { kind, area, item: SelectedItem::default(), context: Vec::new(), is_in_list: false };
        if let Some((state, label)) = check_box::find(view, kind, area, &rows, &outside) {
            focus.item = SelectedItem { text: label.name(), state: Some(state), ..focus.item };
            focus.context.push(label.area);
            return Some(focus);
        }
        let rows = Vec::from_iter(
            rows.into_iter().filter(|it| it.has_letter_or_digit() || it.text.contains(['*', '•', '●'])),
        );
        focus.item.text = Vec::from_iter(rows.iter().map(Run::name)).join(", ");
        let first = rows.first();
        let row = first.map_or(area, |it| Rect { x: area.x, width: area.width, ..it.area });
        // On a desktop, a bar that is no wider than its text is the selected text of a field.
        let is_in_field = kind == ShapeKind::Bar
            && !view.is_monospaced
            && first.is_some_and(|it| area.width < it.area.width + it.area.height / 2);
        let label = match kind {
            _ if is_in_field => {
                // Without a field's border between them, that is the name of the next icon.
                let label = nearest_left(row, &outside).filter(|it| !view.is_plain_between(it.area, row.x));
                label.or_else(|| above(view, area, &outside))
            }
            ShapeKind::Ring if first.is_some_and(|it| is_centred(it.area, area)) => None,
            ShapeKind::Ring => left_of(view, row, &outside).or_else(|| above(view, area, &outside)),
            _ => left_of(view, row, &outside).filter(|label| {
                first.is_none_or(|it| it.is_bracketed() || is_table(label, it, &outside))
                    && !is_button(view, label)
            }),
        };
        let value = first.filter(|_| kind == ShapeKind::Bar && label.is_none());
        let value = value.and_then(|text| value_of(view, text, area, &outside));
        focus.item.label = label.map(Run::name);
        focus.item.value = value.map(Run::name);
        focus.context.extend(label.into_iter().chain(value).map(|it| it.area));
        if let Some(head) = label.or(first).filter(|_| kind == ShapeKind::Bar && !is_in_field) {
            let list = list::around(view, head, area, &outside);
            focus.is_in_list = !list.others.is_empty();
            // The fields of a desktop's form are no list.
            focus.item.position =
                list.position.filter(|_| rows.len() <= 1 && (label.is_none() || view.is_monospaced));
            focus.context.extend(list.others);
        }
        (!focus.item.text.is_empty() || label.is_some()).then_some(focus)
    }

    /// Returns whether `area` is mostly within this, or around it.
    pub fn is_at(&self, area: Rect) -> bool {
        self.area.fraction_inside(area).max(area.fraction_inside(self.area)) > 0.5
    }

    /// Returns whether a shape is this selection. A short bar within a long one is an entry of a menu bar.
    pub fn is_drawn_by(&self, kind: ShapeKind, area: Rect) -> bool {
        let is_part = [self.kind, kind] == [ShapeKind::Bar; 2]
            && self.area.width > 4 * area.width
            && area.x > self.area.x + 2;
        self.is_at(area) && !is_part
    }

    pub fn covers(&self, text: Rect) -> bool {
        self.context.iter().chain([&self.area]).any(|&area| text.fraction_inside(area) > 0.5)
    }

    /// Returns false if a bar is only half painted, or OCR has taken a field's border for a part of its text.
    pub fn is_read_cleanly(&self, view: &View) -> bool {
        let is_touched = |it: Rect| it.fraction_inside(self.area) > 0.15;
        match self.kind {
            ShapeKind::Ring => view.words().filter(|it| is_touched(it.area)).all(|it| {
                is_inside(it, self.area)
                    && !it.text.contains('[')
                    && (!it.is_doubtful() || ARROWS.contains(&&*it.text))
            }),
            _ if self.item.text.is_empty() => false,
            _ => view.phrases().all(|it| !is_touched(it.area) || it.area.right() <= self.area.right() + 2),
        }
    }

    /// Returns whether the bar or the ring is still drawn as it was.
    pub fn remains(&self, before: &View, after: &View) -> bool {
        let area = self.area.expanded(Size::default(), after.picture.size());
        let differs =
            |&(x, y): &(u32, u32)| before.picture.pixel(x, y).distance(after.picture.pixel(x, y)) > 20;
        let edges = || super::pixels::outline(area);
        before.picture.size() == after.picture.size() && 4 * edges().filter(differs).count() < edges().count()
    }
}

/// OCR may lose a bracket, or take it for a word of its own.
fn is_button(view: &View, text: &Run) -> bool {
    let near = text.area.expanded(Size { width: 2 * text.area.height, height: 0 }, view.picture.size());
    text.is_bracketed()
        || view.words().any(|it| matches!(&*it.text, "<" | ">" | "[" | "]") && is_inside(it, near))
}

/// A button's text is in its middle, and a field's is not.
fn is_centred(text: Rect, area: Rect) -> bool {
    2 * text.centre()[0].abs_diff(area.centre()[0]) <= text.height / 2 + 2
}

fn nearest_left(row: Rect, runs: &[Run]) -> Option<&Run> {
    let is_left =
        |it: &&Run| it.area.centre()[0] < row.x && (row.y..row.bottom()).contains(&it.area.centre()[1]);
    let label = runs.iter().filter(is_left).max_by_key(|it| it.area.x)?;
    let is_near = row.x.saturating_sub(label.area.right()) <= MAX_LABEL_DISTANCE * label.area.height;
    (is_near && !label.text.ends_with('?')).then_some(label)
}

/// What lies beyond a border belongs to another pane, or to the page beneath a list that has opened.
fn left_of<'a>(view: &View, row: Rect, runs: &'a [Run]) -> Option<&'a Run> {
    nearest_left(row, runs).filter(|label| view.is_plain_between(label.area, row.x))
}

fn above<'a>(view: &View, field: Rect, runs: &'a [Run]) -> Option<&'a Run> {
    let is_above = |it: &&Run| {
        let gap = field.y.saturating_sub(it.area.bottom());
        it.area.centre()[1] < field.y && gap <= it.area.height && are_aligned(it.area, field)
    };
    // A ring may also go around a list's selected row, which has another colour than the row above.
    runs.iter()
        .find(is_above)
        .filter(|it| view.background(it.area).distance(view.background(field)) <= MAX_FIELD_SHADE)
}

fn value_of<'a>(view: &View, text: &Run, bar: Rect, runs: &'a [Run]) -> Option<&'a Run> {
    let is_right = |it: &&Run| it.area.x >= bar.right() && are_level(it.area, text.area);
    let value = runs.iter().filter(is_right).min_by_key(|it| it.area.x)?;
    let is_help =
        runs.iter().any(|it| are_aligned(it.area, value.area) && it.text.starts_with(char::is_lowercase));
    let is_value = value.is_bracketed() || is_table(text, value, runs) && !is_help;
    (is_value && !text.is_bracketed() && view.is_plain_between(value.area, bar.right())).then_some(value)
}

/// Returns whether two more rows have text in both of these columns.
fn is_table(left: &Run, right: &Run, runs: &[Run]) -> bool {
    let column =
        |head: Rect| runs.iter().filter(move |it| are_aligned(it.area, head) && !are_level(it.area, head));
    column(left.area).filter(|it| column(right.area).any(|other| are_level(it.area, other.area))).count() >= 2
}
