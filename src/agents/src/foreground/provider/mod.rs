//! Whoever hears the user and answers, behind one interface: [`ProviderCommand`]s go in, [`ProviderEvent`]s come out.
//!
//! A provider never answers on its own authority. It reports that the user has said something, and
//! gives output only for a [`StepRequest`] that it was asked to take.

mod hosted;
mod local;

use std::sync::Arc;
use std::time::Duration;

use base::config;
use base::config::VoiceConfig;
use base::evidence::DenyCheck;
use hosted::HostedProvider;
#[cfg(feature = "testing")]
pub use hosted::fuzz;
use local::LocalProvider;
use models::{Message, Models, Reply, TextOnlyRenderer};
use protocol::ErrorInfo;
use screen::eyes::Eyes;
use speech::{AudioBlock, Stt};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::history::History;
use super::spoken_errors;
use super::turn::ModelFailure;
use crate::tools::Registry;

/// Twenty seconds of sound, which is more than connecting may take: no word is lost to it.
const MAX_QUEUED_COMMANDS: usize = 2048;
const MAX_QUEUED_EVENTS: usize = 64;

/// Names one step or piece of work, so that what comes of it too late is known for stale.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct StepId(pub u64);

#[derive(Debug, Clone)]
pub enum ProviderCommand {
    /// The user is about to speak.
    Listen,
    Audio(Box<AudioBlock>),
    /// The microphone has closed. Forget what was half said.
    StopListening,
    /// The history has changed.
    SetHistory(History),
    Step(StepRequest),
    /// Always answered by [`ProviderEvent::Cancelled`], unless the session closes.
    Cancel,
    /// Only this much of a step's sound was heard.
    Truncate {
        step: StepId,
        heard: Duration,
    },
}

/// One reply of the model, to the turn so far.
#[derive(Debug, Clone)]
pub struct StepRequest {
    pub step_id: StepId,
    pub request: String,
    pub question: String,
    pub transcript: Vec<Message>,
    pub needs_screen: bool,
    pub is_aloud: bool,
}

#[derive(Debug, Clone)]
pub enum ProviderEvent {
    Ready,
    Closed(ErrorInfo),
    SpeechStarted,
    /// What began was not speech after all.
    NoSpeech,
    /// What was said cannot be made out.
    SttFailed(ErrorInfo),
    /// The user has finished. `id` becomes their request's, and `text` may follow later.
    Utterance {
        id: String,
        text: String,
    },
    Transcribed {
        id: String,
        text: String,
    },
    Step(StepId, StepOutput),
    /// The provider has broken off its response, because the user spoke.
    Interrupted,
    /// The ids of calls whose results it no longer wants.
    CallsWithdrawn(Vec<String>),
    Cancelled,
}

/// A step ends with one of the last three.
#[derive(Debug, Clone)]
pub enum StepOutput {
    /// The screen's text goes with the question.
    Grounded(DenyCheck),
    Text(String),
    /// At the rate of the box's voice.
    Audio(Vec<i16>),
    Replied(Reply),
    /// The question needs the screen, and this model cannot ask for it.
    NoTools,
    Failed(ModelFailure),
}

pub enum Provider {
    Local(Arc<LocalProvider>),
    Hosted(Arc<HostedProvider>),
}

/// Dropping it closes its connections.
pub struct ProviderSession {
    commands: mpsc::Sender<ProviderCommand>,
    events: mpsc::Receiver<ProviderEvent>,
    _task: AbortOnDropHandle<()>,
}

/// The provider's side of a [`ProviderSession`].
struct SessionChannel {
    commands: mpsc::Receiver<ProviderCommand>,
    events: mpsc::Sender<ProviderEvent>,
}

impl Provider {
    pub fn new(
        voice: &VoiceConfig,
        models: Option<Models>,
        stt: Option<Arc<Stt>>,
        tools: Arc<Registry>,
        eyes: Arc<Eyes>,
    ) -> Self {
        let narrator = TextOnlyRenderer::new(models.clone());
        match voice.provider.clone() {
            config::ProviderConfig::Local => Self::Local(Arc::new(LocalProvider {
                models,
                stt,
                tools,
                eyes,
                end_of_turn: voice.end_of_turn,
            })),
            config::ProviderConfig::OpenAi(config) => {
                Self::Hosted(Arc::new(HostedProvider::openai(config, tools, eyes, narrator)))
            }
            config::ProviderConfig::Gemini(config) => {
                Self::Hosted(Arc::new(HostedProvider::gemini(config, tools, eyes, narrator)))
            }
        }
    }

    pub fn has_stt(&self) -> bool {
        !matches!(self, Self::Local(local) if local.stt.is_none())
    }

    pub fn connect(&self, history: History) -> ProviderSession {
        let ((commands, given), (made, events)) =
            (mpsc::channel(MAX_QUEUED_COMMANDS), mpsc::channel(MAX_QUEUED_EVENTS));
        let channel = SessionChannel { commands: given, events: made };
        let task = match self {
            Self::Local(local) => tokio::spawn(Arc::clone(local).run_session(history, channel)),
            Self::Hosted(hosted) => tokio::spawn(Arc::clone(hosted).run_session(history, channel)),
        };
        ProviderSession { commands, events, _task: AbortOnDropHandle::new(task) }
    }
}

impl ProviderSession {
    /// Never waits. A session that has ended says why in [`Self::next`].
    pub fn send(&self, command: ProviderCommand) -> Result<(), ErrorInfo> {
        match self.commands.try_send(command) {
            Err(mpsc::error::TrySendError::Full(_)) => {
                Err(ErrorInfo::new(spoken_errors::PROVIDER_FAILED, "the session is stuck"))
            }
            _ => Ok(()),
        }
    }

    pub async fn next(&mut self) -> ProviderEvent {
        let lost = || {
            ProviderEvent::Closed(ErrorInfo::new(
                "internal",
                "the session was lost; the service's log says why",
            ))
        };
        self.events.recv().await.unwrap_or_else(lost)
    }
}

impl SessionChannel {
    async fn emit(&self, event: ProviderEvent) {
        // Nobody listens only when this task is about to be aborted.
        let _ = self.events.send(event).await;
    }
}
