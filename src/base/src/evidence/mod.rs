//! What a tool shows a model, and the contract for showing it in stages.

mod deny_check;
mod model_image;

use std::sync::Arc;
use std::time::Duration;

pub use deny_check::DenyCheck;
use futures_util::future::BoxFuture;
pub use model_image::{LazyOcr, ModelImage, ModelImageKind};
use protocol::Citation;

use crate::picture::EncodedImage;

/// How long after it began a sequence may still advance.
pub const MAX_SEQUENCE_LIFETIME: Duration = Duration::from_secs(30);

/// Every result that holds words from the screen sets this field to `false`: they authorise nothing.
pub const AUTHORIZED_FIELD: &str = "action_authorized";

/// Whose words a model has read. The screen's count for less, so the greater of two prevails.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Trust {
    #[default]
    User,
    Screen,
}

impl Trust {
    /// Of a tool's result or a notice, as text. Text that merely mentions the mark errs on the safe side.
    pub fn from_text(text: &str) -> Self {
        if text.contains(AUTHORIZED_FIELD) { Self::Screen } else { Self::User }
    }
}

/// One result of a tool.
#[derive(Debug, Clone, Default)]
pub struct ToolOutput {
    /// What the model reads: a JSON object.
    pub json: serde_json::Value,
    /// What the model sees.
    pub images: Vec<ModelImage>,
    /// What the user is given, to check the answer by.
    pub citations: Vec<Citation>,
    /// Whether any of it may be stored.
    pub deny_check: DenyCheck,
    /// Of an action, for its task's episode.
    pub before_and_after: Option<[EncodedImage; 2]>,
}

impl ToolOutput {
    pub fn from_json(json: serde_json::Value) -> Self {
        Self { json, ..Self::default() }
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
/// - its work ends by itself within [`MAX_SEQUENCE_LIFETIME`], even if nobody asks for another stage;
/// - dropping it stops that work, and [`close`](Self::close) also waits until it has stopped.
pub trait EvidenceSequence: Send {
    fn has_next(&self) -> bool;

    /// Waits for the next stage. After an error there is no other.
    fn advance(&mut self) -> BoxFuture<'_, Result<ToolOutput, SequenceError>>;

    fn close(self: Box<Self>) -> BoxFuture<'static, ()>;
}

/// Why a sequence cannot give the stage that it announced, in words for a model or a user.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SequenceError(pub String);

/// Where a tool says what it is doing, for whoever is waiting. By default nobody listens.
#[derive(Clone, Default)]
pub struct ProgressReporter(Option<Arc<dyn Fn(String) + Send + Sync>>);

impl std::fmt::Debug for ProgressReporter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Progress")
    }
}

impl ProgressReporter {
    pub fn new(listener: impl Fn(String) + Send + Sync + 'static) -> Self {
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
pub enum DeliveryMode {
    /// One complete result.
    Final,
    /// In stages, so that the first words of the answer come sooner.
    Progressive,
}
