//! Whoever hears the user and answers, behind one interface: [`Command`]s go in, [`Report`]s come out.
//!
//! A provider never answers on its own authority. It reports that the user has said something, and
//! gives output only for a [`Step`] that it was asked to take.

mod hosted;
mod local;

use std::sync::Arc;
use std::time::Duration;

use base::config;
use base::config::Voice;
use base::evidence::Clearance;
use hosted::Hosted;
#[cfg(feature = "testing")]
pub use hosted::fuzz;
use local::Local;
use models::{Message, Models, Narrator, Reply};
use protocol::Failure;
use screen::eyes::Eyes;
use speech::{Hearing, Stt};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::history::History;
use super::trouble;
use super::turn::ModelFailure;
use crate::tools::Registry;

/// Twenty seconds of sound, which is more than connecting may take: no word is lost to it.
const QUEUED_COMMANDS: usize = 2048;
const QUEUED_REPORTS: usize = 64;

/// Names one step or piece of work, so that what comes of it too late is known for stale.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Serial(pub u64);

#[derive(Debug, Clone)]
pub enum Command {
    /// The user is about to speak.
    Listen,
    Hear(Box<Hearing>),
    /// The microphone has closed. Forget what was half said.
    Deafen,
    /// The history has changed.
    Recall(History),
    Step(Step),
    /// Always answered by [`Report::Cancelled`], unless the session closes.
    Cancel,
    /// Only this much of a step's sound was heard.
    Truncate {
        step: Serial,
        heard: Duration,
    },
}

/// One reply of the model, to the turn so far.
#[derive(Debug, Clone)]
pub struct Step {
    pub serial: Serial,
    pub request: String,
    pub question: String,
    pub transcript: Vec<Message>,
    pub needs_screen: bool,
    pub is_aloud: bool,
}

#[derive(Debug, Clone)]
pub enum Report {
    Ready,
    Closed(Failure),
    SpeechBegan,
    /// What began was not speech after all.
    NoWords,
    /// What was said cannot be made out.
    Deaf(Failure),
    /// The user has finished. `id` becomes their request's, and `text` may follow later.
    Utterance {
        id: String,
        text: String,
    },
    Transcribed {
        id: String,
        text: String,
    },
    Step(Serial, Output),
    /// The provider has broken off its response, because the user spoke.
    Interrupted,
    /// The ids of calls whose results it no longer wants.
    Withdrawn(Vec<String>),
    Cancelled,
}

/// A step ends with one of the last three.
#[derive(Debug, Clone)]
pub enum Output {
    /// The screen's text goes with the question.
    Grounded(Clearance),
    Text(String),
    /// At the rate of the box's voice.
    Sound(Vec<i16>),
    Replied(Reply),
    /// The question needs the screen, and this model cannot ask for it.
    NoTools,
    Failed(ModelFailure),
}

pub enum Provider {
    Local(Arc<Local>),
    Hosted(Arc<Hosted>),
}

/// Dropping it closes its connections.
pub struct Session {
    commands: mpsc::Sender<Command>,
    reports: mpsc::Receiver<Report>,
    _task: AbortOnDropHandle<()>,
}

/// The provider's side of a [`Session`].
struct Line {
    commands: mpsc::Receiver<Command>,
    reports: mpsc::Sender<Report>,
}

impl Provider {
    pub fn new(
        voice: &Voice,
        models: Option<Models>,
        stt: Option<Arc<Stt>>,
        tools: Arc<Registry>,
        eyes: Arc<Eyes>,
    ) -> Self {
        let narrator = Narrator::new(models.clone());
        match voice.provider.clone() {
            config::Provider::Local => {
                Self::Local(Arc::new(Local { models, stt, tools, eyes, end_of_turn: voice.end_of_turn }))
            }
            config::Provider::OpenAi(config) => {
                Self::Hosted(Arc::new(Hosted::openai(config, tools, eyes, narrator)))
            }
            config::Provider::Gemini(config) => {
                Self::Hosted(Arc::new(Hosted::gemini(config, tools, eyes, narrator)))
            }
        }
    }

    pub fn can_hear(&self) -> bool {
        !matches!(self, Self::Local(local) if local.stt.is_none())
    }

    pub fn connect(&self, history: History) -> Session {
        let ((commands, given), (made, reports)) =
            (mpsc::channel(QUEUED_COMMANDS), mpsc::channel(QUEUED_REPORTS));
        let line = Line { commands: given, reports: made };
        let task = match self {
            Self::Local(local) => tokio::spawn(Arc::clone(local).converse(history, line)),
            Self::Hosted(hosted) => tokio::spawn(Arc::clone(hosted).converse(history, line)),
        };
        Session { commands, reports, _task: AbortOnDropHandle::new(task) }
    }
}

impl Session {
    /// Never waits. A session that has ended says why in [`Self::next`].
    pub fn tell(&self, command: Command) -> Result<(), Failure> {
        match self.commands.try_send(command) {
            Err(mpsc::error::TrySendError::Full(_)) => {
                Err(Failure::new(trouble::PROVIDER, "the session is stuck"))
            }
            _ => Ok(()),
        }
    }

    pub async fn next(&mut self) -> Report {
        let lost =
            || Report::Closed(Failure::new("internal", "the session was lost; the service's log says why"));
        self.reports.recv().await.unwrap_or_else(lost)
    }
}

impl Line {
    async fn report(&self, report: Report) {
        // Nobody listens only when this task is about to be aborted.
        let _ = self.reports.send(report).await;
    }
}
