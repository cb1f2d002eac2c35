//! Turns one screen's pages into lines, each with the span for which it was shown. No IO happens here.

mod entry;
mod order;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use base::clock::Timestamp;
use base::privacy::Redactor;
use entry::{Entry, PASSING_TIME, has_scrolled, since, track_of};
use ocr::{OcrPage, Phrase};

use super::likeness::{are_same, are_similar, has_grown};
use crate::stream::{Arrival, Line, LineId};

/// A line that is back this soon was only covered.
pub const BLINK_TIMEOUT: Duration = Duration::from_secs(2);
/// A line that has grown this often is being typed.
const TYPING_STEPS: u8 = 2;

/// Ids are unique among all screens, and outlast a tracker.
static LAST_ID: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
pub struct LineTracker {
    /// The lines that are shown, and those that were a moment ago.
    entries: BTreeMap<LineId, Entry>,
    changed: Vec<LineId>,
    retracted: Vec<LineId>,
    has_page: bool,
    /// The time of the last cut or gap. No line begins before it, though the reader may know it for longer.
    earliest: Timestamp,
}

/// What the lines that begin on one page have in common.
pub struct PageContext<'a> {
    pub at: Timestamp,
    /// The first frame since the page before.
    pub first_frame: Timestamp,
    pub redactor: Redactor,
    pub denied_phrase: Option<&'a str>,
}

impl LineTracker {
    /// Takes the next page, and returns the line of each of its phrases. `gone` comes from the reader.
    pub fn observe(
        &mut self,
        page: &OcrPage,
        gone: &[(u64, Timestamp)],
        context: &PageContext<'_>,
    ) -> Vec<Arc<Line>> {
        self.earliest = if self.has_page { self.earliest } else { context.first_frame };
        let gone = HashMap::<_, _>::from_iter(gone.iter().copied());
        let mut unchanged = HashMap::new();
        for (id, entry) in &mut self.entries {
            entry.is_seen = false;
            unchanged
                .extend(entry.is_open().then(|| ((track_of(&entry.phrase), entry.phrase.text.clone()), *id)));
        }
        let mut ids = Vec::from_iter(page.phrases().map(|phrase| {
            let id = unchanged.remove(&(track_of(phrase), phrase.text.clone()))?;
            self.see(id, phrase);
            Some(id)
        }));
        let phrases = Vec::from_iter(page.phrases());
        for block in order::of_new_phrases(page, &ids) {
            let mut first_of_block = None;
            for row in block {
                let mut first_of_row = self.row_in_progress(phrases[row[0]]);
                for at in row {
                    ids[at] = Some(self.continue_line(phrases[at], context).unwrap_or_else(|arrival| {
                        let id = LineId(LAST_ID.fetch_add(1, Ordering::Relaxed) + 1);
                        let group = [*first_of_block.get_or_insert(id), *first_of_row.get_or_insert(id)];
                        self.begin(id, group, phrases[at], arrival, context)
                    }));
                }
            }
        }
        let replaced = HashMap::<_, _>::from_iter(page.phrases().map(|it| (track_of(it), since(it))));
        self.end_where(|entry| {
            let track = track_of(&entry.phrase);
            let ended = gone.get(&track).or(replaced.get(&track).filter(|it| **it > entry.line.began));
            (!entry.is_seen).then(|| ended.copied().unwrap_or(context.at))
        });
        for id in Vec::from_iter(self.entries.values().filter(|it| it.was_passing()).map(|it| it.line.id)) {
            self.retract(id);
        }
        let lines =
            ids.iter().flatten().filter_map(|id| Some(Arc::clone(&self.entries.get(id)?.line))).collect();
        self.has_page = true;
        lines
    }

    /// Ends every line, since the frames have stopped. Those that the next page has may still come back.
    pub fn end_all(&mut self, at: Timestamp) {
        self.end_where(|_| Some(at));
        self.has_page = false;
    }

    /// Ends every line for good, so that none is partly on a denied page and partly on another.
    pub fn cut(&mut self, at: Timestamp) {
        self.end_where(|_| Some(at));
        self.earliest = at;
        self.entries.values_mut().for_each(|entry| entry.phrase.words.clear());
    }

    /// Marks as denied the lines of `page` that came just before its denied phrase did. Returns when the first
    /// of them began.
    pub fn deny_recent(&mut self, page: &OcrPage, phrase: &str, at: Timestamp) -> Option<Timestamp> {
        let is_recent = |entry: &&mut Entry| {
            at - entry.line.began < BLINK_TIMEOUT
                && entry.is_open()
                && page.phrases().any(|it| it.text == entry.phrase.text)
        };
        let denied = self.entries.values_mut().filter(is_recent).map(|entry| {
            Arc::make_mut(&mut entry.line).denied_phrase = Some(phrase.into());
            self.changed.push(entry.line.id);
            entry.line.began
        });
        denied.min()
    }

    /// Returns the lines that have changed and those that were retracted, since the last call.
    pub fn take_changes(&mut self, now: Timestamp) -> (Vec<Arc<Line>>, Vec<LineId>) {
        self.changed.sort_unstable();
        self.changed.dedup();
        let changed =
            self.changed.drain(..).filter_map(|id| Some(Arc::clone(&self.entries.get(&id)?.line))).collect();
        self.entries.retain(|_, entry| entry.line.ended.is_none_or(|ended| now - ended < BLINK_TIMEOUT));
        (changed, std::mem::take(&mut self.retracted))
    }

    /// Finds the row of a log that `phrase` belongs to, if another part of it was read a moment earlier.
    fn row_in_progress(&self, phrase: &Phrase) -> Option<LineId> {
        let is_part = |it: &&Entry| {
            it.is_seen
                && it.line.has_scrolled
                && order::are_level(it.phrase.area, phrase.area)
                && since(phrase) - it.line.began < PASSING_TIME
        };
        self.entries.values().find(is_part).filter(|_| has_scrolled(phrase)).map(|it| it.line.row)
    }

    /// Finds the line that `phrase` continues, or else says how a new one arrives.
    fn continue_line(&mut self, phrase: &Phrase, context: &PageContext<'_>) -> Result<LineId, Arrival> {
        let in_place =
            Vec::from_iter(self.entries.values().filter(|it| it.is_open() && it.is_in_place_of(phrase)));
        let unseen = || in_place.iter().filter(|it| !it.is_seen);
        let is_passing = |it: &Entry| {
            it.phrase.doubt_count() > 0
                && since(phrase) - it.line.began < PASSING_TIME
                && are_similar(&it.phrase, phrase)
        };
        // A line that an edge cuts is read in part while it comes in, and again while it leaves.
        let has_moved = |it: &Entry| {
            it.phrase.area.y.abs_diff(phrase.area.y) > 2
                || it.phrase.area.x.abs_diff(phrase.area.x) > it.phrase.area.height
                    && it.phrase.area.right().abs_diff(phrase.area.right()) > it.phrase.area.height
        };
        let is_cut = |it: &Entry| it.shares_track(phrase) && has_moved(it);
        let is_leaving = |it: &Entry| {
            is_cut(it)
                && phrase.area.width <= it.phrase.area.width + 2 * phrase.area.height
                && (phrase.area.width + phrase.area.height < it.phrase.area.width
                    || phrase.doubt_count() > it.phrase.doubt_count())
        };
        let same = unseen().find(|it| are_same(&it.phrase, phrase) || is_leaving(it)).map(|it| it.line.id);
        let parts = Vec::from_iter(
            unseen()
                .filter(|it| has_grown(&it.phrase, phrase) || is_cut(it) || is_passing(it))
                .map(|it| it.line.id),
        );
        let arrival =
            match in_place.iter().find(|it| has_grown(phrase, &it.phrase) || are_similar(&it.phrase, phrase))
            {
                _ if !self.has_page => Arrival::AtStart,
                Some(whole) if has_grown(phrase, &whole.phrase) => Arrival::Fragment,
                Some(_) => Arrival::Changed,
                None => Arrival::Appeared,
            };
        if let Some(id) = same.or_else(|| self.returning(phrase)) {
            if same.is_none() {
                parts.iter().for_each(|&part| self.retract_fragment(part));
            }
            self.reread(id, phrase, context);
            return Ok(id);
        }
        let (&id, others) = parts.split_first().ok_or(arrival)?;
        others.iter().for_each(|&part| self.retract(part));
        self.grow(id, phrase, context);
        Ok(id)
    }

    /// Finds a line with this text that has only just gone, or that has moved in a way the reader lost.
    fn returning(&self, phrase: &Phrase) -> Option<LineId> {
        let is_back = |it: &&Entry| {
            // In a log, a line that leaves at the top may well come again at the bottom.
            let is_repeat = it.line.has_scrolled && phrase.area.y > it.phrase.area.bottom();
            let is_recent =
                it.line.ended.is_none_or(|ended| since(phrase).max(self.earliest) - ended < BLINK_TIMEOUT);
            !it.is_seen
                && it.line.text == phrase.text
                && is_recent
                && !is_repeat
                && !it.phrase.words.is_empty()
        };
        let distance =
            |it: &&Entry| it.phrase.area.x.abs_diff(phrase.area.x) + it.phrase.area.y.abs_diff(phrase.area.y);
        self.entries.values().filter(is_back).min_by_key(distance).map(|it| it.line.id)
    }

    fn begin(
        &mut self,
        id: LineId,
        [block, row]: [LineId; 2],
        phrase: &Phrase,
        arrival: Arrival,
        context: &PageContext<'_>,
    ) -> LineId {
        let mut line = Line {
            id,
            text: String::new(),
            doubts: Vec::new(),
            began: since(phrase).max(self.earliest),
            ended: None,
            blinked_at: None,
            read_at: context.at,
            area: phrase.area,
            block,
            row,
            arrival,
            has_scrolled: has_scrolled(phrase),
            redactor: context.redactor,
            denied_phrase: context.denied_phrase.map(Into::into),
        };
        set_reading(&mut line, phrase, context);
        self.entries.insert(
            id,
            Entry {
                shown_since: line.began,
                line: Arc::new(line),
                phrase: phrase.clone(),
                growth_steps: 0,
                is_seen: true,
            },
        );
        self.changed.push(id);
        id
    }

    /// Records that the line is shown at the place of `phrase`.
    fn see(&mut self, id: LineId, phrase: &Phrase) {
        let entry = self.entries.get_mut(&id).expect("it was just found");
        entry.is_seen = true;
        if entry.phrase.area != phrase.area || entry.phrase.text != phrase.text || !entry.shares_track(phrase)
        {
            entry.phrase = phrase.clone();
        }
        if !entry.is_open() || has_scrolled(phrase) && !entry.line.has_scrolled {
            let line = Arc::make_mut(&mut entry.line);
            line.has_scrolled |= has_scrolled(phrase);
            if let Some(ended) = line.ended.take() {
                let shown_for = ended - std::mem::replace(&mut entry.shown_since, since(phrase));
                line.blinked_at =
                    Some(since(phrase)).filter(|back| 2 * (*back - ended) >= shown_for).or(line.blinked_at);
            }
            self.changed.push(id);
        }
    }

    /// Takes another reading of a line, which replaces its text only if it has fewer doubts.
    fn reread(&mut self, id: LineId, phrase: &Phrase, context: &PageContext<'_>) {
        self.see(id, phrase);
        let line = &mut self.entries.get_mut(&id).expect("it was just found").line;
        let is_as_wide = phrase.area.width + 2 * phrase.area.height >= line.area.width;
        if is_as_wide && phrase.doubt_count() < line.doubts.len() {
            set_reading(Arc::make_mut(line), phrase, context);
            self.changed.push(id);
        }
    }

    fn grow(&mut self, id: LineId, phrase: &Phrase, context: &PageContext<'_>) {
        let entry = self.entries.get_mut(&id).expect("it was just found");
        let is_typed = entry.phrase.area.x.abs_diff(phrase.area.x) <= 2
            && entry.phrase.area.y.abs_diff(phrase.area.y) <= 2
            && entry.phrase.area.width < phrase.area.width;
        entry.growth_steps = entry.growth_steps.saturating_add(is_typed.into());
        let line = Arc::make_mut(&mut entry.line);
        set_reading(line, phrase, context);
        if is_typed {
            line.began = line.began.max(since(phrase));
            line.arrival =
                if entry.growth_steps >= TYPING_STEPS { Arrival::Typed } else { Arrival::Appeared };
        }
        self.changed.push(id);
        self.see(id, phrase);
    }

    fn retract_fragment(&mut self, id: LineId) {
        if self.entries.get(&id).is_some_and(|it| it.line.arrival == Arrival::Fragment) {
            self.retract(id);
        }
    }

    fn retract(&mut self, id: LineId) {
        self.entries.remove(&id);
        self.retracted.push(id);
    }

    fn end_where(&mut self, ended: impl Fn(&Entry) -> Option<Timestamp>) {
        for entry in self.entries.values_mut().filter(|entry| entry.is_open()) {
            if let Some(at) = ended(entry) {
                let line = Arc::make_mut(&mut entry.line);
                line.ended = Some(at.max(line.read_at + Duration::from_nanos(1)));
                self.changed.push(line.id);
            }
        }
    }
}

fn set_reading(line: &mut Line, phrase: &Phrase, context: &PageContext<'_>) {
    line.text.clone_from(&phrase.text);
    line.doubts = phrase.doubts(Redactor::fragment);
    line.read_at = context.at;
    line.area = phrase.area;
    line.redactor = context.redactor;
}

#[cfg(test)]
mod tests;
