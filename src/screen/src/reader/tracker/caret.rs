//! Follows the caret of a field or a terminal.

use picture::Planes;
use protocol::Rect;

use super::Tracker;
use crate::reader::announcement::Announcement;
use crate::reader::cells::ChangedCells;
use crate::reader::comparison::Scene;
use crate::reader::focus::Focus;
use crate::reader::shapes::{self, Change, Shape, ShapeKind};
use crate::reader::view::View;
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
        let is_sure = |it: Rect| shapes::is_block(it) || self.caret_size == Some(it.size());
        let come = shapes
            .iter()
            .filter(|it| it.kind == ShapeKind::Caret && it.change == Change::Gained && is_sure(it.area));
        let caret = blink.or_else(|| come.max_by_key(|it| (it.area.y, it.area.x)).copied());
        if let Some(Shape { area, .. }) = caret {
            (self.caret, self.caret_size) = (Some(area), Some(area.size()));
        }
        caret
            .filter(|it| it.change == Change::Gained)
            .map_or_else(|| frame.clone(), |it| pixels::erase_caret(frame, &it))
    }

    /// A list of check boxes in text mode shows its selection by the caret alone.
    pub(super) fn follow_caret(
        &mut self,
        before: &Scene,
        view: &View,
        focus: Option<&Focus>,
        is_quiet: bool,
    ) -> Option<(Option<Focus>, Option<Announcement>)> {
        let caret = self.caret?;
        let old = self.announced_caret.replace(caret);
        let row = view.row_at(caret);
        let is_on_same_row = old.is_some_and(|it| it.y.abs_diff(caret.y) <= 2);
        if focus.is_none()
            && let Some(row) = &row
            && check_box::in_brackets(row).is_some()
            && caret.x < row.area.x + 2 * row.area.height
        {
            let new = Focus::describe(view, ShapeKind::Caret, row.area)?;
            let said = match before.focus.as_ref().filter(|it| it.is_at(new.area)) {
                Some(old) => {
                    new.item.state.filter(|_| old.item.state != new.item.state).map(Announcement::State)
                }
                None => Some(Announcement::Selection(new.item.clone())),
            };
            return Some((Some(new), said));
        }
        let said = match focus {
            // The caret may be drawn later than the letter that moved it.
            _ if !is_quiet && old == Some(caret) => return self.announced_caret.take().and(None),
            _ if !is_quiet || old.is_none_or(|it| it == caret) => return None,
            Some(focus) if !(is_on_same_row && focus.is_at(caret)) => return None,
            _ if is_on_same_row => Announcement::Characters(edit::character_at(view, caret).into()),
            _ => Announcement::Line(row.map(|it| it.text).unwrap_or_default()),
        };
        Some((None, Some(said)))
    }
}
