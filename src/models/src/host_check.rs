//! Checks what a host really does, for `afterimage doctor`. Limits are learned as in use, but nothing is retried.

use std::sync::Arc;
use std::time::Duration;

use base::config::{HostConfig, ModelConfig};
use base::evidence::ModelImage;
use protocol::status::{HostRole, HostStatus, ServerKind, TokenUsage};
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use crate::capabilities::Capabilities;
use crate::error::{CallError, ModelError};
use crate::host::Host;
use crate::message::{Priority, Prompt, Reply};
use crate::models::Models;
use crate::stream::{OnText, TextSink};
use crate::transcript::{Transcript, TranscriptEntry};

/// Any host needs far longer to answer this than a cancellation may take.
const LONG_PROMPT: &str = "Count from 1 to 1000 in words, and leave no number out.";
const LONG_TOKENS: u32 = 3000;
const SHORT_TOKENS: u32 = 96;
pub const DRAIN_TIMEOUT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(100);
const POLL_TIMEOUT: Duration = Duration::from_secs(5);
/// A host may report itself as active only a little after its first token.
const MAX_ACTIVITY_POLLS: usize = 5;

pub struct HostChecker {
    /// These have the one host that is checked, and no other.
    pub models: Models,
    host: Arc<Host>,
    /// What the host could do when it was first asked.
    pub capabilities: Capabilities,
}

/// One reply, which is kept even if it ran out of tokens.
#[derive(Debug)]
pub struct Trial {
    pub reply: Reply,
    /// The time to the first text, or to the end of a reply that has none.
    pub first_output: Duration,
    /// The host's counts, if it gave them.
    pub prompt_tokens: Option<u64>,
    pub cached_tokens: Option<u64>,
}

#[derive(Debug)]
pub enum LongPrompt {
    Accepted(Trial),
    /// The refusal may name the size of the context.
    Refused {
        context_tokens: Option<u32>,
    },
}

#[derive(Debug, PartialEq, Eq)]
pub struct CancelCheck {
    /// The time to the first text, if the reply had any.
    pub first_output: Option<Duration>,
    pub drain: Drain,
}

/// A host's own metrics showed this when a request was cancelled.
#[derive(Debug, PartialEq, Eq)]
pub enum Drain {
    /// The host was idle, then active, and idle again this long after the cancellation.
    Drained(Duration),
    StillActive,
    Unobserved(UnobservedReason),
}

#[derive(Debug, PartialEq, Eq)]
pub enum UnobservedReason {
    /// This kind of server never shows its work.
    NeverShown,
    NoMetrics,
    AlreadyBusy,
    EndedFirst,
}

impl HostChecker {
    /// Probes the host, and asks it for one token. That also wakes a sleeping model, before anything is timed.
    pub async fn connect(role: HostRole, config: &HostConfig) -> Result<Self, ModelError> {
        let config = HostConfig {
            attempts: 1,
            first_token_timeout: None,
            breaker_failures: u32::MAX,
            ..config.clone()
        };
        let vision = (role == HostRole::Vision).then(|| config.clone());
        let models = Models::new(&ModelConfig { vision, ..ModelConfig::new(config) })?;
        let host = models.vision_host()?;
        let hello = Transcript::from_entry(TranscriptEntry::User("Hello".into()));
        ask(&host, hello, 1, &mut |_| {}).await?;
        Ok(Self { capabilities: host.capabilities().await?, models, host })
    }

    /// Returns the host's status, with the limits that the checks have met so far.
    pub fn status(&self) -> HostStatus {
        self.host.status()
    }

    pub async fn ask(&self, prompt: &Prompt) -> Result<Trial, ModelError> {
        let hosts = self.models.hosts()?;
        let transcript = Transcript { max_tokens: Some(SHORT_TOKENS), ..Transcript::from_prompt(prompt) };
        let mut recorder = Recorder::start(&self.host);
        let mut on_text = |text: &str| recorder.push(text);
        let outcome = self
            .host
            .ask(transcript, prompt.priority, Some(&hosts.captioner), &mut TextSink::new(&mut on_text))
            .await;
        recorder.finish(outcome)
    }

    pub async fn ask_about_image(&self, image: ModelImage, question: &str) -> Result<String, ModelError> {
        let transcript =
            Transcript::from_entry(TranscriptEntry::ImageQuestion { image, question: question.into() });
        let mut text = String::new();
        let reply = ask(&self.host, transcript, SHORT_TOKENS, &mut |more| text += more).await?;
        Ok(reply.map_or(text, |reply| reply.text))
    }

    /// Sends a message as it is, even if it is known not to fit.
    pub async fn try_long_prompt(&self, message: String) -> Result<LongPrompt, ModelError> {
        let entry = TranscriptEntry::User(message);
        let transcript = Transcript { max_tokens: Some(SHORT_TOKENS), ..Transcript::from_entry(entry) };
        let capabilities = self.host.capabilities().await?;
        let mut recorder = Recorder::start(&self.host);
        let outcome = self
            .host
            .complete(&transcript, &capabilities, Priority::Conversation, &mut |text| recorder.push(text))
            .await;
        match outcome {
            Err(ModelError { cause: CallError::Overflow { counts, .. }, .. }) => {
                Ok(LongPrompt::Refused { context_tokens: counts.context_tokens })
            }
            outcome => recorder.finish(outcome).map(LongPrompt::Accepted),
        }
    }

    /// Starts a long reply, and cancels it once the host reports itself as active.
    pub async fn check_cancel(&self) -> Result<CancelCheck, ModelError> {
        let before = self.is_active().await;
        let transcript = Transcript::from_entry(TranscriptEntry::User(LONG_PROMPT.into()));
        let began = Instant::now();
        let first_output = watch::Sender::new(None);
        let mut on_text =
            |_: &str| first_output.send_modify(|first| _ = first.get_or_insert(began.elapsed()));
        let seen_active = async {
            let _ = first_output.subscribe().wait_for(Option::is_some).await;
            before == Some(false) && self.poll_until(true, MAX_ACTIVITY_POLLS).await
        };
        // Whichever ends first drops the other, and dropping the call cancels it.
        let was_active = tokio::select! {
            biased;
            ended = ask(&self.host, transcript, LONG_TOKENS, &mut on_text) => ended.map(|_| None)?,
            was_active = seen_active => Some(was_active),
        };
        let drain = match (before, was_active) {
            (Some(true), _) => Drain::Unobserved(UnobservedReason::AlreadyBusy),
            (None, _)
                if !matches!(self.capabilities.server, ServerKind::LlamaServer | ServerKind::TrtllmServe) =>
            {
                Drain::Unobserved(UnobservedReason::NeverShown)
            }
            (None, _) | (_, Some(false)) => Drain::Unobserved(UnobservedReason::NoMetrics),
            (_, None) => Drain::Unobserved(UnobservedReason::EndedFirst),
            (_, Some(true)) => {
                let cancelled = Instant::now();
                let drained = timeout(DRAIN_TIMEOUT, self.poll_until(false, usize::MAX)).await;
                drained.map_or(Drain::StillActive, |_| Drain::Drained(cancelled.elapsed()))
            }
        };
        Ok(CancelCheck { first_output: *first_output.borrow(), drain })
    }

    async fn poll_until(&self, active: bool, max_polls: usize) -> bool {
        for _ in 0..max_polls {
            if self.is_active().await == Some(active) {
                return true;
            }
            sleep(POLL_INTERVAL).await;
        }
        false
    }

    /// Reads llama-server's slots, or else trtllm-serve's iterations. Returns `None` if the host has neither.
    async fn is_active(&self) -> Option<bool> {
        let list =
            async |route, query| match timeout(POLL_TIMEOUT, self.host.client.get_json(route, query)).await {
                Ok(Ok(Value::Array(list))) => Some(list),
                _ => None,
            };
        let model = [("model", self.capabilities.name.as_str())];
        if let Some(slots) = list("slots", &model[..]).await {
            return Some(slots.iter().any(|slot| slot["is_processing"] == true));
        }
        // Reading consumes the records, and an idle server makes no new ones.
        let iterations = list("metrics", &[]).await?;
        Some(iterations.last().is_some_and(|latest| latest["numActiveRequests"].as_u64() > Some(0)))
    }
}

/// Returns `None` if the model ran out of tokens.
async fn ask(
    host: &Host,
    transcript: Transcript,
    max_tokens: u32,
    on_text: &mut OnText<'_>,
) -> Result<Option<Reply>, ModelError> {
    let transcript = Transcript { max_tokens: Some(max_tokens), ..transcript };
    match host.ask(transcript, Priority::Conversation, None, &mut TextSink::new(on_text)).await {
        Err(error) if error.is_cut_off() => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Watches one call, and makes a [`Trial`] of it.
struct Recorder<'a> {
    host: &'a Host,
    usage_before: TokenUsage,
    began: Instant,
    first_output: Option<Duration>,
    text: String,
}

impl<'a> Recorder<'a> {
    fn start(host: &'a Host) -> Self {
        let usage_before = host.health.lock().usage;
        Self { host, usage_before, began: Instant::now(), first_output: None, text: String::new() }
    }

    fn push(&mut self, text: &str) {
        self.first_output.get_or_insert(self.began.elapsed());
        self.text += text;
    }

    fn finish(self, outcome: Result<Reply, ModelError>) -> Result<Trial, ModelError> {
        let (before, after) = (self.usage_before, self.host.health.lock().usage);
        Ok(Trial {
            reply: match outcome {
                Err(error) if error.is_cut_off() => Reply { text: self.text, calls: Vec::new() },
                outcome => outcome?,
            },
            first_output: self.first_output.unwrap_or(self.began.elapsed()),
            prompt_tokens: Some(after.prompt_tokens - before.prompt_tokens).filter(|&tokens| tokens > 0),
            cached_tokens: after.cached_tokens.map(|tokens| tokens - before.cached_tokens.unwrap_or(0)),
        })
    }
}
