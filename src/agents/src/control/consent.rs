//! Obtains the user's yes for a task: once for the keyboard and pointer, and again for each [`hazard`].

use base::config::ControlMode;
use devices::hid::Key;
use ocr::OcrPage;
use screen::eyes::{Observation, ScreenView};
use tokio::time::timeout;

use super::action::{InputPlan, KeyPart};
use super::result::Shortfall;
use super::{CONSENT_TIMEOUT, Control, ControlError, InputAction};
use crate::hazard;
use crate::tasks::{Consent, TaskRun};

/// A task that may send one action.
pub struct AllowedTask<'a> {
    pub run: &'a TaskRun,
    pub parts: Vec<KeyPart>,
    /// The user has said yes to this very action.
    pub has_own_yes: bool,
}

impl Control {
    pub(super) async fn allow<'a>(
        &self,
        run: &'a TaskRun,
        action: &InputAction,
        plan: &InputPlan,
        observation: &Observation,
    ) -> Result<AllowedTask<'a>, ControlError> {
        if observation.view.is_none() && !action.is_one_key() {
            return Err(ControlError::NoSignal);
        }
        let parts = action.key_parts(&self.hid)?;
        let messages = run.messages();
        let has_consent = matches!(
            (run.consent(), self.config.mode),
            (Consent::Given, _) | (Consent::Unasked, ControlMode::Auto)
        );
        if !has_consent {
            within_timeout(run.ask_consent(&action.describe(&messages))).await?;
        }
        let reasons = match &observation.view {
            Some(view) => hazard_reasons(run, action, plan, &parts, view).await?,
            None => None,
        };
        // Many firmwares open their setup for this key, but a desktop deletes one thing after another.
        let repeats_delete =
            matches!(action, InputAction::PressUntil { key, .. } if self.hid.meaning(key) == Ok(Key::Delete));
        let warning =
            || messages.with("agent-reason-delete", &[("action", action.describe(&messages).into())]);
        let reasons = reasons.or_else(|| repeats_delete.then(warning));
        let has_own_yes = reasons.is_some();
        if let Some(reasons) = reasons {
            let question = messages.with("agent-ask-once", &[("reasons", reasons.into())]);
            within_timeout(run.ask_once(question)).await?;
        }
        Ok(AllowedTask { run, parts, has_own_yes })
    }

    /// Sends a task's keys part by part, and stops before any that would confirm a dialog which the others opened.
    pub(super) async fn send_parts(
        &self,
        task: &AllowedTask<'_>,
        start: Option<&ScreenView>,
    ) -> Result<Result<(), Shortfall>, ControlError> {
        let blank = OcrPage::default();
        let mut sent = 0;
        for KeyPart { keys, sequence } in &task.parts {
            if sent > 0 && !keys.iter().copied().all(hazard::may_go_unseen) {
                let (_, now) = self.look_once_settled(start).await?;
                if now.is_none_or(|now| hazard::confirmed_by_keys(&now.view.page, keys).is_some()) {
                    return Ok(Err(Shortfall::Unseen { sent }));
                }
            }
            task.run.typing.lock().note_typed(keys, start.map_or(&blank, |view| &view.page));
            self.hid.send_keys(sequence.clone()).await?;
            sent += keys.len();
        }
        Ok(Ok(()))
    }
}

/// Returns the text of the hazardous dialog that the first of `parts` would confirm.
pub fn dialog_confirmed_by(parts: &[KeyPart], view: &ScreenView) -> Option<String> {
    hazard::confirmed_by_keys(&view.page, &parts.first()?.keys)
}

/// Says why an action needs a yes of its own, if it does.
async fn hazard_reasons(
    run: &TaskRun,
    action: &InputAction,
    plan: &InputPlan,
    parts: &[KeyPart],
    view: &ScreenView,
) -> Result<Option<String>, ControlError> {
    let dialog = match plan {
        InputPlan::Pointer(path) if path.presses_button() => {
            hazard::confirmed_by_click(&view.page, path.at, path.screen)
        }
        _ => dialog_confirmed_by(parts, view),
    };
    let keys = Vec::from_iter(parts.iter().flat_map(|part| &part.keys).copied());
    let goal = run.users_own_goal().await?.unwrap_or_default();
    let commands = run.typing.lock().commands_from_screen(&keys, &view.page, &goal);
    let is_secret = matches!(action, InputAction::Type { is_secret: true, .. });
    let command = (!commands.is_empty()).then(|| InputAction::Type { text: commands.join("\n"), is_secret });
    let messages = run.messages();
    let described = |action: &InputAction| ("action", action.describe(&messages).into());
    let reasons = [
        dialog.map(|it| {
            messages
                .with("agent-reason-dialog", &[("text", base::text::quote(&it).into()), described(action)])
        }),
        command.map(|it| messages.with("agent-reason-command", &[described(&it)])),
    ];
    Ok(reasons.into_iter().flatten().reduce(|first, second| format!("{first} {second}")))
}

pub(super) async fn within_timeout(asking: impl Future<Output = ()>) -> Result<(), ControlError> {
    timeout(CONSENT_TIMEOUT, asking).await.map_err(|_| ControlError::Unconfirmed)
}
