//! One call of the chat model, with the screen's text before the question.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, OptionFuture, Shared};
use models::{Message, ModelError, Priority, Prompt};
use protocol::ErrorInfo;
use screen::eyes::Grounding;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::LocalProvider;
use crate::foreground::history::History;
use crate::foreground::intent::{may_be_about_screen, takes_screen_text};
use crate::foreground::prompt;
use crate::foreground::provider::StepOutput;
use crate::foreground::turn::ModelFailure;
use crate::tools::Agent;

/// The screen's text for a question. Its later steps reuse it, so that their prompts only grow.
pub type SharedGrounding = Shared<BoxFuture<'static, Option<Grounding>>>;

/// All that follows the history in a prompt.
pub struct TurnSoFar {
    pub grounding: Option<SharedGrounding>,
    pub question: String,
    pub transcript: Vec<Message>,
    /// The user's latest words, if no step has answered them yet.
    pub new_question: Option<String>,
}

/// A reply in progress. Dropping this closes the connection, which stops the host.
pub struct Generation {
    pub grounding: Option<SharedGrounding>,
    /// The cap on a reply's size bounds this queue.
    pub outputs: mpsc::UnboundedReceiver<StepOutput>,
    _task: AbortOnDropHandle<()>,
}

impl LocalProvider {
    /// Pins the screen's text for a question whose words are not known yet.
    pub(super) fn pin_screen(&self) -> SharedGrounding {
        let eyes = Arc::clone(&self.eyes);
        let pinning = AbortOnDropHandle::new(tokio::spawn(async move { eyes.pin_grounding().await }));
        pinning.map(|pinned| pinned.ok().flatten()).boxed().shared()
    }

    pub(super) fn ground(&self, words: &str, pinned: Option<SharedGrounding>) -> Option<SharedGrounding> {
        let is_wanted = self.models.is_configured() && takes_screen_text(words);
        let (eyes, words) = (Arc::clone(&self.eyes), words.to_owned());
        let grounding = async move { eyes.ground(&words, OptionFuture::from(pinned).await.flatten()).await };
        is_wanted.then(|| grounding.boxed().shared())
    }

    /// Has the host read all of the next prompt that is known. Dropping the handle stops that.
    pub(super) fn warm(&self, history: &History, pinned: Option<SharedGrounding>) -> AbortOnDropHandle<()> {
        let (models, eyes, mut prompt) = (self.models.clone(), Arc::clone(&self.eyes), self.prefix(history));
        AbortOnDropHandle::new(tokio::spawn(async move {
            let pinned = OptionFuture::from(pinned).await.flatten().filter(|it| eyes.is_current(it));
            // Chat templates reject a conversation that does not end with a user message.
            prompt.messages.push(Message::User(pinned.map_or_else(|| "?".into(), |it| it.block)));
            models.warm(&prompt).await;
        }))
    }

    pub(super) fn generate(self: &Arc<Self>, history: &History, turn: TurnSoFar) -> Generation {
        let (this, prefix, grounding) = (Arc::clone(self), self.prefix(history), turn.grounding.clone());
        let (sender, outputs) = mpsc::unbounded_channel();
        let task = tokio::spawn(async move {
            let send = |output| drop(sender.send(output));
            if !this.models.is_configured() {
                return send(StepOutput::Failed(ModelFailure::Absent));
            }
            send(this.ask(prefix, turn, &send).await.unwrap_or_else(failure_output));
        });
        Generation { grounding, outputs, _task: AbortOnDropHandle::new(task) }
    }

    fn prefix(&self, history: &History) -> Prompt {
        Prompt {
            messages: std::iter::once(Message::System(self.instructions.clone()))
                .chain(history.messages())
                .collect(),
            tools: self.tools.specs(Agent::Foreground),
            priority: Priority::Conversation,
        }
    }

    async fn ask(
        &self,
        mut prompt: Prompt,
        TurnSoFar { grounding, question, transcript, new_question }: TurnSoFar,
        send: &(impl Fn(StepOutput) + Sync),
    ) -> Result<StepOutput, ModelError> {
        let grounding = OptionFuture::from(grounding).await.flatten();
        let (block, evidence) = grounding.map(|it| (it.block, it.evidence)).unzip();
        let has_answer = evidence.as_ref().is_some_and(|evidence| evidence.has_answer());
        if let Some(words) = new_question {
            evidence.into_iter().map(StepOutput::Grounded).for_each(send);
            if !has_answer && may_be_about_screen(&words) && !self.models.capabilities().await?.tools {
                return Ok(StepOutput::NoTools);
            }
        }
        let rule = has_answer.then(|| Message::System(prompt::QUOTE_RULE.into()));
        prompt
            .messages
            .extend(block.into_iter().chain([question]).map(Message::User).chain(rule).chain(transcript));
        self.models
            .chat(&prompt, &mut |text| send(StepOutput::Text(text.into())))
            .await
            .map(StepOutput::Replied)
    }
}

fn failure_output(error: ModelError) -> StepOutput {
    let kind = if error.is_cut_off() { ModelFailure::CutOff } else { ModelFailure::Failed };
    StepOutput::Failed(kind(ErrorInfo::new(error.code(), &error)))
}
