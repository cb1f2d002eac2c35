//! The rules of one turn, from a question to its answer. No IO happens here.
//!
//! An [`Input`] and the time go in, and [`Effect`]s come out. At most one question to the model or piece
//! of [`Work`] is under way, and each kind is answered by its own inputs; any other input is stale and changes nothing.
//!
//! ```text
//!       ┌── calls ──▶ RunTool ──────────────┐
//! Ask ──┼── a stage is left ──▶ NextStage ──┴──▶ Ask
//!       ├── failed, or no model ──▶ ReadScreen ──▶ Finish
//!       └── answered ──▶ Finish
//! ```

mod calls;
mod fallback_replies;
mod interruption;
mod io;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use base::clock::Timestamp;
use base::evidence;
use base::evidence::{DenyCheck, Trust};
pub use io::{Author, Effect, Input, ModelFailure, Staging, ToolResult, Work};
use models::{Message, Reply, ToolCall};
use protocol::{ChatEvent, ChatOutcome, ChatState, Citation, ErrorInfo};
use uuid::Uuid;

use super::answer::Answer;
use super::history::trust_of;
use super::intent::Intent;
use super::slash_commands::SlashCommand;
use crate::tools;

const MAX_STEPS: u32 = 8;
const MAX_CALLS_PER_STEP: usize = 8;

#[derive(Debug)]
enum TurnPhase {
    Asking,
    /// The calls that have no result yet, the one under way first.
    Calling(VecDeque<ToolCall>),
    /// With why there is no model to ask, if one was wanted.
    Reading(Option<ErrorInfo>),
    Ended,
}

/// A sequence that has stages left, bound to the call that began it.
#[derive(Debug)]
struct Continuation {
    origin: ToolCall,
    expires: Timestamp,
}

/// How far the turn's staged evidence has led.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum SearchState {
    NotStarted,
    /// Every stage so far has been skipped.
    NothingYet,
    /// The same, and the remaining stages are lost.
    Abandoned,
    Answered,
}

#[derive(Debug)]
pub struct Turn {
    /// The user's latest words.
    question: String,
    /// Of a turn that gives news: what to say if the model does not.
    fallback: Option<String>,
    phase: TurnPhase,
    steps: u32,
    /// What has been said since the question.
    transcript: Vec<Message>,
    answer: Answer,
    citations: Vec<Citation>,
    /// Of all that it has seen of the screen.
    pub deny_check: DenyCheck,
    /// The screen's text has been read or quoted, and the transcript does not show that.
    pub has_unmarked_screen_text: bool,
    continuation: Option<Continuation>,
    search: SearchState,
    call_began: Timestamp,
    effects: Vec<Effect>,
}

impl Turn {
    pub fn begin(question: String) -> (Self, Vec<Effect>) {
        match SlashCommand::parse(&question) {
            Some(command) => Self::without_model(question, Work::RunCommand(command)),
            None => Self::new(question).start(Self::ask),
        }
    }

    /// A turn in which the model puts news into its own words.
    pub fn announce(notice: String, fallback: String) -> (Self, Vec<Effect>) {
        Self { fallback: Some(fallback), ..Self::new(notice) }.start(Self::ask)
    }

    /// A turn that says just this.
    pub fn verbatim(notice: String, words: &str) -> (Self, Vec<Effect>) {
        Self::new(notice).start(|turn| turn.finish_with(words))
    }

    fn start(mut self, first: impl FnOnce(&mut Self)) -> (Self, Vec<Effect>) {
        first(&mut self);
        let effects = std::mem::take(&mut self.effects);
        (self, effects)
    }

    /// A turn that needs no model: it tells what last changed on the screen.
    pub fn read_out(question: String) -> (Self, Vec<Effect>) {
        Self::without_model(question, Work::ReadOut)
    }

    fn without_model(question: String, work: Work) -> (Self, Vec<Effect>) {
        (Self { phase: TurnPhase::Reading(None), ..Self::new(question) }, vec![Effect::Start(work)])
    }

    fn new(question: String) -> Self {
        Self {
            question,
            fallback: None,
            phase: TurnPhase::Asking,
            steps: 0,
            transcript: Vec::new(),
            answer: Answer::default(),
            citations: Vec::new(),
            deny_check: DenyCheck::default(),
            has_unmarked_screen_text: false,
            continuation: None,
            search: SearchState::NotStarted,
            call_began: Timestamp::default(),
            effects: Vec::new(),
        }
    }

    pub fn question(&self) -> &str {
        &self.question
    }

    /// For a better transcript of what was said. After a steer, `old` is no longer the question.
    pub fn update_question(&mut self, old: &str, new: &str) {
        if self.question == old {
            self.question = new.into();
        }
    }

    /// Whether the step under way might yet turn out to be a SKIP.
    pub fn is_undecided(&self) -> bool {
        self.answer.is_undecided()
    }

    pub fn transcript_mut(&mut self) -> &mut [Message] {
        &mut self.transcript
    }

    pub fn transcript(&self) -> &[Message] {
        &self.transcript
    }

    pub fn handle(&mut self, input: Input, now: Timestamp) -> Vec<Effect> {
        match (&self.phase, input) {
            (TurnPhase::Ended, _) => {}
            (_, Input::Cancel) => self.on_cancel(),
            (_, Input::Steer(words)) => self.on_steer(words),
            (_, Input::TimedOut(failure)) => self.on_timeout(failure),
            (TurnPhase::Calling(_), Input::CallsWithdrawn(ids)) => self.on_withdrawal(&ids, now),
            (TurnPhase::Asking, Input::Grounded(deny_check)) => {
                self.deny_check.require(deny_check);
                self.has_unmarked_screen_text = true;
            }
            (TurnPhase::Asking, Input::Text(delta)) => self.say(|answer| answer.push(&delta)),
            (TurnPhase::Asking, Input::Replied(reply)) => self.on_reply(reply, now),
            (TurnPhase::Asking, Input::ModelHasNoTools) => self.force_replay(now),
            (TurnPhase::Asking, Input::ModelFailed(failure)) => self.on_model_failure(failure),
            (TurnPhase::Calling(_), Input::ToolReturned(result)) => self.on_tool_result(result, now),
            (TurnPhase::Reading(why), Input::ScreenRead(read)) => self.on_screen_read(why.clone(), read),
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
        let needs_screen =
            self.steps == 1 && self.fallback.is_none() && Intent::detect(&self.question) != Intent::Other;
        self.effects.push(Effect::Ask { needs_screen });
    }

    fn on_reply(&mut self, Reply { text, mut calls }: Reply, now: Timestamp) {
        // What was streamed may have been spoken already, so the whole must bear it out.
        if text.trim() != self.answer.streamed().trim() {
            return self.fail("model_bad_reply", "the model's reply differs from what it streamed");
        }
        if text.trim().is_empty() && calls.is_empty() && !self.has_said_goodbye() {
            return match self.fallback.take() {
                Some(fallback) => self.finish_with(&fallback),
                None => self.fail("model_empty_reply", "the model's reply was empty"),
            };
        }
        self.say(Answer::end_step);
        if self.search != SearchState::NotStarted && self.answer.step_has_output() {
            self.search = SearchState::Answered;
        }
        if self.continuation.as_ref().is_some_and(|it| now >= it.expires || self.steps == MAX_STEPS) {
            self.abandon_sequence();
        }
        calls.truncate(MAX_CALLS_PER_STEP);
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

    fn cite(&mut self, citations: Vec<Citation>) {
        for citation in citations {
            // A later stage shows the same pictures again, and may have read them since.
            match self.citations.iter_mut().find(|known| {
                (&known.image_url, known.kind, known.region)
                    == (&citation.image_url, citation.kind, citation.region)
            }) {
                Some(known) => *known = citation,
                None => {
                    self.citations.push(citation.clone());
                    self.emit(ChatEvent::Evidence(citation));
                }
            }
        }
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
        if self.has_unmarked_screen_text && trust_of("", &self.transcript) == Trust::User {
            self.transcript.push(Message::User(format!(
                "(That answer may quote the screen; {}: false.)",
                evidence::AUTHORIZED_FIELD
            )));
        }
        let (response, evidence) = (self.answer.text().to_owned(), std::mem::take(&mut self.citations));
        self.effects.push(Effect::Finish(ChatOutcome { state, response, evidence, error }));
    }
}

fn new_call_id() -> String {
    format!("call_{}", Uuid::new_v4().simple())
}
