//! Finds the other rows of the selected item's list.

use ocr::Style;
use protocol::{ListPosition, Rect};

use super::view::{COLOUR_TOLERANCE, Run, View, are_aligned, are_level};

/// A list may have a blank row between two groups. This is in heights of its text.
const MAX_ROW_DISTANCE: u32 = 3;
/// Headings and help differ from the rows by more than this.
const MAX_INK_DISTANCE: u8 = 45;
/// A scroll bar is no further from the rows than this many heights of their text.
const MAX_SCROLL_BAR_DISTANCE: u32 = 20;

pub struct List {
    pub others: Vec<Rect>,
    /// This is `None` where the count could be wrong.
    pub position: Option<ListPosition>,
}

/// `head` is the text with which the selected row begins.
pub fn around(view: &View, head: &Run, bar: Rect, runs: &[Run]) -> List {
    let has_value =
        |label: &Run| runs.iter().any(|it| are_level(it.area, label.area) && it.area.x > label.area.x);
    let is_heading = |it: &Run| it.text.ends_with(':') && !has_value(it);
    let column_by = |is_in_line: &dyn Fn(Rect) -> bool| {
        Vec::from_iter(
            runs.iter().filter(|it| is_in_line(it.area) && !are_level(it.area, head.area) && !is_heading(it)),
        )
    };
    let is_centred = |it: Rect| it.centre()[0].abs_diff(head.area.centre()[0]) <= head.area.height / 4;
    let [aligned, centred] = [column_by(&|it| are_aligned(it, head.area)), column_by(&is_centred)];
    let mut column = if centred.len() > aligned.len() { centred } else { aligned };
    column.sort_by_key(|it| it.area.y.abs_diff(head.area.y));
    let style = |it: &Run| Style::measure(it.area, &view.picture);
    let (above, below): (Vec<_>, Vec<_>) = column.iter().partition(|it| it.area.y < head.area.y);
    // The row below is a safer guide than the one above, which may be a heading.
    let is_next = |it: &&&&Run| it.area.y.abs_diff(head.area.y) <= 2 * bar.height.max(head.area.height) - 2;
    let Some(typical) = below.first().filter(is_next).or(column.first().as_ref()).map(|it| style(it)) else {
        return List { others: Vec::new(), position: None };
    };
    let looks_typical = |it: &Run| {
        let Style { background, foreground, .. } = style(it);
        background.distance(typical.background) <= COLOUR_TOLERANCE
            && foreground.distance(typical.foreground) <= MAX_INK_DISTANCE
            && foreground.saturation().abs_diff(typical.foreground.saturation()) <= MAX_INK_DISTANCE / 2
    };
    let reach = (MAX_ROW_DISTANCE * head.area.height).max(3 * bar.height / 2);
    let [above, below] = [above, below].map(|side: Vec<&&Run>| {
        let mut last = head.area.y;
        let belongs = |it: &&&Run| {
            it.area.y.abs_diff(std::mem::replace(&mut last, it.area.y)) <= reach && looks_typical(it)
        };
        Vec::from_iter(side.into_iter().take_while(belongs).map(|it| it.area))
    });
    let position = ListPosition { index: above.len() + 1, count: above.len() + 1 + below.len() };
    let others = [above, below].concat();
    let rows = || others.iter().chain([&head.area]);
    // OCR may have split a row differently, or joined it with what stands beside it.
    let is_stray_row = |it: &Run| {
        let is_next = |row: &Rect| it.area.y.abs_diff(row.y) <= bar.height.max(row.height) + 4;
        it.area.x < bar.right()
            && bar.x < it.area.right()
            && !is_heading(it)
            && rows().any(is_next)
            && !rows().any(|row| are_level(*row, it.area))
            && looks_typical(it)
    };
    let is_sure = position.count > 1
        && !runs.iter().any(is_stray_row)
        && !has_scroll_bar(view, &others, runs, typical.background.luma());
    let width = bar.right().max(head.area.right());
    let whole_row = |it: Rect| Rect::from_edges(it.x, it.y, it.right().max(width), it.bottom());
    List { others: others.into_iter().map(whole_row).collect(), position: is_sure.then_some(position) }
}

/// A scroll bar runs beside nearly all rows, and unlike a border it is not the same beside each.
fn has_scroll_bar(view: &View, rows: &[Rect], runs: &[Run], background: u8) -> bool {
    let Some(all) = rows.iter().copied().reduce(Rect::union).filter(|_| rows.len() >= 3) else {
        return false;
    };
    let end = view.picture.size().width.min(all.right() + MAX_SCROLL_BAR_DISTANCE * rows[0].height);
    (all.right()..end.saturating_sub(2)).step_by(2).any(|x| {
        let strip = Rect { x, width: 2, ..all };
        let level = |row: &Rect| {
            let area = Rect { x, width: 2, y: row.y + row.height / 4, height: 4.min(row.height / 2) };
            let sum: u32 = area.points().map(|at| u32::from(view.picture.luma[at].0[0])).sum();
            (sum / (area.size().area() as u32).max(1)) as u8
        };
        let levels = Vec::from_iter(rows.iter().map(level));
        let inked = levels.iter().filter(|it| it.abs_diff(background) > COLOUR_TOLERANCE).count();
        let spread = levels.iter().max().zip(levels.iter().min()).map_or(0, |(max, min)| max - min);
        10 * inked >= 7 * levels.len()
            && spread > 2 * COLOUR_TOLERANCE
            && !runs.iter().any(|it| it.area.intersects(strip))
    })
}
