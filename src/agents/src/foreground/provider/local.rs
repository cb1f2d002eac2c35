//! The default provider: a speech-to-text host and the chat model, both on the LAN.
//!
//! The model is asked as soon as a pause has been transcribed. That *draft* shows nothing until the
//! conversation asks for the very same step, and is dropped if the user goes on.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, OptionFuture, Shared};
use models::{Message, ModelError, Models, Priority, Prompt};
use protocol::Failure;
use screen::eyes::{Eyes, Grounding};
use speech::dictation::{Cue, Dictation};
use speech::{SpeechError, Stt};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use super::{Command, Line, Output, Report, Serial, Step};
use crate::foreground::history::History;
use crate::foreground::topic::Topic;
use crate::foreground::turn::ModelFailure;
use crate::foreground::{or_never, prompt, trouble};
use crate::tools::{Agent, Registry};

pub struct Local {
    pub models: Option<Models>,
    pub stt: Option<Arc<Stt>>,
    pub tools: Arc<Registry>,
    pub eyes: Arc<Eyes>,
    pub end_of_turn: Duration,
}

struct Session {
    local: Arc<Local>,
    line: Line,
    history: History,
    dictation: Dictation,
    transcribing: Option<BoxFuture<'static, Result<String, SpeechError>>>,
    warming: Option<AbortOnDropHandle<()>>,
    /// With the question that it answers.
    draft: Option<(String, Generation)>,
    step: Option<(Serial, Generation)>,
    /// That of the latest request, by its id. Its later steps keep it, so that their prompts begin alike.
    context: Option<(String, ScreenContext)>,
}

/// What goes with a question that points at the screen.
type ScreenContext = Shared<BoxFuture<'static, Option<Grounding>>>;

/// Dropping it closes the connection, which stops the host.
struct Generation {
    context: Option<ScreenContext>,
    /// The cap on a reply's size bounds this.
    outputs: mpsc::UnboundedReceiver<Output>,
    _task: AbortOnDropHandle<()>,
}

impl Local {
    pub(super) async fn converse(self: Arc<Self>, history: History, line: Line) {
        let dictation = Dictation::new(self.end_of_turn);
        let (transcribing, warming, draft, step, context) = Default::default();
        Session { local: self, line, history, dictation, transcribing, warming, draft, step, context }
            .run()
            .await;
    }
}

impl Session {
    async fn run(mut self) {
        self.line.report(Report::Ready).await;
        loop {
            let output = self
                .step
                .as_mut()
                .map(async |(serial, generation)| (*serial, generation.outputs.recv().await));
            tokio::select! {
                command = self.line.commands.recv() => match command {
                    Some(command) => self.obey(command).await,
                    None => return,
                },
                text = or_never(self.transcribing.as_mut()) => self.on_transcript(text).await,
                (serial, output) = or_never(output) => match output {
                    Some(output) => self.line.report(Report::Step(serial, output)).await,
                    None => self.step = None,
                },
            }
        }
    }

    async fn obey(&mut self, command: Command) {
        match command {
            Command::Listen => self.warm_up(),
            Command::Hear(hearing) => {
                let cue = self.dictation.hear(*hearing);
                self.follow(cue).await;
            }
            Command::Deafen => self.forget_speech(),
            Command::Recall(history) => (self.history, self.draft) = (history, None),
            Command::Step(Step { serial, request, question, transcript, needs_screen, .. }) => {
                let draft = self.draft.take_if(|(drafted, _)| *drafted == question && transcript.is_empty());
                let context =
                    self.context.take().filter(|(id, _)| *id == request).map(|(_, context)| context);
                let fresh = || self.generate(question, transcript, needs_screen, context);
                let generation = draft.map_or_else(fresh, |(_, generation)| generation);
                self.context = generation.context.clone().map(|context| (request, context));
                self.step = Some((serial, generation));
            }
            Command::Cancel => {
                self.step = None;
                self.line.report(Report::Cancelled).await;
            }
            Command::Truncate { .. } => {}
        }
    }

    async fn on_transcript(&mut self, text: Result<String, SpeechError>) {
        self.transcribing = None;
        match text {
            Ok(text) => {
                let cue = self.dictation.transcribed(text);
                self.follow(cue).await;
            }
            Err(error) => {
                self.forget_speech();
                self.line.report(Report::Deaf(Failure::new(trouble::STT, error))).await;
            }
        }
    }

    async fn follow(&mut self, cue: Option<Cue>) {
        match cue {
            Some(Cue::Began) => {
                self.line.report(Report::SpeechBegan).await;
                // The screen may have changed since the press. A step under way has a reading of its own.
                if self.step.is_none() {
                    self.local.eyes.look_ahead();
                }
            }
            Some(Cue::Paused(sound)) => {
                self.transcribing =
                    self.local.stt.clone().map(|stt| async move { stt.transcribe(sound).await }.boxed());
            }
            Some(Cue::Resumed) => (self.transcribing, self.draft) = (None, None),
            // While a step is under way, the history that a draft would rest on is about to change.
            Some(Cue::Likely(text)) if self.step.is_none() => {
                let needs_screen = Topic::of(&text) != Topic::Other;
                self.draft = Some((text.clone(), self.generate(text, Vec::new(), needs_screen, None)));
            }
            Some(Cue::Said(text)) => {
                self.line.report(Report::Utterance { id: Uuid::new_v4().to_string(), text }).await
            }
            Some(Cue::NoWords) => self.line.report(Report::NoWords).await,
            Some(Cue::Likely(_)) | None => {}
        }
    }

    fn forget_speech(&mut self) {
        (self.dictation, self.transcribing, self.draft) =
            (Dictation::new(self.local.end_of_turn), None, None);
    }

    fn warm_up(&mut self) {
        let is_warming = self.warming.as_ref().is_some_and(|task| !task.is_finished());
        if let Some(models) = self.local.models.clone().filter(|_| !is_warming) {
            // Templates refuse a conversation that does not end with the user.
            let prompt = self.prompt("?".into(), Vec::new());
            self.warming =
                Some(AbortOnDropHandle::new(tokio::spawn(async move { models.warm(&prompt).await })));
        }
    }

    fn prompt(&self, question: String, transcript: Vec<Message>) -> Prompt {
        let messages = std::iter::once(Message::System(prompt::SYSTEM.into()))
            .chain(self.history.messages())
            .chain([Message::User(question)])
            .chain(transcript);
        Prompt {
            messages: messages.collect(),
            tools: self.local.tools.specs(Agent::Foreground),
            priority: Priority::Conversation,
        }
    }

    fn generate(
        &self,
        question: String,
        transcript: Vec<Message>,
        needs_screen: bool,
        context: Option<ScreenContext>,
    ) -> Generation {
        let (eyes, since_question) = (Arc::clone(&self.local.eyes), transcript.len() + 1);
        let is_groundable = needs_screen && self.local.models.is_some();
        let asked = question.clone();
        let context = context
            .or_else(|| is_groundable.then(|| async move { eyes.ground(&asked).await }.boxed().shared()));
        let (mut prompt, grounding) =
            (self.prompt(question, transcript), OptionFuture::from(context.clone()));
        let (models, (made, outputs)) = (self.local.models.clone(), mpsc::unbounded_channel());
        let task = tokio::spawn(async move {
            if let Some(Grounding { block, clearance }) = grounding.await.flatten() {
                prompt.messages.insert(prompt.messages.len() - since_question, Message::User(block));
                let _ = made.send(Output::Grounded(clearance));
            }
            let mut on_text = |text: &str| drop(made.send(Output::Text(text.into())));
            let last = match models {
                Some(models) => {
                    ask(&models, &prompt, needs_screen, &mut on_text).await.unwrap_or_else(classify)
                }
                None => Output::Failed(ModelFailure::Absent),
            };
            let _ = made.send(last);
        });
        Generation { context, outputs, _task: AbortOnDropHandle::new(task) }
    }
}

async fn ask(
    models: &Models,
    prompt: &Prompt,
    needs_screen: bool,
    on_text: &mut (dyn FnMut(&str) + Send),
) -> Result<Output, ModelError> {
    if needs_screen && !models.capabilities().await?.tools {
        return Ok(Output::NoTools);
    }
    models.chat(prompt, on_text).await.map(Output::Replied)
}

fn classify(error: ModelError) -> Output {
    let failure = Failure::new(error.code(), &error);
    Output::Failed(if error.is_cut_off() {
        ModelFailure::CutOff(failure)
    } else {
        ModelFailure::Failed(failure)
    })
}
