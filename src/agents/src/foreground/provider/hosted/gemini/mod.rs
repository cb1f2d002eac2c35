//! Gemini Live.
//!
//! Responses have no ids, so each frame belongs to the server's present turn, and every turn ends
//! with `turnComplete`, an interrupted one too. The server answers speech of its own accord. Such a
//! reply is kept here until the conversation asks for the step that it amounts to.

mod frames;

use std::time::Duration;

use base::config;
use devices::audio::Rate;
use models::{Message, Reply, ToolCall, ToolSpec};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Address, Dialect, News, Out, Told, append, items, sound, text};
use crate::foreground::history::History;
use crate::foreground::provider::{Output, Report, Serial};

/// The server never says that speech began, nor that it was only noise. Our own ear does the first,
/// and this much silence without a reply stands for the second.
const NO_REPLY: Duration = Duration::from_secs(4);
const DOUBT: Duration = Duration::from_secs(5);
/// Longer than it takes to follow one step with the next.
const LULL: Duration = Duration::from_secs(2);
/// Pieces of a reply that nobody has asked for yet.
const MOST_KEPT: usize = 4096;

pub struct Gemini {
    config: config::Hosted,
    setup: Value,
    history: Vec<Message>,
    /// The user's speech since the last reply began, and how long ago our ear last heard any.
    heard: String,
    silent_for: Option<Duration>,
    /// The request that the present turn answers, if it was spoken, and its text so far.
    utterance: Option<(String, String)>,
    turn: ServerTurn,
    /// Where output goes. Without a step, it is kept.
    step: Option<Serial>,
    kept: Vec<Output>,
    text: String,
    open_calls: Vec<String>,
    /// Calls of the server's that it no longer waits for.
    closed_calls: Vec<String>,
    owes_acknowledgement: bool,
    is_going_away: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum ServerTurn {
    Over,
    /// It has been asked, or given results, and has said nothing since.
    Awaited,
    /// The same, but `turnComplete` has come. That is an empty reply, or it trails the calls.
    InDoubt,
    Generating,
    /// It has been interrupted. All that comes before its `turnComplete` is dropped.
    Ending,
}

impl Gemini {
    pub(super) fn boxed(config: &config::Hosted, tools: &[ToolSpec], history: History) -> Box<dyn Dialect> {
        let history: Vec<_> = history.messages().collect();
        Box::new(Self {
            config: config.clone(),
            setup: frames::setup(config, tools, &history),
            history,
            heard: String::new(),
            silent_for: None,
            utterance: None,
            turn: ServerTurn::Over,
            step: None,
            kept: Vec::new(),
            text: String::new(),
            open_calls: Vec::new(),
            closed_calls: Vec::new(),
            owes_acknowledgement: false,
            is_going_away: false,
        })
    }

    fn on_content(&mut self, content: &Value, out: &mut Out) -> Result<(), String> {
        if content["interrupted"] == true && self.turn != ServerTurn::Ending {
            if self.turn != ServerTurn::Over && !self.is_unclaimed() {
                out.reports.push(Report::Interrupted);
            }
            self.abandon_turn();
        }
        if let Some(words) = content["inputTranscription"]["text"].as_str() {
            // Transcripts keep no order with the reply, so one may trail the utterance that it is of.
            match self.utterance.as_mut().filter(|_| self.silent_for.is_none()) {
                Some((id, text)) => {
                    append(text, words)?;
                    out.reports.push(Report::Transcribed { id: id.clone(), text: text.trim().into() });
                }
                None => append(&mut self.heard, words)?,
            }
        }
        if let Some(words) =
            content["outputTranscription"]["text"].as_str().filter(|_| self.turn != ServerTurn::Ending)
        {
            // Words alone open no turn, since they may trail the last one. They wait for its sound.
            if self.turn != ServerTurn::Over {
                self.give(Output::Text(words.into()), out)?;
            }
            append(&mut self.text, words)?;
        }
        for part in items(&content["modelTurn"]["parts"]).iter().filter(|part| part["inlineData"].is_object())
        {
            self.give(Output::Sound(sound(&part["inlineData"]["data"])?), out)?;
        }
        if content["generationComplete"] == true
            && matches!(self.turn, ServerTurn::Awaited | ServerTurn::InDoubt)
        {
            self.turn = ServerTurn::Generating;
        }
        if content["turnComplete"] == true { self.on_turn_complete(out) } else { Ok(()) }
    }

    fn on_turn_complete(&mut self, out: &mut Out) -> Result<(), String> {
        match self.turn {
            ServerTurn::Ending => {
                self.turn = if self.step.is_some() { ServerTurn::Awaited } else { ServerTurn::Over };
                out.reports
                    .extend(std::mem::take(&mut self.owes_acknowledgement).then_some(Report::Cancelled));
            }
            ServerTurn::Generating if self.open_calls.is_empty() => {
                self.reply(Vec::new(), out)?;
                self.turn = ServerTurn::Over;
                self.utterance.take_if(|_| self.kept.is_empty());
            }
            ServerTurn::Awaited => self.turn = ServerTurn::InDoubt,
            // Some models also send it after their calls.
            ServerTurn::Generating | ServerTurn::InDoubt | ServerTurn::Over => {}
        }
        Ok(())
    }

    fn on_calls(&mut self, calls: &[Value], out: &mut Out) -> Result<(), String> {
        if self.turn == ServerTurn::Ending || calls.is_empty() {
            return Ok(());
        }
        let calls = calls.iter().map(|call| ToolCall {
            id: text(&call["id"]).into(),
            name: text(&call["name"]).into(),
            arguments: call["args"].to_string(),
        });
        let calls: Vec<_> = calls.collect();
        self.open_calls.extend(calls.iter().map(|call| call.id.clone()));
        self.reply(calls, out)
    }

    fn reply(&mut self, calls: Vec<ToolCall>, out: &mut Out) -> Result<(), String> {
        self.give(Output::Replied(Reply { text: self.text.clone(), calls }), out)?;
        self.text.clear();
        Ok(())
    }

    fn give(&mut self, output: Output, out: &mut Out) -> Result<(), String> {
        match self.turn {
            ServerTurn::Ending => return Ok(()),
            ServerTurn::Over => {
                let (id, text) = (Uuid::new_v4().to_string(), std::mem::take(&mut self.heard));
                out.reports.push(Report::Utterance { id: id.clone(), text: text.trim().into() });
                (self.utterance, self.silent_for, self.kept) = (Some((id, text)), None, Vec::new());
                self.pass_on(Output::Text(self.text.clone()), out);
            }
            ServerTurn::Awaited | ServerTurn::InDoubt | ServerTurn::Generating => {}
        }
        self.turn = ServerTurn::Generating;
        self.pass_on(output, out);
        if self.kept.len() > MOST_KEPT {
            Err("went on with a reply that nobody asked for".into())
        } else {
            Ok(())
        }
    }

    fn pass_on(&mut self, output: Output, out: &mut Out) {
        let Some(step) = self.step else { return self.kept.push(output) };
        self.step.take_if(|_| matches!(output, Output::Replied(_)));
        out.reports.push(Report::Step(step, output));
    }

    fn abandon_turn(&mut self) {
        self.turn = if self.turn == ServerTurn::Over { ServerTurn::Over } else { ServerTurn::Ending };
        (self.step, self.utterance, self.kept, self.text) = Default::default();
        self.closed_calls.append(&mut self.open_calls);
    }

    fn drop_stray_words(&mut self) {
        if self.turn == ServerTurn::Over {
            self.text.clear();
        }
    }

    /// Whether the present turn is a reply to speech that no step has claimed.
    fn is_unclaimed(&self) -> bool {
        self.utterance.is_some() && !self.kept.is_empty()
    }
}

impl Dialect for Gemini {
    fn address(&self) -> Address {
        let credentials = self.config.api_key.as_ref().map(|key| ("x-goog-api-key", key.expose().to_owned()));
        Address { url: self.config.url.0.clone(), credentials }
    }

    fn greet(&mut self, out: &mut Out) {
        out.frames.push(self.setup.take());
    }

    fn hear(&mut self, sound: &[i16], speaking: bool, out: &mut Out) {
        out.frames.push(frames::sound(sound));
        if speaking {
            self.drop_stray_words();
            out.reports
                .extend(self.silent_for.replace(Duration::ZERO).is_none().then_some(Report::SpeechBegan));
        } else if let Some(silence) = &mut self.silent_for {
            *silence += Rate::SPEECH.length_of(sound.len());
            out.reports
                .extend(self.silent_for.take_if(|silence| *silence >= NO_REPLY).map(|_| Report::NoWords));
        }
    }

    fn deafen(&mut self, out: &mut Out) {
        (self.heard, self.silent_for) = Default::default();
        out.frames.push(json!({"realtimeInput": {"audioStreamEnd": true}}));
    }

    fn step(&mut self, Told { serial, request, mut question, news, .. }: Told, out: &mut Out) {
        self.drop_stray_words();
        if self.utterance.as_ref().is_some_and(|(id, _)| *id == request) {
            question = None;
        } else if self.is_unclaimed() {
            // Our text interrupts that reply. Its question is put again, as text, when its turn comes.
            self.abandon_turn();
        }
        let (mut texts, mut responses) = (Vec::from_iter(question), Vec::new());
        for news in news {
            match news {
                News::User(text) => texts.push(text),
                News::Result { call, text } if self.open_calls.contains(&call.id) => {
                    self.open_calls.retain(|id| *id != call.id);
                    responses.push(json!({"id": call.id, "name": call.name, "response": {"output": text}}));
                }
                News::Result { call, .. } if self.closed_calls.contains(&call.id) => {}
                News::Result { call, text } => texts.push(frames::narrated(&call, &text)),
            }
        }
        self.closed_calls.clear();
        let asks = !texts.is_empty() || !responses.is_empty();
        out.frames.extend(
            (!responses.is_empty()).then(|| json!({"toolResponse": {"functionResponses": responses}})),
        );
        out.frames
            .extend((!texts.is_empty()).then(|| json!({"realtimeInput": {"text": texts.join("\n\n")}})));
        if asks && self.turn != ServerTurn::Ending {
            self.turn = ServerTurn::Awaited;
        }
        self.step = Some(serial);
        std::mem::take(&mut self.kept).into_iter().for_each(|output| self.pass_on(output, out));
    }

    fn cancel(&mut self, out: &mut Out) {
        self.step = None;
        // What is cancelled then is an earlier turn, which the server has left behind.
        if self.turn == ServerTurn::Over || self.is_unclaimed() {
            return out.reports.push(Report::Cancelled);
        }
        if self.turn != ServerTurn::Ending {
            // Content interrupts, and content that is not complete asks for no new answer.
            out.frames.push(json!({"clientContent": {"turnComplete": false}}));
        }
        self.abandon_turn();
        self.owes_acknowledgement = true;
    }

    /// The protocol has no way to say it.
    fn truncate(&mut self, _: Serial, _: Duration, _: &mut Out) {}

    fn receive(&mut self, frame: &Value, out: &mut Out) -> Result<(), String> {
        if frame["setupComplete"].is_object() {
            out.frames.extend(frames::restore(&std::mem::take(&mut self.history)));
            out.reports.push(Report::Ready);
        }
        self.on_calls(items(&frame["toolCall"]["functionCalls"]), out)?;
        let ids = items(&frame["toolCallCancellation"]["ids"]);
        let withdrawn: Vec<_> =
            self.open_calls.extract_if(.., |id| ids.iter().any(|listed| listed == id)).collect();
        if !withdrawn.is_empty() {
            self.closed_calls.extend_from_slice(&withdrawn);
            for output in &mut self.kept {
                if let Output::Replied(reply) = output {
                    reply.calls.retain(|call| !withdrawn.contains(&call.id));
                }
            }
            out.reports.push(Report::Withdrawn(withdrawn));
        }
        self.is_going_away |= frame["goAway"].is_object();
        self.on_content(&frame["serverContent"], out)
    }

    fn patience(&self) -> Option<Duration> {
        match self.turn {
            ServerTurn::InDoubt => Some(DOUBT),
            ServerTurn::Over if self.is_going_away && self.silent_for.is_none() => Some(LULL),
            _ => None,
        }
    }

    fn on_quiet(&mut self, out: &mut Out) -> Result<(), String> {
        if self.turn != ServerTurn::InDoubt {
            return Err("asked for a new connection".into());
        }
        self.turn = ServerTurn::Generating;
        self.on_turn_complete(out)
    }
}
