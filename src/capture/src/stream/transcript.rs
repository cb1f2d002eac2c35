//! The lines that a screen has shown, and the spans of which nothing is known.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use base::clock::Timestamp;
use base::privacy::Redactor;
use ocr::OcrPage;
use protocol::{Doubt, Rect};

use crate::verdict::Verdict;

/// A log of 150 lines a second fills this in two minutes. It takes about 5 MiB.
const MAX_LINES: usize = 20_000;

/// Ids grow in the order of reading: page after page, and within a page block by block and row by row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LineId(pub u64);

/// One phrase, from the first frame that showed it to the last. The parts of a row that stand apart, such as
/// a setting and its value, are a line each.
#[derive(Debug, Clone, PartialEq)]
pub struct Line {
    pub id: LineId,
    /// The best reading. Card numbers are not masked.
    pub text: String,
    pub doubts: Vec<Doubt>,
    /// The first frame that showed all of `text`.
    pub began: Timestamp,
    /// The first frame without it.
    pub ended: Option<Timestamp>,
    /// When it last came back after being away for much of the time, as a flashing warning is.
    pub blinked_at: Option<Timestamp>,
    /// A frame that shows it, and its place in that frame.
    pub read_at: Timestamp,
    pub area: Rect,
    /// The first line of the block, and of the row, among those that were first read together with this one.
    pub block: LineId,
    pub row: LineId,
    pub arrival: Arrival,
    /// It has moved along with much of the screen.
    pub has_scrolled: bool,
    /// The redactor that suits the page on which it was read.
    pub redactor: Redactor,
    /// The phrase of the deny list that its page showed.
    pub denied_phrase: Option<String>,
}

/// How a line came to be there.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    /// It was in the first frame of the stream, or the first after a gap, and may be older.
    AtStart,
    Appeared,
    /// It grew in several steps.
    Typed,
    /// It differs only in part from the line that was in its place, as a counter does.
    Changed,
    /// It is what is left of a line that was partly covered or deleted.
    Fragment,
}

/// All the text of one frame.
#[derive(Debug)]
pub struct ShownText {
    pub page: Arc<OcrPage>,
    /// The line of each of the page's phrases. Its text may be better than this frame's reading.
    pub lines: Vec<Arc<Line>>,
    pub verdict: Verdict,
}

/// One step of the stream. Any text that was shown is in the `shown` of some update, or in an `unread` span.
#[derive(Debug, Clone, Default)]
pub struct Update {
    /// The time of the frame.
    pub at: Timestamp,
    /// This is `None` when the frames have stopped, or the stream has lost track. Every line has ended then.
    pub shown: Option<Arc<ShownText>>,
    /// The lines that began, ended, came back or were read better.
    pub changed: Vec<Arc<Line>>,
    /// The lines that must be forgotten: passing misreadings, and all that came just before a suspension.
    pub retracted: Vec<LineId>,
    pub unread: Option<Range<Timestamp>>,
}

#[derive(Debug, Clone, Default)]
pub struct Transcript {
    lines: BTreeMap<LineId, Arc<Line>>,
    unread: Vec<Range<Timestamp>>,
}

impl Line {
    /// Builds a line that has appeared in a row of its own, with ten pixels for each letter.
    #[cfg(any(test, feature = "testing"))]
    pub fn typeset(id: u64, text: &str, began: Timestamp, ended: Option<Timestamp>) -> Self {
        Self {
            id: LineId(id),
            text: text.into(),
            doubts: Vec::new(),
            began,
            ended,
            blinked_at: None,
            read_at: began,
            area: Rect { x: 0, y: 20 * id as u32, width: 10 * text.chars().count() as u32, height: 16 },
            block: LineId(id),
            row: LineId(id),
            arrival: Arrival::Appeared,
            has_scrolled: false,
            redactor: Redactor::for_context(text),
            denied_phrase: None,
        }
    }

    pub fn overlaps(&self, span: &Range<Timestamp>) -> bool {
        self.began < span.end && self.ended.is_none_or(|ended| ended > span.start)
    }
}

impl Transcript {
    /// Returns the lines in the order of reading.
    pub fn lines(&self) -> impl DoubleEndedIterator<Item = &Arc<Line>> + Clone {
        self.lines.values()
    }

    /// Returns the spans in which text may have been shown that no line has, oldest first.
    pub fn unread(&self) -> &[Range<Timestamp>] {
        &self.unread
    }

    pub fn apply(&mut self, update: &Update) {
        self.lines.extend(update.changed.iter().map(|line| (line.id, Arc::clone(line))));
        update.retracted.iter().for_each(|id| drop(self.lines.remove(id)));
        update.unread.iter().for_each(|span| self.add_unread(span.clone()));
        if self.lines.len() > MAX_LINES {
            let ended = self.lines.extract_if(.., |_, line| line.ended.is_some()).take(MAX_LINES / 10);
            let end = ended.filter_map(|(_, line)| line.ended).max();
            end.into_iter().for_each(|end| self.add_unread(Timestamp::default()..end));
        }
    }

    pub fn add_unread(&mut self, span: Range<Timestamp>) {
        self.unread.push(span);
        self.unread.sort_by_key(|span| span.start);
        self.unread.dedup_by(|next, first| {
            let is_joined = next.start <= first.end;
            first.end = if is_joined { first.end.max(next.end) } else { first.end };
            is_joined
        });
    }

    /// Returns the part that overlaps `span`.
    pub fn within(&self, span: &Range<Timestamp>) -> Self {
        let lines = self.lines().filter(|line| line.overlaps(span)).map(|line| (line.id, Arc::clone(line)));
        let unread = self.unread.iter().map(|it| it.start.max(span.start)..it.end.min(span.end));
        Self { lines: lines.collect(), unread: unread.filter(|it| !it.is_empty()).collect() }
    }

    pub(super) fn drop_before(&mut self, time: Timestamp) {
        self.lines.retain(|_, line| line.ended.is_none_or(|ended| ended > time));
        self.unread.retain(|span| span.end > time);
    }

    /// Returns the update that takes back what began at `since` or later, and ends the rest there.
    pub(super) fn retraction(&self, since: Timestamp) -> Update {
        let later = self.lines().filter(|line| line.ended.is_none_or(|ended| ended > since));
        let (retracted, ended): (Vec<_>, Vec<_>) = later.partition(|line| line.began >= since);
        Update {
            at: since,
            changed: ended
                .into_iter()
                .map(|it| Arc::new(Line { ended: Some(since), ..Line::clone(it) }))
                .collect(),
            retracted: retracted.into_iter().map(|line| line.id).collect(),
            ..Update::default()
        }
    }
}
