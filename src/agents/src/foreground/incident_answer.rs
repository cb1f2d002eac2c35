//! Decides whether an incident bears on a question that no model answers.

use std::time::Duration;

use protocol::IncidentCause;
use screen::incidents::IncidentSummary;
use screen::replay::Question;

/// Parts of the words by which people ask about a restart, and about the signal.
const RESTART_WORDS: &[&str] =
    &["boot", "restart", "reset", "crash", "panic", "blue screen", "bsod", "froze", "incident", "went down"];
const SIGNAL_WORDS: &[&str] = &["signal", "went dark", "went black", "incident"];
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
    let message = message.to_lowercase();
    let has_any = |words: &[&str]| words.iter().any(|word| message.contains(word));
    let is_grave = match incident.cause {
        IncidentCause::SignalLost => {
            return (has_any(SIGNAL_WORDS) || has_any(RESTART_WORDS)).then_some(Bearing::Asked);
        }
        IncidentCause::Reset => incident.count > 1,
        IncidentCause::Panic | IncidentCause::BlueScreen => true,
    };
    if has_any(RESTART_WORDS) {
        return Some(Bearing::Asked);
    }
    (is_grave && (question.is_about_error || incident.age < TOPICAL_FOR)).then_some(Bearing::Topical)
}
