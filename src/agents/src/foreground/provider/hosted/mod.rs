//! Providers that hear and speak for themselves, over a WebSocket.
//!
//! Each protocol is a [`Dialect`], which does no IO. This file moves its frames, and works out what
//! in a step is news to a server that remembers the conversation.

#[cfg(feature = "testing")]
pub mod fuzz;
mod gemini;
mod openai;
mod socket;

use std::sync::Arc;
use std::time::Duration;

use base::config;
use base::evidence::Clearance;
use base64::prelude::*;
use devices::audio::convert::from_bytes;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, OptionFuture};
use models::{Message, Narrator, ToolCall, ToolSpec};
use protocol::Failure;
use screen::eyes::Eyes;
use serde_json::Value;
use socket::Socket;
use speech::Hearing;
use tokio::time::{Instant, sleep_until};

use super::{Command, Line, Output, Report, Serial, Step};
use crate::foreground::history::{History, worded};
use crate::foreground::{or_never, trouble};
use crate::tools::{Agent, Registry};

/// Microphone blocks in one frame.
const BLOCKS_PER_FRAME: usize = 4;
/// Far more than anyone would listen to.
const MOST_REPLY_BYTES: usize = 64 << 10;
const MOST_QUOTED_CHARACTERS: usize = 300;

pub struct Hosted {
    config: config::Hosted,
    dialect: fn(&config::Hosted, &[ToolSpec], History) -> Box<dyn Dialect>,
    tools: Arc<Registry>,
    eyes: Arc<Eyes>,
    narrator: Narrator,
}

trait Dialect: Send {
    fn address(&self) -> Address;
    fn greet(&mut self, out: &mut Out);
    /// Takes sound at the microphone's rate.
    fn hear(&mut self, sound: &[i16], speaking: bool, out: &mut Out);
    fn deafen(&mut self, out: &mut Out);
    fn step(&mut self, step: Told, out: &mut Out);
    fn cancel(&mut self, out: &mut Out);
    fn truncate(&mut self, step: Serial, heard: Duration, out: &mut Out);
    /// An error closes the session.
    fn receive(&mut self, frame: &Value, out: &mut Out) -> Result<(), String>;

    /// How long after the server's last frame [`Self::on_quiet`] is due, if it is.
    fn patience(&self) -> Option<Duration> {
        None
    }

    fn on_quiet(&mut self, _: &mut Out) -> Result<(), String> {
        Ok(())
    }
}

struct Address {
    url: url::Url,
    /// A header's name and value.
    credentials: Option<(&'static str, String)>,
}

#[derive(Debug, Default)]
struct Out {
    frames: Vec<Value>,
    reports: Vec<Report>,
}

/// A step, as what the server has not been told yet.
#[derive(Debug)]
struct Told {
    serial: Serial,
    request: String,
    is_aloud: bool,
    /// On a request's first step in this session. The server may have heard it for itself.
    question: Option<String>,
    news: Vec<News>,
}

#[derive(Debug)]
enum News {
    User(String),
    /// The call may be the server's, or one that the turn made for it.
    Result {
        call: ToolCall,
        text: String,
    },
}

impl Hosted {
    pub fn openai(config: config::Hosted, tools: Arc<Registry>, eyes: Arc<Eyes>, narrator: Narrator) -> Self {
        Self { config, dialect: openai::OpenAi::boxed, tools, eyes, narrator }
    }

    pub fn gemini(config: config::Hosted, tools: Arc<Registry>, eyes: Arc<Eyes>, narrator: Narrator) -> Self {
        Self { config, dialect: gemini::Gemini::boxed, tools, eyes, narrator }
    }

    pub(super) async fn converse(self: Arc<Self>, history: History, mut line: Line) {
        let Err(Failure { code, message }) = self.exchange_frames(history, &mut line).await else { return };
        let cause = self.config.api_key.as_ref().map_or(message.clone(), |key| key.hidden_in(&message));
        let cause: String = cause.chars().take(MOST_QUOTED_CHARACTERS).collect();
        line.report(Report::Closed(Failure::new(
            &code,
            format!("the provider at {} {cause}", self.config.url),
        )))
        .await;
    }

    /// An error continues "the provider ...".
    async fn exchange_frames(self: &Arc<Self>, history: History, line: &mut Line) -> Result<(), Failure> {
        let mut dialect = (self.dialect)(&self.config, &self.tools.specs(Agent::Foreground), history);
        let mut socket = Socket::connect(dialect.address()).await?;
        let (mut out, mut is_ready, mut blocks) = (Out::default(), false, Vec::<Hearing>::new());
        let mut telling: Option<BoxFuture<'static, (Told, Option<Clearance>)>> = None;
        // The latest request, and how much of its transcript has been told.
        let mut known = (String::new(), 0);
        let (mut last_frame, refusal) = (Instant::now(), |why| Failure::new(trouble::PROVIDER, why));
        dialect.greet(&mut out);
        loop {
            socket.send(out.frames.drain(..)).await?;
            for report in out.reports.drain(..) {
                is_ready |= matches!(report, Report::Ready);
                line.report(report).await;
            }
            let quiet =
                dialect.patience().filter(|_| telling.is_none()).map(|time| sleep_until(last_frame + time));
            tokio::select! {
                () = or_never(quiet) => dialect.on_quiet(&mut out).map_err(refusal)?,
                frame = socket.receive() => {
                    last_frame = Instant::now();
                    dialect.receive(&frame?, &mut out).map_err(refusal)?;
                }
                (told, grounded) = or_never(telling.as_mut()) => {
                    telling = None;
                    out.reports.extend(grounded.map(|clearance| Report::Step(told.serial, Output::Grounded(clearance))));
                    known.0.clone_from(&told.request);
                    known.1 = told.news.len() + if told.question.is_some() { 0 } else { known.1 };
                    dialect.step(told, &mut out);
                }
                command = line.commands.recv(), if is_ready => match command {
                    None => return Ok(()),
                    Some(Command::Listen | Command::Recall(_)) => {}
                    Some(Command::Hear(hearing)) => {
                        blocks.push(*hearing);
                        if blocks.len() == BLOCKS_PER_FRAME {
                            let speaking = blocks.iter().any(|hearing| hearing.speaking);
                            let sound: Vec<_> = blocks.drain(..).flat_map(|hearing| hearing.block).collect();
                            dialect.hear(&sound, speaking, &mut out);
                        }
                    }
                    Some(Command::Deafen) => {
                        blocks.clear();
                        dialect.deafen(&mut out);
                    }
                    Some(Command::Step(step)) => {
                        let told_before = (known.0 == step.request).then_some(known.1);
                        telling = Some(Arc::clone(self).tell(step, told_before).boxed());
                    }
                    Some(Command::Cancel) => {
                        telling = None;
                        dialect.cancel(&mut out);
                    }
                    Some(Command::Truncate { step, heard }) => dialect.truncate(step, heard, &mut out),
                },
            }
        }
    }

    /// `told_before` counts the news that earlier steps of this request gave to this session.
    async fn tell(self: Arc<Self>, step: Step, told_before: Option<usize>) -> (Told, Option<Clearance>) {
        let (question, mut news) = (worded(&step.question), Vec::new());
        let not_the_servers =
            step.transcript.iter().filter(|message| !matches!(message, Message::Assistant { .. }));
        for message in not_the_servers.skip(told_before.unwrap_or(0)) {
            news.push(match message {
                Message::Tool { call_id, content, exhibits } => {
                    let call = calls_of(&step.transcript)
                        .find(|call| call.id == *call_id)
                        .expect("calls are paired");
                    News::Result {
                        text: self.narrator.tell(question, call, content, exhibits).await,
                        call: call.clone(),
                    }
                }
                Message::System(text) | Message::User(text) | Message::Assistant { text, .. } => {
                    News::User(text.clone())
                }
            });
        }
        // To a question that it heard for itself, the server has already begun to reply.
        let is_groundable = step.needs_screen && !step.is_aloud && told_before.is_none();
        let grounding = OptionFuture::from(is_groundable.then(|| self.eyes.ground(question))).await.flatten();
        let (block, clearance) = grounding.map(|it| (it.block + "\n\n", it.clearance)).unzip();
        let question = told_before.is_none().then(|| block.unwrap_or_default() + question);
        (
            Told { serial: step.serial, request: step.request, is_aloud: step.is_aloud, question, news },
            clearance,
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

fn sound(base64: &Value) -> Result<Vec<i16>, String> {
    BASE64_STANDARD
        .decode(text(base64))
        .map(|bytes| from_bytes(&bytes))
        .map_err(|_| "sent sound that is not base64".into())
}

fn append(reply: &mut String, more: &str) -> Result<(), String> {
    reply.push_str(more);
    if reply.len() > MOST_REPLY_BYTES { Err("sent a reply that is too long".into()) } else { Ok(()) }
}
