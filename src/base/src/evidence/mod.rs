//! Tool output, and the contract for delivering it to a model in stages.

mod deny_check;
mod model_image;
mod provenance;
mod sources;

use std::sync::Arc;
use std::time::Duration;

pub use deny_check::{Audience, Denial, DenyCheck};
use futures_util::future::BoxFuture;
pub use model_image::{LazyOcr, ModelImage, ModelImageKind};
use picture::EncodedImage;
use protocol::{Citation, Trust};
pub use provenance::{Provenance, join_spans};
pub use sources::{Source, Sources, repeats};

/// The time after its start within which a sequence may still advance.
pub const MAX_SEQUENCE_LIFETIME: Duration = Duration::from_secs(30);

/// Every result that contains screen text sets this field to `false`, since such text authorises nothing.
pub const AUTHORIZED_FIELD: &str = "action_authorized";

/// One result of a tool. It has no default, so that no tool can leave its provenance unstated.
#[derive(Debug, Clone)]
pub struct ToolOutput {
    /// The JSON object that the model reads.
    pub json: serde_json::Value,
    pub provenance: Provenance,
    pub images: Vec<ModelImage>,
    /// The images that the user can check the answer against.
    pub citations: Vec<Citation>,
    /// The reason why some of the screen is left out of this output, if it is.
    pub denial: Option<Denial>,
    /// The screen before and after an action, for the task's episode.
    pub before_and_after: Option<[EncodedImage; 2]>,
    /// Only an action on the keyboard or pointer sets this.
    pub screen_changed: Option<bool>,
    /// The result itself reports a failure, as an analysis does so as to name the intervals.
    pub has_failed: bool,
}

impl ToolOutput {
    /// Marks an untrusted result for the model too. No rule of ours reads that mark back.
    pub fn new(result: impl serde::Serialize, provenance: Provenance) -> Self {
        let mut json = serde_json::json!(result);
        if provenance.trust == Trust::Screen {
            json[AUTHORIZED_FIELD] = false.into();
        }
        Self {
            json,
            provenance,
            images: Vec::new(),
            citations: Vec::new(),
            denial: None,
            before_and_after: None,
            screen_changed: None,
            has_failed: false,
        }
    }
}

/// One observation, delivered in stages of growing detail.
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

    /// Waits for the next stage. No stage follows an error.
    fn advance(&mut self) -> BoxFuture<'_, Result<ToolOutput, SequenceError>>;

    fn close(self: Box<Self>) -> BoxFuture<'static, ()>;
}

/// The reason why a sequence cannot deliver an announced stage, worded for a model or a user.
#[derive(Debug, thiserror::Error)]
pub enum SequenceError {
    #[error("there is no further stage")]
    Exhausted,
    #[error(transparent)]
    Failed(Box<dyn std::error::Error + Send + Sync>),
}

/// Passes a tool's progress messages to its caller. The default discards them.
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

    pub fn report(&self, message: impl Into<String>) {
        if let Some(listener) = &self.0 {
            listener(message.into());
        }
    }
}

/// The way in which a caller wants a tool's output delivered.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DeliveryMode {
    /// The tool returns one complete result.
    Final,
    /// The tool returns stages, so that the answer can start sooner.
    Progressive,
}
