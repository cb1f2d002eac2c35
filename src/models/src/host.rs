//! Calls one model host through its priority queue, with retries, a circuit breaker and cached capabilities.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use base::clock::Timestamp;
use base::config;
use parking_lot::Mutex;
use protocol::status::{HostRole, HostState, HostStatus, PointingSpace};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::breaker::{Admission, CircuitBreaker};
use crate::capabilities::Capabilities;
use crate::client::HostClient;
use crate::error::{CallError, ModelError};
use crate::message::{Priority, Reply};
use crate::priority_queue::{Capacity, Permit, PriorityQueue};
use crate::request;
use crate::retry::{RetryBudget, endless_delays};
use crate::stream::OnText;
use crate::tokens::{PromptSize, TokenScale};
use crate::transcript::Transcript;
use crate::warming::Warming;

/// A preempted call waits this long before it queues again, since a question often takes several calls.
const PREEMPTION_DELAY: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub struct Host {
    pub role: HostRole,
    pub config: config::HostConfig,
    client: HostClient,
    pub queue: PriorityQueue,
    warming: Warming,
    health: Mutex<HostHealth>,
    needs_probe: Notify,
}

#[derive(Debug)]
struct HostHealth {
    probe_state: ProbeState,
    breaker: CircuitBreaker,
    last_error: Option<CallError>,
    /// What the trial of pointing found, with the name of the model that took it.
    pointing: Option<(String, PointingSpace)>,
}

#[derive(Debug)]
enum ProbeState {
    /// The host was never probed, or a call has failed since and it may come back with another model.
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
            client: HostClient::new(config).map_err(|error| error.with_host(&config.url))?,
            queue: PriorityQueue::new(Capacity { slots: 1, tokens: None }),
            warming: Warming::default(),
            health: Mutex::new(HostHealth {
                probe_state: ProbeState::Unknown,
                breaker,
                last_error: None,
                pointing: None,
            }),
            needs_probe: Notify::new(),
        })
    }

    /// Returns `present` if it has this configuration, so that it keeps its calls and what it has learned.
    pub fn reuse_or_new(
        present: Option<&Arc<Self>>,
        role: HostRole,
        config: &config::HostConfig,
    ) -> Result<Arc<Self>, ModelError> {
        present
            .filter(|host| host.config == *config)
            .cloned()
            .map_or_else(|| Self::new(role, config).map(Arc::new), Ok)
    }

    /// Returns the cached capabilities, or probes the host if there are none.
    pub async fn capabilities(&self) -> Result<Capabilities, ModelError> {
        let mut retries = self.admit()?;
        if let Some(known) = self.cached_capabilities() {
            return Ok(known);
        }
        loop {
            match self.probe().await {
                Ok(capabilities) => return Ok(capabilities),
                Err(error) => match retries.delay_after(&error.cause) {
                    Some(pause) => sleep(pause).await,
                    None => return Err(self.record_failure(error.cause)),
                },
            }
        }
    }

    /// Makes one chat call with retries. Nothing is retried once text has gone to `on_text`.
    pub async fn complete(
        &self,
        transcript: &Transcript,
        capabilities: &Capabilities,
        priority: Priority,
        on_text: &mut OnText<'_>,
    ) -> Result<Reply, ModelError> {
        let mut retries = self.admit()?;
        let max_tokens = transcript.max_tokens.unwrap_or(self.config.max_tokens);
        let tokens = PromptSize::of(transcript).tokens(TokenScale::TYPICAL).saturating_add(max_tokens);
        let write_body = || request::body(transcript, capabilities, max_tokens);
        if priority >= Priority::Warming && capabilities.has_slot_caches {
            self.warming.finish_if_continued_by(write_body).await;
        }
        loop {
            let permit = self.acquire_slot(priority, tokens).await?;
            let body = write_body();
            let _warming = (priority == Priority::Warming).then(|| self.warming.begin(body.clone()));
            let has_output = AtomicBool::new(false);
            let mut on_text = |text: &str| {
                has_output.store(true, Ordering::Relaxed);
                on_text(text);
            };
            let options = transcript.video_options.as_ref();
            options.inspect(|options| _ = options.attempts.fetch_add(1, Ordering::Relaxed));
            let outcome = tokio::select! {
                outcome = self.client.complete(body, &mut on_text) => Some(outcome),
                error = self.first_token_timeout(priority, &has_output) => Some(Err(error)),
                () = permit.preempted() => None,
            };
            let Some(outcome) = outcome else {
                if priority == Priority::Warming {
                    return Err(CallError::Busy.with_host(&self.config.url));
                }
                drop(permit);
                sleep(PREEMPTION_DELAY).await;
                continue;
            };
            let error = match outcome {
                Ok(reply) => {
                    self.record_success();
                    return Ok(reply);
                }
                Err(error @ CallError::TimedOut(_)) if options.is_some_and(|options| options.can_split) => {
                    return Err(error.with_host(&self.config.url));
                }
                Err(error) => error,
            };
            if priority == Priority::Warming {
                // Any real fault will recur with the question that follows, and count then.
                return Err(error.with_host(&self.config.url));
            }
            let pause = retries.delay_after(&error).filter(|_| !has_output.load(Ordering::Relaxed));
            let Some(pause) = pause else { return Err(self.record_failure(error)) };
            drop(permit);
            tracing::debug!(host = %self.config.url, ?pause, "trying again: the host {error}");
            sleep(pause).await;
        }
    }

    /// Makes only one attempt, since search also works without embeddings.
    pub async fn embed(
        &self,
        model: &str,
        texts: &[String],
        priority: Priority,
    ) -> Result<Vec<Vec<f32>>, ModelError> {
        let _permit = self.acquire_slot(priority, 0).await?;
        let outcome = self.client.embed(model, texts).await;
        outcome.inspect(|_| self.record_success()).map_err(|error| self.record_failure(error))
    }

    /// Fetches the host's capabilities once, even if the breaker is open.
    pub async fn probe(&self) -> Result<Capabilities, ModelError> {
        let outcome = match self.client.fetch_capabilities().await {
            Ok(capabilities) if self.role == HostRole::Vision && !capabilities.vision => {
                Err(CallError::NoVision)
            }
            outcome => outcome,
        };
        match &outcome {
            Ok(capabilities) => self.record_probe_success(capabilities),
            Err(error) => self.record_probe_failure(error),
        }
        outcome.map_err(|error| error.with_host(&self.config.url))
    }

    /// Probes with backoff whenever the capabilities are unknown. Never returns.
    pub async fn monitor(&self) {
        loop {
            for delay in endless_delays() {
                if self.cached_capabilities().is_some() || self.probe().await.is_ok() {
                    break;
                }
                sleep(delay).await;
            }
            self.needs_probe.notified().await;
        }
    }

    pub fn status(&self) -> HostStatus {
        let known = self.cached_capabilities();
        let is_breaker_open = self.is_breaker_open();
        let pointing = known.as_ref().and_then(|known| self.known_pointing(known));
        let health = self.health.lock();
        HostStatus {
            role: self.role,
            url: self.config.url.to_string(),
            state: match (&known, &health.last_error) {
                // A host may list its models to anyone, and still refuse every call.
                (_, Some(CallError::Unauthorized(_) | CallError::NotFound(_))) => HostState::Unavailable,
                (Some(_), _) if !is_breaker_open => HostState::Ready,
                (None, None) => HostState::Connecting,
                _ => HostState::Unavailable,
            },
            vision: known.as_ref().map(|known| known.vision),
            tools: known.as_ref().map(|known| known.tools),
            context_tokens: known.as_ref().and_then(|known| known.context_tokens),
            pointing: pointing.filter(|_| matches!(self.role, HostRole::Chat | HostRole::Fallback)),
            name: known.map(|known| known.name).or_else(|| self.config.name.clone()),
            error: health.last_error.clone().map(|error| error.with_host(&self.config.url).to_string()),
        }
    }

    /// Returns `None` while it would take a trial to know.
    pub fn known_pointing(&self, model: &Capabilities) -> Option<PointingSpace> {
        let found = self.health.lock().pointing.clone().filter(|(name, _)| *name == model.name);
        let blind = (!model.vision).then_some(PointingSpace::NoVision);
        blind.or(self.config.pointing).or(found.map(|(_, space)| space))
    }

    pub fn record_pointing(&self, model: String, space: PointingSpace) {
        self.health.lock().pointing = Some((model, space));
    }

    pub fn is_breaker_open(&self) -> bool {
        matches!(self.health.lock().breaker.admission(Timestamp::now()), Admission::Refused { .. })
    }

    /// Returns only if a conversation has waited too long for the first token.
    async fn first_token_timeout(&self, priority: Priority, has_output: &AtomicBool) -> CallError {
        if let Some(limit) = self.config.first_token_timeout.filter(|_| priority == Priority::Conversation) {
            sleep(limit).await;
            if !has_output.load(Ordering::Relaxed) {
                return CallError::TimedOut(limit);
            }
        }
        std::future::pending().await
    }

    async fn acquire_slot(&self, priority: Priority, tokens: u32) -> Result<Permit<'_>, ModelError> {
        let permit = timeout(self.config.timeout, self.queue.acquire(priority, tokens)).await.ok().flatten();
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

    /// A host that is already failing gets only one attempt, so that callers fail fast.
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

    fn record_probe_success(&self, capabilities: &Capabilities) {
        self.queue.resize(capabilities.capacity());
        let mut health = self.health.lock();
        if matches!(health.probe_state, ProbeState::Failed) {
            health.breaker.end_cooldown(Timestamp::now());
            health.last_error = None;
        }
        health.probe_state = ProbeState::Known(capabilities.clone());
        let Capabilities { name, tools, vision, .. } = capabilities;
        tracing::info!(role = %self.role, host = %self.config.url, name, tools, vision, "found a model");
    }

    fn record_probe_failure(&self, error: &CallError) {
        let mut health = self.health.lock();
        if health.last_error.as_ref() != Some(error) {
            tracing::warn!(role = %self.role, "{}", error.clone().with_host(&self.config.url));
        }
        health.probe_state = ProbeState::Failed;
        // It may come back with another model under the same name.
        health.pointing = None;
        health.last_error = Some(error.clone());
        self.needs_probe.notify_one();
    }

    fn record_success(&self) {
        let mut health = self.health.lock();
        health.breaker.record_success();
        health.last_error = None;
    }

    /// Updates the host's health after a call that will not be retried.
    pub fn record_failure(&self, error: CallError) -> ModelError {
        let mut health = self.health.lock();
        if error.is_host_failure() {
            health.breaker.record_failure(Timestamp::now());
            health.last_error = Some(error.clone());
            if matches!(health.probe_state, ProbeState::Known(_)) {
                health.probe_state = ProbeState::Unknown;
                self.needs_probe.notify_one();
            }
        } else if let (CallError::NoVision, ProbeState::Known(known)) = (&error, &mut health.probe_state) {
            known.vision = false;
        }
        error.with_host(&self.config.url)
    }
}
