//! Sends keyboard and pointer input to the computer, behind checks that no model can bypass.
//!
//! Every action goes through [`Control::perform`], in this order:
//!
//! 1. It must name a recent observation, and be possible to send.
//! 2. A task needs the user's consent, unless the mode is `auto`.
//! 3. Its target must still look as it did in the observation.
//! 4. It is logged, and then sent. A press of the box's button stops it.
//! 5. The screen is left to settle, and what changed is reported.
//!
//! The owner's own input needs no observation and no consent. It is [`manual`], or [`live`] at the console.

mod action;
mod guard;
mod live;
mod log;
mod manual;
mod pointer;
mod pointer_request;
mod result;

use std::sync::Arc;
use std::time::Duration;

pub use action::{Button, Gesture, InputAction, Target, TargetError};
use base::config::{ControlConfig, ControlMode};
use base::evidence::Audience;
use base::privacy::Redactor;
use base::store::StoreError;
use capture::CaptureError;
use devices::hid::{Hid, InputError};
use devices::light::{Light, LightSignal};
pub use live::{LiveEnd, LiveInput};
pub use log::ActionLog;
pub use manual::{Repeat, Repeated};
use parking_lot::Mutex;
pub use pointer_request::{PointerAction, PointerRequest};
use protocol::ObservationId;
pub use result::ActionResult;
use screen::eyes::{Eyes, EyesError, Look, Observation};
use screen::matcher::MatcherError;
use tokio_util::sync::CancellationToken;

use self::action::InputPlan;
use self::live::Person;
use crate::tasks::{Consent, TaskRun, Tasks};

/// This allows time for a slow model to answer. The real safeguard is that the target must not change.
const MAX_OBSERVATION_AGE: Duration = Duration::from_secs(120);
pub const CONSENT_TIMEOUT: Duration = Duration::from_secs(600);
pub const MAX_CHORDS: usize = 64;

/// Each message tells a model why its action failed, and what to do differently.
#[derive(Debug, thiserror::Error)]
pub enum ControlError {
    #[error("nothing was sent: `observation_id` must be from an eyes_screen of the first screen in the last {} s", MAX_OBSERVATION_AGE.as_secs())]
    StaleObservation,
    #[error("nothing was sent: the target has changed since that observation; look again")]
    TargetChanged,
    #[error("nothing was sent: {0}")]
    BadTarget(#[from] TargetError),
    #[error("nothing was sent: the user did not confirm within {} minutes", CONSENT_TIMEOUT.as_secs() / 60)]
    Unconfirmed,
    #[error(
        "nothing was sent: the screen has no signal, so press only one key, such as shift, and look again"
    )]
    NoSignal,
    #[error("nothing was sent: other input is being sent")]
    Busy,
    #[error("nothing was sent: a person has taken over the keyboard and mouse at the console")]
    TakenOver,
    #[error("the user stopped the input, and only part of it may have arrived")]
    Halted,
    #[error("there is no pointer, because the box is set up as a keyboard alone")]
    KeyboardOnly,
    #[error(
        "the pointer was not seen at the target, so nothing was clicked; use the keyboard. \
         With several monitors, the owner can set `desktop` in [control]"
    )]
    PointerLost,
    #[error(transparent)]
    BadText(#[from] MatcherError),
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Eyes(#[from] EyesError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<CaptureError> for ControlError {
    fn from(error: CaptureError) -> Self {
        Self::Eyes(error.into())
    }
}

pub struct Control {
    pub config: ControlConfig,
    pub log: ActionLog,
    hid: Arc<Hid>,
    light: Arc<Light>,
    eyes: Arc<Eyes>,
    tasks: Tasks,
    input_lock: tokio::sync::Mutex<()>,
    /// Each press of the button cancels this token and replaces it, and so does a person who takes over.
    halt: Mutex<CancellationToken>,
    /// The person at the console who has taken over.
    person: Mutex<Option<Person>>,
}

impl Control {
    pub fn new(
        config: ControlConfig,
        hid: Arc<Hid>,
        light: Arc<Light>,
        eyes: Arc<Eyes>,
        tasks: Tasks,
        log: ActionLog,
    ) -> Self {
        Self {
            config,
            log,
            hid,
            light,
            eyes,
            tasks,
            input_lock: Default::default(),
            halt: Mutex::default(),
            person: Mutex::default(),
        }
    }

    /// Checks and sends `action`. Without a `task` the caller is an API client, whose call is its consent.
    pub async fn perform(
        &self,
        action: &InputAction,
        observation_id: &ObservationId,
        task: Option<&TaskRun>,
        audience: Audience,
    ) -> Result<ActionResult, ControlError> {
        if let InputAction::Type { text, is_secret: true } = action {
            Redactor::learn_secret(text);
        }
        if matches!(action, InputAction::Point { .. }) && !self.config.pointer {
            return Err(ControlError::KeyboardOnly);
        }
        let observation = self.fresh_observation(observation_id)?;
        let plan = action.plan(&observation, &self.hid)?;
        if let Some(task) = task {
            if observation.view.is_none() && !action.is_one_key() {
                return Err(ControlError::NoSignal);
            }
            self.obtain_consent(task, action).await?;
            // Waiting for consent may have taken minutes.
            self.fresh_observation(observation_id)?;
        }

        let _lock = self.input_lock.try_lock().map_err(|_| ControlError::Busy)?;
        let halt = self.halt.lock().clone();
        if self.is_taken_over() {
            task.into_iter().for_each(TaskRun::withdraw_consent);
            return Err(ControlError::TakenOver);
        }
        let sent = halt.run_until_cancelled(self.send(action, plan, &observation, task)).await;
        if sent.is_none() {
            task.into_iter().for_each(TaskRun::withdraw_consent);
        }
        ActionResult::observe(&self.eyes, sent.ok_or(ControlError::Halted)??, audience).await
    }

    /// Stops the input that is being sent. Its task must then ask before it sends more.
    pub fn halt(&self) {
        self.replace_person(None, LiveEnd::Button);
    }

    fn fresh_observation(&self, id: &ObservationId) -> Result<Arc<Observation>, ControlError> {
        let is_usable = |it: &Arc<Observation>| {
            it.at.elapsed() <= MAX_OBSERVATION_AGE && it.screen == *self.eyes.replay.capture.first_screen()
        };
        self.eyes.observation(id).filter(is_usable).ok_or(ControlError::StaleObservation)
    }

    async fn obtain_consent(&self, task: &TaskRun, action: &InputAction) -> Result<(), ControlError> {
        if let (Consent::Given, _) | (Consent::Unasked, ControlMode::Auto) =
            (task.consent(), self.config.mode)
        {
            return Ok(());
        }
        tokio::time::timeout(CONSENT_TIMEOUT, task.ask_consent(&action.to_string()))
            .await
            .map_err(|_| ControlError::Unconfirmed)
    }

    /// Logs and sends the input, and returns the screen from just before it.
    async fn send(
        &self,
        action: &InputAction,
        plan: InputPlan,
        observation: &Observation,
        task: Option<&TaskRun>,
    ) -> Result<Option<Look>, ControlError> {
        let before = guard::check(&self.eyes, &plan, observation).await?;
        self.log.record(task.map(|task| task.id), action.to_string()).await?;
        let _acting = self.light.show(LightSignal::Acting);
        match plan {
            InputPlan::Keys(keys) => self.hid.send_keys(keys).await?,
            InputPlan::Pointer(path) => {
                self.move_pointer(&path, before.as_ref().ok_or(ControlError::TargetChanged)?).await?
            }
        }
        Ok(before)
    }
}
