//! Chooses which lines of a screen's stream the timeline keeps, and numbers them. No IO happens here.
//!
//! The stream has every step of a counter and every line of a flood. Kept whole, an hour of either would push
//! a week of all else out of the size cap.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use base::text::ERROR_WORDS;
use capture::stream::{Arrival, Line, LineId, Update};

use crate::scrollback::is_scrap;

/// A line that has ended may still come back, be denied or be retracted within this time.
const SETTLING_TIME: Duration = Duration::from_secs(30);
/// A line that was shown for this long is kept, whatever came before and after it.
const LASTING_TIME: Duration = Duration::from_secs(10);
/// One step of a counter begins this near to the end of the one before.
const MAX_STEP_GAP: Duration = Duration::from_millis(300);
/// After a burst of `SCROLL_BURST` lines that scroll past, one is kept in each such interval.
const SCROLL_INTERVAL: Duration = Duration::from_millis(500);
const SCROLL_BURST: u32 = 5000;

#[derive(Debug, Clone, PartialEq)]
pub enum SpanEvent {
    Began(Arc<Line>),
    /// The line has ended or come back.
    Changed(Arc<Line>),
    /// The line is not worth keeping after all, as when a longer or better reading of it has begun.
    Superseded,
    Retracted,
}

/// Each event comes with the id of its occurrence.
pub type SpanEvents = Vec<(i64, SpanEvent)>;

pub struct Spans {
    /// Nothing from before this time is kept.
    since: Timestamp,
    kept: HashMap<LineId, KeptLine>,
    /// The time at which a whole burst of scrolling lines is allowed again.
    refilled_at: Timestamp,
}

struct KeptLine {
    id: i64,
    line: Arc<Line>,
    /// It is a counter's value, and not the first.
    is_step: bool,
}

impl Spans {
    pub fn new(since: Timestamp) -> Self {
        Self { since, kept: HashMap::new(), refilled_at: since }
    }

    /// Takes the stream's next update. `last_id` counts the occurrences of all screens.
    pub fn update(&mut self, update: &Update, last_id: &mut i64) -> SpanEvents {
        let mut events = self.settle_missed(update);
        let denied = update.changed.iter().filter(|line| line.denied_phrase.is_some()).map(|line| &line.id);
        let removed = update.retracted.iter().chain(denied).filter_map(|id| self.kept.remove(id));
        events.extend(removed.map(|kept| (kept.id, SpanEvent::Retracted)));
        let since = self.since;
        let is_wanted =
            |line: &&Arc<Line>| line.denied_phrase.is_none() && line.ended.is_none_or(|ended| ended > since);
        for line in update.changed.iter().filter(is_wanted) {
            self.take(
                Arc::new(Line { began: line.began.max(since), ..Line::clone(line) }),
                last_id,
                &mut events,
            );
        }
        self.kept.retain(|_, kept| kept.line.ended.is_none_or(|ended| update.at - ended < SETTLING_TIME));
        events
    }

    pub fn end_all(self, at: Timestamp) -> SpanEvents {
        let shown = self.kept.into_values().filter(|kept| kept.line.ended.is_none());
        shown.map(|kept| (kept.id, SpanEvent::Changed(ended_at(&kept.line, at)))).collect()
    }

    fn take(&mut self, line: Arc<Line>, last_id: &mut i64, events: &mut SpanEvents) {
        let earlier = self.kept.remove(&line.id);
        let has_just_ended = earlier.as_ref().is_none_or(|kept| kept.line.ended.is_none());
        if !is_worth_keeping(&line) || has_just_ended && self.is_flooding(&line) {
            return events.extend(earlier.map(|kept| (kept.id, SpanEvent::Superseded)));
        }
        let (id, is_step) = match earlier {
            Some(kept) if kept.line.text == line.text => {
                events.push((kept.id, SpanEvent::Changed(Arc::clone(&line))));
                (kept.id, kept.is_step)
            }
            earlier => {
                let is_step = match earlier {
                    Some(kept) => {
                        events.push((kept.id, SpanEvent::Superseded));
                        kept.is_step
                    }
                    None => self.continue_counter(&line, events),
                };
                *last_id += 1;
                events.push((*last_id, SpanEvent::Began(Arc::clone(&line))));
                (*last_id, is_step)
            }
        };
        self.kept.insert(line.id, KeptLine { id, line, is_step });
    }

    /// Returns whether `line` is a counter's next value, and drops the one before unless that was the first.
    fn continue_counter(&mut self, line: &Line, events: &mut SpanEvents) -> bool {
        // Of a fast counter, several values have only just ended.
        let earlier = self.kept.values().filter(|kept| is_next_step(&kept.line, line));
        let Some(before) = earlier.max_by_key(|kept| kept.line.began) else { return false };
        if before.is_step && line.began - before.line.began < LASTING_TIME {
            events.push((before.id, SpanEvent::Superseded));
            let id = before.line.id;
            self.kept.remove(&id);
        }
        true
    }

    /// Counts a line if it has scrolled past, and returns whether there have been too many of those.
    fn is_flooding(&mut self, line: &Line) -> bool {
        let Some(ended) = line.ended.filter(|ended| line.has_scrolled && *ended - line.began < LASTING_TIME)
        else {
            return false;
        };
        // Errors have a second burst to themselves.
        let text = line.text.to_lowercase();
        let bursts = if ERROR_WORDS.iter().any(|word| text.contains(word)) { 2 } else { 1 };
        let is_flooding = self.refilled_at - ended >= SCROLL_INTERVAL * SCROLL_BURST * bursts;
        if !is_flooding {
            self.refilled_at = self.refilled_at.max(ended) + SCROLL_INTERVAL;
        }
        is_flooding
    }

    /// Deals with the lines that went in updates which were missed. A recent one may have been retracted there.
    fn settle_missed(&mut self, update: &Update) -> SpanEvents {
        let Some(missed) = &update.unread else { return Vec::new() };
        let known = update.shown.iter().flat_map(|shown| &shown.lines).chain(&update.changed);
        let known = HashSet::<_>::from_iter(known.map(|line| line.id));
        let gone = self.kept.extract_if(|id, kept| kept.line.ended.is_none() && !known.contains(id));
        let settle = |(_, KeptLine { id, line, .. })| match missed.start - line.began < SETTLING_TIME {
            true => (id, SpanEvent::Retracted),
            false => (id, SpanEvent::Changed(ended_at(&line, missed.start))),
        };
        gone.map(settle).collect()
    }
}

fn ended_at(line: &Line, at: Timestamp) -> Arc<Line> {
    Arc::new(Line { ended: Some(at.max(line.began)), ..line.clone() })
}

/// Returns whether `next` took the place of `line` at once, and has the same letters.
fn is_next_step(line: &Line, next: &Line) -> bool {
    let letters = |line: &Line| String::from_iter(line.text.chars().filter(|it| it.is_alphabetic()));
    line.ended.is_some_and(|ended| (ended - next.began).max(next.began - ended) <= MAX_STEP_GAP)
        && !line.has_scrolled
        && !next.has_scrolled
        && line.area.intersects(next.area)
        && letters(line) == letters(next)
}

/// Rejects what is left of a covered line, a scrap, and a clock, which would be new every minute.
fn is_worth_keeping(Line { text, arrival, .. }: &Line) -> bool {
    let time = text.trim_end_matches(['A', 'P', 'M', 'a', 'p', 'm', ' ']);
    let is_clock =
        time.contains(':') && time.split(':').all(|part| part.len() <= 2 && part.parse::<u8>().is_ok());
    !is_clock && !is_scrap(text) && *arrival != Arrival::Fragment
}

#[cfg(test)]
pub(super) mod tests {
    use std::collections::BTreeMap;

    use protocol::Rect;

    use super::*;

    fn second(number: u64) -> Timestamp {
        Timestamp::default() + Duration::from_secs(number)
    }

    fn line(id: u64, text: &str, began: u64) -> Line {
        Line::typeset(id, text, second(began), None)
    }

    pub fn changed(lines: impl IntoIterator<Item = Line>) -> Update {
        let changed = Vec::from_iter(lines.into_iter().map(Arc::new));
        Update {
            at: changed.iter().map(|line| line.began).max().unwrap_or_default(),
            changed,
            ..Update::default()
        }
    }

    /// Shows each line until the next begins, and returns the texts that are stored in the end.
    fn stored(lines: impl IntoIterator<Item = Line>) -> Vec<String> {
        let (mut spans, mut last_id) = (Spans::new(second(0)), 0);
        let mut stored = BTreeMap::new();
        let mut shown = None::<Line>;
        for line in lines {
            let ended = shown.replace(line.clone()).map(|it| Line { ended: Some(line.began), ..it });
            for (id, event) in spans.update(&changed(ended.into_iter().chain([line])), &mut last_id) {
                match event {
                    SpanEvent::Began(line) | SpanEvent::Changed(line) => stored.insert(id, line.text.clone()),
                    SpanEvent::Superseded | SpanEvent::Retracted => stored.remove(&id),
                };
            }
        }
        stored.into_values().collect()
    }

    #[test]
    fn clocks_scraps_fragments_and_the_time_before_the_start_are_not_kept() {
        let lines = [
            line(1, "9:41 AM", 0),
            line(2, "x", 0),
            line(3, "21:04:59", 0),
            line(4, "Due at 9:41", 0),
            Line { arrival: Arrival::Fragment, ..line(5, "ue at", 0) },
        ];
        let events = Spans::new(second(5)).update(&changed(lines), &mut 0);
        let [(1, SpanEvent::Began(kept))] = &events[..] else { panic!("{events:?}") };
        assert_eq!((&*kept.text, kept.began), ("Due at 9:41", second(5)));
    }

    #[test]
    fn a_typed_line_keeps_its_last_form_and_a_denied_one_is_taken_back() {
        let (mut spans, mut last_id) = (Spans::new(second(0)), 0);
        spans.update(
            &changed([line(1, "make te", 1), line(2, "Savings 900", 1), line(3, "12", 1)]),
            &mut last_id,
        );
        let typed = line(1, "make test", 2);
        let denied = Line { denied_phrase: Some("Bank".into()), ..line(2, "Savings 900", 1) };
        assert_eq!(
            spans.update(&changed([typed.clone(), denied, line(3, "12:30", 2)]), &mut last_id),
            [
                (2, SpanEvent::Retracted),
                (1, SpanEvent::Superseded),
                (4, SpanEvent::Began(typed.into())),
                (3, SpanEvent::Superseded)
            ]
        );
    }

    #[test]
    fn a_counter_keeps_its_first_and_last_value_and_any_at_which_it_stood() {
        let area = Rect { x: 0, y: 0, width: 200, height: 16 };
        let step = |percent: u64| {
            let began = percent + if percent > 40 { 60 } else { 0 };
            Line { area, ..line(percent, &format!("Copying {percent}%"), began) }
        };
        let failure = Line { area, ..line(100, "Copying failed", 200) };
        assert_eq!(
            stored((1..=99).map(step).chain([failure])),
            ["Copying 1%", "Copying 40%", "Copying 99%", "Copying failed"]
        );
    }

    #[test]
    fn a_counter_that_changes_at_every_frame_keeps_only_its_ends() {
        let step = |count: u64| Line {
            area: Rect { x: 0, y: 0, width: 200, height: 16 },
            began: second(0) + Duration::from_millis(33 * count),
            ..line(count, &format!("Copied {count} files"), 0)
        };
        assert_eq!(stored((1..=99).map(step)), ["Copied 1 files", "Copied 99 files"]);
    }

    #[test]
    fn a_long_log_is_kept_whole_and_of_a_flood_a_sample_and_the_errors() {
        let log = |length: u64| {
            stored((0..length).map(move |number| {
                let text = format!("{} {number}", if number % 1000 == 999 { "Failed" } else { "compiled" });
                Line { has_scrolled: true, ..line(number, &text, number / 50) }
            }))
        };
        assert_eq!(log(2000).len(), 2000);
        let flood = log(9000);
        assert!((5000..5500).contains(&flood.len()), "{}", flood.len());
        assert_eq!(flood.iter().filter(|text| text.starts_with("Failed")).count(), 9);
    }

    #[test]
    fn a_line_that_went_in_a_missed_update_does_not_stay_open() {
        let (mut spans, mut last_id) = (Spans::new(second(0)), 0);
        let lines = [line(1, "all day", 0), line(2, "before the lock", 99), line(3, "still there", 99)];
        spans.update(&changed(lines.clone()), &mut last_id);
        let after_lag = Update { unread: Some(second(100)..second(105)), ..changed([lines[2].clone()]) };
        let events = BTreeMap::from_iter(spans.update(&after_lag, &mut last_id));
        assert_eq!(events[&1], SpanEvent::Changed(ended_at(&lines[0], second(100))));
        assert_eq!(
            (&events[&2], &events[&3]),
            (&SpanEvent::Retracted, &SpanEvent::Changed(lines[2].clone().into()))
        );
    }
}
