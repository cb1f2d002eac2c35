//! Says in one sentence what has happened.

use std::time::Duration;

use base::clock::Timestamp;
use base::evidence::{Denial, Provenance};
use base::messages::Messages;
use protocol::{IncidentCause, ScreenName};

use super::history::Entry;
use super::page::Page;

/// Incidents that are this close together are taken for one fault. A panic may be too brief to be on any frame.
const RELATED_WITHIN: Duration = Duration::from_secs(900);
const MAX_QUOTED_WORDS: usize = 24;

#[derive(Debug, Clone)]
pub struct IncidentSummary {
    pub cause: IncidentCause,
    pub count: u32,
    /// The time since the fault showed, which is longer than that since a restart.
    pub age: Duration,
    /// The row that says most, or nothing if the deny list hides it.
    pub headline: String,
    pub provenance: Provenance,
    /// Says why, if only the owner may have the headline.
    pub denial: Option<Denial>,
    event: IncidentEvent,
    /// The time since it last happened.
    event_age: Duration,
    /// How many of the times had the headline.
    headline_count: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum IncidentEvent {
    SignalLost,
    Restarted,
    Stopped,
}

impl IncidentSummary {
    pub fn text(&self, messages: &Messages) -> String {
        match self.headline.as_str() {
            "" => self.without_headline(messages),
            headline => self.leading_to(format!("\"{headline}\""), messages),
        }
    }

    /// Words it to follow a quotation of the headline.
    pub fn after_headline(&self, messages: &Messages) -> String {
        self.leading_to(messages.get("answer-incident-this"), messages)
    }

    pub fn without_headline(&self, messages: &Messages) -> String {
        self.what_and_when(messages) + "."
    }

    fn leading_to(&self, line: String, messages: &Messages) -> String {
        let which = match self.headline_count {
            _ if self.count == 1 => String::new(),
            all if all == self.count => messages.get("answer-incident-each-time") + " ",
            some => messages.with("answer-incident-some-times", &[("count", some.into())]) + " ",
        };
        let is_still_stopped = self.cause.is_stop() && self.event == IncidentEvent::Stopped;
        let link = if is_still_stopped { "answer-incident-with" } else { "answer-incident-after" };
        format!("{}, {which}{}.", self.what_and_when(messages), messages.with(link, &[("line", line.into())]))
    }

    fn what_and_when(&self, messages: &Messages) -> String {
        let ago = match self.event_age.as_secs() {
            seconds @ ..120 => messages.with("answer-incident-seconds-ago", &[("count", seconds.into())]),
            _ => messages.ago(self.event_age),
        };
        let when = match self.count {
            1 => ago,
            count => messages.with("answer-incident-often", &[("count", count.into()), ("ago", ago.into())]),
        };
        let event = match self.event {
            IncidentEvent::SignalLost => "signal_lost",
            IncidentEvent::Restarted => "restarted",
            IncidentEvent::Stopped => "stopped",
        };
        messages.with("answer-incident", &[("event", event.into()), ("when", when.into())])
    }
}

/// Takes the incidents newest first. A stop screen says more than a reset, and that more than a loss of signal.
pub fn summarize(
    entries: &[Entry],
    now: Timestamp,
    denial: impl Fn(&ScreenName, &Page) -> Option<Denial>,
) -> Option<IncidentSummary> {
    let newest = entries.iter().find(|it| it.last.cause != IncidentCause::SignalLost).or(entries.first())?;
    let related = Vec::from_iter(
        entries
            .iter()
            .filter(|it| it.screen == newest.screen && newest.first_at - it.last.at < RELATED_WITHIN),
    );
    let lead = related.iter().copied().find(|it| it.last.is_stop()).unwrap_or(newest);
    let restarts: u32 = related.iter().map(|it| it.restarts).sum();
    let headline = lead.last.headline().map(|(_, row)| row.redactor.apply(row.message())).unwrap_or_default();
    let headline = Vec::from_iter(headline.split_whitespace().take(MAX_QUOTED_WORDS)).join(" ");
    let (event, count, headline_count, latest) = match lead.last.cause {
        IncidentCause::SignalLost => (IncidentEvent::SignalLost, lead.count, lead.count, lead),
        _ if lead.restarts > 0 => (IncidentEvent::Restarted, restarts, lead.restarts, newest),
        _ => (IncidentEvent::Stopped, lead.count, lead.count, lead),
    };
    let age = now - latest.last.at;
    let restarted_at = related.iter().filter_map(|it| it.restarted_at).max();
    Some(IncidentSummary {
        cause: lead.last.cause,
        count,
        age,
        headline,
        provenance: Provenance::from_screen([lead.last.span()]),
        denial: lead.last.headline().and_then(|(page, _)| denial(&lead.screen, page)),
        event,
        event_age: restarted_at.filter(|_| event == IncidentEvent::Restarted).map_or(age, |at| now - at),
        headline_count,
    })
}
