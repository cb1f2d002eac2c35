//! Single calls to one host, to find out what it really does. Nothing is retried or made to fit.

use std::time::Duration;

use base::config;
use base::config::HostUrl;
use base::evidence::Exhibit;
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use crate::capabilities::Capabilities;
use crate::error::{Fault, ModelError};
use crate::link::Link;
use crate::message::{Reply, ToolSpec};
use crate::request;
use crate::stream::OnText;
use crate::transcript::{Entry, Transcript};

/// It takes any host far longer than a cancel may.
const LONG_TASK: &str = "Count from 1 to 1000 in words, and leave no number out.";
const LONG_TOKENS: u32 = 3000;
const SHORT_TOKENS: u32 = 96;
pub const DRAIN_PATIENCE: Duration = Duration::from_secs(10);
const LOOK_INTERVAL: Duration = Duration::from_millis(100);
const LOOK_PATIENCE: Duration = Duration::from_secs(5);
/// A host may report its work a little after the first word of it.
const LOOKS_FOR_WORK: usize = 5;

pub struct Trial {
    link: Link,
    url: HostUrl,
    capabilities: Capabilities,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Interruption {
    /// `None` if the reply had no text.
    pub first_output: Option<Duration>,
    pub drain: Drain,
}

/// What a host's own figures showed around a cancel.
#[derive(Debug, PartialEq, Eq)]
pub enum Drain {
    /// Idle, active, and after this long idle again.
    Drained(Duration),
    StillActive,
    Unobserved(Blindness),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Blindness {
    NoFigures,
    AlreadyBusy,
    EndedFirst,
}

impl Trial {
    pub async fn begin(config: &config::Host) -> Result<Self, ModelError> {
        let blame = |fault: Fault| fault.at(&config.url);
        let link = Link::new(config).map_err(blame)?;
        let capabilities = link.learn().await.map_err(blame)?;
        Ok(Self { link, url: config.url.clone(), capabilities })
    }

    /// What the host says of itself.
    pub fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    /// What the model says of a picture, even if it runs out of tokens.
    pub async fn show(&self, exhibit: Exhibit, question: &str) -> Result<String, ModelError> {
        let entries = vec![Entry::Picture { exhibit, question: question.into() }];
        Ok(self.briefly(Transcript { entries, ..Transcript::default() }).await?.text)
    }

    pub async fn offer(&self, tool: ToolSpec, request: &str) -> Result<Reply, ModelError> {
        let entries = vec![Entry::User(request.into())];
        self.briefly(Transcript { entries, tools: vec![tool], ..Transcript::default() }).await
    }

    /// Starts a long reply, and cancels it once the host is seen to be at work on it.
    pub async fn interrupt(&self) -> Result<Interruption, ModelError> {
        let before = self.is_active().await;
        let transcript = Transcript { entries: vec![Entry::User(LONG_TASK.into())], ..Transcript::default() };
        let (began, first_output) = (Instant::now(), watch::Sender::new(None));
        let mut on_text =
            |_: &str| first_output.send_modify(|first| _ = first.get_or_insert(began.elapsed()));
        let seen_at_work = async {
            let _ = first_output.subscribe().wait_for(Option::is_some).await;
            before == Some(false) && self.becomes(true, LOOKS_FOR_WORK).await
        };
        // Whichever ends first drops the other, and dropping the call is the cancel.
        let was_active = tokio::select! {
            biased;
            ended = self.complete(&transcript, LONG_TOKENS, &mut on_text) => ended.map(|_| None)?,
            was_active = seen_at_work => Some(was_active),
        };
        let drain = match (before, was_active) {
            (Some(true), _) => Drain::Unobserved(Blindness::AlreadyBusy),
            (None, _) | (_, Some(false)) => Drain::Unobserved(Blindness::NoFigures),
            (_, None) => Drain::Unobserved(Blindness::EndedFirst),
            (_, Some(true)) => {
                let cancelled = Instant::now();
                let drained = timeout(DRAIN_PATIENCE, self.becomes(false, usize::MAX)).await;
                drained.map_or(Drain::StillActive, |_| Drain::Drained(cancelled.elapsed()))
            }
        };
        Ok(Interruption { first_output: *first_output.borrow(), drain })
    }

    async fn briefly(&self, transcript: Transcript) -> Result<Reply, ModelError> {
        let mut text = String::new();
        let reply = self.complete(&transcript, SHORT_TOKENS, &mut |more| text += more).await?;
        Ok(reply.unwrap_or(Reply { text, calls: Vec::new() }))
    }

    /// `None` if it ran out of tokens.
    async fn complete(
        &self,
        transcript: &Transcript,
        max_tokens: u32,
        on_text: &mut OnText<'_>,
    ) -> Result<Option<Reply>, ModelError> {
        match self.link.complete(request::body(transcript, &self.capabilities, max_tokens), on_text).await {
            Ok(reply) => Ok(Some(reply)),
            Err(Fault::CutOff) => Ok(None),
            Err(fault) => Err(fault.at(&self.url)),
        }
    }

    async fn becomes(&self, active: bool, looks: usize) -> bool {
        for _ in 0..looks {
            if self.is_active().await == Some(active) {
                return true;
            }
            sleep(LOOK_INTERVAL).await;
        }
        false
    }

    /// By llama-server's slots, or else by trtllm-serve's iterations. `None` if it tells neither.
    async fn is_active(&self) -> Option<bool> {
        let list = async |route, query| match timeout(LOOK_PATIENCE, self.link.document(route, query)).await {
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
