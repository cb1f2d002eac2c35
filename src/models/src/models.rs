//! Presents the configured hosts as one model, with fallback, captioning and compaction.

use std::collections::HashSet;
use std::sync::Arc;

use base::config;
use base::evidence::ModelImage;
use futures_util::future::join_all;
use protocol::status::{HostRole, ModelStatus};

use crate::capabilities::Capabilities;
use crate::caption;
use crate::caption::Captioner;
use crate::compact::compact;
use crate::error::{CallError, ModelError};
use crate::host::Host;
use crate::message::{Message, Priority, Prompt, Reply, ToolCall};
use crate::transcript::{Transcript, TranscriptEntry};

#[derive(Debug, Clone)]
pub struct Models(Arc<Hosts>);

#[derive(Debug)]
struct Hosts {
    chat: Host,
    fallback: Option<Host>,
    router: Option<Host>,
    captioner: Captioner,
}

/// Receives a reply's text. Streamed text cannot be taken back, so nothing is retried after the first of it.
struct TextSink<'a> {
    on_text: &'a mut (dyn FnMut(&str) + Send),
    has_output: bool,
}

#[derive(Debug)]
pub struct HostProbe {
    pub role: HostRole,
    pub url: String,
    pub outcome: Result<Capabilities, ModelError>,
}

impl Models {
    /// Does no IO, since hosts may come and go at any time.
    pub fn new(config: &config::ModelConfig) -> Result<Self, ModelError> {
        let optional = |role, host: &Option<_>| host.as_ref().map(|host| Host::new(role, host)).transpose();
        Ok(Self(Arc::new(Hosts {
            chat: Host::new(HostRole::Chat, &config.chat)?,
            fallback: optional(HostRole::Fallback, &config.fallback)?,
            router: optional(HostRole::Router, &config.router)?,
            captioner: Captioner::new(optional(HostRole::Vision, &config.vision)?),
        })))
    }

    /// Returns the capabilities of the host that would answer now. They are cached until a call fails.
    pub async fn capabilities(&self) -> Result<Capabilities, ModelError> {
        match (self.0.chat.capabilities().await, &self.0.fallback) {
            (Err(error), Some(fallback)) => fallback.capabilities().await.or(Err(error)),
            (outcome, _) => outcome,
        }
    }

    /// Streams visible text to `on_text`. Dropping the future closes the connection, which is how
    /// a host is told to stop.
    pub async fn chat(
        &self,
        prompt: &Prompt,
        on_text: &mut (dyn FnMut(&str) + Send),
    ) -> Result<Reply, ModelError> {
        let mut sink = TextSink { on_text, has_output: false };
        match (self.ask(&self.0.chat, prompt, &mut sink).await, &self.0.fallback) {
            (Err(error), Some(fallback)) if !sink.has_output => {
                tracing::warn!("asking the fallback host: {error}");
                let outcome = self.ask(fallback, prompt, &mut sink).await;
                // With both hosts down, the main host's error is the one to report.
                outcome.map_err(|second| if sink.has_output { second } else { error })
            }
            (outcome, _) => outcome,
        }
    }

    /// Has the chat host read a prompt into its cache, so that a longer one is answered sooner.
    pub async fn warm_cache(&self, prompt: &Prompt) {
        let host = &self.0.chat;
        let transcript = Transcript { max_tokens: Some(1), ..Transcript::from_prompt(prompt) };
        if let Ok(capabilities) = host.capabilities().await {
            // The reply is cut off by design, and any real error will recur with the question that follows.
            let _ = host.complete(&transcript, &capabilities, prompt.priority, &mut |_| {}).await;
        }
    }

    pub fn has_router(&self) -> bool {
        self.0.router.is_some()
    }

    /// Returns the tool calls that the router model predicts. They are optional, so a failure gives none.
    pub async fn route(&self, prompt: &Prompt) -> Vec<ToolCall> {
        let Some(router) = &self.0.router else { return Vec::new() };
        let reply = self.ask(router, prompt, &mut TextSink { on_text: &mut |_| {}, has_output: false }).await;
        let reply = reply.inspect_err(|error| tracing::debug!("nothing is guessed: {error}"));
        reply.map_or(Vec::new(), |reply| reply.calls)
    }

    /// Returns the vision host, or the chat host if none is configured.
    pub(super) fn vision_host(&self) -> &Host {
        self.0.captioner.host.as_ref().unwrap_or(&self.0.chat)
    }

    /// Returns the vision host's description of an image, or `None` if that host has no vision.
    pub async fn describe(&self, image: &ModelImage, question: &str) -> Result<Option<String>, ModelError> {
        let host = self.vision_host();
        let capabilities = host.capabilities().await?;
        if !capabilities.vision {
            return Ok(None);
        }
        caption::describe(host, &capabilities, image, question, Priority::Conversation).await.map(Some)
    }

    pub(super) fn fallback(&self) -> Option<&Host> {
        self.0.fallback.as_ref()
    }

    /// Probes each host at startup and keeps retrying a missing one, so that the status is accurate before
    /// the first question. Never returns.
    pub async fn monitor(&self) {
        join_all(self.hosts().map(Host::monitor)).await;
    }

    pub fn status(&self) -> ModelStatus {
        ModelStatus::from_hosts(self.hosts().map(Host::status).collect())
    }

    /// Probes each configured host now, and asks it for one token.
    pub async fn probe(&self) -> Vec<HostProbe> {
        async fn probe(host: &Host) -> HostProbe {
            let hello = TranscriptEntry::User("Hello".into());
            let transcript = Transcript { max_tokens: Some(1), ..Transcript::from_entry(hello) };
            let outcome = async {
                let capabilities = host.probe().await?;
                match host.complete(&transcript, &capabilities, Priority::Conversation, &mut |_| {}).await {
                    Err(error) if !error.is_cut_off() => Err(error),
                    _ => Ok(capabilities),
                }
            };
            HostProbe { role: host.role, url: host.config.url.to_string(), outcome: outcome.await }
        }
        join_all(self.hosts().map(probe)).await
    }

    fn hosts(&self) -> impl Iterator<Item = &Host> {
        let Hosts { chat, captioner, fallback, router } = &*self.0;
        std::iter::once(chat).chain(&captioner.host).chain(fallback).chain(router)
    }

    /// Asks one host, and adapts the prompt when an error shows what the host would accept.
    async fn ask(&self, host: &Host, prompt: &Prompt, sink: &mut TextSink<'_>) -> Result<Reply, ModelError> {
        let capabilities = host.capabilities().await?;
        let mut transcript = Transcript::from_prompt(prompt);
        if !capabilities.vision {
            self.0.captioner.caption_all(&mut transcript, prompt.priority).await;
        }
        let mut compacted = false;
        loop {
            let mut on_text = |text: &str| {
                sink.has_output = true;
                (sink.on_text)(text);
            };
            let error = match host.complete(&transcript, &capabilities, prompt.priority, &mut on_text).await {
                Ok(mut reply) => {
                    make_ids_unique(prompt, &mut reply.calls);
                    return Ok(reply);
                }
                Err(error) if sink.has_output => return Err(error),
                Err(error) => error,
            };
            // Hosts have no common error for a lack of vision. So unless a host has claimed vision, any
            // rejected request with images is retried without them.
            let may_lack_vision = error.cause == CallError::NoVision
                || (capabilities.vision_assumed && matches!(error.cause, CallError::Rejected(_)));
            if may_lack_vision && transcript.image_count() > 0 {
                self.0.captioner.caption_all(&mut transcript, prompt.priority).await;
            } else if let CallError::Overflow { counts, .. } = error.cause
                && !compacted
                && compact(&mut transcript, counts, host.config.max_tokens)
            {
                compacted = true;
            } else {
                return Err(error);
            }
            tracing::info!("asking again with a changed prompt: {error}");
        }
    }
}

/// Gives a fresh id to each call whose id is empty or already taken.
fn make_ids_unique(prompt: &Prompt, calls: &mut [ToolCall]) {
    let past = prompt.messages.iter().flat_map(Message::calls);
    let mut taken: HashSet<_> = past.map(|call| call.id.clone()).collect();
    for call in calls {
        while call.id.is_empty() || !taken.insert(call.id.clone()) {
            // Mistral's templates insist on exactly nine letters and digits.
            call.id = std::iter::repeat_with(fastrand::alphanumeric).take(9).collect();
        }
    }
}
