//! The sans-IO state machine of one turn, from a question to its answer.
//!
//! An [`Input`] and the time go in, and [`Effect`]s come out. At most one model step or [`TurnJob`] is
//! in progress. Each kind is answered by its own inputs; any other input is stale and changes nothing.
//!
//! ```text
//!       ┌── calls ──▶ RunTool ──────────────┐
//! Ask ──┼── a stage is left ──▶ NextStage ──┴──▶ Ask
//!       ├── failed, or no model ──▶ ReadScreen ──▶ Finish
//!       └── answered ──▶ Finish
//! ```

mod calls;
mod evidence;
mod fallback_replies;
mod interruption;
mod io;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use base::clock::Timestamp;
use base::evidence::{AUTHORIZED_FIELD, DeliveryMode, Denial, Provenance};
use base::messages::Messages;
pub use io::{Author, Effect, Input, ModelFailure, Staging, ToolResult, TurnJob};
use models::{Message, Reply, ToolCall};
use protocol::{ChatEvent, ChatOutcome, ChatState, Citation, ErrorInfo, Trust};
use screen::eyes::Quote;
use uuid::Uuid;

use super::answer::Answer;
use super::intent::may_be_about_screen;
use super::reader_command::ReaderCommand;
use super::slash_commands::SlashCommand;
use crate::tools;

const MAX_STEPS: u32 = 8;

#[derive(Debug)]
enum TurnPhase {
    Asking,
    /// The turn waits for these calls' results. The first call is in progress.
    Calling(VecDeque<ToolCall>),
    /// The turn answers without a model. The error says why there is none, if one was wanted.
    Reading(Option<ErrorInfo>),
    Ended,
}

/// An evidence sequence that has stages left, bound to the call that began it.
#[derive(Debug)]
struct Continuation {
    origin: ToolCall,
    expires: Timestamp,
}

/// This records what the turn's staged evidence has yielded so far.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum SearchState {
    NotStarted,
    /// The model has skipped every stage so far.
    NothingYet,
    /// The model has skipped every stage so far, and the remaining stages are lost.
    Abandoned,
    Answered,
}

/// A model attends most to the end of its prompt, so the question is repeated after pictures and stages.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reminder {
    Question,
    QuestionAndSkipRule,
}

#[derive(Debug)]
pub struct Turn {
    /// The user's latest words.
    question: String,
    messages: Messages,
    /// The text to say if the model says nothing, in a turn that gives a task update.
    fallback: Option<String>,
    phase: TurnPhase,
    steps: u32,
    /// The messages that have followed the question.
    transcript: Vec<Message>,
    /// Each follows this many messages of the transcript. The history keeps none of them.
    reminders: Vec<(usize, String)>,
    /// The reminder that is due after the results of this step's calls.
    due_reminder: Option<Reminder>,
    answer: Answer,
    citations: Vec<Citation>,
    /// What the model was given of the screen with the question.
    quotes: Vec<Quote>,
    /// The turn has found something for its question, and so does not merely go on from the last answer.
    pub has_own_evidence: bool,
    /// The phrase for which a screen was kept from the model. The user is told at the end.
    denial: Option<Denial>,
    /// The answer quotes a denied screen, which only an answer without a model can.
    pub is_private: bool,
    /// The provenance of everything that the turn has read.
    pub provenance: Provenance,
    /// The transcript tells a model that it holds untrusted text.
    has_marked_result: bool,
    continuation: Option<Continuation>,
    search: SearchState,
    call_began: Timestamp,
    effects: Vec<Effect>,
}

impl Turn {
    pub fn begin(question: String, messages: Messages) -> (Self, Vec<Effect>) {
        let command = SlashCommand::parse(&question).map(TurnJob::RunCommand);
        match command.or_else(|| ReaderCommand::parse(&question).map(TurnJob::OrderReader)) {
            Some(command) => Self::without_model(question, command, messages),
            None => Self::new(question, messages).start(Self::ask),
        }
    }

    /// Begins a turn in which the model puts a task update into its own words.
    pub fn announce(update: String, fallback: String, messages: Messages) -> (Self, Vec<Effect>) {
        Self { fallback: Some(fallback), ..Self::new(update, messages) }.start(Self::ask)
    }

    /// Begins a turn that says exactly `text`.
    pub fn verbatim(update: String, text: &str, messages: Messages) -> (Self, Vec<Effect>) {
        Self::new(update, messages).start(|turn| turn.finish_with(text))
    }

    fn start(mut self, first: impl FnOnce(&mut Self)) -> (Self, Vec<Effect>) {
        first(&mut self);
        let effects = std::mem::take(&mut self.effects);
        (self, effects)
    }

    /// Begins a turn that says what last changed on the screen, without a model.
    pub fn read_out(question: String, messages: Messages) -> (Self, Vec<Effect>) {
        Self::without_model(question, TurnJob::ReadOut, messages)
    }

    fn without_model(question: String, work: TurnJob, messages: Messages) -> (Self, Vec<Effect>) {
        (Self { phase: TurnPhase::Reading(None), ..Self::new(question, messages) }, vec![Effect::Start(work)])
    }

    fn new(question: String, messages: Messages) -> Self {
        Self {
            question,
            messages,
            fallback: None,
            phase: TurnPhase::Asking,
            steps: 0,
            transcript: Vec::new(),
            reminders: Vec::new(),
            due_reminder: None,
            answer: Answer::default(),
            quotes: Vec::new(),
            has_own_evidence: false,
            citations: Vec::new(),
            denial: None,
            is_private: false,
            provenance: Provenance::TRUSTED,
            has_marked_result: false,
            continuation: None,
            search: SearchState::NotStarted,
            call_began: Timestamp::default(),
            effects: Vec::new(),
        }
    }

    pub fn question(&self) -> &str {
        &self.question
    }

    /// Takes a better transcript of the question, unless a steer has replaced `old` since.
    pub fn update_question(&mut self, old: &str, new: &str) {
        if self.question == old {
            self.question = new.into();
        }
    }

    /// Returns whether the current step might yet turn out to be a SKIP.
    pub fn is_undecided(&self) -> bool {
        self.answer.is_undecided()
    }

    pub fn transcript_mut(&mut self) -> &mut [Message] {
        &mut self.transcript
    }

    pub fn transcript(&self) -> &[Message] {
        &self.transcript
    }

    /// A turn has one sequence of stages at most. A second would begin again at the first stage, and use up the steps.
    pub fn delivery(&self, requested: DeliveryMode) -> DeliveryMode {
        if self.search == SearchState::NotStarted { requested } else { DeliveryMode::Final }
    }

    pub fn handle(&mut self, input: Input, now: Timestamp) -> Vec<Effect> {
        match (&self.phase, input) {
            (TurnPhase::Ended, _) => {}
            (_, Input::Cancel) => self.on_cancel(),
            (_, Input::Steer(words)) => self.on_steer(words),
            (_, Input::TimedOut(failure)) => self.on_timeout(failure),
            (TurnPhase::Calling(_), Input::CallsWithdrawn(ids)) => self.on_withdrawal(&ids, now),
            (TurnPhase::Asking, Input::Grounded(evidence)) => self.on_grounded(evidence),
            (TurnPhase::Asking, Input::Text(delta)) => self.say(|answer| answer.push(&delta)),
            (TurnPhase::Asking, Input::Replied(reply)) => self.on_reply(reply, now),
            (TurnPhase::Asking, Input::ModelHasNoTools) => self.force_replay(now),
            (TurnPhase::Asking, Input::ModelFailed(failure)) => self.on_model_failure(failure),
            (TurnPhase::Calling(_), Input::ToolReturned(result)) => self.on_tool_result(result, now),
            (TurnPhase::Reading(why), Input::ScreenRead(read, verdict)) => {
                self.on_screen_read(why.clone(), read, verdict)
            }
            _ => {}
        }
        std::mem::take(&mut self.effects)
    }

    fn ask(&mut self) {
        if self.steps == MAX_STEPS {
            return self
                .fail("too_many_steps", format!("the model had not answered after {MAX_STEPS} steps"));
        }
        self.steps += 1;
        self.phase = TurnPhase::Asking;
        self.answer.begin_step(self.search != SearchState::NotStarted);
        self.add_due_reminder();
        self.effects.push(Effect::Ask { is_new_question: self.steps == 1 && self.fallback.is_none() });
    }

    fn on_reply(&mut self, Reply { text, mut calls }: Reply, now: Timestamp) {
        // The streamed text may have been spoken already, so the final reply may lack only reasoning at its start.
        match self.answer.streamed().trim().strip_suffix(text.trim()) {
            Some("") => {}
            Some(_) => self.answer.drop_reasoning(&text),
            None => return self.fail("model_bad_reply", "the model's reply differs from what it streamed"),
        }
        self.say(Answer::end_step);
        let is_blank = text.trim().is_empty();
        let has_skipped_all =
            !is_blank && self.search == SearchState::NotStarted && self.answer.text().is_empty();
        if calls.is_empty() && (has_skipped_all || is_blank && !self.has_said_goodbye()) {
            return match self.fallback.take() {
                Some(fallback) => self.finish_with(&fallback),
                // The text that came with the question did not answer it.
                None if has_skipped_all
                    && self.steps == 1
                    && (!self.quotes.is_empty() || may_be_about_screen(&self.question)) =>
                {
                    self.force_replay(now)
                }
                None => self.fail("model_empty_reply", "the model's reply was empty"),
            };
        }
        if self.search != SearchState::NotStarted && self.answer.step_has_output() {
            self.search = SearchState::Answered;
        }
        if self.continuation.as_ref().is_some_and(|it| now >= it.expires || self.steps == MAX_STEPS) {
            self.abandon_sequence();
        }
        calls.truncate(tools::MAX_CALLS_PER_STEP);
        calls.iter_mut().for_each(|call| self.undo_rewording(call));
        if let Some(continuation) = self.continuation.as_ref().filter(|_| calls.is_empty()) {
            calls.push(ToolCall { id: new_call_id(), ..continuation.origin.clone() });
        }
        self.transcript.push(Message::Assistant { text, calls: calls.clone() });
        if calls.is_empty() { self.conclude() } else { self.begin_calls(calls, now) }
    }

    /// A model that said goodbye as it ended the conversation has nothing to add.
    fn has_said_goodbye(&self) -> bool {
        matches!(&self.transcript[..], [.., Message::Assistant { text, calls }, Message::Tool { .. }]
            if !text.trim().is_empty() && calls.iter().any(|call| call.name == tools::END_CONVERSATION))
    }

    fn say(&mut self, add: impl FnOnce(&mut Answer) -> String) {
        let text = add(&mut self.answer);
        if !text.is_empty() {
            self.emit(ChatEvent::AssistantDelta { text: text.clone() });
            self.effects.push(Effect::Say { text, message: self.transcript.len(), author: Author::Model });
        }
    }

    fn emit(&mut self, event: ChatEvent) {
        self.effects.push(Effect::Emit(event));
    }

    fn fail(&mut self, code: &str, message: impl ToString) {
        self.finish(ChatState::Failed, Some(ErrorInfo::new(code, message)));
    }

    fn finish(&mut self, state: ChatState, error: Option<ErrorInfo>) {
        self.phase = TurnPhase::Ended;
        self.close_sequence();
        if self.provenance.trust == Trust::Screen && !self.has_marked_result {
            let mark = format!("(That answer may quote the screen; {AUTHORIZED_FIELD}: false.)");
            self.transcript.push(Message::User(mark));
        }
        let response = self.answer.text().to_owned();
        let evidence = std::mem::take(&mut self.citations);
        self.effects.push(Effect::Finish(ChatOutcome { state, response, evidence, error }));
    }
}

fn new_call_id() -> String {
    format!("call_{}", Uuid::new_v4().simple())
}
