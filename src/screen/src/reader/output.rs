//! Chooses what to say of text that is no menu: a terminal's lines, a message or a page.

use std::time::Duration;

use protocol::Rect;

use super::announcement::Announcement;
use super::view::{Run, View, rows};
use crate::eyes::{has_counted_down, has_ticked};

/// A boot menu has up to this many lines. More at once are summed up.
const MAX_LINES: usize = 16;
/// These are the last output, and the prompt.
const LINES_AFTER_FLOOD: usize = 3;
const MAX_HEADING_LINES: usize = 8;
/// A row this long is a part of a sentence, and no label.
const MIN_PROSE_CHARS: usize = 36;
/// A clock or a countdown may have gone this long unread.
const MAX_TICK: Duration = Duration::from_secs(5);

pub fn announce(mut lines: Vec<String>) -> Option<Announcement> {
    match lines.len() {
        0 => None,
        count @ MAX_LINES.. => {
            Some(Announcement::Flood { count, last: lines.split_off(count - LINES_AFTER_FLOOD) })
        }
        _ => Some(Announcement::Output(lines)),
    }
}

/// Returns all the text, one column or pane after the other.
pub fn lines(view: &View) -> impl Iterator<Item = String> {
    let lines = view.page.rows().map(|row| Vec::from_iter(row.iter().map(|it| it.text.as_str())).join(" "));
    lines.filter(|it| it.contains(char::is_alphanumeric))
}

/// Returns the caret's row. A prompt that is only signs says nothing, so the output above it stands in.
pub fn line_at(view: &View, caret: Rect) -> Option<Run> {
    let above_prompt = || {
        let mut above = rows(view.runs(|word| word.area.centre()[1] < caret.y)).into_iter();
        let last = above.rfind(Run::has_letter_or_digit)?;
        // At the left margin, the caret is on a blank line.
        (is_terminal(view) && caret.x > last.area.x + caret.width).then_some(last)
    };
    view.row_at(caret).filter(Run::has_letter_or_digit).or_else(above_prompt).or_else(|| view.row_at(caret))
}

pub fn is_tick(old: &str, new: &str) -> bool {
    has_ticked(old, new, MAX_TICK) || has_counted_down(old, new, MAX_TICK)
}

/// A terminal's letters have one width, and most of its rows begin in one column.
pub fn is_terminal(view: &View) -> bool {
    let rows = rows(view.runs(|_| true));
    let left = rows.iter().map(|it| it.area.x).min().unwrap_or(0);
    let at_left = rows.iter().filter(|it| it.area.x <= left + it.area.height / 2).count();
    view.is_monospaced && 3 * at_left >= 2 * rows.len()
}

/// Takes the rows that open a screen or a dialog. A sentence that wraps is said without a break.
pub fn heading(rows: &[Run]) -> Option<Announcement> {
    let wraps =
        |a: &Run, b: &Run| a.text.len() >= MIN_PROSE_CHARS && b.area.y <= a.area.bottom() + a.area.height / 2;
    let sentence = |rows: &[Run]| Vec::from_iter(rows.iter().map(|it| it.text.as_str())).join(" ");
    let mut lines = Vec::from_iter(rows.chunk_by(wraps).map(sentence).take(MAX_HEADING_LINES));
    // An installer marks a question's priority with signs before its title.
    let title = lines.first_mut()?;
    *title = Vec::from_iter(title.split(' ').skip_while(|it| !it.contains(char::is_alphanumeric))).join(" ");
    Some(Announcement::Heading(lines))
}
