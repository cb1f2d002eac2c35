//! Switches the computer's power, for its owner or through the `power` tool.

use std::sync::Arc;

use base::config::{ControlMode, PowerConfig};
use devices::DeviceError;
use devices::power::{Power, PowerError};
use protocol::{ObservationId, PowerAction, PowerResponse, PowerStatus};
use tokio::sync::Semaphore;

use super::consent::within_timeout;
use super::{Control, ControlError};
use crate::tasks::TaskRun;

pub struct PowerControl {
    pub power: Power,
    control: Arc<Control>,
    in_use: Arc<Semaphore>,
}

impl PowerControl {
    pub fn new(config: PowerConfig, control: Arc<Control>) -> Self {
        Self { power: Power::new(config), control, in_use: Arc::new(Semaphore::new(1)) }
    }

    /// Returns `None` if nothing can be switched.
    pub fn status(&self) -> Option<PowerStatus> {
        self.power.status().filter(|_| self.control.config.mode != ControlMode::Off)
    }

    /// Performs `action` under the guards. A task asks each time, whatever the mode and its earlier consent.
    pub async fn perform_guarded(
        self: &Arc<Self>,
        action: PowerAction,
        observation_id: &ObservationId,
        task: Option<&TaskRun>,
    ) -> Result<PowerResponse, ControlError> {
        self.power.check(action)?;
        self.control.fresh_observation(observation_id)?;
        if let Some(task) = task {
            let question = task.messages().with("agent-ask-power", &[("power", action.to_string().into())]);
            within_timeout(task.ask_once(question)).await?;
        }
        if self.control.is_taken_over() {
            return Err(ControlError::TakenOver);
        }
        self.perform(action, task).await
    }

    /// Logs and performs `action`. It goes on if the caller leaves, so that no reset ends with the plug off.
    pub async fn perform(
        self: &Arc<Self>,
        action: PowerAction,
        task: Option<&TaskRun>,
    ) -> Result<PowerResponse, ControlError> {
        if self.control.config.mode == ControlMode::Off {
            return Err(PowerError::from(DeviceError::off("control of the computer")).into());
        }
        self.power.check(action)?;
        let permit = Arc::clone(&self.in_use).try_acquire_owned().map_err(|_| ControlError::Busy)?;
        self.control.log.record(task.map(|task| task.id), action.description().into()).await?;
        let this = Arc::clone(self);
        let performing = tokio::spawn(async move {
            let _permit = permit;
            this.power.perform(action).await
        });
        let outcome = performing.await.map_err(|_| PowerError::Interrupted)??;
        Ok(PowerResponse { action, outcome })
    }
}
