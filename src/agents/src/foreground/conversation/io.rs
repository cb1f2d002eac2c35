//! What the conversation is told, and what it asks to have done.

use std::time::Duration;

use base::evidence::{Clearance, Delivery};
use models::Message;
use protocol::{ChatEvent, Failure, Outcome};
use speech::{Chime, Part, Position};

use super::Notice;
use crate::foreground::hands::Job;
use crate::foreground::history::{Exchange, History};
use crate::foreground::provider::{Command, Report, Serial};
use crate::foreground::turn;
use crate::tasks::News;

#[derive(Debug, Clone)]
pub struct Rules {
    pub timeout: Duration,
    pub idle: Duration,
    /// For the turns that the user speaks.
    pub delivery: Delivery,
    pub voicing: Voicing,
    /// The names of the tools that do more than read.
    pub acting_tools: Vec<&'static str>,
}

/// Who turns the model's words into sound.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Voicing {
    Box,
    Provider,
}

#[derive(Debug, Clone)]
pub struct Request {
    pub id: String,
    pub message: String,
    pub delivery: Delivery,
    pub origin: Origin,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Typed,
    /// Typed, with the answer to be spoken.
    TypedAloud,
    Spoken,
    /// A press on a box that cannot hear.
    Button,
    /// Of tasks.
    News {
        is_aloud: bool,
    },
}

impl Origin {
    pub fn is_typed(self) -> bool {
        matches!(self, Self::Typed | Self::TypedAloud)
    }

    pub fn is_answered_aloud(self) -> bool {
        !matches!(self, Self::Typed | Self::News { is_aloud: false })
    }
}

#[derive(Debug, Clone)]
pub enum Input {
    Asked(Request),
    Steer {
        id: String,
        message: String,
    },
    Cancel {
        id: String,
    },
    Pressed(Wake),
    /// Fall silent, and close the microphone.
    Dismissed,
    /// The same, then say this.
    Announce(String),
    /// The ids of turns that have been deleted.
    Forget(Vec<String>),
    /// `end_conversation` was called.
    Farewell,
    MicrophoneFailed(Failure),
    /// From the present session only.
    Provider(Report),
    /// From an [`Effect::Work`].
    Done(Serial, turn::Input),
    Progress(Serial, ChatEvent),
    /// How far the present speech has been heard.
    Reached(Position),
    SpeechEnded,
    SpeechFailed,
    /// What the task manager has queued.
    News(Option<News>),
    /// Must follow [`Effect::ResolveNews`] before any other input.
    Notice(Option<Notice>),
    /// The deadline has come.
    Tick,
    /// Cancels every request, and each that comes later.
    Stop,
}

/// What a short press can do just now.
#[derive(Debug, Clone)]
pub enum Wake {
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
    Tell(Command),

    /// For a tool or OCR. Each starts once the one before has stopped.
    Work(Job),
    StopWork,
    /// A model is about to be asked this, so a router may guess its calls.
    Guess(Request),
    CloseSequence,

    /// Opens a speech if there is none.
    Say(Part),
    EndSpeech,
    Silence,
    Chime(Chime),

    ClaimNews,
    ResolveNews,
    NewsDelivered,
    ReleaseNews,

    /// A request that did not come through the API.
    Enter(Request),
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
        outcome: Outcome,
        remembered: Option<Vec<Message>>,
        /// Without it, only the question is stored.
        clearance: Clearance,
    },
    Reword {
        id: String,
        question: String,
    },
    /// Less was heard of it than had been written.
    Abridge(Exchange),
}
