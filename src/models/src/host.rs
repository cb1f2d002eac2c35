//! One host: what is known of it, who may call it next, and whether it is worth calling.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use base::clock::Timestamp;
use base::config;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::breaker::{Admission, CircuitBreaker};
use crate::capabilities::Capabilities;
use crate::client::HostClient;
use crate::error::{CallError, ModelError};
use crate::message::{Priority, Reply};
use crate::priority_queue::{Permit, PriorityQueue};
use crate::request;
use crate::retry::{Backoff, RetryBudget};
use crate::status::{HostRole, HostState, HostStatus};
use crate::stream::OnText;
use crate::transcript::Transcript;

/// Analysis that made way stays away for this long, since a question often takes several calls.
const PREEMPTION_DELAY: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub struct Host {
    pub role: HostRole,
    pub config: config::HostConfig,
    client: HostClient,
    queue: PriorityQueue,
    health: Mutex<HostHealth>,
    needs_probe: Notify,
}

#[derive(Debug)]
struct HostHealth {
    probe_state: ProbeState,
    breaker: CircuitBreaker,
    last_error: Option<CallError>,
}

#[derive(Debug)]
enum ProbeState {
    /// Never asked, or a call has failed since: the host may come back with another model.
    Unknown,
    Known(Capabilities),
    /// The last probe failed.
    Failed,
}

impl Host {
    pub fn new(role: HostRole, config: &config::HostConfig) -> Result<Self, ModelError> {
        let breaker = CircuitBreaker::new(config.breaker_failures, config.breaker_cooldown);
        Ok(Self {
            role,
            config: config.clone(),
            client: HostClient::new(config).map_err(|fault| fault.with_host(&config.url))?,
            queue: PriorityQueue::new(1),
            health: Mutex::new(HostHealth { probe_state: ProbeState::Unknown, breaker, last_error: None }),
            needs_probe: Notify::new(),
        })
    }

    /// What is known of the host, asking it if need be.
    pub async fn capabilities(&self) -> Result<Capabilities, ModelError> {
        let mut attempts = self.admit()?;
        if let Some(known) = self.cached_capabilities() {
            return Ok(known);
        }
        loop {
            match self.probe().await {
                Ok(learned) => return Ok(learned),
                Err(error) => match attempts.delay_after(&error.fault) {
                    Some(pause) => sleep(pause).await,
                    None => return Err(self.record_failure(error.fault)),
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
            let permit = self.acquire_slot(priority).await?;
            let max_tokens = transcript.max_tokens.unwrap_or(self.config.max_tokens);
            let body = request::body(transcript, capabilities, max_tokens);
            let has_spoken = AtomicBool::new(false);
            let mut on_text = |text: &str| {
                has_spoken.store(true, Ordering::Relaxed);
                on_text(text);
            };
            let options = transcript.video_options.as_ref();
            options.inspect(|options| _ = options.attempts.fetch_add(1, Ordering::Relaxed));
            let outcome = tokio::select! {
                outcome = self.client.complete(body, &mut on_text) => Some(outcome),
                fault = self.first_word_timeout(priority, &has_spoken) => Some(Err(fault)),
                () = permit.preempted() => None,
            };
            let Some(outcome) = outcome else {
                drop(permit);
                sleep(PREEMPTION_DELAY).await;
                continue;
            };
            let fault = match outcome {
                Ok(reply) => {
                    self.record_success();
                    return Ok(reply);
                }
                Err(fault @ CallError::TimedOut(_)) if options.is_some_and(|options| options.can_split) => {
                    return Err(fault.with_host(&self.config.url));
                }
                Err(fault) => fault,
            };
            let Some(pause) = attempts.delay_after(&fault).filter(|_| !has_spoken.load(Ordering::Relaxed))
            else {
                return Err(self.record_failure(fault));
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
        let _permit = self.acquire_slot(priority).await?;
        self.client
            .embed(model, texts)
            .await
            .inspect(|_| self.record_success())
            .map_err(|fault| self.record_failure(fault))
    }

    /// Asks the host about itself, once, whatever the breaker says.
    pub async fn probe(&self) -> Result<Capabilities, ModelError> {
        let outcome = match self.client.fetch_capabilities().await {
            Ok(learned) if self.role == HostRole::Vision && !learned.vision => Err(CallError::NoVision),
            outcome => outcome,
        };
        match &outcome {
            Ok(learned) => self.record_probe_success(learned),
            Err(fault) => self.record_probe_failure(fault),
        }
        outcome.map_err(|fault| fault.with_host(&self.config.url))
    }

    /// Probes whenever nothing is known, until something is. Never returns.
    pub async fn monitor(&self) {
        loop {
            let mut backoff = Backoff::new();
            while self.cached_capabilities().is_none() && self.probe().await.is_err() {
                sleep(backoff.next_delay()).await;
            }
            self.needs_probe.notified().await;
        }
    }

    pub fn status(&self) -> HostStatus {
        let (known, is_refusing) = (self.cached_capabilities(), self.is_breaker_open());
        let health = self.health.lock();
        HostStatus {
            role: self.role,
            url: self.config.url.to_string(),
            state: match (&known, &health.last_error) {
                // A host may list its models to anyone, and still refuse every call.
                (_, Some(CallError::Unauthorized(_) | CallError::NotFound(_))) => HostState::Unavailable,
                (Some(_), _) if !is_refusing => HostState::Ready,
                (None, None) => HostState::Connecting,
                _ => HostState::Unavailable,
            },
            vision: known.as_ref().map(|known| known.vision),
            tools: known.as_ref().map(|known| known.tools),
            context_tokens: known.as_ref().and_then(|known| known.context_tokens),
            name: known.map(|known| known.name).or_else(|| self.config.name.clone()),
            error: health.last_error.clone().map(|fault| fault.with_host(&self.config.url).to_string()),
        }
    }

    /// Whether the breaker is open.
    pub fn is_breaker_open(&self) -> bool {
        matches!(self.health.lock().breaker.admission(Timestamp::now()), Admission::Refused { .. })
    }

    /// Returns only if somebody has waited too long for the first word.
    async fn first_word_timeout(&self, priority: Priority, has_spoken: &AtomicBool) -> CallError {
        if let Some(patience) = self.config.first_token_timeout.filter(|_| priority == Priority::Conversation)
        {
            sleep(patience).await;
            if !has_spoken.load(Ordering::Relaxed) {
                return CallError::TimedOut(patience);
            }
        }
        std::future::pending().await
    }

    async fn acquire_slot(&self, priority: Priority) -> Result<Permit<'_>, ModelError> {
        let permit = timeout(self.config.timeout, self.queue.acquire(priority)).await.ok().flatten();
        let permit = permit.ok_or_else(|| CallError::Busy.with_host(&self.config.url))?;
        // The breaker may have opened during the wait.
        self.admit().and(Ok(permit))
    }

    pub fn cached_capabilities(&self) -> Option<Capabilities> {
        match &self.health.lock().probe_state {
            ProbeState::Known(known) => Some(known.clone()),
            ProbeState::Unknown | ProbeState::Failed => None,
        }
    }

    /// A host that is already in trouble gets one attempt, so that nobody waits to hear it again.
    fn admit(&self) -> Result<RetryBudget, ModelError> {
        let health = self.health.lock();
        match (health.breaker.admission(Timestamp::now()), &health.probe_state) {
            (Admission::Refused { remaining }, _) => {
                let last = Box::new(health.last_error.clone().expect("only a fault opens the breaker"));
                Err(CallError::BreakerOpen { remaining, last }.with_host(&self.config.url))
            }
            (Admission::HalfOpen, _) | (_, ProbeState::Failed) => Ok(RetryBudget::new(1)),
            (Admission::Allowed, _) => Ok(RetryBudget::new(self.config.attempts)),
        }
    }

    fn record_probe_success(&self, learned: &Capabilities) {
        self.queue.resize(learned.slots);
        let mut health = self.health.lock();
        if matches!(health.probe_state, ProbeState::Failed) {
            health.breaker.end_cooldown(Timestamp::now());
            health.last_error = None;
        }
        health.probe_state = ProbeState::Known(learned.clone());
        let Capabilities { name, tools, vision, .. } = learned;
        tracing::info!(role = %self.role, host = %self.config.url, name, tools, vision, "found a model");
    }

    fn record_probe_failure(&self, fault: &CallError) {
        let mut health = self.health.lock();
        if health.last_error.as_ref() != Some(fault) {
            tracing::warn!(role = %self.role, "{}", fault.clone().with_host(&self.config.url));
        }
        health.probe_state = ProbeState::Failed;
        health.last_error = Some(fault.clone());
        self.needs_probe.notify_one();
    }

    fn record_success(&self) {
        let mut health = self.health.lock();
        health.breaker.record_success();
        health.last_error = None;
    }

    /// Draws the conclusions from a call that has failed for good.
    pub fn record_failure(&self, fault: CallError) -> ModelError {
        let mut health = self.health.lock();
        if fault.is_host_failure() {
            health.breaker.record_failure(Timestamp::now());
            health.last_error = Some(fault.clone());
            if matches!(health.probe_state, ProbeState::Known(_)) {
                health.probe_state = ProbeState::Unknown;
                self.needs_probe.notify_one();
            }
        } else if let (CallError::NoVision, ProbeState::Known(known)) = (&fault, &mut health.probe_state) {
            known.vision = false;
        }
        fault.with_host(&self.config.url)
    }
}
