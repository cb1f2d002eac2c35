//! Fuzz targets for the dialects: any frames in any order, between the commands of a conversation.
//!
//! The input's first line is a script, and each further line is a frame. In the script, a capital
//! is one of our commands, and any other byte is the server sending a frame: `a` for the first.

use std::time::Duration;

use base::config;
use models::ToolCall;
use serde_json::Value;

use super::gemini::Gemini;
use super::openai::OpenAi;
use super::{DeltaItem, Outgoing, Protocol, StepDelta};
use crate::foreground::history::History;
use crate::foreground::provider::{ProviderEvent, StepId, StepOutput};

pub fn openai(input: &[u8]) {
    let _closed = play(&mut *OpenAi::boxed(&config(), &[], History::default()), input);
}

pub fn gemini(input: &[u8]) {
    let _closed = play(&mut *Gemini::boxed(&config(), &[], History::default()), input);
}

fn config() -> config::HostedConfig {
    let url = "ws://localhost".parse().expect("an address");
    config::HostedConfig { url, api_key: None, model: String::new(), voice: None }
}

fn play(protocol: &mut dyn Protocol, input: &[u8]) -> Result<(), String> {
    let mut lines = input.split(|&byte| byte == b'\n');
    let script = lines.next().unwrap_or_default();
    let frames: Vec<Value> =
        lines.map(|channel| serde_json::from_slice(channel).unwrap_or_default()).collect();
    let mut us = MockConversation::default();
    for &byte in script {
        let out = &mut Outgoing::default();
        match byte {
            b'S' | b'T' if us.streamed.is_none() && !us.is_cancelling => {
                protocol.step(us.ask(byte == b'S'), out)
            }
            b'C' if !us.is_cancelling => {
                (us.streamed, us.is_cancelling) = (None, true);
                protocol.cancel(out);
            }
            b'H' | b'N' => protocol.send_audio(&[0; 16], byte == b'H', out),
            b'D' => protocol.stop_audio(out),
            b'U' => protocol.truncate(us.step_id, Duration::ZERO, out),
            b'Q' if protocol.quiet_timeout().is_some() => protocol.on_quiet(out)?,
            _ => protocol
                .receive(frames.get(usize::from(byte.wrapping_sub(b'a'))).unwrap_or(&Value::Null), out)?,
        }
        out.events.drain(..).for_each(|event| us.check(event));
    }
    Ok(())
}

/// What a conversation knows, and relies on.
#[derive(Default)]
struct MockConversation {
    step_id: StepId,
    request: String,
    /// The text of the step in progress.
    streamed: Option<String>,
    calls: Vec<ToolCall>,
    utterances: Vec<String>,
    is_cancelling: bool,
}

impl MockConversation {
    /// Gives the results of the last reply's calls, or else puts a spoken or a typed question.
    fn ask(&mut self, is_aloud: bool) -> StepDelta {
        // Two serials are few enough for a frame to name the right one.
        (self.step_id, self.streamed) = (StepId(1 - self.step_id.0), Some(String::new()));
        let news =
            Vec::from_iter(self.calls.drain(..).map(|call| DeltaItem::Result { call, text: "Done.".into() }));
        let question = news.is_empty().then(|| {
            self.request = self.utterances.last().filter(|_| is_aloud).cloned().unwrap_or_default();
            "Why?".into()
        });
        StepDelta { step_id: self.step_id, request: self.request.clone(), is_aloud, question, items: news }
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
                        (self.streamed, self.calls) = (None, reply.calls);
                    }
                    StepOutput::Failed(_) | StepOutput::NoTools => self.streamed = None,
                    StepOutput::Audio(_) | StepOutput::Grounded(_) => {}
                }
            }
            ProviderEvent::Interrupted => (self.streamed, self.calls) = Default::default(),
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
