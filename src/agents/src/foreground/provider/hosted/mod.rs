//! Providers that hear and speak for themselves, over a WebSocket.
//!
//! Each protocol is a [`Protocol`], which does no IO. This file moves its frames, and works out what
//! in a step is news to a server that remembers the conversation.

#[cfg(feature = "testing")]
pub mod fuzz;
mod gemini;
mod openai;
mod socket;

use std::sync::Arc;
use std::time::Duration;

use base::config;
use base::evidence::DenyCheck;
use base64::prelude::*;
use devices::audio::convert::from_bytes;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, OptionFuture};
use models::{Message, TextOnlyRenderer, ToolCall, ToolSpec};
use protocol::ErrorInfo;
use screen::eyes::Eyes;
use serde_json::Value;
use socket::Socket;
use speech::AudioBlock;
use tokio::time::{Instant, sleep_until};

use super::{ProviderCommand, ProviderEvent, SessionChannel, StepId, StepOutput, StepRequest};
use crate::foreground::history::{History, question_or_placeholder};
use crate::foreground::{or_never, spoken_errors};
use crate::tools::{Agent, Registry};

/// Microphone blocks in one frame.
const BLOCKS_PER_FRAME: usize = 4;
/// Far more than anyone would listen to.
const MAX_REPLY_BYTES: usize = 64 << 10;
const MAX_ERROR_CHARS: usize = 300;

pub struct HostedProvider {
    config: config::HostedConfig,
    new_protocol: fn(&config::HostedConfig, &[ToolSpec], History) -> Box<dyn Protocol>,
    tools: Arc<Registry>,
    eyes: Arc<Eyes>,
    narrator: TextOnlyRenderer,
}

trait Protocol: Send {
    fn endpoint(&self) -> SocketEndpoint;
    fn send_setup(&mut self, out: &mut Outgoing);
    /// Takes sound at the microphone's rate.
    fn send_audio(&mut self, samples: &[i16], speaking: bool, out: &mut Outgoing);
    fn stop_audio(&mut self, out: &mut Outgoing);
    fn step(&mut self, step: StepDelta, out: &mut Outgoing);
    fn cancel(&mut self, out: &mut Outgoing);
    fn truncate(&mut self, step: StepId, heard: Duration, out: &mut Outgoing);
    /// An error closes the session.
    fn receive(&mut self, frame: &Value, out: &mut Outgoing) -> Result<(), String>;

    /// How long after the server's last frame [`Self::on_quiet`] is due, if it is.
    fn quiet_timeout(&self) -> Option<Duration> {
        None
    }

    fn on_quiet(&mut self, _: &mut Outgoing) -> Result<(), String> {
        Ok(())
    }
}

struct SocketEndpoint {
    url: url::Url,
    /// A header's name and value.
    credentials: Option<(&'static str, String)>,
}

#[derive(Debug, Default)]
struct Outgoing {
    frames: Vec<Value>,
    events: Vec<ProviderEvent>,
}

/// A step, as what the server has not been told yet.
#[derive(Debug)]
struct StepDelta {
    step_id: StepId,
    request: String,
    is_aloud: bool,
    /// On a request's first step in this session. The server may have heard it for itself.
    question: Option<String>,
    items: Vec<DeltaItem>,
}

#[derive(Debug)]
enum DeltaItem {
    User(String),
    /// The call may be the server's, or one that the turn made for it.
    Result {
        call: ToolCall,
        text: String,
    },
}

impl HostedProvider {
    pub fn openai(
        config: config::HostedConfig,
        tools: Arc<Registry>,
        eyes: Arc<Eyes>,
        narrator: TextOnlyRenderer,
    ) -> Self {
        Self { config, new_protocol: openai::OpenAi::boxed, tools, eyes, narrator }
    }

    pub fn gemini(
        config: config::HostedConfig,
        tools: Arc<Registry>,
        eyes: Arc<Eyes>,
        narrator: TextOnlyRenderer,
    ) -> Self {
        Self { config, new_protocol: gemini::Gemini::boxed, tools, eyes, narrator }
    }

    pub(super) async fn run_session(self: Arc<Self>, history: History, mut channel: SessionChannel) {
        let Err(ErrorInfo { code, message }) = self.exchange_frames(history, &mut channel).await else {
            return;
        };
        let cause = self.config.api_key.as_ref().map_or(message.clone(), |key| key.redact(&message));
        let cause: String = cause.chars().take(MAX_ERROR_CHARS).collect();
        channel
            .emit(ProviderEvent::Closed(ErrorInfo::new(
                &code,
                format!("the provider at {} {cause}", self.config.url),
            )))
            .await;
    }

    /// An error continues "the provider ...".
    async fn exchange_frames(
        self: &Arc<Self>,
        history: History,
        channel: &mut SessionChannel,
    ) -> Result<(), ErrorInfo> {
        let mut protocol = (self.new_protocol)(&self.config, &self.tools.specs(Agent::Foreground), history);
        let mut socket = Socket::connect(protocol.endpoint()).await?;
        let (mut out, mut is_ready, mut blocks) = (Outgoing::default(), false, Vec::<AudioBlock>::new());
        let mut telling: Option<BoxFuture<'static, (StepDelta, Option<DenyCheck>)>> = None;
        // The latest request, and how much of its transcript has been told.
        let mut known = (String::new(), 0);
        let (mut last_frame, refusal) =
            (Instant::now(), |why| ErrorInfo::new(spoken_errors::PROVIDER_FAILED, why));
        protocol.send_setup(&mut out);
        loop {
            socket.send(out.frames.drain(..)).await?;
            for event in out.events.drain(..) {
                is_ready |= matches!(event, ProviderEvent::Ready);
                channel.emit(event).await;
            }
            let quiet = protocol
                .quiet_timeout()
                .filter(|_| telling.is_none())
                .map(|time| sleep_until(last_frame + time));
            tokio::select! {
                () = or_never(quiet) => protocol.on_quiet(&mut out).map_err(refusal)?,
                frame = socket.receive() => {
                    last_frame = Instant::now();
                    protocol.receive(&frame?, &mut out).map_err(refusal)?;
                }
                (delta, grounded) = or_never(telling.as_mut()) => {
                    telling = None;
                    out.events.extend(grounded.map(|deny_check| ProviderEvent::Step(delta.step_id, StepOutput::Grounded(deny_check))));
                    known.0.clone_from(&delta.request);
                    known.1 = delta.items.len() + if delta.question.is_some() { 0 } else { known.1 };
                    protocol.step(delta, &mut out);
                }
                command = channel.commands.recv(), if is_ready => match command {
                    None => return Ok(()),
                    Some(ProviderCommand::Listen | ProviderCommand::SetHistory(_)) => {}
                    Some(ProviderCommand::Audio(block)) => {
                        blocks.push(*block);
                        if blocks.len() == BLOCKS_PER_FRAME {
                            let speaking = blocks.iter().any(|block| block.speaking);
                            let samples: Vec<_> = blocks.drain(..).flat_map(|block| block.block).collect();
                            protocol.send_audio(&samples, speaking, &mut out);
                        }
                    }
                    Some(ProviderCommand::StopListening) => {
                        blocks.clear();
                        protocol.stop_audio(&mut out);
                    }
                    Some(ProviderCommand::Step(step)) => {
                        let already_sent = (known.0 == step.request).then_some(known.1);
                        telling = Some(Arc::clone(self).step_delta(step, already_sent).boxed());
                    }
                    Some(ProviderCommand::Cancel) => {
                        telling = None;
                        protocol.cancel(&mut out);
                    }
                    Some(ProviderCommand::Truncate { step, heard }) => protocol.truncate(step, heard, &mut out),
                },
            }
        }
    }

    /// `told_before` counts the news that earlier steps of this request gave to this session.
    async fn step_delta(
        self: Arc<Self>,
        step: StepRequest,
        already_sent: Option<usize>,
    ) -> (StepDelta, Option<DenyCheck>) {
        let (question, mut news) = (question_or_placeholder(&step.question), Vec::new());
        let not_the_servers =
            step.transcript.iter().filter(|message| !matches!(message, Message::Assistant { .. }));
        for message in not_the_servers.skip(already_sent.unwrap_or(0)) {
            news.push(match message {
                Message::Tool { call_id, content, images } => {
                    let call = calls_of(&step.transcript)
                        .find(|call| call.id == *call_id)
                        .expect("calls are paired");
                    DeltaItem::Result {
                        text: self.narrator.render(question, call, content, images).await,
                        call: call.clone(),
                    }
                }
                Message::System(text) | Message::User(text) | Message::Assistant { text, .. } => {
                    DeltaItem::User(text.clone())
                }
            });
        }
        // To a question that it heard for itself, the server has already begun to reply.
        let is_groundable = step.needs_screen && !step.is_aloud && already_sent.is_none();
        let grounding = OptionFuture::from(is_groundable.then(|| self.eyes.ground(question))).await.flatten();
        let (block, deny_check) = grounding.map(|it| (it.block + "\n\n", it.deny_check)).unzip();
        let question = already_sent.is_none().then(|| block.unwrap_or_default() + question);
        (
            StepDelta {
                step_id: step.step_id,
                request: step.request,
                is_aloud: step.is_aloud,
                question,
                items: news,
            },
            deny_check,
        )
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

fn decode_audio(base64: &Value) -> Result<Vec<i16>, String> {
    BASE64_STANDARD
        .decode(text(base64))
        .map(|bytes| from_bytes(&bytes))
        .map_err(|_| "sent sound that is not base64".into())
}

fn append_bounded(reply: &mut String, more: &str) -> Result<(), String> {
    reply.push_str(more);
    if reply.len() > MAX_REPLY_BYTES { Err("sent a reply that is too long".into()) } else { Ok(()) }
}
