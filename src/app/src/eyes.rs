//! Shows and changes the timeline's settings and the deny list.

use base::config::SettingsError;
use base::text::FuzzyPhrase;
use protocol::EyesChange;
use protocol::status::{EyesOverview, EyesState, EyesStatus, PrivacyState, PrivacyStatus};
use screen::companion_link::NoReportError;
use screen::eyes::EyesError;
use serde_json::json;

use crate::App;

#[derive(Debug, thiserror::Error)]
pub enum EyesChangeError {
    #[error("{}", EyesError::Disabled)]
    EyesDisabled,
    #[error("the timeline is switched off by `enabled` or `history` in [eyes]")]
    TimelineDisabled,
    #[error("{0:?} is not on the deny list")]
    NotDenied(String),
    #[error(transparent)]
    Settings(#[from] SettingsError),
}

impl App {
    pub fn eyes_overview(&self) -> EyesOverview {
        let list = self.replay.text.deny_list.current();
        let phrase = self.timeline.denied_phrase();
        let state = match self.companion.report() {
            _ if self.pause.is_paused() => PrivacyState::Paused,
            Err(NoReportError::Locked) => PrivacyState::Locked,
            Err(NoReportError::Denied) => PrivacyState::Denied,
            _ if phrase.is_some() => PrivacyState::Denied,
            _ => PrivacyState::Open,
        };
        EyesOverview {
            eyes: EyesStatus {
                state: if self.eyes.is_enabled { EyesState::On } else { EyesState::Off },
                grounding: self.eyes.is_grounding(),
            },
            timeline: self.timeline.status(),
            privacy: PrivacyStatus {
                state,
                phrase,
                strict: list.is_strict,
                deny: list.phrases().map(Into::into).collect(),
            },
            watches: self.watches.status(),
        }
    }

    pub async fn change_eyes(&self, change: EyesChange) -> Result<(), EyesChangeError> {
        use EyesChangeError::{EyesDisabled, TimelineDisabled};
        if change.timeline == Some(true) && !self.timeline.is_allowed {
            return Err(if self.eyes.is_enabled { TimelineDisabled } else { EyesDisabled });
        }
        // The lock keeps concurrent edits of the deny list from overwriting each other.
        static EDITING: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
        let _editing = EDITING.lock().await;
        let edits_list = !(change.deny.is_empty() && change.allow.is_empty());
        let deny =
            edits_list.then(|| edit_deny_list(self.settings.config().privacy.deny, &change)).transpose()?;
        let changes = [
            ("timeline.enabled", json!(change.timeline)),
            ("eyes.grounding", json!(change.grounding)),
            ("timeline.retention_days", json!(change.retention_days)),
            ("privacy.deny", json!(deny)),
        ];
        self.settings
            .change(Vec::from_iter(changes.into_iter().filter(|(_, value)| !value.is_null())))
            .await?;
        Ok(())
    }
}

fn edit_deny_list(mut list: Vec<String>, change: &EyesChange) -> Result<Vec<String>, EyesChangeError> {
    let find = |list: &[String], phrase| {
        list.iter().position(|listed| FuzzyPhrase::new(listed) == FuzzyPhrase::new(phrase))
    };
    for phrase in &change.allow {
        let missing = || EyesChangeError::NotDenied(phrase.clone());
        list.remove(find(&list, phrase).ok_or_else(missing)?);
    }
    // The deny list could not hold more than this anyway.
    for phrase in change.deny.iter().take(1000) {
        if find(&list, phrase).is_none() {
            list.push(phrase.trim().into());
        }
    }
    Ok(list)
}
