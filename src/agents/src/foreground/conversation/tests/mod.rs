//! Tests the conversation on virtual time.

mod interleavings;
mod notifier;
mod rules;

use std::time::Duration;

use base::evidence::{DeliveryMode, Provenance, ToolOutput};
use base::messages::Messages;
use models::{Message, Reply, ToolCall};
use protocol::{ChatState, ErrorInfo};
use speech::{SpeechContent, SpeechPosition};

use super::*;
use crate::foreground::provider::{ProviderCommand, ProviderEvent, StepOutput};
use crate::foreground::turn::{self, Staging};

const TIMEOUT: Duration = Duration::from_secs(60);
const IDLE: Duration = Duration::from_secs(15);
/// The only tool that is not read-only.
const ACT: &str = "act";

/// A conversation, with a record of its effects.
struct Bench {
    conversation: Conversation,
    now: Timestamp,
    effects: Vec<Effect>,
}

impl Bench {
    fn new(tts_source: TtsSource) -> Self {
        let params = ConversationParams {
            response_timeout: TIMEOUT,
            idle_timeout: IDLE,
            delivery: DeliveryMode::Progressive,
            tts_source,
            acting_tools: vec![ACT],
            messages: Messages::default(),
        };
        Self {
            conversation: Conversation::new(params, Histories::default()),
            now: Timestamp::default(),
            effects: Vec::new(),
        }
    }

    /// Returns a bench where the first step of the request "first" is in progress.
    fn asked(origin: TurnOrigin) -> Self {
        let mut bench = Self::new(TtsSource::Local);
        bench.ask("first", origin).report(ProviderEvent::Ready);
        bench
    }

    /// Does what `asked` does, but the request is spoken.
    fn spoken_to(tts_source: TtsSource) -> Self {
        let mut bench = Self::new(tts_source);
        bench.send(Input::Pressed(WakeAction::Listen)).report(ProviderEvent::Ready).utter("first");
        bench
    }

    fn send(&mut self, input: Input) -> &mut Self {
        self.effects.extend(self.conversation.handle(input, self.now));
        self
    }

    fn wait(&mut self, time: Duration) -> &mut Self {
        let end = self.now + time;
        while let Some(due) = self.conversation.deadline().filter(|&due| due <= end) {
            self.now = self.now.max(due);
            self.send(Input::Tick);
        }
        self.now = end;
        self
    }

    fn ask(&mut self, id: &str, origin: TurnOrigin) -> &mut Self {
        self.ask_in_words(id, format!("{id}?"), origin)
    }

    /// Asks for something that OCR cannot answer if the model fails.
    fn ask_for_joke(&mut self, id: &str) -> &mut Self {
        self.ask_in_words(id, "Tell me a joke.".into(), TurnOrigin::Typed)
    }

    fn ask_in_words(&mut self, id: &str, message: String, origin: TurnOrigin) -> &mut Self {
        self.send(Input::Asked(TurnRequest {
            standpoint: Default::default(),
            provenance: Provenance::TRUSTED,
            id: id.into(),
            message,
            delivery: DeliveryMode::Final,
            origin,
        }))
    }

    fn utter(&mut self, id: &str) -> &mut Self {
        self.report(ProviderEvent::SpeechStarted)
            .report(ProviderEvent::Utterance { id: id.into(), text: format!("{id}?") })
    }

    fn report(&mut self, event: ProviderEvent) -> &mut Self {
        self.send(Input::Provider(event))
    }

    fn drop_session(&mut self) -> &mut Self {
        self.report(ProviderEvent::Closed(ErrorInfo::new("provider_failed", "it hung up")))
    }

    /// Sends output for the latest step.
    fn output(&mut self, output: StepOutput) -> &mut Self {
        let step_id = self.steps().last().map(|(step_id, _)| *step_id).unwrap_or_default();
        self.report(ProviderEvent::Step(step_id, output))
    }

    fn reply(&mut self, text: &str, tools: &[&str]) -> &mut Self {
        let call = |name: &&str| ToolCall {
            id: format!("{name}-{}", self.effects.len()),
            name: name.to_string(),
            arguments: "{}".into(),
        };
        let reply = Reply { text: text.into(), calls: tools.iter().map(call).collect() };
        self.output(StepOutput::Text(text.into())).output(StepOutput::Replied(reply))
    }

    /// Ends the latest work.
    fn tool_returns(&mut self, staging: Staging) -> &mut Self {
        let step_id = self.jobs().last().map(|job| job.step_id).unwrap_or_default();
        let result = turn::Input::ToolReturned(Ok((
            ToolOutput::new(serde_json::json!({}), Provenance::TRUSTED),
            staging,
        )));
        self.send(Input::WorkDone(step_id, result))
    }

    /// Reports the playback position, in segments that last a second each.
    fn has_heard(&mut self, segment: usize, milliseconds: u64) -> &mut Self {
        let (heard, length) = (Duration::from_millis(milliseconds), Duration::from_secs(1));
        self.send(Input::PlaybackPosition(SpeechPosition { segment, heard, length }))
    }

    fn pick<'a, T>(&'a self, pick: impl Fn(&'a Effect) -> Option<T>) -> Vec<T> {
        self.effects.iter().filter_map(pick).collect()
    }

    fn count(&self, is_counted: impl Fn(&Effect) -> bool) -> usize {
        self.effects.iter().filter(|effect| is_counted(effect)).count()
    }

    fn jobs(&self) -> Vec<&ToolJob> {
        self.pick(|effect| if let Effect::Work(job) = effect { Some(job) } else { None })
    }

    fn steps(&self) -> Vec<(StepId, &str)> {
        self.pick(|effect| match effect {
            Effect::Send(ProviderCommand::Step(step)) => Some((step.step_id, step.request.as_str())),
            _ => None,
        })
    }

    fn stepping_for(&self) -> &str {
        self.steps().last().map_or("", |(_, request)| request)
    }

    fn outcome(&self, request: &str) -> Option<ChatState> {
        self.effects.iter().find_map(|effect| match effect {
            Effect::Finish(FinishedRequest { id, outcome, .. }) if id == request => Some(outcome.state),
            _ => None,
        })
    }

    fn said(&self) -> Vec<&str> {
        self.pick(|effect| match effect {
            Effect::Say(part) => {
                Some(if let SpeechContent::Text(words) = &part.content { words.trim() } else { "♪" })
            }
            _ => None,
        })
    }

    fn disconnects(&self) -> usize {
        self.count(|effect| matches!(effect, Effect::Disconnect))
    }

    /// Returns the user's and the assistant's text in the history.
    fn history(&self) -> Vec<String> {
        let words = |message| match message {
            Message::User(text) | Message::Assistant { text, .. } => {
                Some(text).filter(|text| !text.is_empty())
            }
            _ => None,
        };
        self.conversation.histories[Party::Owner].messages().filter_map(words).collect()
    }
}
