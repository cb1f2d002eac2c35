//! Decides whether an incident bears on a question that no model answers.

use std::time::Duration;

use base::messages::{WordList, Wording};
use protocol::IncidentCause;
use screen::incidents::IncidentSummary;
use screen::replay::Question;

static RESTART_WORDS: WordList = WordList::new("word-restart");
static SIGNAL_WORDS: WordList = WordList::new("word-signal");

/// For this long, a stop screen or a boot loop is the likeliest subject of a question in any words.
const TOPICAL_FOR: Duration = Duration::from_secs(6 * 3600);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bearing {
    /// The question names what happened.
    Asked,
    /// It is worth telling, where nothing else answers.
    Topical,
}

pub fn bearing(incident: &IncidentSummary, message: &str, question: &Question) -> Option<Bearing> {
    let wording = Wording::new(message);
    let is_grave = match incident.cause {
        IncidentCause::SignalLost => {
            return (wording.has_within(&SIGNAL_WORDS) || wording.has_within(&RESTART_WORDS))
                .then_some(Bearing::Asked);
        }
        IncidentCause::Reset => incident.count > 1,
        IncidentCause::Panic | IncidentCause::BlueScreen => true,
    };
    if wording.has_within(&RESTART_WORDS) {
        return Some(Bearing::Asked);
    }
    (is_grave && (question.is_about_error || incident.age < TOPICAL_FOR)).then_some(Bearing::Topical)
}
