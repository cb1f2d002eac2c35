//! Works out what has happened between two views, and what to say about it. No time passes here.

mod text;

use ocr::OcrPage;
use protocol::Rect;

use super::announcement::Announcement;
use super::cells::ChangedCells;
use super::focus::Focus;
use super::shapes::{self, Change, ShapeKind};
use super::text_change::TextChange;
use super::view::{Run, View, rows};
use super::{edit, output, pixels, selection};

/// With less of its text left, a screen has been replaced.
const MIN_KEPT: f32 = 0.4;
/// This bounds a help text.
const MAX_PARAGRAPHS: usize = 8;

/// A view, with what was selected in it.
#[derive(Clone)]
pub struct Scene {
    pub view: View,
    pub focus: Option<Focus>,
}

impl Scene {
    pub fn empty() -> Self {
        Self { view: View::new(image::GrayImage::new(1, 1).into(), OcrPage::default()), focus: None }
    }
}

pub struct Outcome {
    pub kind: OutcomeKind,
    pub focus: Option<Focus>,
    pub announcements: Vec<Announcement>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OutcomeKind {
    /// The selection has moved, or the user has changed what it holds.
    Action,
    /// A dialog or a list has opened over the screen.
    Opened,
    Closed,
    NewScreen,
    /// The figures of one row have changed.
    Update(Rect),
    Output,
}

impl Outcome {
    fn without_focus(kind: OutcomeKind, announcement: Option<Announcement>) -> Self {
        Self { kind, focus: None, announcements: announcement.into_iter().collect() }
    }
}

pub struct Comparison<'a> {
    before: &'a Scene,
    after: &'a View,
    caret: Option<Rect>,
    cells: ChangedCells,
    text: TextChange,
}

impl<'a> Comparison<'a> {
    pub fn new(before: &'a Scene, after: &'a View, caret: Option<Rect>) -> Self {
        let cells = ChangedCells::between(&before.view.picture.luma, &after.picture.luma);
        Self { text: TextChange::between(&before.view, after, &cells), before, after, caret, cells }
    }

    /// `announced` is what was last said to be selected, and `beneath` the scene that a dialog or a list has covered.
    pub fn outcome(&self, announced: Option<&Focus>, beneath: Option<&Scene>) -> Outcome {
        let old = self.before.focus.as_ref();
        let is_replaced = self.is_replaced();
        if let Some(outcome) = beneath.and_then(|it| self.closing(it)) {
            return outcome;
        }
        if let Some(focus) = (!is_replaced).then(|| self.moved(announced)).flatten() {
            return self.selecting(OutcomeKind::Action, focus);
        }
        let marked = selection::by_marks(self.after, (!is_replaced).then_some((&self.cells, &self.text)));
        let remaining = old.filter(|it| {
            !is_replaced && it.kind != ShapeKind::Caret && it.remains(&self.before.view, self.after)
        });
        match (marked, remaining) {
            // Text that is selected within a field is no list.
            (Some(new), Some(old))
                if old.is_at(new.area) && (!new.is_in_list || new.item.label.is_some()) =>
            {
                self.staying(old)
            }
            (Some(new), _) if is_replaced => self.opening(OutcomeKind::NewScreen, new),
            (Some(new), _) if new.is_in_list && old.is_some_and(|it| it.kind == ShapeKind::Ring) => {
                self.opening(OutcomeKind::Opened, new)
            }
            (Some(new), _)
                if self.text.has_scrolled
                    || self.text.is_in_place(new.area)
                    || old.is_some_and(|it| {
                        it.covers(new.area) && it.is_in_list && it.item.label.is_none()
                    }) =>
            {
                self.selecting(OutcomeKind::Action, new)
            }
            (Some(new), _) => self.opening(OutcomeKind::Opened, new),
            (None, Some(old)) => self.staying(old),
            (None, None) => self.without_selection(is_replaced),
        }
    }

    fn is_replaced(&self) -> bool {
        let top = |view: &View| {
            rows(view.runs(|_| true)).into_iter().find(Run::has_letter_or_digit).map(|it| it.area)
        };
        // A title that stands alone at the top tells two pages of a firmware apart, though they share a frame.
        let has_new_title = top(self.after).is_some_and(|title| !self.text.is_in_place(title))
            && self.text.fresh.len() > 1
            && self
                .before
                .focus
                .as_ref()
                .is_some_and(|it| it.kind == ShapeKind::Bar && !self.text.has_scrolled);
        self.before.view.picture.size() != self.after.picture.size()
            || self.text.kept < MIN_KEPT
            || has_new_title
    }

    fn moved(&self, announced: Option<&Focus>) -> Option<Focus> {
        let Scene { view: View { picture, .. }, focus } = self.before;
        let shapes = shapes::find(picture, &self.after.picture, &self.cells);
        let is_drawn =
            |it: &&Focus| shapes.iter().any(|shape| shape.change != Change::Lost && it.is_at(shape.area));
        let announced = announced.filter(|it| focus.as_ref() != Some(it)).filter(is_drawn);
        // OCR may miss or misread a short text once it is highlighted, or has a cursor on it.
        let found = selection::by_move(picture, focus.as_ref(), self.after, &shapes);
        let is_better = |it: &Focus| {
            it.kind == ShapeKind::Ring && !it.item.text.is_empty()
                || announced.is_none_or(|old| !old.is_at(it.area))
        };
        found.filter(is_better).or_else(|| announced.cloned())
    }

    /// Returns to the selection that a dialog or a list has covered, once most of that has gone.
    fn closing(&self, beneath: &Scene) -> Option<Outcome> {
        let old =
            beneath.focus.as_ref().filter(|_| beneath.view.picture.size() == self.after.picture.size())?;
        let covered = ChangedCells::between(&beneath.view.picture.luma, &self.before.view.picture.luma);
        let back = Comparison::new(beneath, self.after, None);
        if 3 * back.cells.count_outside(old.area) >= covered.count_outside(old.area) {
            return None;
        }
        Some(back.selecting(OutcomeKind::Closed, back.moved(None).unwrap_or_else(|| back.refreshed(old))))
    }

    /// Describes the selection again if it has changed. Otherwise its earlier reading is as good or better.
    fn refreshed(&self, old: &Focus) -> Focus {
        let has_changed = self.cells.touches(pixels::inset(old.area, 4))
            || old.context.iter().any(|&it| self.cells.touches(it));
        has_changed
            .then(|| Focus::describe(self.after, old.kind, old.area))
            .flatten()
            .unwrap_or_else(|| old.clone())
    }

    fn selecting(&self, kind: OutcomeKind, focus: Focus) -> Outcome {
        let announcements =
            [Announcement::Selection(focus.item.clone())].into_iter().chain(self.help(&focus, &[]));
        Outcome { kind, announcements: announcements.collect(), focus: Some(focus) }
    }

    /// A title comes before the selection. So does a dialog's text, since its buttons mean nothing without it.
    fn opening(&self, kind: OutcomeKind, focus: Focus) -> Outcome {
        let was_focused = |it: Rect| {
            kind == OutcomeKind::Opened
                && self.before.focus.as_ref().is_some_and(|old| old.area.intersects(it))
        };
        let is_above =
            |it: &&Run| it.area.centre()[1] < focus.area.y && !focus.covers(it.area) && !was_focused(it.area);
        let mut heading = rows(self.text.fresh.iter().filter(is_above).cloned().collect());
        heading.retain(Run::has_letter_or_digit);
        if focus.is_in_list {
            heading.truncate(1);
        }
        let areas = Vec::from_iter(heading.iter().map(|it| it.area));
        let mut announcements = Vec::from_iter(output::heading(&heading));
        announcements.push(Announcement::Selection(focus.item.clone()));
        announcements.extend(self.help(&focus, &areas));
        Outcome { kind, focus: Some(focus), announcements }
    }

    fn help(&self, focus: &Focus, said: &[Rect]) -> Option<Announcement> {
        let is_news = |area: Rect| {
            !focus.covers(area)
                && !focus.area.intersects(area)
                && !said.iter().any(|it| it.intersects(area))
                && !self
                    .before
                    .focus
                    .as_ref()
                    .is_some_and(|old| old.area.intersects(area) && self.text.kept > 0.9)
        };
        let mut paragraphs = self.text.paragraphs(self.after, is_news);
        paragraphs.retain(|it| *it != focus.item.text);
        paragraphs.truncate(MAX_PARAGRAPHS);
        (!paragraphs.is_empty()).then_some(Announcement::Help(paragraphs))
    }

    /// The selection is where it was, but its text or something else may have changed.
    fn staying(&self, old: &Focus) -> Outcome {
        let new = self.refreshed(old);
        let (was, is) = (&old.item, &new.item);
        let change = match is.state {
            Some(state) => (was.state != is.state).then_some(Announcement::State(state)),
            None if was.value != is.value => is.value.clone().map(Announcement::Line),
            None if was.state.is_some() => None,
            None if old.is_in_list && is.label.is_none() => {
                (was.text != is.text).then(|| Announcement::Selection(is.clone()))
            }
            None => edit::describe(&was.text, &is.text),
        };
        match change {
            Some(change) => {
                let announcements = [change].into_iter().chain(self.help(&new, &[])).collect();
                Outcome { kind: OutcomeKind::Action, focus: Some(new), announcements }
            }
            None => {
                let fresh = Vec::from_iter(
                    self.text.fresh.iter().filter(|it| !old.area.intersects(it.area)).cloned(),
                );
                Outcome { focus: Some(new), ..self.message(fresh) }
            }
        }
    }
}
