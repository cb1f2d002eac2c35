//! The keyboard and the pointer.

use std::sync::Arc;
use std::time::Duration;

use base::evidence;
use base::evidence::Evidence;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::eyes::look_again;
use super::{Access, Agent, Context, Output, Tool, ToolError, lenient};
use crate::control::{Act, Button, CONSENT_PATIENCE, Control, Gesture, Spot};

const BACKGROUND: &[Agent] = &[Agent::Background];
/// With time to type the longest text.
const TIMEOUT: Duration = CONSENT_PATIENCE.saturating_add(Duration::from_secs(300));
const MOST_CHORDS: usize = 64;
const MOST_NOTCHES: f64 = 30.0;

pub struct Type(pub Arc<Control>);
pub struct Press(pub Arc<Control>);
pub struct Pointer(pub Arc<Control>);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Typing {
    /// From the latest observation.
    observation_id: String,
    /// A line end is typed as Enter.
    text: String,
    /// True for a password, which is then kept out of every record.
    #[serde(default, deserialize_with = "lenient::flag")]
    secret: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pressing {
    /// From the latest observation.
    observation_id: String,
    /// Pressed one after another, such as ["down", "enter"] or ["ctrl+alt+delete"].
    #[serde(deserialize_with = "lenient::names")]
    keys: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pointing {
    /// From the latest observation.
    observation_id: String,
    action: Verb,
    /// Visible text to aim at, in place of x and y.
    #[serde(default)]
    #[schemars(with = "String", skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    /// In the screen's pixels.
    #[serde(default, deserialize_with = "lenient::number")]
    #[schemars(with = "f64", skip_serializing_if = "Option::is_none")]
    x: Option<f64>,
    #[serde(default, deserialize_with = "lenient::number")]
    #[schemars(with = "f64", skip_serializing_if = "Option::is_none")]
    y: Option<f64>,
    /// Where a drag ends, in place of to_x and to_y.
    #[serde(default)]
    #[schemars(with = "String", skip_serializing_if = "Option::is_none")]
    to_text: Option<String>,
    #[serde(default, deserialize_with = "lenient::number")]
    #[schemars(with = "f64", skip_serializing_if = "Option::is_none")]
    to_x: Option<f64>,
    #[serde(default, deserialize_with = "lenient::number")]
    #[schemars(with = "f64", skip_serializing_if = "Option::is_none")]
    to_y: Option<f64>,
    #[serde(default)]
    #[schemars(with = "Button", skip_serializing_if = "Option::is_none")]
    button: Option<Button>,
    /// Notches to scroll down; negative is up.
    #[serde(default, deserialize_with = "lenient::number")]
    #[schemars(with = "f64", skip_serializing_if = "Option::is_none")]
    amount: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Verb {
    Move,
    Click,
    DoubleClick,
    Drag,
    Scroll,
}

impl Tool for Type {
    const NAME: &'static str = "keyboard_type";
    const DESCRIPTION: &'static str =
        "Type text where the focus is. What changed, and a new observation, follow.";
    const ACCESS: Access = Access::Acts;
    const AGENTS: &'static [Agent] = BACKGROUND;
    const TIMEOUT: Duration = TIMEOUT;
    type Arguments = Typing;

    async fn run(
        &self,
        Typing { observation_id, text, secret }: Typing,
        context: Context,
    ) -> Result<Output, ToolError> {
        if text.is_empty() {
            return Err(ToolError::BadArguments("text: it must not be empty".into()));
        }
        perform(&self.0, Act::Type { text, is_secret: secret }, &observation_id, context).await
    }
}

impl Tool for Press {
    const NAME: &'static str = "keyboard_press";
    const DESCRIPTION: &'static str = "Press keys or shortcuts. What changed, and a new observation, follow.";
    const ACCESS: Access = Access::Acts;
    const AGENTS: &'static [Agent] = BACKGROUND;
    const TIMEOUT: Duration = TIMEOUT;
    type Arguments = Pressing;

    async fn run(
        &self,
        Pressing { observation_id, keys }: Pressing,
        context: Context,
    ) -> Result<Output, ToolError> {
        if !(1..=MOST_CHORDS).contains(&keys.len()) {
            return Err(ToolError::BadArguments(format!("keys: there must be 1 to {MOST_CHORDS}")));
        }
        perform(&self.0, Act::Press(keys), &observation_id, context).await
    }
}

impl Tool for Pointer {
    const NAME: &'static str = "pointer";
    const DESCRIPTION: &'static str = "Move, click, drag or scroll, at some visible text or at x and y. What \
        changed, and a new observation, follow. Firmware often has no pointer.";
    const ACCESS: Access = Access::Acts;
    const AGENTS: &'static [Agent] = BACKGROUND;
    const TIMEOUT: Duration = TIMEOUT;
    type Arguments = Pointing;

    fn is_offered(&self) -> bool {
        self.0.config.pointer
    }

    async fn run(&self, pointing: Pointing, context: Context) -> Result<Output, ToolError> {
        let Pointing { observation_id, action, text, x, y, to_text, to_x, to_y, button, amount } = pointing;
        let button = button.unwrap_or_default();
        let gesture = match action {
            Verb::Move => Gesture::Move,
            Verb::Click => Gesture::Click { button, times: 1 },
            Verb::DoubleClick => Gesture::Click { button, times: 2 },
            Verb::Drag => Gesture::Drag { button, end: spot(to_text, to_x, to_y, "to_")? },
            Verb::Scroll => {
                Gesture::Scroll(amount.unwrap_or(3.0).clamp(-MOST_NOTCHES, MOST_NOTCHES).round() as i16)
            }
        };
        perform(&self.0, Act::Point { gesture, at: spot(text, x, y, "")? }, &observation_id, context).await
    }
}

fn spot(text: Option<String>, x: Option<f64>, y: Option<f64>, prefix: &str) -> Result<Spot, ToolError> {
    let text = text.filter(|text| !text.trim().is_empty());
    // Models fill in every field, so zeros beside a text do not mean the corner.
    let point = x.zip(y).filter(|&point| point != (0.0, 0.0) || text.is_none());
    let spot = point.map(|(x, y)| Spot::At(x, y)).or(text.map(Spot::Text));
    spot.ok_or_else(|| {
        ToolError::BadArguments(format!("give `{prefix}text`, or `{prefix}x` and `{prefix}y`"))
    })
}

async fn perform(
    control: &Control,
    act: Act,
    observation_id: &str,
    context: Context,
) -> Result<Output, ToolError> {
    context.progress.report(format!("About to {act}"));
    let aftermath = control.perform(&act, observation_id, context.caller.task()).await?;
    let mut evidence = Evidence::of_facts(json!(aftermath));
    evidence.facts[evidence::AUTHORIZED] = false.into();
    (evidence.before_and_after, evidence.clearance) = (aftermath.pictures, aftermath.clearance);
    Ok(Output::Chained(evidence, look_again(&context.caller)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_that_was_only_filled_in_is_no_target() {
        let aimed = |text: &str, at: Option<f64>| spot(Some(text.into()), at, at, "").ok();
        assert_eq!(aimed("Save", Some(0.0)), Some(Spot::Text("Save".into())));
        assert_eq!(aimed("Save", Some(7.0)), Some(Spot::At(7.0, 7.0)));
        assert_eq!(aimed("", Some(0.0)), Some(Spot::At(0.0, 0.0)));
        assert_eq!(aimed(" ", None), None);
    }
}
