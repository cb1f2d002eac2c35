//! The sans-IO client of the Gemini Live protocol.
//!
//! Responses have no ids, so each frame belongs to the server's current turn, and every turn ends with
//! `turnComplete`, even an interrupted one. The server answers speech unprompted. Such a reply is buffered
//! here until the conversation asks for the step that it amounts to.

mod frames;

use std::time::Duration;

use base::config::HostedConfig;
use devices::audio::SampleRate;
use models::{Message, Reply, ToolCall, ToolSpec};
use protocol::RequestId;
use serde_json::{Value, json};

use super::{
    DeltaItem, Handshake, Outgoing, Protocol, SessionError, StepDelta, append_bounded, decode_audio, items,
    text,
};
use crate::foreground::history::History;
use crate::foreground::provider::{ProviderEvent, StepId, StepOutput};

/// The server reports neither the start of speech nor that it was only noise. Our own VAD does the first, and
/// this much silence without a reply stands for the second.
const NO_REPLY_TIMEOUT: Duration = Duration::from_secs(4);
const EMPTY_REPLY_TIMEOUT: Duration = Duration::from_secs(5);
/// After `goAway` we close once idle for this long, which exceeds the gap between two steps.
const GO_AWAY_DELAY: Duration = Duration::from_secs(2);
/// The limit on pieces of a reply that nobody has asked for yet.
const MAX_BUFFERED_OUTPUTS: usize = 4096;

#[derive(Default)]
struct Gemini {
    history: Vec<Message>,
    /// The transcript of the user's speech since the last reply began.
    user_text: String,
    /// The time since our VAD last detected speech.
    silent_for: Option<Duration>,
    /// The id of the request that the current turn answers, if it was spoken, and its text so far.
    utterance: Option<(RequestId, String)>,
    turn: ServerTurn,
    /// The step that output belongs to. Without one, output is buffered.
    step: Option<StepId>,
    buffered: Vec<StepOutput>,
    text: String,
    open_calls: Vec<String>,
    /// The calls whose results the server no longer waits for.
    closed_calls: Vec<String>,
    cancel_ack_pending: bool,
    is_going_away: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum ServerTurn {
    #[default]
    Idle,
    /// The server has been asked, or given results, and has said nothing since.
    Awaited,
    /// `turnComplete` came while a reply was awaited. That is an empty reply, or it trails the calls.
    MaybeEmpty,
    Generating,
    /// The turn was interrupted. Everything before its `turnComplete` is dropped.
    Interrupted,
}

pub fn handshake(
    config: &HostedConfig,
    instructions: &str,
    tools: &[ToolSpec],
    history: History,
) -> Handshake {
    let history: Vec<_> = history.messages().collect();
    Handshake {
        url: config.url.0.clone(),
        credentials: config.api_key.as_ref().map(|key| ("x-goog-api-key", key.expose().to_owned())),
        setup: frames::setup(config, instructions, tools, &history),
        protocol: Box::new(Gemini { history, ..Gemini::default() }),
    }
}

impl Gemini {
    fn on_content(&mut self, content: &Value, out: &mut Outgoing) -> Result<(), SessionError> {
        if content["interrupted"] == true && self.turn != ServerTurn::Interrupted {
            if self.turn != ServerTurn::Idle && !self.is_unclaimed() {
                out.events.push(ProviderEvent::Interrupted);
            }
            self.abandon_turn();
        }
        if let Some(delta) = content["inputTranscription"]["text"].as_str() {
            // Transcripts are not ordered with the reply, so one may arrive after its utterance was reported.
            match self.utterance.as_mut().filter(|_| self.silent_for.is_none()) {
                Some((id, text)) => {
                    append_bounded(text, delta)?;
                    out.events.push(ProviderEvent::Transcribed { id: id.clone(), text: text.trim().into() });
                }
                None => append_bounded(&mut self.user_text, delta)?,
            }
        }
        if let Some(delta) =
            content["outputTranscription"]["text"].as_str().filter(|_| self.turn != ServerTurn::Interrupted)
        {
            // Text alone opens no turn, since it may trail the last one. It waits for the turn's audio.
            if self.turn != ServerTurn::Idle {
                self.on_output(StepOutput::Text(delta.into()), out)?;
            }
            append_bounded(&mut self.text, delta)?;
        }
        for part in items(&content["modelTurn"]["parts"]).iter().filter(|part| part["inlineData"].is_object())
        {
            self.on_output(StepOutput::Audio(decode_audio(&part["inlineData"]["data"])?), out)?;
        }
        if content["generationComplete"] == true
            && matches!(self.turn, ServerTurn::Awaited | ServerTurn::MaybeEmpty)
        {
            self.turn = ServerTurn::Generating;
        }
        if content["turnComplete"] == true { self.on_turn_complete(out) } else { Ok(()) }
    }

    fn on_turn_complete(&mut self, out: &mut Outgoing) -> Result<(), SessionError> {
        match self.turn {
            ServerTurn::Interrupted => {
                self.turn = if self.step.is_some() { ServerTurn::Awaited } else { ServerTurn::Idle };
                out.events
                    .extend(std::mem::take(&mut self.cancel_ack_pending).then_some(ProviderEvent::Cancelled));
            }
            ServerTurn::Generating if self.open_calls.is_empty() => {
                self.reply(Vec::new(), out)?;
                self.turn = ServerTurn::Idle;
                self.utterance.take_if(|_| self.buffered.is_empty());
            }
            ServerTurn::Awaited => self.turn = ServerTurn::MaybeEmpty,
            // Some models also send `turnComplete` after their calls.
            ServerTurn::Generating | ServerTurn::MaybeEmpty | ServerTurn::Idle => {}
        }
        Ok(())
    }

    fn on_calls(&mut self, calls: &[Value], out: &mut Outgoing) -> Result<(), SessionError> {
        if self.turn == ServerTurn::Interrupted || calls.is_empty() {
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

    fn reply(&mut self, calls: Vec<ToolCall>, out: &mut Outgoing) -> Result<(), SessionError> {
        self.on_output(StepOutput::Replied(Reply { text: self.text.clone(), calls }), out)?;
        self.text.clear();
        Ok(())
    }

    fn on_output(&mut self, output: StepOutput, out: &mut Outgoing) -> Result<(), SessionError> {
        match self.turn {
            ServerTurn::Interrupted => return Ok(()),
            ServerTurn::Idle => {
                let id = RequestId::random();
                let text = std::mem::take(&mut self.user_text);
                out.events.push(ProviderEvent::Utterance { id: id.clone(), text: text.trim().into() });
                self.utterance = Some((id, text));
                self.silent_for = None;
                self.buffered = Vec::new();
                self.forward(StepOutput::Text(self.text.clone()), out);
            }
            ServerTurn::Awaited | ServerTurn::MaybeEmpty | ServerTurn::Generating => {}
        }
        self.turn = ServerTurn::Generating;
        self.forward(output, out);
        if self.buffered.len() > MAX_BUFFERED_OUTPUTS {
            return Err(SessionError::UnaskedReply);
        }
        Ok(())
    }

    fn forward(&mut self, output: StepOutput, out: &mut Outgoing) {
        let Some(step) = self.step else { return self.buffered.push(output) };
        self.step.take_if(|_| matches!(output, StepOutput::Replied(_)));
        out.events.push(ProviderEvent::Step(step, output));
    }

    fn abandon_turn(&mut self) {
        self.turn = if self.turn == ServerTurn::Idle { ServerTurn::Idle } else { ServerTurn::Interrupted };
        self.step = None;
        self.utterance = None;
        self.buffered = Vec::new();
        self.text = String::new();
        self.closed_calls.append(&mut self.open_calls);
    }

    fn drop_stray_text(&mut self) {
        if self.turn == ServerTurn::Idle {
            self.text.clear();
        }
    }

    /// Returns whether the current turn is a reply to speech that no step has claimed.
    fn is_unclaimed(&self) -> bool {
        self.utterance.is_some() && !self.buffered.is_empty()
    }
}

impl Protocol for Gemini {
    fn send_audio(&mut self, samples: &[i16], speaking: bool, out: &mut Outgoing) {
        out.frames.push(frames::audio(samples));
        if speaking {
            self.drop_stray_text();
            if self.silent_for.replace(Duration::ZERO).is_none() {
                out.events.push(ProviderEvent::SpeechStarted);
            }
        } else if let Some(silence) = &mut self.silent_for {
            *silence += SampleRate::INPUT.duration_of(samples.len());
            if *silence >= NO_REPLY_TIMEOUT {
                self.silent_for = None;
                out.events.push(ProviderEvent::NoSpeech);
            }
        }
    }

    fn stop_audio(&mut self, out: &mut Outgoing) {
        self.user_text = String::new();
        self.silent_for = None;
        out.frames.push(json!({"realtimeInput": {"audioStreamEnd": true}}));
    }

    fn step(&mut self, delta: StepDelta, out: &mut Outgoing) {
        let StepDelta { step_id, request, mut question, items, .. } = delta;
        self.drop_stray_text();
        if self.utterance.as_ref().is_some_and(|(id, _)| *id == request) {
            question = None;
        } else if self.is_unclaimed() {
            // Our text interrupts that reply. Its question is asked again, as text, when its turn comes.
            self.abandon_turn();
        }
        let mut texts = Vec::from_iter(question);
        let mut responses = Vec::new();
        for item in items {
            match item {
                DeltaItem::User(text) => texts.push(text),
                DeltaItem::Result { call, text } if self.open_calls.contains(&call.id) => {
                    self.open_calls.retain(|id| *id != call.id);
                    responses.push(json!({"id": call.id, "name": call.name, "response": {"output": text}}));
                }
                DeltaItem::Result { call, .. } if self.closed_calls.contains(&call.id) => {}
                DeltaItem::Result { call, text } => texts.push(frames::call_as_text(&call, &text)),
            }
        }
        self.closed_calls.clear();
        let asks = !texts.is_empty() || !responses.is_empty();
        out.frames.extend(
            (!responses.is_empty()).then(|| json!({"toolResponse": {"functionResponses": responses}})),
        );
        out.frames
            .extend((!texts.is_empty()).then(|| json!({"realtimeInput": {"text": texts.join("\n\n")}})));
        if asks && self.turn != ServerTurn::Interrupted {
            self.turn = ServerTurn::Awaited;
        }
        self.step = Some(step_id);
        std::mem::take(&mut self.buffered).into_iter().for_each(|output| self.forward(output, out));
    }

    fn cancel(&mut self, out: &mut Outgoing) {
        self.step = None;
        // In these states the cancel is for an earlier turn, which the server has already ended.
        if self.turn == ServerTurn::Idle || self.is_unclaimed() {
            return out.events.push(ProviderEvent::Cancelled);
        }
        if self.turn != ServerTurn::Interrupted {
            // Any client content interrupts, and incomplete content asks for no new answer.
            out.frames.push(json!({"clientContent": {"turnComplete": false}}));
        }
        self.abandon_turn();
        self.cancel_ack_pending = true;
    }

    /// The protocol cannot express truncation.
    fn truncate(&mut self, _: StepId, _: Duration, _: &mut Outgoing) {}

    fn receive(&mut self, frame: &Value, out: &mut Outgoing) -> Result<(), SessionError> {
        if frame["setupComplete"].is_object() {
            out.frames.extend(frames::restore(&std::mem::take(&mut self.history)));
            out.events.push(ProviderEvent::Ready);
        }
        self.on_calls(items(&frame["toolCall"]["functionCalls"]), out)?;
        let ids = items(&frame["toolCallCancellation"]["ids"]);
        let withdrawn: Vec<_> =
            self.open_calls.extract_if(.., |id| ids.iter().any(|listed| listed == id)).collect();
        if !withdrawn.is_empty() {
            self.closed_calls.extend_from_slice(&withdrawn);
            for output in &mut self.buffered {
                if let StepOutput::Replied(reply) = output {
                    reply.calls.retain(|call| !withdrawn.contains(&call.id));
                }
            }
            out.events.push(ProviderEvent::CallsWithdrawn(withdrawn));
        }
        self.is_going_away |= frame["goAway"].is_object();
        self.on_content(&frame["serverContent"], out)
    }

    fn quiet_timeout(&self) -> Option<Duration> {
        match self.turn {
            ServerTurn::MaybeEmpty => Some(EMPTY_REPLY_TIMEOUT),
            ServerTurn::Idle if self.is_going_away && self.silent_for.is_none() => Some(GO_AWAY_DELAY),
            _ => None,
        }
    }

    fn on_quiet(&mut self, out: &mut Outgoing) -> Result<(), SessionError> {
        if self.turn != ServerTurn::MaybeEmpty {
            return Err(SessionError::GoneAway);
        }
        self.turn = ServerTurn::Generating;
        self.on_turn_complete(out)
    }
}
