//! Calls one model host through its priority queue, with retries, a circuit breaker and cached capabilities.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use base::clock::Timestamp;
use base::config;
use parking_lot::Mutex;
use protocol::status::{HostRole, HostStatus, PointingSpace};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::capabilities::Capabilities;
use crate::client::HostClient;
use crate::discovery::discover;
use crate::error::{CallError, ModelError};
use crate::health::HostHealth;
use crate::lessons::Finding;
use crate::limit::Limit;
use crate::message::{Priority, Reply};
use crate::priority_queue::{Capacity, Permit, PriorityQueue};
use crate::request;
use crate::retry::{RetryBudget, endless_delays};
use crate::stream::{OnText, Reasoning, StreamDecoder};
use crate::tokens::{PromptSize, TokenScale};
use crate::transcript::Transcript;
use crate::warming::Warming;

/// A preempted call waits this long before it queues again, since a question often takes several calls.
const PREEMPTION_DELAY: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub struct Host {
    pub role: HostRole,
    pub config: config::HostConfig,
    pub client: HostClient,
    pub queue: PriorityQueue,
    pub health: Mutex<HostHealth>,
    warming: Warming,
    needs_probe: Notify,
}

impl Host {
    /// Returns `present` if it has this configuration, so that it keeps its calls and what it has learned.
    pub fn reuse_or_new(
        present: Option<&Arc<Self>>,
        role: HostRole,
        config: &config::HostConfig,
    ) -> Result<Arc<Self>, ModelError> {
        if let Some(host) = present.filter(|host| host.config == *config) {
            return Ok(Arc::clone(host));
        }
        Ok(Arc::new(Self {
            role,
            config: config.clone(),
            client: HostClient::new(config).map_err(|error| error.with_host(&config.url))?,
            queue: PriorityQueue::new(Capacity { slots: 1, tokens: None }),
            health: Mutex::new(HostHealth::new(role, config)),
            warming: Warming::default(),
            needs_probe: Notify::new(),
        }))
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

    pub fn cached_capabilities(&self) -> Option<Capabilities> {
        self.health.lock().capabilities(Timestamp::now())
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
        let size = PromptSize::of(transcript);
        let reply_tokens = request::max_tokens(transcript, capabilities, &self.config);
        let tokens = size.tokens(self.token_scale()).saturating_add(reply_tokens);
        let write_body = || request::body(transcript, capabilities, &self.config);
        if priority >= Priority::Warming && capabilities.has_slot_caches {
            self.warming.finish_if_continued_by(write_body).await;
        }
        loop {
            let permit = self.acquire_slot(priority, tokens).await?;
            let body = write_body();
            let _warming = (priority == Priority::Warming).then(|| self.warming.begin(body.clone()));
            let reasoning = self
                .health
                .lock()
                .lessons_of(&capabilities.name)
                .map_or(Reasoning::Unknown, |it| it.reasoning);
            let mut decoder = StreamDecoder::new(capabilities.server, reasoning, &body);
            let has_output = AtomicBool::new(false);
            let mut on_text = |text: &str| {
                has_output.store(true, Ordering::Relaxed);
                on_text(text);
            };
            let options = transcript.video_options.as_ref();
            options.inspect(|options| _ = options.attempts.fetch_add(1, Ordering::Relaxed));
            let outcome = tokio::select! {
                outcome = self.client.complete(request::route(capabilities), body, &mut decoder, &mut on_text) => Some(outcome),
                error = self.first_token_timeout(priority, &has_output) => Some(Err(error)),
                () = permit.preempted() => None,
            };
            drop(permit);
            self.health.lock().record_reply(&capabilities.name, size, &decoder);
            let error = match outcome {
                Some(Ok(reply)) => {
                    self.health.lock().record_success();
                    return Ok(reply);
                }
                // Any real fault will recur with the question that follows, and count then.
                _ if priority == Priority::Warming => {
                    return Err(outcome
                        .and_then(Result::err)
                        .unwrap_or(CallError::Busy)
                        .with_host(&self.config.url));
                }
                Some(Err(error @ CallError::TimedOut(_)))
                    if options.is_some_and(|options| options.can_split) =>
                {
                    return Err(error.with_host(&self.config.url));
                }
                Some(Err(error)) => error,
                None => {
                    sleep(PREEMPTION_DELAY).await;
                    continue;
                }
            };
            let is_unheard = priority < Priority::Conversation && matches!(error, CallError::PoolFull(_));
            let pause =
                retries.delay_after(&error).filter(|_| is_unheard || !has_output.load(Ordering::Relaxed));
            let Some(pause) = pause else { return Err(self.record_failure(error)) };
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
        outcome.inspect(|_| self.health.lock().record_success()).map_err(|error| self.record_failure(error))
    }

    /// Fetches the host's capabilities once, even if the breaker is open.
    pub async fn probe(&self) -> Result<Capabilities, ModelError> {
        let choice = self.health.lock().choice.clone();
        let error = match discover(&self.client, &choice).await {
            Ok(stated) if self.role == HostRole::Vision && !stated.vision => CallError::NoVision,
            Ok(stated) => {
                self.queue.resize(stated.capacity());
                return Ok(self.health.lock().record_probe_success(stated, Timestamp::now()));
            }
            Err(error) => error,
        };
        let error = error.with_host(&self.config.url);
        let mut health = self.health.lock();
        if health.last_error.as_ref() != Some(&error.cause) {
            tracing::warn!(role = %self.role, "{error}");
        }
        health.record_probe_failure(error.cause.clone());
        self.needs_probe.notify_one();
        Err(error)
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
        let pointing = known.as_ref().and_then(|known| self.known_pointing(known));
        let health = self.health.lock();
        let limits = known.iter().flat_map(|known| known.limits()).map(Limit::to_string);
        let is_held_back = health.lessons.as_ref().is_some_and(|it| it.reasoning == Reasoning::Unopened);
        HostStatus {
            role: self.role,
            url: self.config.url.to_string(),
            state: health.state(Timestamp::now()),
            server: known.as_ref().map(|known| known.server),
            vision: known.as_ref().map(|known| known.vision),
            tools: known.as_ref().map(|known| known.tools),
            context_tokens: known.as_ref().and_then(|known| known.context_tokens),
            pointing: pointing.filter(|_| matches!(self.role, HostRole::Chat | HostRole::Fallback)),
            limits: limits
                .chain(is_held_back.then(|| "no streaming until its reasoning ends".into()))
                .collect(),
            usage: health.usage,
            name: known.map(|known| known.name).or_else(|| self.config.name.clone()),
            error: health.last_error.clone().map(|error| error.with_host(&self.config.url).to_string()),
        }
    }

    /// Returns `None` while it would take a trial to know.
    pub fn known_pointing(&self, model: &Capabilities) -> Option<PointingSpace> {
        let found = self.health.lock().lessons_of(&model.name).and_then(|lessons| lessons.pointing);
        (!model.vision).then_some(PointingSpace::NoVision).or(self.config.pointing).or(found)
    }

    pub fn record_pointing(&self, model: String, space: PointingSpace) {
        if let Some(lessons) = self.health.lock().lessons_of(&model) {
            lessons.pointing = Some(space);
        }
    }

    pub fn is_breaker_open(&self) -> bool {
        self.health.lock().is_breaker_open(Timestamp::now())
    }

    pub fn token_scale(&self) -> TokenScale {
        self.health.lock().lessons.as_ref().map_or(TokenScale::TYPICAL, |lessons| lessons.scale)
    }

    /// Updates the host's health after a call that will not be retried.
    pub fn record_failure(&self, error: CallError) -> ModelError {
        let mut health = self.health.lock();
        if error.is_host_failure() {
            if health.record_failure(error.clone(), Timestamp::now()) {
                self.needs_probe.notify_one();
            }
        } else if let (CallError::NoVision, Some(lessons)) = (&error, &mut health.lessons) {
            lessons.learn(Finding::Named(Limit::NoVision), Timestamp::now());
        }
        error.with_host(&self.config.url)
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

    fn admit(&self) -> Result<RetryBudget, ModelError> {
        let admitted = self.health.lock().admit(self.config.attempts, Timestamp::now());
        admitted.map_err(|error| error.with_host(&self.config.url))
    }
}
