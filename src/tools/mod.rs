//! The tools, each defined once and served alike to the agents, the API and the CLI.

mod conversation;
mod lenient;
mod registry;
mod replay;
mod time;

use std::sync::Arc;
use std::time::Duration;

pub use registry::Registry;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Notify;

use crate::evidence::{Delivery, Evidence, EvidenceSequence, Progress, SequenceEnded};
use crate::replay::{Replay, ReplayError};
use crate::speech::Volume;
use crate::store::StoreError;

/// The bound on one call, and on each further stage.
pub const TIMEOUT: Duration = Duration::from_secs(30);
pub const REPLAY: &str = replay::ComputerReplay::NAME;
pub const END_CONVERSATION: &str = conversation::EndConversation::NAME;

/// `farewell` is told whenever the conversation is asked to end.
pub fn registry(replay: Arc<Replay>, volume: Volume, farewell: Arc<Notify>) -> Registry {
    Registry::default()
        .with(time::CurrentTime)
        .with(replay::ComputerReplay(replay))
        .with(conversation::AudioVolume(volume))
        .with(conversation::EndConversation(farewell))
}

pub trait Tool: Send + Sync + 'static {
    const NAME: &'static str;
    /// Written for a model.
    const DESCRIPTION: &'static str;
    const ACCESS: Access;
    const AGENTS: &'static [Agent];
    /// The schema is derived from this type, doc comments included.
    type Arguments: DeserializeOwned + JsonSchema + Send;

    fn run(
        &self,
        arguments: Self::Arguments,
        context: Context,
    ) -> impl Future<Output = Result<Output, ToolError>> + Send;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Reads,
    Acts,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Agent {
    Foreground,
    Background,
}

const BOTH_AGENTS: &[Agent] = &[Agent::Foreground, Agent::Background];

pub struct Context {
    /// `None` is the token's holder, who may use every tool.
    pub agent: Option<Agent>,
    pub delivery: Delivery,
    pub progress: Progress,
}

pub enum Output {
    Done(Evidence),
    /// With [`Delivery::Final`], of one stage.
    Staged(Box<dyn EvidenceSequence>),
}

/// Each message tells a model what to do differently.
#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    #[error("there is no tool '{name}'; the tools are: {known}")]
    Unknown { name: String, known: String },
    #[error("{0}")]
    BadArguments(String),
    #[error("the tool gave no result within {} s", TIMEOUT.as_secs())]
    TimedOut,
    #[error(transparent)]
    Replay(#[from] ReplayError),
    #[error(transparent)]
    Sequence(#[from] SequenceEnded),
    #[error(transparent)]
    Store(#[from] StoreError),
}
