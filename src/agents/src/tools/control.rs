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
    Button, CONSENT_TIMEOUT, Control, InputAction, MAX_CHORDS, PointerAction, PointerRequest, Repeat,
};

const BACKGROUND: &[Agent] = &[Agent::Background];
/// This allows for the wait for consent and for a hazard's yes, and for the longest text, menu or repetition.
const TIMEOUT: Duration = CONSENT_TIMEOUT.saturating_mul(2).saturating_add(Duration::from_secs(600));
const MAX_REPEAT_SECONDS: f64 = 300.0;

pub struct KeyboardType(pub Arc<Control>);
pub struct KeyboardPress(pub Arc<Control>);
pub struct Pointer(pub Arc<Control>);
pub struct SelectItem(pub Arc<Control>);
pub struct PressUntil(pub Arc<Control>);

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
    action: PointerAction,
    /// From the latest observation.
    #[schemars(with = "String")]
    observation_id: ObservationId,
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

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SelectArgs {
    /// From the latest observation.
    #[schemars(with = "String")]
    observation_id: ObservationId,
    /// The item's name. It may be further down the list than is shown.
    text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PressUntilArgs {
    /// From the latest observation.
    #[schemars(with = "String")]
    observation_id: ObservationId,
    /// Such as f2, escape or delete. Not enter, space or a letter.
    key: String,
    /// Stop when these whole words are on the screen.
    text: String,
    /// How long to try at most, from 1 to 300.
    #[serde(default, deserialize_with = "lenient::number")]
    seconds: Option<f64>,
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

impl Tool for SelectItem {
    const NAME: &'static str = "select_item";
    const DESCRIPTION: &'static str = "Move a menu's selection to a named row, tab or button with the arrow keys. It \
        never presses enter. `met` says whether the item is selected, and a new observation follows.";
    const ACCESS: Access = Access::Acts;
    const AGENTS: &'static [Agent] = BACKGROUND;
    const TIMEOUT: Duration = TIMEOUT;
    type Arguments = SelectArgs;

    async fn run(&self, args: SelectArgs, context: CallContext) -> Result<ToolReply, ToolError> {
        perform(&self.0, InputAction::Select(args.text), &args.observation_id, context).await
    }
}

impl Tool for PressUntil {
    const NAME: &'static str = "press_until";
    const DESCRIPTION: &'static str = "Press one key again and again until some text appears, as for a firmware's \
        setup while the computer starts. `met` says whether it appeared, and a new observation follows.";
    const ACCESS: Access = Access::Acts;
    const AGENTS: &'static [Agent] = BACKGROUND;
    const TIMEOUT: Duration = TIMEOUT;
    type Arguments = PressUntilArgs;

    async fn run(&self, args: PressUntilArgs, context: CallContext) -> Result<ToolReply, ToolError> {
        let PressUntilArgs { observation_id, key, text, seconds } = args;
        let timeout = seconds.map(|it| Duration::from_secs_f64(it.clamp(1.0, MAX_REPEAT_SECONDS)));
        let timeout = timeout.unwrap_or(Repeat::DEFAULT_TIMEOUT);
        let repeat = Repeat { until: text, every: Repeat::DEFAULT_EVERY, timeout };
        perform(&self.0, InputAction::PressUntil { key, repeat }, &observation_id, context).await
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
    output.has_failed = result.problem.is_some();
    output.before_and_after = result.images;
    Ok(ToolReply::Chained(output, observe_again(&context.caller)))
}
