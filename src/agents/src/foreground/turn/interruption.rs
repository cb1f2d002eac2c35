//! The ways in which a turn is broken into. Each leaves a result for every call.

use base::clock::Timestamp;
use base::evidence::Evidence;
use models::{Message, ToolCall};
use protocol::{ChatState, Failure};
use serde_json::json;

use super::{Inquiry, ModelFailure, Phase, Turn};

const STEER_NOTICE: &str = "Interrupt [steer]: the user has changed their request. Follow this instead:";

impl Turn {
    pub(super) fn on_cancel(&mut self) {
        self.break_off();
        self.finish(ChatState::Cancelled, None);
    }

    pub(super) fn on_steer(&mut self, words: String) {
        self.break_off();
        self.close_sequence();
        self.answer.start_over();
        self.transcript.push(Message::User(format!("{STEER_NOTICE}\n{words}")));
        (self.question, self.steps, self.inquiry) = (words, 0, Inquiry::NotBegun);
        self.ask();
    }

    pub(super) fn on_timeout(&mut self, failure: Failure) {
        if matches!(self.phase, Phase::Asking) {
            self.on_model_failure(ModelFailure::Failed(failure));
        } else {
            self.break_off();
            self.finish(ChatState::Failed, Some(failure));
        }
    }

    pub(super) fn on_withdrawal(&mut self, ids: &[String], now: Timestamp) {
        let Phase::Calling(calls) = &mut self.phase else { return };
        let was_under_way = calls.front().is_some_and(|call| ids.contains(&call.id));
        let (withdrawn, kept): (Vec<_>, Vec<_>) = calls.drain(..).partition(|call| ids.contains(&call.id));
        calls.extend(kept.clone());
        withdrawn.into_iter().for_each(|call| self.leave_unanswered(call));
        if was_under_way {
            self.call(kept.into(), now);
        }
    }

    fn break_off(&mut self) {
        match &mut self.phase {
            Phase::Asking if !self.answer.heard().is_empty() => {
                self.transcript
                    .push(Message::Assistant { text: self.answer.heard().into(), calls: Vec::new() });
            }
            Phase::Calling(calls) => {
                std::mem::take(calls).into_iter().for_each(|call| self.leave_unanswered(call))
            }
            _ => {}
        }
    }

    fn leave_unanswered(&mut self, call: ToolCall) {
        self.record(
            call,
            Evidence::of_facts(json!({"error": "the call was interrupted, and has no result"})),
        );
    }
}
