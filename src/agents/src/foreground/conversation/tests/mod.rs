//! The conversation on virtual time.

mod herald;
mod interleavings;
mod rules;

use std::time::Duration;

use base::evidence::{Delivery, Evidence};
use models::{Message, Reply, ToolCall};
use protocol::{ChatState, Failure};
use speech::{Content, Position};

use super::*;
use crate::foreground::hands::Job;
use crate::foreground::provider::{Command, Output, Report};
use crate::foreground::turn::{self, Staging};

const TIMEOUT: Duration = Duration::from_secs(60);
const IDLE: Duration = Duration::from_secs(15);
/// The one tool that does more than read.
const ACT: &str = "act";

/// A conversation, with a record of what it asked for.
struct Bench {
    conversation: Conversation,
    now: Timestamp,
    effects: Vec<Effect>,
}

impl Bench {
    fn new(voicing: Voicing) -> Self {
        let (delivery, acting_tools) = (Delivery::Progressive, vec![ACT]);
        let rules = Rules { timeout: TIMEOUT, idle: IDLE, delivery, voicing, acting_tools };
        Self {
            conversation: Conversation::new(rules, History::default()),
            now: Timestamp::default(),
            effects: Vec::new(),
        }
    }

    /// With the first step for the request "first" under way.
    fn asked(origin: Origin) -> Self {
        let mut bench = Self::new(Voicing::Box);
        bench.ask("first", origin).report(Report::Ready);
        bench
    }

    /// The same, by voice.
    fn spoken_to(voicing: Voicing) -> Self {
        let mut bench = Self::new(voicing);
        bench.send(Input::Pressed(Wake::Listen)).report(Report::Ready).utter("first");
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

    fn ask(&mut self, id: &str, origin: Origin) -> &mut Self {
        self.send(Input::Asked(Request {
            id: id.into(),
            message: format!("{id}?"),
            delivery: Delivery::Final,
            origin,
        }))
    }

    fn utter(&mut self, id: &str) -> &mut Self {
        self.report(Report::SpeechBegan).report(Report::Utterance { id: id.into(), text: format!("{id}?") })
    }

    fn report(&mut self, report: Report) -> &mut Self {
        self.send(Input::Provider(report))
    }

    fn drop_session(&mut self) -> &mut Self {
        self.report(Report::Closed(Failure::new("provider_failed", "it hung up")))
    }

    /// For the latest step.
    fn output(&mut self, output: Output) -> &mut Self {
        let serial = self.steps().last().map(|(serial, _)| *serial).unwrap_or_default();
        self.report(Report::Step(serial, output))
    }

    fn reply(&mut self, text: &str, tools: &[&str]) -> &mut Self {
        let call = |name: &&str| ToolCall {
            id: format!("{name}-{}", self.effects.len()),
            name: name.to_string(),
            arguments: "{}".into(),
        };
        let reply = Reply { text: text.into(), calls: tools.iter().map(call).collect() };
        self.output(Output::Text(text.into())).output(Output::Replied(reply))
    }

    /// Ends the latest work.
    fn tool_returns(&mut self, staging: Staging) -> &mut Self {
        let serial = self
            .pick(|effect| if let Effect::Work(Job { serial, .. }) = effect { Some(*serial) } else { None })
            .pop();
        let result = turn::Input::ToolReturned(Ok((Evidence::of_facts(serde_json::json!({})), staging)));
        self.send(Input::Done(serial.unwrap_or_default(), result))
    }

    /// Of passages that last a second each.
    fn has_heard(&mut self, passage: usize, milliseconds: u64) -> &mut Self {
        let (heard, length) = (Duration::from_millis(milliseconds), Duration::from_secs(1));
        self.send(Input::Reached(Position { passage, heard, length }))
    }

    fn pick<'a, T>(&'a self, pick: impl Fn(&'a Effect) -> Option<T>) -> Vec<T> {
        self.effects.iter().filter_map(pick).collect()
    }

    fn count(&self, is_meant: impl Fn(&Effect) -> bool) -> usize {
        self.effects.iter().filter(|effect| is_meant(effect)).count()
    }

    fn steps(&self) -> Vec<(Serial, &str)> {
        self.pick(|effect| match effect {
            Effect::Tell(Command::Step(step)) => Some((step.serial, step.request.as_str())),
            _ => None,
        })
    }

    fn stepping_for(&self) -> &str {
        self.steps().last().map_or("", |(_, request)| request)
    }

    fn ending(&self, request: &str) -> Option<ChatState> {
        self.effects.iter().find_map(|effect| match effect {
            Effect::Finish { id, outcome, .. } if id == request => Some(outcome.state),
            _ => None,
        })
    }

    fn said(&self) -> Vec<&str> {
        self.pick(|effect| match effect {
            Effect::Say(part) => {
                Some(if let Content::Words(words) = &part.content { words.trim() } else { "♪" })
            }
            _ => None,
        })
    }

    fn disconnects(&self) -> usize {
        self.count(|effect| matches!(effect, Effect::Disconnect))
    }

    /// The user's and the assistant's words.
    fn history(&self) -> Vec<String> {
        let words = |message| match message {
            Message::User(text) | Message::Assistant { text, .. } => {
                Some(text).filter(|text| !text.is_empty())
            }
            _ => None,
        };
        self.conversation.history.messages().filter_map(words).collect()
    }
}
