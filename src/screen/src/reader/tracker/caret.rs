//! Follows the caret of a field or a terminal.

use picture::Planes;
use protocol::Rect;

use super::Tracker;
use crate::reader::announcement::Announcement;
use crate::reader::cells::ChangedCells;
use crate::reader::comparison::Scene;
use crate::reader::focus::Focus;
use crate::reader::shapes::{self, Change, Shape, ShapeKind};
use crate::reader::view::{Run, View};
use crate::reader::{check_box, edit, pixels};

const MAX_CARET_WIDTH: u32 = 64;

impl Tracker {
    /// Notes where the caret is, and returns the frame without it. So a scene has none, and blinking is no change.
    pub(super) fn take_caret(&mut self, frame: &Planes, shapes: &[Shape]) -> Planes {
        let blink = self.frame.as_ref().and_then(|[last, _]| {
            let cells = ChangedCells::between(&last.luma, &frame.luma);
            let [region] = cells.regions()[..] else { return None };
            let fills_region =
                |it: &Shape| region.width <= it.area.width + 16 && region.height <= it.area.height + 16;
            let shapes = (region.width <= MAX_CARET_WIDTH).then(|| shapes::find(last, frame, &cells))?;
            shapes.into_iter().find(|it| it.kind == ShapeKind::Caret && fills_region(it))
        });
        // A thin caret looks like a letter, unless it blinks or was seen before.
        let is_sure = |it: Rect| pixels::is_block(it) || self.caret_size == Some(it.size());
        let come = shapes
            .iter()
            .filter(|it| it.kind == ShapeKind::Caret && it.change == Change::Gained && is_sure(it.area));
        let caret = blink.or_else(|| come.max_by_key(|it| (it.area.y, it.area.x)).copied());
        // Where a caret has gone from is where it was, even if it was never seen to come.
        let left = shapes
            .iter()
            .find(|it| it.kind == ShapeKind::Caret && it.change == Change::Lost && pixels::is_block(it.area));
        self.announced_caret =
            self.announced_caret.or(left.filter(|_| self.caret.is_none()).map(|it| it.area));
        if let Some(Shape { area, .. }) = caret {
            (self.caret, self.caret_size) = (Some(area), Some(area.size()));
        }
        caret
            .filter(|it| it.change == Change::Gained)
            .map_or_else(|| frame.clone(), |it| pixels::erase_caret(frame, it.area, it.backdrop))
    }

    /// Adds to an outcome what the caret's move means.
    pub(super) fn follow_caret(
        &mut self,
        before: &Scene,
        view: &View,
        focus: &mut Option<Focus>,
        said: &mut Vec<Announcement>,
    ) {
        let Some(caret) = self.caret else { return };
        let old = self.announced_caret.replace(caret);
        let has_moved = old.is_some_and(|it| it != caret);
        // What looked selected was a status line, if the user is at work elsewhere.
        let is_unmoved = *focus == before.focus && self.focus == before.focus;
        focus.take_if(|it| has_moved && is_unmoved && it.kind == ShapeKind::Bar && !it.is_at(caret));

        let row = view.row_at(caret);
        let is_check_box =
            |row: &&Run| check_box::in_brackets(row).is_some() && caret.x < row.area.x + 2 * row.area.height;
        // A list of check boxes in text mode may show its selection by the caret alone.
        if let Some(row) = row.as_ref().filter(is_check_box).filter(|_| focus.is_none()) {
            *focus = Focus::describe(view, ShapeKind::Caret, row.area);
            said.retain(|it| matches!(it, Announcement::Heading(_)));
            said.extend(focus.as_ref().and_then(|new| {
                match before.focus.as_ref().filter(|it| it.is_at(new.area)) {
                    Some(old) => {
                        new.item.state.filter(|_| old.item.state != new.item.state).map(Announcement::State)
                    }
                    None => Some(Announcement::Selection(new.item.clone())),
                }
            }));
        } else if !said.is_empty() {
            // The caret may be drawn later than the letter that moved it.
            self.announced_caret.take_if(|_| old == Some(caret));
        } else if old.is_some_and(|it| has_moved && it.y.abs_diff(caret.y) <= 2) {
            // If the row has changed too, something was typed that OCR could not read.
            let cells = ChangedCells::between(&before.view.picture.luma, &view.picture.luma);
            let is_typed = old
                .is_some_and(|it| it.x < caret.x && !pixels::is_block(it) && cells.touches(it.union(caret)));
            let is_within = focus.as_ref().is_none_or(|it| it.is_at(caret));
            said.extend(
                (is_within && !is_typed)
                    .then(|| Announcement::Characters(edit::character_at(view, caret).into())),
            );
        } else if has_moved && focus.is_none() {
            said.push(Announcement::Line(row.map(|it| it.text).unwrap_or_default()));
        }
    }
}
