//! A turn's tool calls, and the further stages of a staged result.

use std::collections::VecDeque;

use base::clock::Timestamp;
use base::evidence::{MAX_SEQUENCE_LIFETIME, ToolOutput};
use base::text::truncate_chars;
use models::{Message, ToolCall};
use protocol::{ChatEvent, Trust};
use serde_json::json;

use super::{
    Continuation, Effect, Reminder, SearchState, Staging, ToolResult, Turn, TurnJob, TurnPhase, new_call_id,
};
use crate::tools;

impl Turn {
    /// Makes the replay call on behalf of a model that cannot call tools, or has only said SKIP.
    pub(super) fn force_replay(&mut self, now: Timestamp) {
        let arguments = json!({"query": truncate_chars(&self.question, 200), "seconds": 60});
        let call =
            ToolCall { id: new_call_id(), name: tools::REPLAY.into(), arguments: arguments.to_string() };
        self.transcript.push(Message::Assistant { text: String::new(), calls: vec![call.clone()] });
        self.begin_calls(vec![call], now);
    }

    pub(super) fn begin_calls(&mut self, calls: Vec<ToolCall>, now: Timestamp) {
        for call in &calls {
            self.emit(ChatEvent::ToolCall {
                call_id: call.id.clone(),
                name: call.name.clone(),
                arguments: call.parsed_arguments(),
            });
        }
        self.start_next_call(calls.into(), now);
    }

    pub(super) fn start_next_call(&mut self, calls: VecDeque<ToolCall>, now: Timestamp) {
        if calls.is_empty() {
            return self.ask();
        }
        let fresh: Vec<_> = calls.iter().take_while(|call| !self.is_continuation(call)).cloned().collect();
        let work = if fresh.is_empty() { TurnJob::NextStage } else { TurnJob::RunTool(fresh) };
        self.phase = TurnPhase::Calling(calls);
        self.call_began = now;
        self.effects.push(Effect::Start(work));
    }

    /// Returns whether `call` repeats the staged call, as small models do. It then gets the next stage.
    fn is_continuation(&self, call: &ToolCall) -> bool {
        let origin = self.continuation.as_ref().map(|continuation| &continuation.origin);
        origin.is_some_and(|origin| {
            origin.name == call.name && origin.parsed_arguments() == call.parsed_arguments()
        })
    }

    /// Gives the staged replay's arguments to a call that differs from it only in its words.
    pub(super) fn undo_rewording(&self, call: &mut ToolCall) {
        let Some(Continuation { origin, .. }) = &self.continuation else { return };
        let without_words = |call: &ToolCall| {
            let mut arguments = call.parsed_arguments();
            arguments.as_object_mut().map(|fields| fields.remove("query"));
            arguments
        };
        if [&origin.name, &call.name] == [tools::REPLAY; 2] && without_words(origin) == without_words(call) {
            call.arguments.clone_from(&origin.arguments);
        }
    }

    pub(super) fn on_tool_result(&mut self, result: ToolResult, now: Timestamp) {
        let TurnPhase::Calling(calls) = &mut self.phase else { return };
        let mut calls = std::mem::take(calls);
        let call = calls.pop_front().expect("a call is under way");
        let continued = self.is_continuation(&call);
        let output = match result {
            Ok((output, staging)) => {
                self.track_sequence(&call, staging, continued);
                if continued || staging == Staging::MoreFollows {
                    self.due_reminder = Some(Reminder::QuestionAndSkipRule);
                }
                output
            }
            Err(error) => {
                if continued {
                    self.abandon_sequence();
                }
                error.to_output()
            }
        };
        self.record(call, output);
        self.start_next_call(calls, now);
    }

    pub(super) fn record(&mut self, call: ToolCall, output: ToolOutput) {
        let ToolOutput { json, images, citations, denial, provenance, .. } = output;
        self.has_marked_result |= provenance.trust == Trust::Screen;
        self.provenance.merge(provenance);
        self.note_denial(denial);
        let images = self.unseen(images);
        self.due_reminder = self.due_reminder.max((!images.is_empty()).then_some(Reminder::Question));
        self.transcript.push(Message::Tool { call_id: call.id.clone(), content: json.to_string(), images });
        self.emit(ChatEvent::ToolResult { call_id: call.id, name: call.name, result: json });
        self.cite(citations);
    }

    fn track_sequence(&mut self, call: &ToolCall, staging: Staging, continued: bool) {
        if staging != Staging::Unstaged && self.search != SearchState::Answered {
            self.search = SearchState::NothingYet;
        }
        match staging {
            Staging::MoreFollows if !continued => {
                let expires = self.call_began + MAX_SEQUENCE_LIFETIME;
                self.continuation = Some(Continuation { origin: call.clone(), expires });
            }
            Staging::Last => self.close_sequence(),
            Staging::MoreFollows | Staging::Unstaged => {}
        }
    }

    pub(super) fn abandon_sequence(&mut self) {
        if self.search == SearchState::NothingYet {
            self.search = SearchState::Abandoned;
        }
        self.close_sequence();
    }

    pub(super) fn close_sequence(&mut self) {
        self.continuation = None;
        self.effects.push(Effect::CloseSequence);
    }
}
