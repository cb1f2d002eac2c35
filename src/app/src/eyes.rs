//! Shows and changes the timeline's settings and the deny list.

use base::store::StoreError;
use protocol::EyesChange;
use protocol::status::{EyesOverview, EyesState, EyesStatus, PrivacyState, PrivacyStatus};
use screen::companion_link::NoReportError;
use screen::eyes::EyesError;
use serde_json::{Value, json};

use crate::{App, AppError};

/// This bounds the search for duplicates. The deny list could not hold so many anyway.
const MAX_ADDED_PHRASES: usize = 1000;

impl App {
    pub fn eyes_overview(&self) -> EyesOverview {
        let list = self.replay.text.deny_list.current();
        let stop_reason = self.companion.stop_reason();
        let phrase = match &stop_reason {
            Some(NoReportError::Denied(phrase)) => Some(phrase.clone()),
            _ => self.timeline.denied_phrase().or_else(|| self.replay.text.denied_phrase()),
        };
        let state = match stop_reason {
            _ if self.pause.is_paused() => PrivacyState::Paused,
            Some(NoReportError::Locked) => PrivacyState::Locked,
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

    /// Ends the pause, and a stop that a silent companion has left behind.
    pub async fn resume(&self) -> Result<(), StoreError> {
        self.companion.resume();
        self.pause.release().await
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
        let changes = [
            ("timeline.enabled", json!(change.timeline)),
            ("eyes.grounding", json!(change.grounding)),
            ("timeline.retention_days", json!(change.retention_days)),
        ];
        let mut changes = Vec::from_iter(changes.into_iter().filter(|(_, value)| !value.is_null()));
        if !(change.deny.is_empty() && change.allow.is_empty()) {
            changes.extend(self.deny_list_edits(&change).await?);
        }
        self.settings.change(changes).await?;
        Ok(())
    }

    /// Returns the settings that add and remove these phrases, and leave the rest of the list as it is.
    async fn deny_list_edits(&self, change: &EyesChange) -> Result<Vec<(&'static str, Value)>, AppError> {
        let mut wanted = self.settings.config().privacy;
        if let Some(missing) = change.allow.iter().find(|phrase| !wanted.remove(phrase)) {
            return Err(AppError::NotDenied(missing.clone()));
        }
        change.deny.iter().take(MAX_ADDED_PHRASES).for_each(|phrase| wanted.add(phrase));
        // An empty `deny` switches the built-in list off, so the key is removed instead.
        let unless_empty = |phrases: &[String]| if phrases.is_empty() { Value::Null } else { json!(phrases) };
        let mut edits = vec![
            ("privacy.deny", unless_empty(&wanted.deny)),
            ("privacy.allow", unless_empty(&wanted.allow)),
        ];
        // That may uncover the configuration file's lists, or change what `deny` implies.
        if self.settings.preview(edits.clone()).await?.privacy != wanted {
            edits = vec![
                ("privacy.deny", json!(wanted.deny)),
                ("privacy.allow", json!(wanted.allow)),
                ("privacy.builtin_deny", json!(wanted.builtin_deny)),
            ];
        }
        Ok(edits)
    }
}
