//! Sends keyboard and pointer input to the computer, behind checks that no model can bypass.
//!
//! Every action goes through [`Control::perform`], in this order:
//!
//! 1. It must name a recent observation, and be possible to send.
//! 2. A task needs the user's consent, unless the mode is `auto`, and a yes of its own for each hazard.
//! 3. Its target must still look as it did in the observation. A repeated key has none, and may only be harmless.
//! 4. It is logged, and then sent. A press of the box's button stops it.
//! 5. The screen is left to settle, and what changed is reported.
//!
//! The owner's own input needs no observation and no consent. It is [`manual`], or [`live`] at the console.

mod action;
mod consent;
mod description;
mod guard;
mod live;
mod log;
mod manual;
mod navigator;
mod pointer;
mod pointer_request;
mod power;
mod result;
mod select;

use std::sync::Arc;
use std::time::Duration;

pub use action::{Button, Gesture, InputAction, Target, TargetError};
use base::config::ControlConfig;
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
pub use power::PowerControl;
use protocol::ObservationId;
pub use result::ActionResult;
use screen::eyes::{Eyes, EyesError, Look, Observation, ScreenView};
use screen::matcher::MatcherError;
use tokio_util::sync::CancellationToken;

use self::action::InputPlan;
use self::consent::{AllowedTask, dialog_confirmed_by};
use self::live::Person;
use self::result::{Outcome, Shortfall, SmallChanges};
use crate::tasks::{TaskRun, Tasks};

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
    #[error("nothing was sent: this box has no keyboard or mouse on that computer")]
    NoBackEnd,
    #[error(
        "key: it would type or confirm on screens that nobody has seen; repeat only a function key, escape, delete, \
         tab, an arrow or a modifier"
    )]
    MustNotRepeat,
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
         With several monitors, the owner can set `control.desktop`"
    )]
    PointerLost,
    #[error(transparent)]
    BadText(#[from] MatcherError),
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Eyes(#[from] EyesError),
    #[error(transparent)]
    Power(#[from] devices::power::PowerError),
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
        } else if let Some(task) = task.filter(|_| !self.hid.has_back_end()) {
            task.refuse(task.messages().get("agent-no-back-end"));
            return Err(ControlError::NoBackEnd);
        }
        let observation = self.fresh_observation(observation_id)?;
        let plan = action.plan(&observation, &self.hid)?;
        let allowed = match task {
            Some(task) => Some(self.allow(task, action, &plan, &observation).await?),
            None => None,
        };
        // Waiting for consent may have taken minutes. Whoever said yes to this very action would only be asked again.
        if allowed.as_ref().is_some_and(|it| it.has_own_yes) {
            self.eyes.observation(observation_id).ok_or(ControlError::StaleObservation)?;
        } else {
            self.fresh_observation(observation_id)?;
        }

        let _lock = self.input_lock.try_lock().map_err(|_| ControlError::Busy)?;
        let halt = self.halt.lock().clone();
        if self.is_taken_over() {
            task.into_iter().for_each(TaskRun::withdraw_consent);
            return Err(ControlError::TakenOver);
        }
        let small_changes = SmallChanges::after(&plan);
        let sent =
            halt.run_until_cancelled(self.send(action, plan, &observation, allowed.as_ref(), audience)).await;
        if sent.is_none() {
            task.into_iter().for_each(TaskRun::withdraw_consent);
        }
        let (before, outcome) = sent.ok_or(ControlError::Halted)??;
        self.observe_result(before, outcome, small_changes, audience).await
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

    /// Logs and sends the input. Also returns the screen from just before it.
    async fn send(
        &self,
        action: &InputAction,
        plan: InputPlan,
        observation: &Observation,
        task: Option<&AllowedTask<'_>>,
        audience: Audience,
    ) -> Result<(Option<Look>, Outcome), ControlError> {
        let before = match plan {
            InputPlan::Repeat(..) => self.look_before_repeating(observation, task).await?,
            _ => guard::check(&self.eyes, &plan, observation).await?,
        };
        self.log.record(task.map(|task| task.run.id), action.to_string()).await?;
        let _acting = self.light.show(LightSignal::Acting);
        let start = || before.as_ref().ok_or(ControlError::TargetChanged);
        let outcome = match (plan, task) {
            (InputPlan::Keys(_), Some(task)) => {
                let sent = self.send_parts(task, before.as_ref().map(|it| &it.view)).await?;
                sent.map_or_else(Outcome::Short, |()| Outcome::Sent)
            }
            (InputPlan::Keys(keys), None) => self.hid.send_keys(keys).await.map(|()| Outcome::Sent)?,
            (InputPlan::Pointer(path), _) => {
                self.move_pointer(&path, start()?).await.map(|()| Outcome::Sent)?
            }
            (InputPlan::Select(name), _) => match self.select(name, start()?, audience).await? {
                Ok(position) => Outcome::Selected(position),
                Err(error) => Outcome::Short(error.into()),
            },
            (InputPlan::Repeat(keys, repeat), _) => match self.repeat_until(keys, &repeat, audience).await? {
                Repeated { found: Some(_), .. } => Outcome::Appeared,
                Repeated { presses, .. } => Outcome::Short(Shortfall::NotShown { presses }),
            },
        };
        Ok((before, outcome))
    }

    /// A computer that is starting changes its screen faster than a model answers. So only a dialog that the key
    /// would confirm, and that the user was not asked about, counts as a change.
    async fn look_before_repeating(
        &self,
        observation: &Observation,
        task: Option<&AllowedTask<'_>>,
    ) -> Result<Option<Look>, ControlError> {
        let now = self.look_if_any().await?;
        let dialog = |view: Option<&ScreenView>| dialog_confirmed_by(&task?.parts, view?);
        match dialog(now.as_ref().map(|it| &it.view)) {
            new @ Some(_) if new != dialog(observation.view.as_ref()) => Err(ControlError::TargetChanged),
            _ => Ok(now),
        }
    }
}
