//! The default provider: a speech-to-text host and the chat model, both on the LAN.
//!
//! The model is asked as soon as the speech before a pause has been transcribed. That *draft* shows nothing
//! until the conversation asks for the very same step, and is dropped if the user goes on speaking.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, OptionFuture, Shared};
use models::{Message, ModelError, Models, Priority, Prompt};
use protocol::{ErrorInfo, RequestId};
use screen::eyes::{Eyes, Grounding};
use speech::endpointing::{EndpointEvent, Endpointer};
use speech::{SpeechError, Stt};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::{ProviderCommand, ProviderEvent, SessionChannel, StepId, StepOutput, StepRequest};
use crate::foreground::history::History;
use crate::foreground::intent::Intent;
use crate::foreground::turn::ModelFailure;
use crate::foreground::{or_never, prompt, spoken_errors};
use crate::tools::{Agent, Registry};

pub struct LocalProvider {
    pub models: Models,
    pub stt: Option<Arc<Stt>>,
    pub tools: Arc<Registry>,
    pub eyes: Arc<Eyes>,
    pub end_of_turn: Duration,
}

struct LocalSession {
    provider: Arc<LocalProvider>,
    channel: SessionChannel,
    history: History,
    endpointer: Endpointer,
    transcribing: Option<BoxFuture<'static, Result<String, SpeechError>>>,
    warming: Option<AbortOnDropHandle<()>>,
    /// The speculative generation, and the question that it answers.
    draft: Option<(String, Generation)>,
    step: Option<(StepId, Generation)>,
    /// The latest request's id and grounding. Its later steps reuse it, so their prompts share a prefix.
    grounding: Option<(RequestId, SharedGrounding)>,
}

/// The screen text that goes with a question about the screen.
type SharedGrounding = Shared<BoxFuture<'static, Option<Grounding>>>;

/// A reply in progress. Dropping this closes the connection, which stops the host.
struct Generation {
    grounding: Option<SharedGrounding>,
    /// The cap on a reply's size bounds this queue.
    outputs: mpsc::UnboundedReceiver<StepOutput>,
    _task: AbortOnDropHandle<()>,
}

impl LocalProvider {
    pub(super) async fn run_session(self: Arc<Self>, history: History, channel: SessionChannel) {
        let session = LocalSession {
            endpointer: Endpointer::new(self.end_of_turn),
            provider: self,
            channel,
            history,
            transcribing: None,
            warming: None,
            draft: None,
            step: None,
            grounding: None,
        };
        session.run().await;
    }
}

impl LocalSession {
    async fn run(mut self) {
        self.channel.emit(ProviderEvent::Ready).await;
        loop {
            let step = self.step.as_mut();
            let output = step.map(async |(step_id, generation)| (*step_id, generation.outputs.recv().await));
            tokio::select! {
                command = self.channel.commands.recv() => match command {
                    Some(command) => self.handle(command).await,
                    None => return,
                },
                text = or_never(self.transcribing.as_mut()) => self.on_transcript(text).await,
                (step_id, output) = or_never(output) => match output {
                    Some(output) => self.channel.emit(ProviderEvent::Step(step_id, output)).await,
                    None => self.step = None,
                },
            }
        }
    }

    async fn handle(&mut self, command: ProviderCommand) {
        match command {
            ProviderCommand::Listen => self.warm_up(),
            ProviderCommand::Audio(block) => {
                let event = self.endpointer.push(*block);
                self.on_endpoint_event(event).await;
            }
            ProviderCommand::StopListening => self.reset_speech(),
            ProviderCommand::SetHistory(history) => {
                self.history = history;
                self.draft = None;
            }
            ProviderCommand::Step(step) => {
                let StepRequest { step_id, request, question, transcript, needs_screen, .. } = step;
                let draft = self.draft.take_if(|(drafted, _)| *drafted == question && transcript.is_empty());
                let grounding = self.grounding.take().filter(|(id, _)| *id == request).map(|(_, it)| it);
                let fresh = || self.generate(question, transcript, needs_screen, grounding);
                let generation = draft.map_or_else(fresh, |(_, generation)| generation);
                self.grounding = generation.grounding.clone().map(|grounding| (request, grounding));
                self.step = Some((step_id, generation));
            }
            ProviderCommand::Cancel => {
                self.step = None;
                self.channel.emit(ProviderEvent::Cancelled).await;
            }
            ProviderCommand::Truncate { .. } => {}
        }
    }

    async fn on_transcript(&mut self, text: Result<String, SpeechError>) {
        self.transcribing = None;
        match text {
            Ok(text) => {
                let event = self.endpointer.on_transcript(text);
                self.on_endpoint_event(event).await;
            }
            Err(error) => {
                self.reset_speech();
                let failure = ErrorInfo::new(spoken_errors::STT_FAILED, error);
                self.channel.emit(ProviderEvent::SttFailed(failure)).await;
            }
        }
    }

    async fn on_endpoint_event(&mut self, event: Option<EndpointEvent>) {
        match event {
            Some(EndpointEvent::Started) => {
                self.channel.emit(ProviderEvent::SpeechStarted).await;
                // The screen may have changed since the press. A step in progress has its own grounding.
                if self.step.is_none() {
                    self.provider.eyes.prefetch_grounding();
                }
            }
            Some(EndpointEvent::Paused(samples)) => {
                self.transcribing =
                    self.provider.stt.clone().map(|stt| async move { stt.transcribe(samples).await }.boxed());
            }
            Some(EndpointEvent::Resumed) => {
                self.transcribing = None;
                self.draft = None;
            }
            // While a step is in progress, the history that a draft would use is about to change.
            Some(EndpointEvent::Tentative(text)) if self.step.is_none() => {
                let needs_screen = Intent::detect(&text) != Intent::Other;
                self.draft = Some((text.clone(), self.generate(text, Vec::new(), needs_screen, None)));
            }
            Some(EndpointEvent::Final(text)) => {
                self.channel.emit(ProviderEvent::Utterance { id: RequestId::random(), text }).await
            }
            Some(EndpointEvent::NoWords) => self.channel.emit(ProviderEvent::NoSpeech).await,
            Some(EndpointEvent::Tentative(_)) | None => {}
        }
    }

    fn reset_speech(&mut self) {
        self.endpointer = Endpointer::new(self.provider.end_of_turn);
        self.transcribing = None;
        self.draft = None;
    }

    fn warm_up(&mut self) {
        let is_warming = self.warming.as_ref().is_some_and(|task| !task.is_finished());
        if !is_warming {
            let models = self.provider.models.clone();
            // Chat templates reject a conversation that does not end with a user message.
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
            tools: self.provider.tools.specs(Agent::Foreground),
            priority: Priority::Conversation,
        }
    }

    fn generate(
        &self,
        question: String,
        transcript: Vec<Message>,
        needs_screen: bool,
        grounding: Option<SharedGrounding>,
    ) -> Generation {
        let eyes = Arc::clone(&self.provider.eyes);
        let since_question = transcript.len() + 1;
        let is_groundable = needs_screen && self.provider.models.is_configured();
        let asked = question.clone();
        let grounding = grounding
            .or_else(|| is_groundable.then(|| async move { eyes.ground(&asked).await }.boxed().shared()));
        let mut prompt = self.prompt(question, transcript);
        let screen_text = OptionFuture::from(grounding.clone());
        let models = self.provider.models.clone();
        let (sender, outputs) = mpsc::unbounded_channel();
        let task = tokio::spawn(async move {
            if let Some(Grounding { block, denial }) = screen_text.await.flatten() {
                prompt.messages.insert(prompt.messages.len() - since_question, Message::User(block));
                let _ = sender.send(StepOutput::Grounded(denial));
            }
            let mut on_text = |text: &str| drop(sender.send(StepOutput::Text(text.into())));
            let last = if models.is_configured() {
                ask(&models, &prompt, needs_screen, &mut on_text).await.unwrap_or_else(failure_output)
            } else {
                StepOutput::Failed(ModelFailure::Absent)
            };
            let _ = sender.send(last);
        });
        Generation { grounding, outputs, _task: AbortOnDropHandle::new(task) }
    }
}

async fn ask(
    models: &Models,
    prompt: &Prompt,
    needs_screen: bool,
    on_text: &mut (dyn FnMut(&str) + Send),
) -> Result<StepOutput, ModelError> {
    if needs_screen && !models.capabilities().await?.tools {
        return Ok(StepOutput::NoTools);
    }
    models.chat(prompt, on_text).await.map(StepOutput::Replied)
}

fn failure_output(error: ModelError) -> StepOutput {
    let kind = if error.is_cut_off() { ModelFailure::CutOff } else { ModelFailure::Failed };
    StepOutput::Failed(kind(ErrorInfo::new(error.code(), &error)))
}
