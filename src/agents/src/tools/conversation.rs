//! The conversation itself: how loud it is, and when it is over.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use speech::Volume;
use tokio::sync::Notify;

use super::{Access, Agent, Context, Nothing, Output, Tool, ToolError, lenient};

pub struct AudioVolume(pub Volume);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Loudness {
    /// The new volume, from 0 to 100. Leave it out to read the volume.
    #[serde(default, deserialize_with = "lenient::number")]
    #[schemars(with = "f64", skip_serializing_if = "Option::is_none")]
    volume: Option<f64>,
}

impl Tool for AudioVolume {
    const NAME: &'static str = "audio_volume";
    const DESCRIPTION: &'static str = "Read or set how loudly you speak.";
    const ACCESS: Access = Access::Acts;
    const AGENTS: &'static [Agent] = &[Agent::Foreground];
    type Arguments = Loudness;

    async fn run(&self, Loudness { volume }: Loudness, _: Context) -> Result<Output, ToolError> {
        if let Some(percent) = volume {
            self.0.set(percent.clamp(0.0, 100.0).round() as u8).await?;
        }
        Ok(Output::facts(json!({"volume": self.0.percent().await})))
    }
}

/// It only passes the wish on. The conversation ends itself, once its last words have been heard.
pub struct EndConversation(pub Arc<Notify>);

impl Tool for EndConversation {
    const NAME: &'static str = "end_conversation";
    const DESCRIPTION: &'static str =
        "Stop listening and go to standby, once the user says goodbye or needs nothing more.";
    const ACCESS: Access = Access::Acts;
    const AGENTS: &'static [Agent] = &[Agent::Foreground];
    type Arguments = Nothing;

    async fn run(&self, _: Nothing, _: Context) -> Result<Output, ToolError> {
        self.0.notify_one();
        Ok(Output::facts(json!({"standby": "after your farewell"})))
    }
}
