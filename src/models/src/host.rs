//! One host: what is known of it, who may call it next, and whether it is worth calling.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use base::clock::Timestamp;
use base::config;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::breaker::{Admission, Breaker};
use crate::capabilities::Capabilities;
use crate::error::{Fault, ModelError};
use crate::gate::{Gate, Permit};
use crate::link::Link;
use crate::message::{Priority, Reply};
use crate::request;
use crate::retry::{Attempts, Backoff};
use crate::status::{HostStatus, Role, State};
use crate::stream::OnText;
use crate::transcript::Transcript;

/// Analysis that made way stays away for this long, since a question often takes several calls.
const COURTESY: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub struct Host {
    pub role: Role,
    pub config: config::Host,
    link: Link,
    gate: Gate,
    health: Mutex<Health>,
    doubted: Notify,
}

#[derive(Debug)]
struct Health {
    knowledge: Knowledge,
    breaker: Breaker,
    last_fault: Option<Fault>,
}

#[derive(Debug)]
enum Knowledge {
    /// Never asked, or a call has failed since: the host may come back with another model.
    Unknown,
    Known(Capabilities),
    /// The last probe failed.
    Missing,
}

impl Host {
    pub fn new(role: Role, config: &config::Host) -> Result<Self, ModelError> {
        let breaker = Breaker::new(config.breaker_failures, config.breaker_cooldown);
        Ok(Self {
            role,
            config: config.clone(),
            link: Link::new(config).map_err(|fault| fault.at(&config.url))?,
            gate: Gate::new(1),
            health: Mutex::new(Health { knowledge: Knowledge::Unknown, breaker, last_fault: None }),
            doubted: Notify::new(),
        })
    }

    /// What is known of the host, asking it if need be.
    pub async fn capabilities(&self) -> Result<Capabilities, ModelError> {
        let mut attempts = self.admit()?;
        if let Some(known) = self.known() {
            return Ok(known);
        }
        loop {
            match self.probe().await {
                Ok(learned) => return Ok(learned),
                Err(error) => match attempts.after(&error.fault) {
                    Some(pause) => sleep(pause).await,
                    None => return Err(self.give_up(error.fault)),
                },
            }
        }
    }

    /// One call, with its retries. There are none once text has gone to `on_text`.
    pub async fn complete(
        &self,
        transcript: &Transcript,
        capabilities: &Capabilities,
        priority: Priority,
        on_text: &mut OnText<'_>,
    ) -> Result<Reply, ModelError> {
        let mut attempts = self.admit()?;
        loop {
            let permit = self.enter(priority).await?;
            let max_tokens = transcript.max_tokens.unwrap_or(self.config.max_tokens);
            let body = request::body(transcript, capabilities, max_tokens);
            let has_spoken = AtomicBool::new(false);
            let mut on_text = |text: &str| {
                has_spoken.store(true, Ordering::Relaxed);
                on_text(text);
            };
            let terms = transcript.terms.as_ref();
            terms.inspect(|terms| _ = terms.attempts.fetch_add(1, Ordering::Relaxed));
            let outcome = tokio::select! {
                outcome = self.link.complete(body, &mut on_text) => Some(outcome),
                fault = self.keeps_silent(priority, &has_spoken) => Some(Err(fault)),
                () = permit.is_wanted() => None,
            };
            let Some(outcome) = outcome else {
                drop(permit);
                sleep(COURTESY).await;
                continue;
            };
            let fault = match outcome {
                Ok(reply) => {
                    self.succeeded();
                    return Ok(reply);
                }
                Err(fault @ Fault::TimedOut(_)) if terms.is_some_and(|terms| terms.is_divisible) => {
                    return Err(fault.at(&self.config.url));
                }
                Err(fault) => fault,
            };
            let Some(pause) = attempts.after(&fault).filter(|_| !has_spoken.load(Ordering::Relaxed)) else {
                return Err(self.give_up(fault));
            };
            drop(permit);
            tracing::debug!(host = %self.config.url, ?pause, "trying again: the host {fault}");
            sleep(pause).await;
        }
    }

    /// One attempt, since search works without it.
    pub async fn embed(
        &self,
        model: &str,
        texts: &[String],
        priority: Priority,
    ) -> Result<Vec<Vec<f32>>, ModelError> {
        let _permit = self.enter(priority).await?;
        self.link.embed(model, texts).await.inspect(|_| self.succeeded()).map_err(|fault| self.give_up(fault))
    }

    /// Asks the host about itself, once, whatever the breaker says.
    pub async fn probe(&self) -> Result<Capabilities, ModelError> {
        let outcome = match self.link.learn().await {
            Ok(learned) if self.role == Role::Vision && !learned.vision => Err(Fault::Blind),
            outcome => outcome,
        };
        match &outcome {
            Ok(learned) => self.found(learned),
            Err(fault) => self.lost(fault),
        }
        outcome.map_err(|fault| fault.at(&self.config.url))
    }

    /// Probes whenever nothing is known, until something is. Never returns.
    pub async fn watch(&self) {
        loop {
            let mut backoff = Backoff::new();
            while self.known().is_none() && self.probe().await.is_err() {
                sleep(backoff.pause()).await;
            }
            self.doubted.notified().await;
        }
    }

    pub fn status(&self) -> HostStatus {
        let (known, is_refusing) = (self.known(), self.is_resting());
        let health = self.health.lock();
        HostStatus {
            role: self.role,
            url: self.config.url.to_string(),
            state: match (&known, &health.last_fault) {
                // A host may list its models to anyone, and still refuse every call.
                (_, Some(Fault::Unauthorized(_) | Fault::NotFound(_))) => State::Unavailable,
                (Some(_), _) if !is_refusing => State::Ready,
                (None, None) => State::Connecting,
                _ => State::Unavailable,
            },
            vision: known.as_ref().map(|known| known.vision),
            tools: known.as_ref().map(|known| known.tools),
            context_tokens: known.as_ref().and_then(|known| known.context_tokens),
            name: known.map(|known| known.name).or_else(|| self.config.name.clone()),
            error: health.last_fault.clone().map(|fault| fault.at(&self.config.url).to_string()),
        }
    }

    /// Whether the breaker is open.
    pub fn is_resting(&self) -> bool {
        matches!(self.health.lock().breaker.admission(Timestamp::now()), Admission::Refused { .. })
    }

    /// Returns only if somebody has waited too long for the first word.
    async fn keeps_silent(&self, priority: Priority, has_spoken: &AtomicBool) -> Fault {
        if let Some(patience) = self.config.first_word.filter(|_| priority == Priority::Conversation) {
            sleep(patience).await;
            if !has_spoken.load(Ordering::Relaxed) {
                return Fault::TimedOut(patience);
            }
        }
        std::future::pending().await
    }

    async fn enter(&self, priority: Priority) -> Result<Permit<'_>, ModelError> {
        let permit = timeout(self.config.timeout, self.gate.enter(priority)).await.ok().flatten();
        let permit = permit.ok_or_else(|| Fault::Busy.at(&self.config.url))?;
        // The breaker may have opened during the wait.
        self.admit().and(Ok(permit))
    }

    pub fn known(&self) -> Option<Capabilities> {
        match &self.health.lock().knowledge {
            Knowledge::Known(known) => Some(known.clone()),
            Knowledge::Unknown | Knowledge::Missing => None,
        }
    }

    /// A host that is already in trouble gets one attempt, so that nobody waits to hear it again.
    fn admit(&self) -> Result<Attempts, ModelError> {
        let health = self.health.lock();
        match (health.breaker.admission(Timestamp::now()), &health.knowledge) {
            (Admission::Refused { remaining }, _) => {
                let last = Box::new(health.last_fault.clone().expect("only a fault opens the breaker"));
                Err(Fault::BreakerOpen { remaining, last }.at(&self.config.url))
            }
            (Admission::Trial, _) | (_, Knowledge::Missing) => Ok(Attempts::new(1)),
            (Admission::Free, _) => Ok(Attempts::new(self.config.attempts)),
        }
    }

    fn found(&self, learned: &Capabilities) {
        self.gate.resize(learned.slots);
        let mut health = self.health.lock();
        if matches!(health.knowledge, Knowledge::Missing) {
            health.breaker.end_cooldown(Timestamp::now());
            health.last_fault = None;
        }
        health.knowledge = Knowledge::Known(learned.clone());
        let Capabilities { name, tools, vision, .. } = learned;
        tracing::info!(role = %self.role, host = %self.config.url, name, tools, vision, "found a model");
    }

    fn lost(&self, fault: &Fault) {
        let mut health = self.health.lock();
        if health.last_fault.as_ref() != Some(fault) {
            tracing::warn!(role = %self.role, "{}", fault.clone().at(&self.config.url));
        }
        health.knowledge = Knowledge::Missing;
        health.last_fault = Some(fault.clone());
        self.doubted.notify_one();
    }

    fn succeeded(&self) {
        let mut health = self.health.lock();
        health.breaker.succeeded();
        health.last_fault = None;
    }

    /// Draws the conclusions from a call that has failed for good.
    pub fn give_up(&self, fault: Fault) -> ModelError {
        let mut health = self.health.lock();
        if fault.blames_host() {
            health.breaker.failed(Timestamp::now());
            health.last_fault = Some(fault.clone());
            if matches!(health.knowledge, Knowledge::Known(_)) {
                health.knowledge = Knowledge::Unknown;
                self.doubted.notify_one();
            }
        } else if let (Fault::Blind, Knowledge::Known(known)) = (&fault, &mut health.knowledge) {
            known.vision = false;
        }
        fault.at(&self.config.url)
    }
}
