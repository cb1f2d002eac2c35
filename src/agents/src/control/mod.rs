//! Working the computer's keyboard and pointer, behind guards that no model can talk its way past.
//!
//! Every action goes through [`Control::perform`], in this order:
//!
//! 1. It must name a recent observation, and be possible to send.
//! 2. A task needs the user's leave, unless the mode is `auto`.
//! 3. Its target must still look as it did in the observation.
//! 4. It is logged, and then sent. A press of the button stops it.
//! 5. The screen is left to settle, and what changed is reported.

mod act;
mod aftermath;
mod log;
mod pointing;

use std::sync::Arc;
use std::time::Duration;

pub use act::{Act, Button, Gesture, Spot};
pub use aftermath::Aftermath;
use base::config;
use base::config::ControlMode;
use base::store::StoreError;
use capture::ReplayError;
use capture::change::is_notable;
use devices::hid::{Hid, InputError};
use devices::light::{Light, Signal};
pub use log::ActionLog;
use parking_lot::Mutex;
use screen::eyes::{Eyes, EyesError, Glance, Observation};
use tokio_util::sync::CancellationToken;

use self::act::Plan;
use crate::tasks::{Consent, Run};

/// Long enough for a slow model to answer. What counts is that the target has not changed.
const FRESH_FOR: Duration = Duration::from_secs(120);
pub const CONSENT_PATIENCE: Duration = Duration::from_secs(600);

/// Each message tells a model what to do differently.
#[derive(Debug, thiserror::Error)]
pub enum ControlError {
    #[error("nothing was sent: `observation_id` must be from an eyes_screen of the first screen in the last {} s", FRESH_FOR.as_secs())]
    Stale,
    #[error("nothing was sent: the target has changed since that observation; look again")]
    TargetChanged,
    #[error("nothing was sent: {0}")]
    BadTarget(String),
    #[error("nothing was sent: the user did not confirm within {} minutes", CONSENT_PATIENCE.as_secs() / 60)]
    Unconfirmed,
    #[error(
        "nothing was sent: the screen has no signal, so press only one key, such as shift, and look again"
    )]
    Blind,
    #[error("nothing was sent: other input is being sent")]
    Busy,
    #[error("the user stopped the input with the button, and only part of it may have arrived")]
    Halted,
    #[error("there is no pointer, because the box is set up as a keyboard alone")]
    KeyboardOnly,
    #[error(
        "the pointer was not seen at the target, so nothing was clicked; use the keyboard. \
         With several monitors, the owner can set `desktop` in [control]"
    )]
    PointerLost,
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Eyes(#[from] EyesError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<ReplayError> for ControlError {
    fn from(error: ReplayError) -> Self {
        Self::Eyes(error.into())
    }
}

pub struct Control {
    pub config: config::Control,
    pub log: ActionLog,
    hid: Arc<Hid>,
    light: Arc<Light>,
    eyes: Arc<Eyes>,
    turn: tokio::sync::Mutex<()>,
    /// Cancelled, and replaced, by each press.
    halt: Mutex<CancellationToken>,
}

impl Control {
    pub fn new(
        config: config::Control,
        hid: Arc<Hid>,
        light: Arc<Light>,
        eyes: Arc<Eyes>,
        log: ActionLog,
    ) -> Self {
        Self { config, log, hid, light, eyes, turn: Default::default(), halt: Mutex::default() }
    }

    /// Without a task it is for the token's holder, whose call is their confirmation.
    pub async fn perform(
        &self,
        act: &Act,
        observation_id: &str,
        task: Option<&Run>,
    ) -> Result<Aftermath, ControlError> {
        if matches!(act, Act::Point { .. }) && !self.config.pointer {
            return Err(ControlError::KeyboardOnly);
        }
        let observation = self.recall(observation_id)?;
        let plan = act.plan(&observation, &self.hid)?;
        if let Some(task) = task {
            if observation.view.is_none() && !act.is_one_key() {
                return Err(ControlError::Blind);
            }
            self.obtain_consent(task, act).await?;
            // That may have taken minutes.
            self.recall(observation_id)?;
        }

        let _turn = self.turn.try_lock().map_err(|_| ControlError::Busy)?;
        let halt = self.halt.lock().clone();
        let sent = halt.run_until_cancelled(self.send(act, plan, &observation, task)).await;
        if sent.is_none() {
            task.into_iter().for_each(Run::withdraw_consent);
        }
        Aftermath::of(&self.eyes, sent.ok_or(ControlError::Halted)??).await
    }

    /// Stops the input that is being sent. Its task must then ask before it sends more.
    pub fn halt(&self) {
        std::mem::take(&mut *self.halt.lock()).cancel();
    }

    fn recall(&self, id: &str) -> Result<Arc<Observation>, ControlError> {
        let is_fit = |it: &Arc<Observation>| {
            it.at.elapsed() <= FRESH_FOR && it.screen == self.eyes.replay.capture.first_screen()
        };
        self.eyes.recall(id.trim()).filter(is_fit).ok_or(ControlError::Stale)
    }

    async fn obtain_consent(&self, task: &Run, act: &Act) -> Result<(), ControlError> {
        if let (Consent::Given, _) | (Consent::Unasked, ControlMode::Auto) =
            (task.consent(), self.config.mode)
        {
            return Ok(());
        }
        tokio::time::timeout(CONSENT_PATIENCE, task.ask_consent(&act.to_string()))
            .await
            .map_err(|_| ControlError::Unconfirmed)
    }

    /// Gives the screen as it was just before.
    async fn send(
        &self,
        act: &Act,
        plan: Plan,
        observation: &Observation,
        task: Option<&Run>,
    ) -> Result<Option<Glance>, ControlError> {
        let before = self.eyes.glance(None).await?;
        if has_changed(&plan, observation, before.as_ref()) {
            return Err(ControlError::TargetChanged);
        }
        self.log.record(task.map(|task| task.id), act.to_string()).await?;
        let _acting = self.light.show(Signal::Acting);
        match plan {
            Plan::Keys(strokes) => self.hid.strike(strokes).await?,
            Plan::Pointer(course) => self.steer(&course).await?,
        }
        Ok(before)
    }
}

/// Keys go wherever the focus is, so their target is the whole screen, less any video on it.
fn has_changed(plan: &Plan, observation: &Observation, now: Option<&Glance>) -> bool {
    match (&observation.view, now, plan) {
        (None, None, _) => false,
        (Some(then), Some(now), Plan::Keys(_)) => {
            // What moved only before the observation, as in scrolling, is watched like the rest.
            let video: Vec<_> =
                then.restless.iter().filter(|tile| now.present.restless.contains(tile)).copied().collect();
            then.sketch.changes(&now.sketch, &video).iter().any(is_notable)
        }
        (Some(then), Some(now), Plan::Pointer(course)) => {
            let changes = then.sketch.changes(&now.sketch, &[]);
            changes
                .iter()
                .filter(|change| is_notable(change))
                .any(|change| course.targets().any(|it| it.touches(*change)))
        }
        (None, Some(_), _) | (Some(_), None, _) => true,
    }
}
