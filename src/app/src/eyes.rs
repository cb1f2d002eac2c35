//! Shows and changes the timeline's settings and the deny list.

use base::text::FuzzyPhrase;
use protocol::EyesChange;
use protocol::status::{EyesOverview, EyesState, EyesStatus, PrivacyState, PrivacyStatus};
use screen::companion_link::NoReportError;
use screen::eyes::EyesError;
use serde_json::json;

use crate::{App, AppError};

/// This bounds the search for duplicates. The deny list could not hold so many anyway.
const MAX_ADDED_PHRASES: usize = 1000;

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

    pub async fn change_eyes(&self, change: EyesChange) -> Result<(), AppError> {
        if change.timeline == Some(true) && !self.timeline.is_allowed {
            return Err(if self.eyes.is_enabled {
                AppError::TimelineDisabled
            } else {
                EyesError::Disabled.into()
            });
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

fn edit_deny_list(mut list: Vec<String>, change: &EyesChange) -> Result<Vec<String>, AppError> {
    let find = |list: &[String], phrase| {
        list.iter().position(|listed| FuzzyPhrase::new(listed) == FuzzyPhrase::new(phrase))
    };
    for phrase in &change.allow {
        let missing = || AppError::NotDenied(phrase.clone());
        list.remove(find(&list, phrase).ok_or_else(missing)?);
    }
    for phrase in change.deny.iter().take(MAX_ADDED_PHRASES) {
        if find(&list, phrase).is_none() {
            list.push(phrase.trim().into());
        }
    }
    Ok(list)
}
