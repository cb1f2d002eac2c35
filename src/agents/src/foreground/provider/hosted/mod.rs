//! The providers that take and produce audio themselves, over a WebSocket.
//!
//! Each [`Protocol`] is a sans-IO state machine. This file moves its frames, and works out which part of a
//! step is new to a server that remembers the conversation.

mod error;
#[cfg(feature = "testing")]
pub mod fuzz;
pub mod gemini;
pub mod openai;
mod socket;
mod trial;

use std::sync::Arc;
use std::time::Duration;

use base::config::HostedConfig;
use base::privacy::Redactor;
use base::text::truncate_chars;
use base64::prelude::*;
use devices::audio::convert::from_bytes;
use error::SessionError;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, OptionFuture};
use models::{Message, TextOnlyRenderer, ToolCall, ToolSpec};
use protocol::{ErrorInfo, RequestId};
use screen::eyes::{Eyes, GroundingEvidence};
use serde_json::Value;
use socket::Socket;
use speech::AudioBlock;
use tokio::time::{Instant, sleep_until};
pub use trial::try_hosted_provider;

use super::{ProviderCommand, ProviderEvent, SessionChannel, StepId, StepOutput, StepRequest};
use crate::foreground::history::{History, question_or_placeholder};
use crate::foreground::intent::{may_be_about_screen, takes_screen_text};
use crate::foreground::{or_never, spoken_errors};
use crate::tools::{Agent, Registry};

/// The number of microphone blocks that are sent in one frame.
const BLOCKS_PER_FRAME: usize = 4;
/// This is far more than anyone would listen to.
const MAX_REPLY_BYTES: usize = 64 << 10;
const MAX_ERROR_CHARS: usize = 300;

pub struct HostedProvider {
    pub config: HostedConfig,
    pub handshake: fn(&HostedConfig, &str, &[ToolSpec], History) -> Handshake,
    pub tools: Arc<Registry>,
    pub eyes: Arc<Eyes>,
    pub renderer: TextOnlyRenderer,
    pub instructions: String,
}

trait Protocol: Send {
    /// Sends audio at the microphone's sample rate.
    fn send_audio(&mut self, samples: &[i16], speaking: bool, out: &mut Outgoing);
    fn stop_audio(&mut self, out: &mut Outgoing);
    fn step(&mut self, step: StepDelta, out: &mut Outgoing);
    fn cancel(&mut self, out: &mut Outgoing);
    fn truncate(&mut self, step: StepId, heard: Duration, out: &mut Outgoing);
    /// Handles a frame from the server. An error closes the session.
    fn receive(&mut self, frame: &Value, out: &mut Outgoing) -> Result<(), SessionError>;

    /// Returns how long after the server's last frame [`Self::on_quiet`] is due, if at all.
    fn quiet_timeout(&self) -> Option<Duration> {
        None
    }

    fn on_quiet(&mut self, _: &mut Outgoing) -> Result<(), SessionError> {
        Ok(())
    }
}

/// A handshake holds what opens a session, and the protocol that then runs it.
pub struct Handshake {
    url: url::Url,
    /// The name and value of the authentication header.
    credentials: Option<(&'static str, String)>,
    /// The first frame to send.
    setup: Value,
    protocol: Box<dyn Protocol>,
}

#[derive(Debug, Default)]
struct Outgoing {
    frames: Vec<Value>,
    events: Vec<ProviderEvent>,
}

/// The part of a step that the server has not been sent yet.
#[derive(Debug)]
struct StepDelta {
    step_id: StepId,
    request: RequestId,
    is_aloud: bool,
    /// This is set on a request's first step in this session. The server may already have it as audio.
    question: Option<String>,
    items: Vec<DeltaItem>,
}

#[derive(Debug)]
enum DeltaItem {
    User(String),
    /// A tool's result. The call may be the server's, or one that the turn made on its behalf.
    Result {
        call: ToolCall,
        text: String,
    },
}

/// Some errors repeat the key.
fn learn_key(config: &HostedConfig) {
    config.api_key.iter().for_each(|key| Redactor::learn_key(key.expose()));
}

fn describe_failure(config: &HostedConfig, error: &SessionError) -> String {
    let cause = truncate_chars(&Redactor::text(&error.to_string()), MAX_ERROR_CHARS);
    format!("the provider at {} {cause}", config.url)
}

impl HostedProvider {
    pub(super) async fn run_session(self: Arc<Self>, history: History, mut channel: SessionChannel) {
        learn_key(&self.config);
        let Err(error) = self.exchange_frames(history, &mut channel).await else { return };
        let code = match error {
            SessionError::Unauthorized => spoken_errors::PROVIDER_UNAUTHORIZED,
            _ => spoken_errors::PROVIDER_FAILED,
        };
        let message = describe_failure(&self.config, &error);
        channel.emit(ProviderEvent::Closed(ErrorInfo::new(code, message))).await;
    }

    async fn exchange_frames(
        self: &Arc<Self>,
        history: History,
        channel: &mut SessionChannel,
    ) -> Result<(), SessionError> {
        let Handshake { url, credentials, setup, mut protocol } =
            (self.handshake)(&self.config, &self.instructions, &self.tools.specs(Agent::Foreground), history);
        let mut socket = Socket::connect(&url, credentials).await?;
        let mut out = Outgoing { frames: vec![setup], events: Vec::new() };
        let mut is_ready = false;
        let mut blocks = Vec::<AudioBlock>::new();
        let mut preparing: Option<BoxFuture<'static, (StepDelta, Option<GroundingEvidence>)>> = None;
        // This is the latest request's id, and how many of its transcript's items have been sent.
        let mut sent = (RequestId::default(), 0);
        let mut last_frame = Instant::now();

        loop {
            socket.send(out.frames.drain(..)).await?;
            for event in out.events.drain(..) {
                is_ready |= matches!(event, ProviderEvent::Ready);
                channel.emit(event).await;
            }
            let quiet_timeout = protocol.quiet_timeout().filter(|_| preparing.is_none());
            let quiet = quiet_timeout.map(|timeout| sleep_until(last_frame + timeout));
            tokio::select! {
                () = or_never(quiet) => protocol.on_quiet(&mut out)?,
                frame = socket.receive() => {
                    last_frame = Instant::now();
                    protocol.receive(&frame?, &mut out)?;
                }
                (delta, grounded) = or_never(preparing.as_mut()) => {
                    preparing = None;
                    let grounded = grounded.map(StepOutput::Grounded);
                    out.events.extend(grounded.map(|output| ProviderEvent::Step(delta.step_id, output)));
                    sent.0.clone_from(&delta.request);
                    sent.1 = delta.items.len() + if delta.question.is_some() { 0 } else { sent.1 };
                    protocol.step(delta, &mut out);
                }
                command = channel.commands.recv(), if is_ready => match command {
                    None => return Ok(()),
                    Some(ProviderCommand::Listen | ProviderCommand::SetHistory(_)) => {}
                    Some(ProviderCommand::Audio(block)) => {
                        blocks.push(*block);
                        if blocks.len() == BLOCKS_PER_FRAME {
                            let speaking = blocks.iter().any(|block| block.speaking);
                            let samples: Vec<_> = blocks.drain(..).flat_map(|block| block.samples).collect();
                            protocol.send_audio(&samples, speaking, &mut out);
                        }
                    }
                    Some(ProviderCommand::StopListening) => {
                        blocks.clear();
                        protocol.stop_audio(&mut out);
                    }
                    Some(ProviderCommand::Step(step)) => {
                        let already_sent = (sent.0 == step.request).then_some(sent.1);
                        preparing = Some(Arc::clone(self).step_delta(step, already_sent).boxed());
                    }
                    Some(ProviderCommand::Cancel) => {
                        preparing = None;
                        protocol.cancel(&mut out);
                    }
                    Some(ProviderCommand::Truncate { step, heard }) => {
                        protocol.truncate(step, heard, &mut out);
                    }
                },
            }
        }
    }

    /// `already_sent` counts the items that earlier steps of this request sent in this session.
    async fn step_delta(
        self: Arc<Self>,
        step: StepRequest,
        already_sent: Option<usize>,
    ) -> (StepDelta, Option<GroundingEvidence>) {
        let question = question_or_placeholder(&step.question);
        let mut items = Vec::new();
        // The server keeps all that it is sent, so it gets no reminders.
        let client_messages = step
            .transcript
            .iter()
            .filter(|message| matches!(message, Message::User(_) | Message::Tool { .. }));
        for message in client_messages.skip(already_sent.unwrap_or(0)) {
            items.push(match message {
                Message::Tool { call_id, content, images } => {
                    let call = calls_of(&step.transcript)
                        .find(|call| call.id == *call_id)
                        .expect("calls are paired");
                    DeltaItem::Result {
                        text: self.renderer.render(question, call, content, images).await,
                        call: call.clone(),
                    }
                }
                other => DeltaItem::User(other.text().into()),
            });
        }
        // The server has already begun to reply to a spoken question, so it is too late to ground that.
        let is_groundable = step.new_question.is_some()
            && !step.is_aloud
            && already_sent.is_none()
            && takes_screen_text(question);
        let grounding =
            OptionFuture::from(is_groundable.then(|| self.eyes.ground(question, None))).await.flatten();
        // This text leaves the LAN, so it goes only with a question that may well need it.
        let grounding = grounding.filter(|it| it.evidence.has_answer() || may_be_about_screen(question));
        let (block, evidence) = grounding.map(|it| (it.block + "\n\n", it.evidence)).unzip();
        let question = already_sent.is_none().then(|| block.unwrap_or_default() + question);
        let StepRequest { step_id, request, is_aloud, .. } = step;
        (StepDelta { step_id, request, is_aloud, question, items }, evidence)
    }
}

fn calls_of(messages: &[Message]) -> impl Iterator<Item = &ToolCall> {
    messages.iter().flat_map(Message::calls)
}

/// A missing string reads as an empty one.
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn decode_audio(base64: &Value) -> Result<Vec<i16>, SessionError> {
    Ok(from_bytes(&BASE64_STANDARD.decode(text(base64))?))
}

fn append_bounded(reply: &mut String, more: &str) -> Result<(), SessionError> {
    reply.push_str(more);
    if reply.len() > MAX_REPLY_BYTES { Err(SessionError::ReplyTooLong) } else { Ok(()) }
}
