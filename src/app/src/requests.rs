//! Passes a request to its component, unless the caller's role or the state of the box rules it out.

use agents::tools::{CallContext, ToolListing, VIDEO_ANALYZER};
use base::evidence::{Provenance, ToolOutput};
use devices::audio::SoundLevel;
use devices::{DeviceError, DeviceState, Peripheral};
use protocol::TaskView;

use crate::access::AccessRole;
use crate::{App, AppError};

impl App {
    /// Fails if an answer could not be heard.
    pub fn ensure_can_speak(&self) -> Result<(), AppError> {
        let is_off = self.peripherals.status(Peripheral::Speaker).state == DeviceState::Off;
        if is_off && !self.foreground.has_remote() { Err(DeviceError::off("speaker").into()) } else { Ok(()) }
    }

    pub async fn create_task(&self, goal: &str) -> Result<TaskView, AppError> {
        if !self.models.is_configured() {
            return Err(AppError::NoModel);
        }
        Ok(self.tasks.create(goal, Provenance::TRUSTED).await?)
    }

    pub async fn test_microphone(&self) -> Result<SoundLevel, AppError> {
        let epoch = self.pause.epoch().ok_or(AppError::MicrophonePaused)?;
        let listening = epoch.run_until_cancelled(self.peripherals.test_microphone());
        Ok(self.unless_stopping(listening).await?.ok_or(AppError::MicrophonePaused)??)
    }

    pub fn tools_for(&self, role: AccessRole) -> Vec<ToolListing> {
        self.tools.listings().into_iter().filter(|tool| self.may_call(role, tool.spec.name)).collect()
    }

    pub async fn call_tool(
        &self,
        role: AccessRole,
        name: &str,
        arguments: &str,
        context: CallContext,
    ) -> Result<ToolOutput, AppError> {
        if !self.may_call(role, name) {
            return Err(AppError::ReadOnly);
        }
        Ok(self.tools.call(name, arguments, context).await?.complete().await?)
    }

    /// The analyzer sends no input, but it stores its question and its findings.
    fn may_call(&self, role: AccessRole, tool: &str) -> bool {
        role == AccessRole::Owner || self.tools.is_read_only(tool) && tool != VIDEO_ANALYZER
    }
}
