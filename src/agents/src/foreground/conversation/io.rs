//! What the conversation is told, and what it asks to have done.

use std::time::Duration;

use base::evidence::{DeliveryMode, DenyCheck};
use models::Message;
use protocol::{ChatEvent, ChatOutcome, ErrorInfo};
use speech::{Chime, SpeechPart, SpeechPosition};

use super::UpdateMessage;
use crate::foreground::history::{Exchange, History};
use crate::foreground::provider::{ProviderCommand, ProviderEvent, StepId};
use crate::foreground::tool_runner::ToolJob;
use crate::foreground::turn;
use crate::tasks::UpdatesPending;

#[derive(Debug, Clone)]
pub struct ConversationParams {
    pub response_timeout: Duration,
    pub idle_timeout: Duration,
    /// For the turns that the user speaks.
    pub delivery: DeliveryMode,
    pub tts_source: TtsSource,
    /// The names of the tools that do more than read.
    pub acting_tools: Vec<&'static str>,
}

/// Who turns the model's words into sound.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TtsSource {
    Local,
    Provider,
}

#[derive(Debug, Clone)]
pub struct TurnRequest {
    pub id: String,
    pub message: String,
    pub delivery: DeliveryMode,
    pub origin: TurnOrigin,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TurnOrigin {
    Typed,
    /// Typed, with the answer to be spoken.
    TypedAloud,
    Spoken,
    /// A press on a box that cannot hear.
    Button,
    /// Of tasks.
    TaskUpdate {
        is_aloud: bool,
    },
}

impl TurnOrigin {
    pub fn is_typed(self) -> bool {
        matches!(self, Self::Typed | Self::TypedAloud)
    }

    pub fn is_answered_aloud(self) -> bool {
        !matches!(self, Self::Typed | Self::TaskUpdate { is_aloud: false })
    }
}

#[derive(Debug, Clone)]
pub enum Input {
    Asked(TurnRequest),
    Steer {
        id: String,
        message: String,
    },
    Cancel {
        id: String,
    },
    Pressed(WakeAction),
    /// Fall silent, and close the microphone.
    Dismissed,
    /// The same, then say this.
    Announce(String),
    /// The ids of turns that have been deleted.
    Forget(Vec<String>),
    /// `end_conversation` was called.
    EndRequested,
    MicrophoneFailed(ErrorInfo),
    /// From the present session only.
    Provider(ProviderEvent),
    /// From an [`Effect::Work`].
    WorkDone(StepId, turn::Input),
    Progress(StepId, ChatEvent),
    /// How far the present speech has been heard.
    PlaybackPosition(SpeechPosition),
    PlaybackEnded,
    PlaybackFailed,
    /// What the task manager has queued.
    UpdatesPending(Option<UpdatesPending>),
    /// Must follow [`Effect::ResolveUpdates`] before any other input.
    UpdatesResolved(Option<UpdateMessage>),
    /// The deadline has come.
    Tick,
    /// Cancels every request, and each that comes later.
    Stop,
}

/// What a short press can do just now.
#[derive(Debug, Clone)]
pub enum WakeAction {
    Listen,
    /// With the id for its turn.
    ReadOut(String),
    /// Only say why not.
    Refuse(&'static str),
}

#[derive(Debug, Clone)]
pub enum Effect {
    Connect(History),
    /// Nothing more may be reported from that session.
    Disconnect,
    Send(ProviderCommand),

    /// For a tool or OCR. Each starts once the one before has stopped.
    Work(ToolJob),
    StopWork,
    /// A model is about to be asked this, so a router may guess its calls.
    Prefetch(TurnRequest),
    CloseSequence,

    /// Opens a speech if there is none.
    Say(SpeechPart),
    EndSpeech,
    StopPlayback,
    Chime(Chime),

    ClaimUpdates,
    ResolveUpdates,
    UpdatesDelivered,
    ReleaseUpdates,

    /// A request that did not come through the API.
    Register(TurnRequest),
    Start {
        id: String,
    },
    Emit {
        id: String,
        event: ChatEvent,
    },
    /// Comes exactly once for each request. `remembered` is what the history keeps after its question.
    Finish {
        id: String,
        outcome: ChatOutcome,
        remembered: Option<Vec<Message>>,
        /// Without it, only the question is stored.
        deny_check: DenyCheck,
    },
    UpdateQuestion {
        id: String,
        question: String,
    },
    /// Less was heard of it than had been written.
    Truncate(Exchange),
}
