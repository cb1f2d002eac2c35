//! The `/eyes` commands, which the firmware answers without a chat model.

use base::config::Settings;
use base::evidence::{Audience, Provenance};
use protocol::ReadMethod;
use screen::eyes::{Eyes, EyesError, quote};
use serde_json::Value;

use super::ocr_answer::OcrAnswer;
use crate::tools::Caller;

const USAGE: &str = "/eyes reads the screen, /eyes vlm has the vision model describe it, /eyes off stops the timeline and \
    sending the screen's text with your questions, and /eyes on sends it again.";
const OFF_REPLY: &str = "The timeline is off, and the screen's text no longer goes with your questions. The last minute is \
    still kept in memory; pause the box to stop that too.";
const ON_REPLY: &str =
    "The screen's text goes with your questions. `afterimage eyes start` starts the timeline.";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SlashCommand {
    Read,
    Describe,
    Off,
    On,
    Unknown,
}

impl SlashCommand {
    pub fn parse(message: &str) -> Option<Self> {
        match message.to_lowercase().split_whitespace().take(3).collect::<Vec<_>>()[..] {
            ["/eyes"] | ["/eyes", "now" | "ocr"] => Some(Self::Read),
            ["/eyes", "vlm"] => Some(Self::Describe),
            ["/eyes", "off"] => Some(Self::Off),
            ["/eyes", "on"] => Some(Self::On),
            ["/eyes", ..] => Some(Self::Unknown),
            _ => None,
        }
    }

    /// Runs the command. If it fails, the answer says why.
    pub async fn answer(self, caller: &Caller, eyes: &Eyes, settings: &Settings) -> OcrAnswer {
        let set = async |keys: &[&str], to: bool, done: &str| {
            if let Err(refusal) = caller.check_may_act() {
                return format!("Nothing was changed, because {refusal}.");
            }
            let changed =
                settings.change(keys.iter().map(|key| (*key, Value::Bool(to))).collect::<Vec<_>>()).await;
            changed.map_or_else(|error| format!("Nothing was changed, because {error}."), |_| done.into())
        };
        let text = match self {
            _ if !eyes.is_enabled => format!("I cannot do that, because {}.", EyesError::Disabled),
            Self::Read | Self::Describe => {
                match self.read_screen(eyes, caller.audience_without_model()).await {
                    Ok(answer) => return answer,
                    Err(error) => format!("I cannot see the screen, because {error}."),
                }
            }
            Self::Off => set(&["eyes.grounding", "timeline.enabled"], false, OFF_REPLY).await,
            Self::On => set(&["eyes.grounding"], true, ON_REPLY).await,
            Self::Unknown => USAGE.into(),
        };
        OcrAnswer { text, ..OcrAnswer::default() }
    }

    async fn read_screen(self, eyes: &Eyes, audience: Audience) -> Result<OcrAnswer, EyesError> {
        let (observation, latest) = eyes.observe(None, audience).await?;
        let (Some(view), Some(latest)) = (&observation.view, latest) else {
            return Ok(OcrAnswer { text: "The screen has no signal.".into(), ..OcrAnswer::default() });
        };
        let (image, citation) = eyes.render(&observation, &latest).await?;
        let text = match (self, view.read_method()) {
            (Self::Describe, _) => {
                format!("The vision model sees: {}", eyes.describe(&latest, &image, None).await?)
            }
            _ if citation.text.is_empty() => "OCR finds no text on the screen. Try /eyes vlm.".into(),
            (_, ReadMethod::Cache) => {
                format!("The screen, from text already read:{}", quote(&view.page))
            }
            _ => format!("The screen, by OCR:{}", quote(&view.page)),
        };
        let provenance = Some(Provenance::from_screen_since(observation.at));
        Ok(OcrAnswer { text, citations: vec![citation], deny_check: latest.deny_check, provenance })
    }
}
