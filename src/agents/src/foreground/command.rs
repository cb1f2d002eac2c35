//! `/eyes` and its forms: messages that the box answers by itself.

use base::config::Settings;
use screen::eyes::{Eyes, EyesError, Rung, quote};
use serde_json::Value;

use super::ocr_answer::OcrAnswer;

const USAGE: &str = "/eyes reads the screen, /eyes vlm has the vision model describe it, /eyes off stops the timeline and \
    sending the screen's text with your questions, and /eyes on sends it again.";
const OFF: &str = "The timeline is off, and the screen's text no longer goes with your questions. The last minute is \
    still kept in memory; pause the box to stop that too.";
const ON: &str =
    "The screen's text goes with questions that point at it. `afterimage eyes start` starts the timeline.";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Command {
    Read,
    Describe,
    Off,
    On,
    Unknown,
}

impl Command {
    pub fn of(message: &str) -> Option<Self> {
        match message.to_lowercase().split_whitespace().take(3).collect::<Vec<_>>()[..] {
            ["/eyes"] | ["/eyes", "now" | "ocr"] => Some(Self::Read),
            ["/eyes", "vlm"] => Some(Self::Describe),
            ["/eyes", "off"] => Some(Self::Off),
            ["/eyes", "on"] => Some(Self::On),
            ["/eyes", ..] => Some(Self::Unknown),
            _ => None,
        }
    }

    /// Always answers, if only by saying why it cannot.
    pub async fn answer(self, eyes: &Eyes, settings: &Settings) -> OcrAnswer {
        let set = async |keys: &[&str], to: bool, done: &str| {
            let changed =
                settings.change(keys.iter().map(|key| (*key, Value::Bool(to))).collect::<Vec<_>>()).await;
            changed.map_or_else(|error| format!("Nothing was changed, because {error}."), |_| done.into())
        };
        let text = match self {
            _ if !eyes.is_enabled => format!("I cannot do that, because {}.", EyesError::Disabled),
            Self::Read | Self::Describe => match self.look(eyes).await {
                Ok(answer) => return answer,
                Err(error) => format!("I cannot see the screen, because {error}."),
            },
            Self::Off => set(&["eyes.grounding", "timeline.enabled"], false, OFF).await,
            Self::On => set(&["eyes.grounding"], true, ON).await,
            Self::Unknown => USAGE.into(),
        };
        OcrAnswer { text, ..OcrAnswer::default() }
    }

    async fn look(self, eyes: &Eyes) -> Result<OcrAnswer, EyesError> {
        let (observation, glance) = eyes.observe(None).await?;
        let (Some(view), Some(glance)) = (&observation.view, glance) else {
            return Ok(OcrAnswer { text: "The screen has no signal.".into(), ..OcrAnswer::default() });
        };
        let (picture, entry) = eyes.print(&observation, &glance).await?;
        let text = match (self, view.rung()) {
            (Self::Describe, _) => format!("The vision model sees: {}", eyes.describe(&picture, None).await?),
            _ if entry.text.is_empty() => "OCR finds no text on the screen. Try /eyes vlm.".into(),
            (_, Rung::Cache) => {
                format!("The screen, from text already read:{}", quote(&view.page, usize::MAX))
            }
            _ => format!("The screen, by OCR:{}", quote(&view.page, usize::MAX)),
        };
        Ok(OcrAnswer { text, entries: vec![entry], clearance: glance.present.clearance })
    }
}
