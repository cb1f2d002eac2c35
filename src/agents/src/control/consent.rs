//! Obtains the user's yes for a task: once for the keyboard and pointer, and again for each [`hazard`].

use base::config::ControlMode;
use devices::hid::Key;
use ocr::OcrPage;
use screen::eyes::{Observation, ScreenView};
use tokio::time::timeout;

use super::action::{InputPlan, KeyPart, quoted};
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
        let has_consent = matches!(
            (run.consent(), self.config.mode),
            (Consent::Given, _) | (Consent::Unasked, ControlMode::Auto)
        );
        if !has_consent {
            within_timeout(run.ask_consent(&action.to_string())).await?;
        }
        let question = match &observation.view {
            Some(view) => hazard_question(run, action, plan, &parts, view).await?,
            None => None,
        };
        // Many firmwares open their setup for this key, but a desktop deletes one thing after another.
        let repeats_delete =
            matches!(action, InputAction::PressUntil { key, .. } if self.hid.meaning(key) == Ok(Key::Delete));
        let question = question.or_else(|| {
            let warning = "On a desktop, that deletes whatever is selected";
            repeats_delete
                .then(|| format!("I would {action}. {warning}. May I? Say yes, or press the button twice."))
        });
        let has_own_yes = question.is_some();
        if let Some(question) = question {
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

async fn hazard_question(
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
    let command = match action {
        _ if commands.is_empty() => None,
        InputAction::Type { is_secret: true, .. } => Some("a secret".into()),
        _ => Some(quoted(&commands.join("\n"))),
    };
    let reasons = [
        dialog.map(|text| format!("The screen says {}, and I would {action}.", base::text::quote(&text))),
        command.map(|it| format!("I would type {it}. That command comes from the screen, and not from you.")),
    ];
    let reasons = Vec::from_iter(reasons.into_iter().flatten()).join(" ");
    Ok((!reasons.is_empty()).then(|| format!("{reasons} May I? Say yes, or press the button twice.")))
}

pub(super) async fn within_timeout(asking: impl Future<Output = ()>) -> Result<(), ControlError> {
    timeout(CONSENT_TIMEOUT, asking).await.map_err(|_| ControlError::Unconfirmed)
}
