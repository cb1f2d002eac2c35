//! Works out what to say of a change that brings no selection: typing, output, a message or a page.

use protocol::Rect;

use super::{Comparison, MIN_KEPT, Outcome, OutcomeKind};
use crate::reader::announcement::Announcement;
use crate::reader::shapes::ShapeKind;
use crate::reader::view::{Run, are_level, rows};
use crate::reader::{edit, output};

/// A page with fewer rows is a message, and nobody expects a selection in it.
const MIN_FORM_ROWS: usize = 4;

impl Comparison<'_> {
    pub(super) fn without_selection(&self, is_replaced: bool) -> Outcome {
        let had_selection = self.before.focus.as_ref().is_some_and(|it| it.kind != ShapeKind::Caret);
        if let Some(outcome) = self.typing().filter(|_| !had_selection) {
            return outcome;
        }
        if self.after.words().next().is_none() {
            let had_text = self.before.view.words().next().is_some();
            return Outcome::without_focus(OutcomeKind::NewScreen, had_text.then_some(Announcement::Blank));
        }
        let is_page = is_replaced && !output::is_terminal(self.after);
        let mut outcome = match is_page {
            true => Outcome::without_focus(
                OutcomeKind::NewScreen,
                output::heading(&rows(self.text.fresh.clone())),
            ),
            false => self.message(self.text.fresh.clone()),
        };
        let may_have_selection = match is_replaced {
            true => is_page && (had_selection || self.after.page.rows().count() >= MIN_FORM_ROWS),
            false => had_selection && outcome.kind != OutcomeKind::Opened,
        };
        let has_caret = self.caret.is_some_and(|it| self.after.row_at(it).is_some());
        outcome.announcements.extend((may_have_selection && !has_caret).then_some(Announcement::Unsure));
        outcome
    }

    /// Returns `None` unless all that has changed is the caret's row, or a row has got one more character.
    fn typing(&self) -> Option<Outcome> {
        let area = self.cells.regions().into_iter().reduce(Rect::union)?;
        let [old, new] = [&self.before.view, self.after].map(|it| it.row_at(area));
        let row =
            old.as_ref().or(new.as_ref()).map(|it| it.area).filter(|it| area.height <= 2 * it.height)?;
        let [old, new] = [old, new].map(|it| it.map(|it| it.text).unwrap_or_default());
        let edit = edit::describe(&old, &new);
        let has_caret =
            self.caret.is_some_and(|it| it.y < row.bottom() + row.height / 4 && row.y < it.bottom());
        // A program shows its progress with dots.
        let is_typed = has_caret || matches!(&edit, Some(Announcement::Characters(it)) if it != ".");
        (is_typed && !output::is_tick(&old, &new)).then(|| Outcome::without_focus(OutcomeKind::Action, edit))
    }

    pub(super) fn message(&self, fresh: Vec<Run>) -> Outcome {
        // A row of a terminal is one line, however far apart its columns stand.
        let mut lines = rows(fresh);
        // A new prompt stands where the last one stood.
        let prompt = self.caret.and_then(|it| self.after.row_at(it)).filter(|_| self.text.has_scrolled);
        lines.extend(prompt.filter(|it| lines.last().is_some_and(|last| last.area.centre()[1] < it.area.y)));
        let earlier =
            |line: &Run| self.before.view.row_at(line.area).filter(|it| are_level(it.area, line.area));
        let is_counter = |line: &Run| {
            earlier(line).is_some_and(|old| {
                old.text.matches(char::is_alphabetic).eq(line.text.matches(char::is_alphabetic))
            })
        };
        let kind = match &lines[..] {
            [line] if is_counter(line) && !self.text.has_scrolled => OutcomeKind::Update(line.area),
            [_, ..] if self.before.focus.is_some() && self.text.kept >= MIN_KEPT => OutcomeKind::Opened,
            _ => OutcomeKind::Output,
        };
        lines.retain(|line| !earlier(line).is_some_and(|old| output::is_tick(&old.text, &line.text)));
        Outcome::without_focus(kind, output::announce(lines.into_iter().map(|it| it.text).collect()))
    }
}
