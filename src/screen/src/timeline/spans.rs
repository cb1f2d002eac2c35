//! Chooses which lines of a screen's stream the timeline keeps, and numbers them. No IO happens here.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use capture::stream::{Line, LineId};

/// A line that has ended may still come back, be denied or be retracted within this time.
const SETTLING_TIME: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, PartialEq)]
pub enum SpanEvent {
    Began(Arc<Line>),
    /// The line has ended or come back.
    Changed(Arc<Line>),
    /// A longer or better reading of the line has begun.
    Superseded,
    Retracted,
}

/// Each event comes with the id of its occurrence.
pub type SpanEvents = Vec<(i64, SpanEvent)>;

pub struct Spans {
    /// Nothing from before this time is kept.
    since: Timestamp,
    kept: HashMap<LineId, (i64, Arc<Line>)>,
}

impl Spans {
    pub fn new(since: Timestamp) -> Self {
        Self { since, kept: HashMap::new() }
    }

    /// Takes the lines that have changed. `last_id` counts the occurrences of all screens.
    pub fn update(&mut self, changed: &[Arc<Line>], retracted: &[LineId], last_id: &mut i64) -> SpanEvents {
        let denied = changed.iter().filter(|line| line.denied_phrase.is_some()).map(|line| &line.id);
        let removed = retracted.iter().chain(denied).filter_map(|id| self.kept.remove(id));
        let mut events = Vec::from_iter(removed.map(|(id, _)| (id, SpanEvent::Retracted)));
        let is_wanted = |line: &&Arc<Line>| {
            line.denied_phrase.is_none()
                && line.ended.is_none_or(|ended| ended > self.since)
                && is_worth_keeping(&line.text)
        };
        for line in changed.iter().filter(is_wanted) {
            let line = Arc::new(Line { began: line.began.max(self.since), ..Line::clone(line) });
            let (id, event) = match self.kept.get(&line.id) {
                Some((id, earlier)) if earlier.text == line.text => {
                    (*id, SpanEvent::Changed(Arc::clone(&line)))
                }
                earlier => {
                    events.extend(earlier.map(|(id, _)| (*id, SpanEvent::Superseded)));
                    *last_id += 1;
                    (*last_id, SpanEvent::Began(Arc::clone(&line)))
                }
            };
            events.push((id, event));
            self.kept.insert(line.id, (id, line));
        }
        let now = changed.iter().map(|line| line.read_at).max().unwrap_or_default();
        self.kept.retain(|_, (_, line)| line.ended.is_none_or(|ended| now - ended < SETTLING_TIME));
        events
    }

    pub fn end_all(self, at: Timestamp) -> SpanEvents {
        let shown = self.kept.into_values().filter(|(_, line)| line.ended.is_none());
        let end = |line: &Line| Arc::new(Line { ended: Some(at.max(line.began)), ..line.clone() });
        shown.map(|(id, line)| (id, SpanEvent::Changed(end(&line)))).collect()
    }
}

/// Rejects a lone letter, which is more often an icon, and a clock, which would be new every second.
fn is_worth_keeping(text: &str) -> bool {
    let time = text.trim_end_matches(['A', 'P', 'M', 'a', 'p', 'm', ' ']);
    let is_clock =
        time.contains(':') && time.split(':').all(|part| part.len() <= 2 && part.parse::<u8>().is_ok());
    !is_clock && text.matches(char::is_alphanumeric).count() > 1
}

#[cfg(test)]
mod tests {
    use super::*;

    fn second(number: u64) -> Timestamp {
        Timestamp::default() + Duration::from_secs(number)
    }

    fn line(id: u64, text: &str, began: u64) -> Arc<Line> {
        Arc::new(Line::typeset(id, text, second(began), None))
    }

    #[test]
    fn clocks_lone_letters_and_the_time_before_the_start_are_not_kept() {
        let lines =
            [line(1, "9:41 AM", 0), line(2, "x", 0), line(3, "21:04:59", 0), line(4, "Due at 9:41", 0)];
        let events = Spans::new(second(5)).update(&lines, &[], &mut 0);
        let [(1, SpanEvent::Began(kept))] = &events[..] else { panic!("{events:?}") };
        assert_eq!((&*kept.text, kept.began), ("Due at 9:41", second(5)));
    }

    #[test]
    fn a_typed_line_keeps_its_last_form_and_a_denied_one_is_taken_back() {
        let (mut spans, mut last_id) = (Spans::new(second(0)), 0);
        spans.update(&[line(1, "make te", 1), line(2, "Savings 900", 1)], &[], &mut last_id);
        let typed = line(1, "make test", 2);
        let denied = Line { denied_phrase: Some("Bank".into()), ..Line::clone(&line(2, "Savings 900", 1)) };
        assert_eq!(
            spans.update(&[typed.clone(), denied.into()], &[], &mut last_id),
            [(2, SpanEvent::Retracted), (1, SpanEvent::Superseded), (3, SpanEvent::Began(typed))]
        );
    }
}
