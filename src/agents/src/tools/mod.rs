//! The tools, each defined once and served alike to the agents, the API and the CLI.

mod analysis;
mod control;
mod conversation;
mod executor;
mod eyes;
mod handover;
mod history;
mod lenient;
mod memory;
mod registry;
mod replay;
mod router;
mod secrets;
mod tasks;
mod time;
mod vault;
mod watch;
mod workshop;

use std::time::Duration;

use base::evidence::{Clearance, Delivery, Evidence, EvidenceSequence, Progress, SequenceEnded, Source};
use base::store::StoreError;
use capture::ReplayError;
pub use executor::Executor;
use library::analysis::AnalysisError;
use library::memory::MemoryError;
use library::vault::VaultError;
use protocol::Seconds;
pub use registry::{Listing, Registry};
use schemars::JsonSchema;
use screen::eyes::EyesError;
use screen::watch::WatchError;
pub use secrets::Secrets;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
pub use workshop::{Workshop, registry};

use crate::control::ControlError;
use crate::tasks::{Run, TaskError};

/// The usual bound on one call, and on each further stage.
pub const TIMEOUT: Duration = Duration::from_secs(30);
pub const REPLAY: &str = replay::ComputerReplay::NAME;
pub const HISTORY: &str = history::SearchTimeline::NAME;
pub const VIDEO_ANALYZER: &str = analysis::VideoAnalyzer::NAME;
pub const END_CONVERSATION: &str = conversation::EndConversation::NAME;

pub trait Tool: Send + Sync + 'static {
    const NAME: &'static str;
    /// Written for a model.
    const DESCRIPTION: &'static str;
    const ACCESS: Access;
    const AGENTS: &'static [Agent];
    const TIMEOUT: Duration = TIMEOUT;
    const GIST: Gist = Gist::NotWorthGuessing;
    /// The schema is derived from this type, doc comments included.
    type Arguments: DeserializeOwned + JsonSchema + Send;

    /// While it is not, it is left out of every list, but still answers a call.
    fn is_offered(&self) -> bool {
        true
    }

    fn run(
        &self,
        arguments: Self::Arguments,
        context: Context,
    ) -> impl Future<Output = Result<Output, ToolError>> + Send;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Reads,
    Acts,
}

/// Which arguments decide a reading tool's result, so that a [router]'s call can stand in for another.
#[derive(Clone, Copy)]
pub enum Gist {
    NotWorthGuessing,
    Except(&'static [&'static str]),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Agent {
    Foreground,
    Background,
}

const BOTH_AGENTS: &[Agent] = &[Agent::Foreground, Agent::Background];

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

#[derive(Debug, Clone)]
pub enum Caller {
    /// Of the token, who may use every tool.
    Holder,
    Foreground,
    /// The foreground, while it gives news that nobody has asked for.
    Herald,
    Task(Run),
}

impl Caller {
    fn agent(&self) -> Option<Agent> {
        match self {
            Self::Holder => None,
            Self::Foreground | Self::Herald => Some(Agent::Foreground),
            Self::Task(_) => Some(Agent::Background),
        }
    }

    fn task(&self) -> Option<&Run> {
        if let Self::Task(run) = self { Some(run) } else { None }
    }
}

#[derive(Debug, Clone)]
pub struct Context {
    pub caller: Caller,
    /// Of the least trusted words that the caller has read.
    pub source: Source,
    /// Of all that the caller has seen of the screen.
    pub clearance: Clearance,
    pub delivery: Delivery,
    pub progress: Progress,
}

impl Context {
    /// Not a model's, so no picture is looked at. An MCP client holds the token too, but is a model.
    fn is_the_owners_own(&self) -> bool {
        matches!(self.caller, Caller::Holder) && self.source == Source::User
    }

    pub fn of_holder() -> Self {
        Self {
            caller: Caller::Holder,
            source: Source::User,
            clearance: Clearance::default(),
            delivery: Delivery::Final,
            progress: Progress::default(),
        }
    }
}

pub enum Output {
    Done(Evidence),
    /// With [`Delivery::Final`], of one stage.
    Staged(Box<dyn EvidenceSequence>),
    /// The registry adds the follow-up's result, and gives both as `Done`.
    Chained(Evidence, FollowUp),
}

/// A call that saves the model a step. It is made only if its tool does nothing but read.
pub struct FollowUp {
    tool: &'static str,
    arguments: Value,
}

impl Output {
    fn facts(facts: Value) -> Self {
        Self::Done(Evidence::of_facts(facts))
    }

    /// For a call with [`Delivery::Final`].
    pub async fn complete(self) -> Result<Evidence, ToolError> {
        match self {
            Self::Done(evidence) | Self::Chained(evidence, _) => Ok(evidence),
            Self::Staged(mut sequence) => Ok(within(TIMEOUT, sequence.advance()).await??),
        }
    }
}

/// An analysis says so in its result, which also names the intervals.
pub fn has_failed(tool: &str, facts: &Value) -> bool {
    tool == VIDEO_ANALYZER && facts["state"] == "failed"
}

pub async fn within<T>(limit: Duration, work: impl Future<Output = T>) -> Result<T, ToolError> {
    tokio::time::timeout(limit, work).await.map_err(|_| ToolError::TimedOut(limit))
}

/// Each message tells a model what to do differently.
#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    #[error("there is no tool '{name}'; the tools are: {known}")]
    Unknown { name: String, known: String },
    #[error("{0}")]
    BadArguments(String),
    #[error("{0}")]
    Refused(&'static str),
    #[error("the tool gave no result within {}", Seconds(*.0))]
    TimedOut(Duration),
    #[error("the user did not confirm it in time")]
    Unconfirmed,
    #[error("the tool crashed")]
    Crashed,
    #[error(transparent)]
    Analysis(#[from] AnalysisError),
    #[error(transparent)]
    Control(#[from] ControlError),
    #[error(transparent)]
    Eyes(#[from] EyesError),
    #[error(transparent)]
    Watch(#[from] WatchError),
    #[error(transparent)]
    Memory(#[from] MemoryError),
    #[error(transparent)]
    Task(#[from] TaskError),
    #[error(transparent)]
    Vault(#[from] VaultError),
    #[error(transparent)]
    Replay(#[from] ReplayError),
    #[error(transparent)]
    Sequence(#[from] SequenceEnded),
    #[error(transparent)]
    Store(#[from] StoreError),
}
