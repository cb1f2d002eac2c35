//! Checks what a host really does, for `afterimage doctor`. Nothing is retried, captioned or compacted.

use std::time::Duration;

use base::config;
use base::config::HostUrl;
use base::evidence::ModelImage;
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use crate::capabilities::Capabilities;
use crate::client::HostClient;
use crate::error::{CallError, ModelError};
use crate::message::{Reply, ToolSpec};
use crate::request;
use crate::stream::OnText;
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
    client: HostClient,
    url: HostUrl,
    pub capabilities: Capabilities,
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
    NoMetrics,
    AlreadyBusy,
    EndedFirst,
}

impl HostChecker {
    pub async fn connect(config: &config::HostConfig) -> Result<Self, ModelError> {
        let with_host = |error: CallError| error.with_host(&config.url);
        let client = HostClient::new(config).map_err(with_host)?;
        let capabilities = client.fetch_capabilities().await.map_err(with_host)?;
        Ok(Self { client, url: config.url.clone(), capabilities })
    }

    /// Returns the model's answer about an image, even if it runs out of tokens.
    pub async fn ask_about_image(&self, image: ModelImage, question: &str) -> Result<String, ModelError> {
        Ok(self
            .complete_short(Transcript::from_entry(TranscriptEntry::ImageQuestion {
                image,
                question: question.into(),
            }))
            .await?
            .text)
    }

    pub async fn offer_tool(&self, tool: ToolSpec, request: &str) -> Result<Reply, ModelError> {
        let entries = vec![TranscriptEntry::User(request.into())];
        self.complete_short(Transcript { entries, tools: vec![tool], ..Transcript::default() }).await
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
            ended = self.complete(&transcript, LONG_TOKENS, &mut on_text) => ended.map(|_| None)?,
            was_active = seen_active => Some(was_active),
        };
        let drain = match (before, was_active) {
            (Some(true), _) => Drain::Unobserved(UnobservedReason::AlreadyBusy),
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

    async fn complete_short(&self, transcript: Transcript) -> Result<Reply, ModelError> {
        let mut text = String::new();
        let reply = self.complete(&transcript, SHORT_TOKENS, &mut |more| text += more).await?;
        Ok(reply.unwrap_or(Reply { text, calls: Vec::new() }))
    }

    /// Returns `None` if the model ran out of tokens.
    async fn complete(
        &self,
        transcript: &Transcript,
        max_tokens: u32,
        on_text: &mut OnText<'_>,
    ) -> Result<Option<Reply>, ModelError> {
        match self.client.complete(request::body(transcript, &self.capabilities, max_tokens), on_text).await {
            Ok(reply) => Ok(Some(reply)),
            Err(CallError::CutOff) => Ok(None),
            Err(error) => Err(error.with_host(&self.url)),
        }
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
        let list = async |route, query| match timeout(POLL_TIMEOUT, self.client.get_json(route, query)).await
        {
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
