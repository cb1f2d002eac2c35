//! Cancels, steers, timeouts and withdrawn calls. Each leaves a result for every call of the turn.

use base::clock::Timestamp;
use models::{Message, ToolCall};
use protocol::{ChatState, ErrorInfo};

use super::{ModelFailure, SearchState, Turn, TurnPhase};
use crate::tools::error_output;

const STEER_NOTICE: &str = "Interrupt [steer]: the user has changed their request. Follow this instead:";

impl Turn {
    pub(super) fn on_cancel(&mut self) {
        self.interrupt();
        self.finish(ChatState::Cancelled, None);
    }

    pub(super) fn on_steer(&mut self, question: String) {
        self.interrupt();
        self.close_sequence();
        self.answer.restart();
        self.transcript.push(Message::User(format!("{STEER_NOTICE}\n{question}")));
        self.question = question;
        self.steps = 0;
        self.due_reminder = None;
        self.search = SearchState::NotStarted;
        self.ask();
    }

    pub(super) fn on_timeout(&mut self, failure: ErrorInfo) {
        if matches!(self.phase, TurnPhase::Asking) {
            self.on_model_failure(ModelFailure::Failed(failure));
        } else {
            self.interrupt();
            self.finish(ChatState::Failed, Some(failure));
        }
    }

    pub(super) fn on_withdrawal(&mut self, ids: &[String], now: Timestamp) {
        let TurnPhase::Calling(calls) = &mut self.phase else { return };
        let was_running = calls.front().is_some_and(|call| ids.contains(&call.id));
        let (withdrawn, kept): (Vec<_>, Vec<_>) = calls.drain(..).partition(|call| ids.contains(&call.id));
        calls.extend(kept.clone());
        withdrawn.into_iter().for_each(|call| self.record_interrupted(call));
        if was_running {
            self.start_next_call(kept.into(), now);
        }
    }

    fn interrupt(&mut self) {
        match &mut self.phase {
            TurnPhase::Asking if !self.answer.streamed().is_empty() => {
                self.transcript
                    .push(Message::Assistant { text: self.answer.streamed().into(), calls: Vec::new() });
            }
            TurnPhase::Calling(calls) => {
                std::mem::take(calls).into_iter().for_each(|call| self.record_interrupted(call))
            }
            _ => {}
        }
    }

    fn record_interrupted(&mut self, call: ToolCall) {
        self.record(call, error_output("the call was interrupted, and has no result"));
    }
}
