//! The inputs and effects of the conversation's state machine.

use std::time::Duration;

use base::evidence::{DeliveryMode, Provenance};
use base::messages::Messages;
use models::Message;
use protocol::{ChatEvent, ChatOutcome, ErrorInfo, RequestId};
use screen::replay::HeldFrame;
use speech::{Chime, SpeechPart, SpeechPosition};

use crate::foreground::history::{Exchange, History, Party};
use crate::foreground::provider::{ProviderCommand, ProviderEvent, StepId};
use crate::foreground::standpoint::Standpoint;
use crate::foreground::turn::{self, TurnJob};
use crate::tasks::UpdatesPending;
use crate::tools::{CallContext, Caller};

#[derive(Debug, Clone)]
pub struct ConversationParams {
    pub response_timeout: Duration,
    pub idle_timeout: Duration,
    /// The delivery mode of turns that do not come through the API.
    pub delivery: DeliveryMode,
    pub tts_source: TtsSource,
    /// The names of the tools that are not read-only.
    pub acting_tools: Vec<&'static str>,
    pub messages: Messages,
}

/// Either the box or the provider synthesises the model's speech.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TtsSource {
    Local,
    Provider,
}

#[derive(Debug, Clone)]
pub struct TurnRequest {
    pub id: RequestId,
    pub message: String,
    pub delivery: DeliveryMode,
    pub origin: TurnOrigin,
    /// The provenance of `message`, which a task update has from its tasks.
    pub provenance: Provenance,
    pub standpoint: Standpoint,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TurnOrigin {
    Typed,
    /// The request was typed, and its answer is to be spoken.
    TypedAloud,
    /// The request was typed by someone who may ask, but neither act nor confirm.
    AskOnly,
    Spoken,
    /// The button was pressed on a box that cannot take speech.
    Button,
    /// The box gives an update about tasks, unasked.
    TaskUpdate {
        is_aloud: bool,
    },
}

impl TurnOrigin {
    pub fn is_typed(self) -> bool {
        matches!(self, Self::Typed | Self::TypedAloud | Self::AskOnly)
    }

    pub fn is_answered_aloud(self) -> bool {
        !matches!(self, Self::Typed | Self::AskOnly | Self::TaskUpdate { is_aloud: false })
    }

    pub(crate) fn party(self) -> Party {
        if self == Self::AskOnly { Party::ChatToken } else { Party::Owner }
    }

    /// Returns the caller in whose name the turn's tools and commands run.
    pub(crate) fn caller(self) -> Caller {
        match self {
            Self::Typed | Self::TypedAloud | Self::Spoken | Self::Button => Caller::Foreground,
            Self::AskOnly => Caller::AskOnly,
            Self::TaskUpdate { .. } => Caller::Notification,
        }
    }

    /// Returns whether the owner made the request, so that it may wake a task or answer its question.
    pub(crate) fn is_owner(self) -> bool {
        self.caller().check_may_act().is_ok()
    }
}

#[derive(Debug, Clone)]
pub enum Input {
    Asked(TurnRequest),
    Steer {
        id: RequestId,
        message: String,
    },
    Cancel {
        id: RequestId,
    },
    Pressed(WakeAction),
    /// Stops playback and closes the microphone.
    Dismissed,
    /// Does what `Dismissed` does, and then says this text.
    Announce(String),
    /// The turns with these ids have been deleted.
    Forget(Vec<RequestId>),
    /// The tool results of these requests are no longer kept.
    Expire(Vec<RequestId>),
    /// `end_conversation` was called.
    EndRequested,
    MicrophoneFailed(ErrorInfo),
    /// The current session reports an event. Earlier sessions' events must not be passed in.
    Provider(ProviderEvent),
    /// An [`Effect::Work`] has finished.
    WorkDone(StepId, turn::Input),
    Progress(StepId, ChatEvent),
    /// Playback of the current speech has reached this position.
    PlaybackPosition(SpeechPosition),
    PlaybackEnded,
    PlaybackFailed,
    /// The task manager's queue of updates has changed.
    UpdatesPending(Option<UpdatesPending>),
    /// This must follow [`Effect::ResolveUpdates`] before any other input.
    UpdatesResolved(Option<UpdateMessage>),
    /// The deadline has come.
    Tick,
    /// Cancels every request, and each that comes later.
    Stop,
}

/// This says what a short press of the button can do at the moment.
#[derive(Debug, Clone)]
pub enum WakeAction {
    Listen,
    /// Reads out what last changed on the screen, in a turn with this id.
    ReadOut(RequestId),
    /// Only says why the box cannot listen.
    RefuseAsPaused,
}

/// The claimed updates that are still valid, ready to deliver.
#[derive(Debug, Clone)]
pub struct UpdateMessage {
    pub id: RequestId,
    /// The text for the model and the history.
    pub message: String,
    /// The text for the user, if the model gives none.
    pub fallback: String,
    pub provenance: Provenance,
    pub is_verbatim: bool,
    pub mode: OutputMode,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OutputMode {
    /// There is no speaker, or the box is paused.
    Text,
    Speech,
    /// The user can hear the update and answer it.
    Duplex,
}

/// Work for the tool runner, which answers with [`Input::WorkDone`].
#[derive(Debug, Clone)]
pub struct ToolJob {
    pub step_id: StepId,
    pub work: TurnJob,
    pub question: String,
    pub frame: Option<HeldFrame>,
    pub context: CallContext,
}

#[derive(Debug, Clone)]
pub struct FinishedRequest {
    pub id: RequestId,
    pub outcome: ChatOutcome,
    /// The history keeps these messages after the question.
    pub remembered: Option<Vec<Message>>,
    pub provenance: Provenance,
}

#[derive(Debug, Clone)]
pub enum Effect {
    Connect(History),
    /// Closes the session, which may report nothing more.
    Disconnect,
    Send(ProviderCommand),

    /// Runs a tool or OCR. Each job starts once the one before has stopped.
    Work(ToolJob),
    StopWork,
    /// A model is about to be asked this request, so the router may prefetch its calls.
    Prefetch(TurnRequest),
    CloseSequence,

    /// Plays this part, and starts playback if there is none.
    Say(SpeechPart),
    EndSpeech,
    StopPlayback,
    Chime(Chime),

    ClaimUpdates,
    ResolveUpdates,
    UpdatesDelivered,
    ReleaseUpdates,

    /// Registers a request that did not come through the API.
    Register(TurnRequest),
    Start {
        id: RequestId,
    },
    Emit {
        id: RequestId,
        event: ChatEvent,
    },
    /// The rest of this request's answer is for the owner alone, and is not stored.
    KeepPrivate(RequestId),
    /// This comes exactly once for each request.
    Finish(FinishedRequest),
    UpdateQuestion {
        id: RequestId,
        question: String,
    },
    /// Stores a steer for people to read. The model has it in the turn's transcript.
    StoreSteer {
        id: RequestId,
        message: String,
    },
    /// Stores a transcript that has been cut down to what the user heard.
    Truncate(Exchange),
}
