//! Decides what is selected. What has just changed is the best clue, and a picture's own marks the second best.

use ocr::{Item, Word};
use picture::Planes;
use protocol::Rect;

use super::cells::ChangedCells;
use super::focus::Focus;
use super::pixels;
use super::shapes::{self, Change, Shape, ShapeKind};
use super::text_change::{TextChange, likeness};
use super::view::{Run, View, is_inside};

/// A bar or a ring around more rows than this is a pane.
const MAX_ROWS: usize = 4;
/// With no more words than this, a form's letters may have one width by chance.
const MAX_FORM_WORDS: usize = 24;
/// A selected word may turn bold.
const MIN_LIKENESS: f32 = 0.5;
/// A desktop's selected row differs this much from its list, and a field less from its page.
const MIN_ROW_CONTRAST: u8 = 25;

/// Returns the one bar or ring that has come around something which was there `before`.
pub fn by_move(before: &Planes, old: Option<&Focus>, view: &View, shapes: &[Shape]) -> Option<Focus> {
    // Large letters have the shapes of boxes, and text mode draws a frame only around a pane.
    let min_height = view.words().map(|it| it.area.height).min().unwrap_or(0);
    let is_box = |it: &&Shape| match it.kind {
        ShapeKind::Bar => it.area.height >= min_height,
        ShapeKind::Ring => {
            it.area.height >= min_height && !(view.is_monospaced && view.words().count() > MAX_FORM_WORDS)
        }
        ShapeKind::Caret => false,
    };
    let boxes = || shapes.iter().filter(is_box);
    let is_old = |it: &Shape| old.is_some_and(|old| old.is_drawn_by(it.kind, it.area));
    let has_left = boxes().any(|it| is_old(it) || it.change == Change::Lost);
    // A progress bar grows too, and a round icon may slide, but they leave the selection where it is.
    let may_have_come = |it: &Shape| {
        has_left
            || old.is_none_or(|it| it.kind == ShapeKind::Caret)
            || it.kind == ShapeKind::Ring && it.area.width > 2 * it.area.height
    };
    let describe = |(kind, area): (ShapeKind, Rect)| {
        // A text dialog's cursor stands on the first letter of its button.
        let is_button =
            matches!(&view.rows_in(area)[..], [row] if row.is_bracketed() && !row.name().contains(' '));
        let first_letter = |it: &Word| {
            if is_button {
                it.text.chars().take_while(|it| !it.is_alphanumeric()).count() as u32 + 1
            } else {
                0
            }
        };
        let mut words = view.words().filter(|it| is_inside(it, area)).peekable();
        let was_there = match words.peek() {
            Some(_) => words
                .filter(|it| it.text.contains(char::is_alphanumeric))
                .all(|it| likeness(it, first_letter(it), before, &view.picture) >= MIN_LIKENESS),
            None if kind == ShapeKind::Ring => shapes::is_hollow(before, &view.picture, area),
            None => old.is_some_and(|old| {
                area.width <= 4 * area.height && area.height.abs_diff(old.area.height) <= 4
            }),
        };
        let mut focus = (was_there && view.rows_in(area).len() <= MAX_ROWS)
            .then(|| Focus::describe(view, kind, area))??;
        // The item that was just left may stand where a label would.
        focus.item.label.take_if(|label| old.is_some_and(|it| it.kind == kind && it.item.text == *label));
        (focus.item.label.is_some() || !focus.item.text.ends_with('%')).then_some(focus)
    };
    let candidates = |change| {
        let mut areas = Vec::from_iter(
            boxes()
                .filter(|it| it.change == change && !is_old(it) && may_have_come(it))
                .map(|it| (it.kind, it.area)),
        );
        areas.sort_by_key(|(_, it)| (it.y, it.x));
        // A row may be highlighted in parts, such as its key and its name.
        areas.dedup_by(|(kind, next), (_, first)| {
            let is_part =
                *kind == ShapeKind::Bar && next.y == first.y && next.x <= first.right() + 4 * first.height;
            *first = if is_part { first.union(*next) } else { *first };
            is_part
        });
        Vec::from_iter(areas.into_iter().filter_map(describe))
    };
    let gained = Some(candidates(Change::Gained)).filter(|it| !it.is_empty());
    let [focus] = gained.unwrap_or_else(|| candidates(Change::Recoloured)).try_into().ok()?;
    Some(focus)
}

/// Returns the item that OCR has marked, if its kind leaves no doubt. On a screen that was there before, it must
/// have `changed`.
pub fn by_marks(view: &View, changed: Option<(&ChangedCells, &TextChange)>) -> Option<Focus> {
    let is_sure = view.page.selection().sure;
    let marked = view.page.items().filter_map(|item| {
        let text = highlighted(item)?;
        let is_touched = |cells: &ChangedCells| cells.touches(pixels::inset(text.area, text.area.height / 4));
        let has_only_its_look_changed =
            changed.is_some_and(|(cells, it)| is_touched(cells) && it.is_in_place(text.area));
        let is_candidate =
            has_only_its_look_changed || is_sure && changed.is_none_or(|(cells, _)| is_touched(cells));
        let bar = pixels::bar_around(&view.picture, text.area);
        // On a desktop, fields and headings differ from their neighbours too, and a field keeps its text selected.
        let is_row = |bar: Rect| {
            let above = view.picture.pixel(bar.centre()[0], bar.y.saturating_sub(3));
            bar.width >= text.area.width + text.area.height
                && view.background(text.area).distance(above) >= MIN_ROW_CONTRAST
        };
        if !(is_candidate && (view.is_monospaced || text.has_marker() || bar.is_some_and(is_row))) {
            return None;
        }
        let area = bar.filter(|it| {
            matches!(&view.rows_in(*it)[..], rows if rows.len() == 1 || rows.iter().all(Run::is_bracketed))
        });
        let focus = Focus::describe(view, ShapeKind::Bar, area.unwrap_or(text.area))?;
        // A desktop's default button stands out whether or not it has the focus.
        let rank = match () {
            () if is_status_line(view, &text) => return None,
            // A heading or a greeting may be in inverse video too.
            () if text.text.ends_with([':', '!']) && focus.item.value.is_none() => return None,
            () if focus.item.label.is_some() || focus.is_in_list && !text.is_bracketed() => 2,
            () if text.is_bracketed() || has_only_its_look_changed && view.is_monospaced => 1,
            () => return None,
        };
        Some((rank, focus))
    });
    let mut marked = Vec::from_iter(marked);
    marked.dedup_by(|(_, a), (_, b)| a.is_at(b.area));
    marked.sort_by_key(|(rank, _)| *rank);
    let (rank, best) = marked.pop()?;
    marked.last().is_none_or(|(next, _)| *next < rank).then_some(best)
}

/// A pager's prompt is the last row, and a table's head has many columns.
fn is_status_line(view: &View, text: &Run) -> bool {
    const MAX_COLUMNS: usize = 8;
    let is_last = view.words().all(|it| it.area.y < text.area.bottom() - text.area.height / 2);
    let is_head = text.text.split(' ').count() > MAX_COLUMNS && !text.text.contains(char::is_lowercase);
    is_head || is_last && view.page.rows().count() > 20 && !text.has_marker()
}

fn highlighted(item: Item<'_>) -> Option<Run> {
    super::view::rows(item.phrases().filter(|it| it.is_highlighted).map(Run::from).collect())
        .into_iter()
        .next()
}
