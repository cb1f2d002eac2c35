//! The default provider: a speech-to-text host and the chat model, both on the LAN.
//!
//! The model is asked as soon as a pause has been transcribed. That *draft* shows nothing until the
//! conversation asks for the very same step, and is dropped if the user goes on.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, OptionFuture, Shared};
use models::{Message, ModelError, Models, Priority, Prompt};
use protocol::ErrorInfo;
use screen::eyes::{Eyes, Grounding};
use speech::endpointing::{EndpointEvent, Endpointer};
use speech::{SpeechError, Stt};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use super::{ProviderCommand, ProviderEvent, SessionChannel, StepId, StepOutput, StepRequest};
use crate::foreground::history::History;
use crate::foreground::intent::Intent;
use crate::foreground::turn::ModelFailure;
use crate::foreground::{or_never, prompt, spoken_errors};
use crate::tools::{Agent, Registry};

pub struct LocalProvider {
    pub models: Option<Models>,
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
    /// With the question that it answers.
    draft: Option<(String, Generation)>,
    step: Option<(StepId, Generation)>,
    /// That of the latest request, by its id. Its later steps keep it, so that their prompts begin alike.
    grounding: Option<(String, SharedGrounding)>,
}

/// What goes with a question that points at the screen.
type SharedGrounding = Shared<BoxFuture<'static, Option<Grounding>>>;

/// Dropping it closes the connection, which stops the host.
struct Generation {
    grounding: Option<SharedGrounding>,
    /// The cap on a reply's size bounds this.
    outputs: mpsc::UnboundedReceiver<StepOutput>,
    _task: AbortOnDropHandle<()>,
}

impl LocalProvider {
    pub(super) async fn run_session(self: Arc<Self>, history: History, channel: SessionChannel) {
        let endpointer = Endpointer::new(self.end_of_turn);
        let (transcribing, warming, draft, step, context) = Default::default();
        LocalSession {
            provider: self,
            channel,
            history,
            endpointer,
            transcribing,
            warming,
            draft,
            step,
            grounding: context,
        }
        .run()
        .await;
    }
}

impl LocalSession {
    async fn run(mut self) {
        self.channel.emit(ProviderEvent::Ready).await;
        loop {
            let output = self
                .step
                .as_mut()
                .map(async |(step_id, generation)| (*step_id, generation.outputs.recv().await));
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
                let event = self.endpointer.hear(*block);
                self.on_endpoint_event(event).await;
            }
            ProviderCommand::StopListening => self.reset_speech(),
            ProviderCommand::SetHistory(history) => (self.history, self.draft) = (history, None),
            ProviderCommand::Step(StepRequest {
                step_id,
                request,
                question,
                transcript,
                needs_screen,
                ..
            }) => {
                let draft = self.draft.take_if(|(drafted, _)| *drafted == question && transcript.is_empty());
                let context =
                    self.grounding.take().filter(|(id, _)| *id == request).map(|(_, context)| context);
                let fresh = || self.generate(question, transcript, needs_screen, context);
                let generation = draft.map_or_else(fresh, |(_, generation)| generation);
                self.grounding = generation.grounding.clone().map(|context| (request, context));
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
                self.channel
                    .emit(ProviderEvent::SttFailed(ErrorInfo::new(spoken_errors::STT_FAILED, error)))
                    .await;
            }
        }
    }

    async fn on_endpoint_event(&mut self, event: Option<EndpointEvent>) {
        match event {
            Some(EndpointEvent::Started) => {
                self.channel.emit(ProviderEvent::SpeechStarted).await;
                // The screen may have changed since the press. A step under way has a reading of its own.
                if self.step.is_none() {
                    self.provider.eyes.prefetch_grounding();
                }
            }
            Some(EndpointEvent::Paused(samples)) => {
                self.transcribing =
                    self.provider.stt.clone().map(|stt| async move { stt.transcribe(samples).await }.boxed());
            }
            Some(EndpointEvent::Resumed) => (self.transcribing, self.draft) = (None, None),
            // While a step is under way, the history that a draft would rest on is about to change.
            Some(EndpointEvent::Tentative(text)) if self.step.is_none() => {
                let needs_screen = Intent::detect(&text) != Intent::Other;
                self.draft = Some((text.clone(), self.generate(text, Vec::new(), needs_screen, None)));
            }
            Some(EndpointEvent::Final(text)) => {
                self.channel.emit(ProviderEvent::Utterance { id: Uuid::new_v4().to_string(), text }).await
            }
            Some(EndpointEvent::NoWords) => self.channel.emit(ProviderEvent::NoSpeech).await,
            Some(EndpointEvent::Tentative(_)) | None => {}
        }
    }

    fn reset_speech(&mut self) {
        (self.endpointer, self.transcribing, self.draft) =
            (Endpointer::new(self.provider.end_of_turn), None, None);
    }

    fn warm_up(&mut self) {
        let is_warming = self.warming.as_ref().is_some_and(|task| !task.is_finished());
        if let Some(models) = self.provider.models.clone().filter(|_| !is_warming) {
            // Templates refuse a conversation that does not end with the user.
            let prompt = self.prompt("?".into(), Vec::new());
            self.warming =
                Some(AbortOnDropHandle::new(tokio::spawn(async move { models.warm_cache(&prompt).await })));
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
        context: Option<SharedGrounding>,
    ) -> Generation {
        let (eyes, since_question) = (Arc::clone(&self.provider.eyes), transcript.len() + 1);
        let is_groundable = needs_screen && self.provider.models.is_some();
        let asked = question.clone();
        let context = context
            .or_else(|| is_groundable.then(|| async move { eyes.ground(&asked).await }.boxed().shared()));
        let (mut prompt, grounding) =
            (self.prompt(question, transcript), OptionFuture::from(context.clone()));
        let (models, (made, outputs)) = (self.provider.models.clone(), mpsc::unbounded_channel());
        let task = tokio::spawn(async move {
            if let Some(Grounding { block, deny_check }) = grounding.await.flatten() {
                prompt.messages.insert(prompt.messages.len() - since_question, Message::User(block));
                let _ = made.send(StepOutput::Grounded(deny_check));
            }
            let mut on_text = |text: &str| drop(made.send(StepOutput::Text(text.into())));
            let last = match models {
                Some(models) => {
                    ask(&models, &prompt, needs_screen, &mut on_text).await.unwrap_or_else(failure_output)
                }
                None => StepOutput::Failed(ModelFailure::Absent),
            };
            let _ = made.send(last);
        });
        Generation { grounding: context, outputs, _task: AbortOnDropHandle::new(task) }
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
    let failure = ErrorInfo::new(error.code(), &error);
    StepOutput::Failed(if error.is_cut_off() {
        ModelFailure::CutOff(failure)
    } else {
        ModelFailure::Failed(failure)
    })
}
