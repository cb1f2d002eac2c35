//! Fuzz targets for the hosted protocols: any frames in any order, between a conversation's commands.
//!
//! The input's first line is a script, and each further line is a frame. In the script, a capital
//! is one of our commands, and any other byte is the server sending a frame: `a` for the first.

use std::time::Duration;

use base::config;
use models::ToolCall;
use protocol::RequestId;
use serde_json::Value;

use super::{DeltaItem, Outgoing, Protocol, SessionError, StepDelta, gemini, openai};
use crate::foreground::history::History;
use crate::foreground::provider::{ProviderEvent, StepId, StepOutput};

pub fn openai(input: &[u8]) {
    let _closed = play(&mut *openai::handshake(&config(), "", &[], History::default()).protocol, input);
}

pub fn gemini(input: &[u8]) {
    let _closed = play(&mut *gemini::handshake(&config(), "", &[], History::default()).protocol, input);
}

fn config() -> config::HostedConfig {
    let url = "ws://localhost".parse().expect("an address");
    config::HostedConfig { url, api_key: None, model: String::new(), voice: None }
}

fn play(protocol: &mut dyn Protocol, input: &[u8]) -> Result<(), SessionError> {
    let mut lines = input.split(|&byte| byte == b'\n');
    let script = lines.next().unwrap_or_default();
    let frames: Vec<Value> = lines.map(|line| serde_json::from_slice(line).unwrap_or_default()).collect();
    let mut mock = MockConversation::default();
    for &byte in script {
        let out = &mut Outgoing::default();
        match byte {
            b'S' | b'T' if mock.streamed.is_none() && !mock.is_cancelling => {
                protocol.step(mock.ask(byte == b'S'), out)
            }
            b'C' if !mock.is_cancelling => {
                mock.streamed = None;
                mock.is_cancelling = true;
                protocol.cancel(out);
            }
            b'H' | b'N' => protocol.send_audio(&[0; 16], byte == b'H', out),
            b'D' => protocol.stop_audio(out),
            b'U' => protocol.truncate(mock.step_id, Duration::ZERO, out),
            b'Q' if protocol.quiet_timeout().is_some() => protocol.on_quiet(out)?,
            _ => protocol
                .receive(frames.get(usize::from(byte.wrapping_sub(b'a'))).unwrap_or(&Value::Null), out)?,
        }
        out.events.drain(..).for_each(|event| mock.check(event));
    }
    Ok(())
}

/// Tracks what a conversation would know, and asserts what it would rely on.
#[derive(Default)]
struct MockConversation {
    step_id: StepId,
    request: RequestId,
    /// The text of the step in progress.
    streamed: Option<String>,
    calls: Vec<ToolCall>,
    utterances: Vec<RequestId>,
    is_cancelling: bool,
}

impl MockConversation {
    /// Sends the results of the last reply's calls, or else asks a spoken or a typed question.
    fn ask(&mut self, is_aloud: bool) -> StepDelta {
        // Two step ids are few enough for a fuzzed frame to name the right one.
        self.step_id = StepId(1 - self.step_id.0);
        self.streamed = Some(String::new());
        let items =
            Vec::from_iter(self.calls.drain(..).map(|call| DeltaItem::Result { call, text: "Done.".into() }));
        let question = items.is_empty().then(|| {
            self.request = self.utterances.last().filter(|_| is_aloud).cloned().unwrap_or_default();
            "Why?".into()
        });
        StepDelta { step_id: self.step_id, request: self.request.clone(), is_aloud, question, items }
    }

    fn check(&mut self, event: ProviderEvent) {
        match event {
            ProviderEvent::Step(step_id, output) => {
                assert_eq!(step_id, self.step_id, "output for an earlier step");
                let streamed = self.streamed.as_mut().expect("output only for a step in progress");
                match output {
                    StepOutput::Text(more) => *streamed += &more,
                    StepOutput::Replied(reply) => {
                        assert_eq!(reply.text, *streamed, "a reply bears out what was streamed");
                        self.streamed = None;
                        self.calls = reply.calls;
                    }
                    StepOutput::Failed(_) | StepOutput::NoTools => self.streamed = None,
                    StepOutput::Audio(_) | StepOutput::Grounded(_) => {}
                }
            }
            ProviderEvent::Interrupted => {
                self.streamed = None;
                self.calls.clear();
            }
            ProviderEvent::Cancelled => {
                assert!(std::mem::take(&mut self.is_cancelling), "nothing was cancelled")
            }
            ProviderEvent::Utterance { id, .. } => self.utterances.push(id),
            ProviderEvent::Transcribed { id, .. } => {
                assert!(self.utterances.contains(&id), "words of no utterance")
            }
            _ => {}
        }
    }
}
