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
use super::{Dialect, News, Out, Told};
use crate::foreground::history::History;
use crate::foreground::provider::{Output, Report, Serial};

pub fn openai(input: &[u8]) {
    let _closed = play(&mut *OpenAi::boxed(&config(), &[], History::default()), input);
}

pub fn gemini(input: &[u8]) {
    let _closed = play(&mut *Gemini::boxed(&config(), &[], History::default()), input);
}

fn config() -> config::Hosted {
    let url = "ws://localhost".parse().expect("an address");
    config::Hosted { url, api_key: None, model: String::new(), voice: None }
}

fn play(dialect: &mut dyn Dialect, input: &[u8]) -> Result<(), String> {
    let mut lines = input.split(|&byte| byte == b'\n');
    let script = lines.next().unwrap_or_default();
    let frames: Vec<Value> = lines.map(|line| serde_json::from_slice(line).unwrap_or_default()).collect();
    let mut us = Conversation::default();
    for &byte in script {
        let out = &mut Out::default();
        match byte {
            b'S' | b'T' if us.streamed.is_none() && !us.is_cancelling => {
                dialect.step(us.ask(byte == b'S'), out)
            }
            b'C' if !us.is_cancelling => {
                (us.streamed, us.is_cancelling) = (None, true);
                dialect.cancel(out);
            }
            b'H' | b'N' => dialect.hear(&[0; 16], byte == b'H', out),
            b'D' => dialect.deafen(out),
            b'U' => dialect.truncate(us.serial, Duration::ZERO, out),
            b'Q' if dialect.patience().is_some() => dialect.on_quiet(out)?,
            _ => dialect
                .receive(frames.get(usize::from(byte.wrapping_sub(b'a'))).unwrap_or(&Value::Null), out)?,
        }
        out.reports.drain(..).for_each(|report| us.check(report));
    }
    Ok(())
}

/// What a conversation knows, and relies on.
#[derive(Default)]
struct Conversation {
    serial: Serial,
    request: String,
    /// The text of the step in progress.
    streamed: Option<String>,
    calls: Vec<ToolCall>,
    utterances: Vec<String>,
    is_cancelling: bool,
}

impl Conversation {
    /// Gives the results of the last reply's calls, or else puts a spoken or a typed question.
    fn ask(&mut self, is_aloud: bool) -> Told {
        // Two serials are few enough for a frame to name the right one.
        (self.serial, self.streamed) = (Serial(1 - self.serial.0), Some(String::new()));
        let news =
            Vec::from_iter(self.calls.drain(..).map(|call| News::Result { call, text: "Done.".into() }));
        let question = news.is_empty().then(|| {
            self.request = self.utterances.last().filter(|_| is_aloud).cloned().unwrap_or_default();
            "Why?".into()
        });
        Told { serial: self.serial, request: self.request.clone(), is_aloud, question, news }
    }

    fn check(&mut self, report: Report) {
        match report {
            Report::Step(serial, output) => {
                assert_eq!(serial, self.serial, "output for an earlier step");
                let streamed = self.streamed.as_mut().expect("output only for a step in progress");
                match output {
                    Output::Text(more) => *streamed += &more,
                    Output::Replied(reply) => {
                        assert_eq!(reply.text, *streamed, "a reply bears out what was streamed");
                        (self.streamed, self.calls) = (None, reply.calls);
                    }
                    Output::Failed(_) | Output::NoTools => self.streamed = None,
                    Output::Sound(_) | Output::Grounded(_) => {}
                }
            }
            Report::Interrupted => (self.streamed, self.calls) = Default::default(),
            Report::Cancelled => assert!(std::mem::take(&mut self.is_cancelling), "nothing was cancelled"),
            Report::Utterance { id, .. } => self.utterances.push(id),
            Report::Transcribed { id, .. } => assert!(self.utterances.contains(&id), "words of no utterance"),
            _ => {}
        }
    }
}
