//! What a tool shows a model, and the contract for showing it in stages.

mod clearance;
mod exhibit;

use std::sync::Arc;
use std::time::Duration;

pub use clearance::Clearance;
pub use exhibit::{Exhibit, ExhibitKind, Wording};
use futures_util::future::BoxFuture;
use protocol::Entry;

use crate::picture::Encoded;

/// How long after it began a sequence may still advance.
pub const LIFETIME: Duration = Duration::from_secs(30);

/// Every result that holds words from the screen sets this field to `false`: they authorise nothing.
pub const AUTHORIZED: &str = "action_authorized";

/// Whose words a model has read. The screen's count for less, so the greater of two prevails.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    #[default]
    User,
    Screen,
}

impl Source {
    /// Of a tool's result or a notice, as text. Text that merely mentions the mark errs on the safe side.
    pub fn of(text: &str) -> Self {
        if text.contains(AUTHORIZED) { Self::Screen } else { Self::User }
    }
}

/// One result of a tool.
#[derive(Debug, Clone, Default)]
pub struct Evidence {
    /// What the model reads: a JSON object.
    pub facts: serde_json::Value,
    /// What the model sees.
    pub exhibits: Vec<Exhibit>,
    /// What the user is given, to check the answer by.
    pub entries: Vec<Entry>,
    /// Whether any of it may be stored.
    pub clearance: Clearance,
    /// Of an action, for its task's episode.
    pub before_and_after: Option<[Encoded; 2]>,
}

impl Evidence {
    pub fn of_facts(facts: serde_json::Value) -> Self {
        Self { facts, ..Self::default() }
    }
}

/// One observation, told in stages of growing detail.
///
/// A tool that adopts this returns the sequence at once, and prepares later stages while the model
/// answers from earlier ones. Whoever runs the turn issues each stage after the first as a new call
/// with the original name and arguments, so a model can neither steer a sequence nor widen it.
///
/// An implementation promises that:
/// - it has at least one stage;
/// - every stage describes the same observation, and says what it cannot establish;
/// - its work ends by itself within [`LIFETIME`], even if nobody asks for another stage;
/// - dropping it stops that work, and [`close`](Self::close) also waits until it has stopped.
pub trait EvidenceSequence: Send {
    fn has_next(&self) -> bool;

    /// Waits for the next stage. After an error there is no other.
    fn advance(&mut self) -> BoxFuture<'_, Result<Evidence, SequenceEnded>>;

    fn close(self: Box<Self>) -> BoxFuture<'static, ()>;
}

/// Why a sequence cannot give the stage that it announced, in words for a model or a user.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SequenceEnded(pub String);

/// Where a tool says what it is doing, for whoever is waiting. By default nobody listens.
#[derive(Clone, Default)]
pub struct Progress(Option<Arc<dyn Fn(String) + Send + Sync>>);

impl std::fmt::Debug for Progress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Progress")
    }
}

impl Progress {
    pub fn to(listener: impl Fn(String) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(listener)))
    }

    pub fn report(&self, doing: impl Into<String>) {
        if let Some(listener) = &self.0 {
            listener(doing.into());
        }
    }
}

/// How a caller wants a tool's evidence.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    /// One complete result.
    Final,
    /// In stages, so that the first words of the answer come sooner.
    Progressive,
}
