//! Decides from successive readings whether a text is there or has gone. No IO happens here.

use std::ops::Range;
use std::time::Duration;

use base::clock::Timestamp;
use protocol::Sighting;

use super::finding::Finding;

/// A text has gone once it has been missing for this long. A bad reading or a redraw is over sooner.
const GONE_TIME: Duration = Duration::from_millis(400);

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Presence {
    #[default]
    Unknown,
    Shown {
        began: Timestamp,
        sighting: Sighting,
    },
    Missing {
        since: Timestamp,
    },
}

/// One time that the text was shown.
pub struct Showing {
    pub began: Timestamp,
    pub ended: Option<Timestamp>,
    pub sighting: Sighting,
}

impl Presence {
    /// Takes the next reading. A text that is still missing has been so since the first reading without it.
    pub fn observe(&mut self, reading: Self) {
        if !matches!((&*self, &reading), (Self::Missing { .. }, Self::Missing { .. })) {
            *self = reading;
        }
    }

    /// Returns what is known, if nothing has changed up to `until`. Nothing from before `start` counts.
    pub fn finding(&self, start: Timestamp, until: Timestamp) -> Option<Finding> {
        match self {
            Self::Shown { began, sighting } if until >= start => {
                Some(Finding { sighting: sighting.clone(), ..Finding::new(true, start.max(*began), until) })
            }
            &Self::Missing { since } if until - start.max(since) >= GONE_TIME => {
                Some(Finding::new(false, start.max(since), until))
            }
            _ => None,
        }
    }
}

/// Returns the findings of a past span. Within `unknown`, the text may have been shown too.
pub fn recount(
    mut showings: Vec<Showing>,
    span: &Range<Timestamp>,
    unknown: &[Range<Timestamp>],
) -> Vec<Finding> {
    showings.sort_by_key(|showing| showing.began);
    let mut findings = Vec::new();
    let mut shown_until = span.start;
    let next_beginnings = Vec::from_iter(showings.iter().skip(1).map(|it| it.began).chain([span.end]));
    for (Showing { began, ended, sighting }, next) in showings.into_iter().zip(next_beginnings) {
        let began = began.max(span.start);
        findings.push(Finding { sighting, ..Finding::new(true, began, began) });
        shown_until = shown_until.max(ended.unwrap_or(span.end));
        let sure_at = shown_until + GONE_TIME;
        if sure_at <= next && !unknown.iter().any(|it| it.start < sure_at && shown_until <= it.end) {
            findings.push(Finding::new(false, shown_until, sure_at));
        }
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tenth(number: u64) -> Timestamp {
        Timestamp::default() + Duration::from_millis(100 * number)
    }

    /// Returns the frame from which the text is first found gone. `x` shows it, and `?` is not known.
    fn gone_at(readings: &str) -> Option<Timestamp> {
        let mut presence = Presence::default();
        (0..).map(tenth).zip(readings.chars()).find_map(|(at, reading)| {
            presence.observe(match reading {
                'x' => Presence::Shown { began: at, sighting: Sighting::default() },
                '?' => Presence::Unknown,
                _ => Presence::Missing { since: at },
            });
            presence.finding(tenth(0), at).filter(|it| !it.is_present).map(|it| it.at)
        })
    }

    #[test]
    fn neither_a_bad_reading_nor_an_unread_span_is_gone() {
        assert_eq!(gone_at("xx..x...xx??????...x"), None);
        assert_eq!(gone_at("xx..x......"), Some(tenth(5)));
    }

    #[test]
    fn the_past_has_each_showing_and_each_sure_absence() {
        let showing = |(began, ended)| Showing {
            began: tenth(began),
            ended: Some(tenth(ended)),
            sighting: Sighting::default(),
        };
        let showings = [(0, 20), (21, 30), (50, 60)].map(showing).into();
        let findings = recount(showings, &(tenth(10)..tenth(90)), &[tenth(60)..tenth(80)]);
        let expected = [(true, 10), (true, 21), (false, 30), (true, 50)].map(|(it, at)| (it, tenth(at)));
        assert_eq!(Vec::from_iter(findings.iter().map(|it| (it.is_present, it.at))), expected);
    }
}
