//! Doing what a [`Turn`] asks for.

use std::collections::VecDeque;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::turn::{Effect, Input, ModelFailure, Staging, ToolResult, Turn, Work};
use super::{ocr_answer, prompt};
use crate::clock::Timestamp;
use crate::events::{ChatEvent, Failure, Outcome};
use crate::evidence::{Delivery, EvidenceSequence, Progress};
use crate::model::{Message, ModelError, Models, Priority, Prompt, ToolCall};
use crate::replay::Replay;
use crate::tools::{self, Agent, Context, Output, Registry, ToolError};

/// What a turn works with.
pub struct Faculties {
    pub models: Option<Models>,
    pub tools: Arc<Registry>,
    pub replay: Arc<Replay>,
}

pub type Emit = Arc<dyn Fn(ChatEvent) + Send + Sync>;

pub struct Driver<'a> {
    pub faculties: &'a Faculties,
    pub history: Vec<Message>,
    pub question: &'a str,
    pub delivery: Delivery,
    pub emit: Emit,
}

type Sequence = Option<Box<dyn EvidenceSequence>>;

impl Driver<'_> {
    /// Returns once all the turn's work has stopped, with what was said after the question.
    pub async fn run(self, cancel: &CancellationToken) -> (Outcome, Vec<Message>) {
        let (mut turn, effects) = Turn::begin(self.question.to_owned());
        let mut effects = VecDeque::from(effects);
        let mut sequence: Sequence = None;
        loop {
            match effects.pop_front().expect("a turn either starts work or finishes") {
                Effect::Emit(event) => (self.emit)(event),
                Effect::CloseSequence => close(&mut sequence).await,
                Effect::Finish(outcome) => return (outcome, turn.transcript().to_vec()),
                Effect::Start(work) => {
                    // Dropping the work is what cancels it: a model's connection closes with it.
                    let input =
                        cancel.run_until_cancelled(self.perform(work, &mut turn, &mut sequence)).await;
                    effects.extend(turn.handle(input.unwrap_or(Input::Cancel), Timestamp::now()));
                }
            }
        }
    }

    async fn perform(&self, work: Work, turn: &mut Turn, sequence: &mut Sequence) -> Input {
        match work {
            Work::AskModel { needs_screen } => match &self.faculties.models {
                Some(models) => self
                    .ask(models, turn, needs_screen)
                    .await
                    .unwrap_or_else(|error| Input::ModelFailed(classify(&error))),
                None => Input::ModelFailed(ModelFailure::Absent),
            },
            Work::RunTool(call) => Input::ToolReturned(within_timeout(self.run_tool(&call, sequence)).await),
            Work::NextStage => Input::ToolReturned(within_timeout(next_stage(sequence)).await),
            Work::ReadScreen => {
                let progress = self.progress_of(tools::REPLAY);
                Input::ScreenRead(
                    ocr_answer::read_screen(&self.faculties.replay, self.question, &progress).await,
                )
            }
        }
    }

    async fn ask(&self, models: &Models, turn: &mut Turn, needs_screen: bool) -> Result<Input, ModelError> {
        if needs_screen && !models.capabilities().await?.tools {
            return Ok(Input::ModelHasNoTools);
        }
        let mut messages = vec![Message::System(prompt::SYSTEM.into())];
        messages.extend_from_slice(&self.history);
        messages.push(Message::User(self.question.into()));
        messages.extend_from_slice(turn.transcript());
        let prompt = Prompt {
            messages,
            tools: self.faculties.tools.specs(Agent::Foreground),
            priority: Priority::Conversation,
        };
        let mut on_text = |text: &str| {
            // Text alone never starts work or ends a turn.
            for effect in turn.handle(Input::Text(text.into()), Timestamp::now()) {
                if let Effect::Emit(event) = effect {
                    (self.emit)(event);
                }
            }
        };
        Ok(Input::Replied(models.chat(&prompt, &mut on_text).await?))
    }

    async fn run_tool(&self, call: &ToolCall, sequence: &mut Sequence) -> StageResult {
        let context = Context {
            agent: Some(Agent::Foreground),
            delivery: self.delivery,
            progress: self.progress_of(&call.name),
        };
        match self.faculties.tools.call(&call.name, &call.arguments, context).await? {
            Output::Done(evidence) => Ok((evidence, Staging::Unstaged)),
            Output::Staged(new) => {
                close(&mut sequence.replace(new)).await;
                next_stage(sequence).await
            }
        }
    }

    fn progress_of(&self, tool: &str) -> Progress {
        let (emit, name) = (Arc::clone(&self.emit), tool.to_owned());
        Progress::to(move |message| emit(ChatEvent::ToolProgress { name: name.clone(), message }))
    }
}

type StageResult = Result<(crate::evidence::Evidence, Staging), ToolError>;

async fn next_stage(sequence: &mut Sequence) -> StageResult {
    let sequence = sequence.as_mut().expect("a turn continues only a sequence that it has not closed");
    let evidence = sequence.advance().await?;
    Ok((evidence, if sequence.has_next() { Staging::MoreFollows } else { Staging::Last }))
}

async fn within_timeout(work: impl Future<Output = StageResult>) -> ToolResult {
    tokio::time::timeout(tools::TIMEOUT, work)
        .await
        .unwrap_or(Err(ToolError::TimedOut))
        .map_err(|error| error.to_string())
}

async fn close(sequence: &mut Sequence) {
    if let Some(sequence) = sequence.take() {
        sequence.close().await;
    }
}

fn classify(error: &ModelError) -> ModelFailure {
    let failure = Failure::new(error.code(), error);
    if error.is_cut_off() { ModelFailure::CutOff(failure) } else { ModelFailure::Failed(failure) }
}
