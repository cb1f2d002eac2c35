//! The keyboard and pointer tools.

use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use base::evidence::{Provenance, ToolOutput};
use protocol::ObservationId;
use schemars::JsonSchema;
use serde::Deserialize;

use super::eyes::observe_again;
use super::{Access, Agent, CallContext, Tool, ToolError, ToolReply, lenient};
use crate::control::{
    Button, CONSENT_TIMEOUT, Control, InputAction, MAX_CHORDS, PointerAction, PointerRequest,
};

const BACKGROUND: &[Agent] = &[Agent::Background];
/// This allows for the wait for consent, and for typing the longest text.
const TIMEOUT: Duration = CONSENT_TIMEOUT.saturating_add(Duration::from_secs(300));

pub struct KeyboardType(pub Arc<Control>);
pub struct KeyboardPress(pub Arc<Control>);
pub struct Pointer(pub Arc<Control>);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TypeArgs {
    /// From the latest observation.
    #[schemars(with = "String")]
    observation_id: ObservationId,
    /// A line end is typed as Enter.
    text: String,
    /// True for a password, which is then kept out of every record.
    #[serde(default, deserialize_with = "lenient::flag")]
    secret: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PressArgs {
    /// From the latest observation.
    #[schemars(with = "String")]
    observation_id: ObservationId,
    /// Pressed one after another, such as ["down", "enter"] or ["ctrl+alt+delete"].
    #[serde(deserialize_with = "lenient::names")]
    keys: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PointerArgs {
    /// From the latest observation.
    #[schemars(with = "String")]
    observation_id: ObservationId,
    action: PointerAction,
    /// Visible text to aim at, in place of x and y.
    text: Option<String>,
    /// In the screen's pixels.
    #[serde(default, deserialize_with = "lenient::number")]
    x: Option<f64>,
    #[serde(default, deserialize_with = "lenient::number")]
    y: Option<f64>,
    /// Where a drag ends, in place of to_x and to_y.
    to_text: Option<String>,
    #[serde(default, deserialize_with = "lenient::number")]
    to_x: Option<f64>,
    #[serde(default, deserialize_with = "lenient::number")]
    to_y: Option<f64>,
    button: Option<Button>,
    /// Notches to scroll down; negative is up.
    #[serde(default, deserialize_with = "lenient::number")]
    amount: Option<f64>,
}

impl Tool for KeyboardType {
    const NAME: &'static str = "keyboard_type";
    const DESCRIPTION: &'static str =
        "Type text where the focus is. What changed, and a new observation, follow.";
    const ACCESS: Access = Access::Acts;
    const AGENTS: &'static [Agent] = BACKGROUND;
    const TIMEOUT: Duration = TIMEOUT;
    type Arguments = TypeArgs;

    async fn run(&self, args: TypeArgs, context: CallContext) -> Result<ToolReply, ToolError> {
        let TypeArgs { observation_id, text, secret } = args;
        if text.is_empty() {
            return Err(ToolError::BadArguments("text: it must not be empty".into()));
        }
        perform(&self.0, InputAction::Type { text, is_secret: secret }, &observation_id, context).await
    }
}

impl Tool for KeyboardPress {
    const NAME: &'static str = "keyboard_press";
    const DESCRIPTION: &'static str = "Press keys or shortcuts. What changed, and a new observation, follow.";
    const ACCESS: Access = Access::Acts;
    const AGENTS: &'static [Agent] = BACKGROUND;
    const TIMEOUT: Duration = TIMEOUT;
    type Arguments = PressArgs;

    async fn run(&self, args: PressArgs, context: CallContext) -> Result<ToolReply, ToolError> {
        if !(1..=MAX_CHORDS).contains(&args.keys.len()) {
            return Err(ToolError::BadArguments(format!("keys: there must be 1 to {MAX_CHORDS}")));
        }
        perform(&self.0, InputAction::Press(args.keys), &args.observation_id, context).await
    }
}

impl Tool for Pointer {
    const NAME: &'static str = "pointer";
    const DESCRIPTION: &'static str = "Move, click, drag or scroll, at some visible text or at x and y. What \
        changed, and a new observation, follow. Firmware often has no pointer.";
    const ACCESS: Access = Access::Acts;
    const AGENTS: &'static [Agent] = BACKGROUND;
    const TIMEOUT: Duration = TIMEOUT;
    type Arguments = PointerArgs;

    fn is_offered(&self) -> bool {
        self.0.config.pointer
    }

    async fn run(&self, args: PointerArgs, context: CallContext) -> Result<ToolReply, ToolError> {
        let PointerArgs { observation_id, action, text, x, y, to_text, to_x, to_y, button, amount } = args;
        let request =
            PointerRequest { action, text, x, y, to_text, to_x, to_y, button, amount, observation_id: None };
        let (gesture, at) = request.into_gesture().map_err(|why| ToolError::BadArguments(why.to_string()))?;
        perform(&self.0, InputAction::Point { gesture, at }, &observation_id, context).await
    }
}

async fn perform(
    control: &Control,
    action: InputAction,
    observation_id: &ObservationId,
    context: CallContext,
) -> Result<ToolReply, ToolError> {
    context.progress.report(format!("About to {action}"));
    let began = Timestamp::now();
    let result = control.perform(&action, observation_id, context.caller.task(), context.audience).await?;
    let mut output = ToolOutput::new(&result, Provenance::from_screen_since(began));
    output.screen_changed = Some(result.screen_changed);
    output.before_and_after = result.images;
    Ok(ToolReply::Chained(output, observe_again(&context.caller)))
}
