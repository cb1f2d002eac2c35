//! Defines a watch's trigger and reaction, as the API, the tool and the database spell them.

use std::fmt;

use protocol::{ScreenName, word_enum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

word_enum! {
    #[derive(JsonSchema, ToSchema)]
    pub enum Trigger { TextAppears, TextGoes, Still, SignalLost }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reaction {
    #[default]
    Speak,
    Clip,
    Webhook,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WatchSpec {
    pub when: Trigger,
    /// For `text_appears` and `text_goes`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// For `still`: how long. The default is 10.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    /// The default is the first.
    #[serde(default)]
    #[schema(value_type = Option<String>)]
    pub screen: Option<ScreenName>,
    #[serde(default)]
    pub then: Reaction,
    /// The name of a `[[webhook]]` in the configuration.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub webhook: Option<String>,
    /// Otherwise the watch ends when it has fired.
    #[serde(default)]
    pub repeat: bool,
}

impl WatchSpec {
    /// Returns a sentence to speak when the watch fires.
    pub fn announcement(&self) -> String {
        let text = self.text.as_deref().unwrap_or_default();
        match self.when {
            Trigger::TextAppears => format!("\"{text}\" has appeared on the screen."),
            Trigger::TextGoes => format!("\"{text}\" has gone from the screen."),
            Trigger::Still => {
                format!("The screen has been still for {} seconds.", self.seconds.unwrap_or_default())
            }
            Trigger::SignalLost => "The screen's signal has dropped.".into(),
        }
    }
}

impl fmt::Display for WatchSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.text.as_deref().unwrap_or_default();
        let screen = self.screen.as_deref().unwrap_or_default();
        f.write_str(if self.repeat { "Whenever " } else { "When " })?;
        match self.when {
            Trigger::TextAppears => write!(f, "{text:?} appears on {screen}"),
            Trigger::TextGoes => write!(f, "{text:?} goes from {screen}"),
            Trigger::Still => write!(f, "{screen} stays still for {} s", self.seconds.unwrap_or_default()),
            Trigger::SignalLost => write!(f, "{screen} loses its signal"),
        }?;
        match self.then {
            Reaction::Speak => f.write_str(", say so"),
            Reaction::Clip => f.write_str(", keep the clip"),
            Reaction::Webhook => write!(f, ", call {}", self.webhook.as_deref().unwrap_or_default()),
        }
    }
}
