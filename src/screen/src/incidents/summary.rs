//! Says in one sentence what has happened.

use std::time::Duration;

use base::clock::Timestamp;
use base::evidence::{Denial, Provenance};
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
    /// What happened and when, and the words that lead from there to the headline.
    event: String,
    link: String,
}

impl IncidentSummary {
    pub fn text(&self) -> String {
        match self.headline.as_str() {
            "" => self.without_headline(),
            headline => format!("{}, {} \"{headline}\".", self.event, self.link),
        }
    }

    /// Words it to follow a quotation of the headline.
    pub fn after_headline(&self) -> String {
        format!("{}, {} this.", self.event, self.link)
    }

    pub fn without_headline(&self) -> String {
        format!("{}.", self.event)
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
    let (event, count, of_them, latest) = match lead.last.cause {
        IncidentCause::SignalLost => ("The signal was lost", lead.count, lead.count, lead),
        _ if lead.restarts > 0 => ("The computer restarted", restarts, lead.restarts, newest),
        _ => ("The computer stopped", lead.count, lead.count, lead),
    };
    let age = now - latest.last.at;
    let link = if lead.last.is_stop() && lead.restarts == 0 { "with" } else { "after" };
    let restarted_at = related.iter().filter_map(|it| it.restarted_at).max();
    let has_restarted = lead.restarts > 0 && lead.last.cause != IncidentCause::SignalLost;
    let ago = ago(restarted_at.filter(|_| has_restarted).map_or(age, |at| now - at));
    let (when, which) = match count {
        1 => (ago, String::new()),
        _ if of_them == count => (format!("{count} times, most recently {ago}"), "each time ".into()),
        _ => (format!("{count} times, most recently {ago}"), format!("{of_them} of them ")),
    };
    Some(IncidentSummary {
        cause: lead.last.cause,
        count,
        age,
        headline,
        provenance: Provenance::from_screen([lead.last.span()]),
        denial: lead.last.headline().and_then(|(page, _)| denial(&lead.screen, page)),
        event: format!("{event} {when}"),
        link: format!("{which}{link}"),
    })
}

fn ago(age: Duration) -> String {
    match age.as_secs() {
        seconds @ ..120 => format!("{seconds} s ago"),
        seconds @ ..7200 => format!("{} minutes ago", seconds / 60),
        seconds @ ..172_800 => format!("{} hours ago", seconds / 3600),
        seconds => format!("{} days ago", seconds / 86_400),
    }
}
