//! Tracks what is known of one host: whether it answers, what it can do, and how it last failed.

use base::clock::Timestamp;
use base::config::HostConfig;
use protocol::status::{HostRole, HostState, TokenUsage};

use crate::breaker::{Admission, CircuitBreaker};
use crate::capabilities::Capabilities;
use crate::discovery::Choice;
use crate::error::CallError;
use crate::lessons::Lessons;
use crate::retry::RetryBudget;
use crate::stream::{Reasoning, StreamDecoder};
use crate::tokens::PromptSize;

/// A host that lists more models than this that do not chat needs a `name`.
const MAX_REFUSED_MODELS: usize = 8;

#[derive(Debug)]
pub struct HostHealth {
    probe_state: ProbeState,
    breaker: CircuitBreaker,
    pub last_error: Option<CallError>,
    pub choice: Choice,
    /// These outlast a probe that finds the same model.
    pub lessons: Option<Lessons>,
    pub usage: TokenUsage,
}

#[derive(Debug, PartialEq, Eq)]
enum ProbeState {
    /// The host was never probed, or a call has failed since and it may come back with another model.
    Unknown,
    Known,
    /// The last probe failed.
    Failed,
}

impl HostHealth {
    pub fn new(role: HostRole, config: &HostConfig) -> Self {
        Self {
            probe_state: ProbeState::Unknown,
            breaker: CircuitBreaker::new(config.breaker_failures, config.breaker_cooldown),
            last_error: None,
            choice: Choice { role, configured: config.name.clone(), previous: None, refused: Vec::new() },
            lessons: None,
            usage: TokenUsage::default(),
        }
    }

    pub fn capabilities(&self, now: Timestamp) -> Option<Capabilities> {
        let lessons = self.lessons.as_ref().filter(|_| self.probe_state == ProbeState::Known);
        lessons.map(|lessons| lessons.capabilities(now))
    }

    /// Returns the lessons of the model that a call went to, unless the host has changed to another since.
    pub fn lessons_of(&mut self, model: &str) -> Option<&mut Lessons> {
        self.lessons.as_mut().filter(|lessons| lessons.stated.name == model)
    }

    pub fn state(&self, now: Timestamp) -> HostState {
        match (&self.probe_state, &self.last_error) {
            // A host may list its models to anyone, and still refuse every call.
            (_, Some(CallError::Unauthorized(_) | CallError::NotFound(_))) => HostState::Unavailable,
            (ProbeState::Known, _) if !self.is_breaker_open(now) => HostState::Ready,
            (ProbeState::Unknown, None) => HostState::Connecting,
            _ => HostState::Unavailable,
        }
    }

    pub fn is_breaker_open(&self, now: Timestamp) -> bool {
        matches!(self.breaker.admission(now), Admission::Refused { .. })
    }

    /// A host that is already failing gets only one attempt, so that callers fail fast.
    pub fn admit(&self, attempts: u32, now: Timestamp) -> Result<RetryBudget, CallError> {
        match (self.breaker.admission(now), &self.probe_state) {
            (Admission::Refused { remaining }, _) => {
                let last = Box::new(self.last_error.clone().expect("only a fault opens the breaker"));
                Err(CallError::BreakerOpen { remaining, last })
            }
            (Admission::HalfOpen, _) | (_, ProbeState::Failed) => Ok(RetryBudget::new(1)),
            (Admission::Allowed, _) => Ok(RetryBudget::new(attempts)),
        }
    }

    /// Returns the stated capabilities, less the limits that have been learned.
    pub fn record_probe_success(&mut self, stated: Capabilities, now: Timestamp) -> Capabilities {
        if self.probe_state == ProbeState::Failed {
            self.breaker.end_cooldown(now);
            self.last_error = None;
        }
        self.probe_state = ProbeState::Known;
        self.choice.previous = Some(stated.name.clone());
        self.lessons.take_if(|lessons| lessons.stated != stated);
        let lessons = self.lessons.get_or_insert_with(|| {
            let Capabilities { name, server, tools, vision, .. } = &stated;
            tracing::info!(role = %self.choice.role, %server, name, tools, vision, "found a model");
            Lessons::new(stated)
        });
        lessons.capabilities(now)
    }

    /// A host that has been away may be back with other flags or weights, so its lessons are dropped.
    pub fn record_probe_failure(&mut self, error: CallError) {
        self.probe_state = ProbeState::Failed;
        self.last_error = Some(error);
        self.lessons = None;
    }

    /// Takes what a reply, whole or not, has shown of the model's tokens and its reasoning.
    pub fn record_reply(&mut self, model: &str, size: PromptSize, reply: &StreamDecoder) {
        if let Some(usage) = reply.usage() {
            self.usage.prompt_tokens += u64::from(usage.tokens);
            self.usage.cached_tokens = usage
                .cached
                .map(|cached| self.usage.cached_tokens.unwrap_or(0) + u64::from(cached))
                .or(self.usage.cached_tokens);
        }
        let Some(lessons) = self.lessons_of(model) else { return };
        lessons.scale =
            reply.usage().map_or(lessons.scale, |usage| lessons.scale.calibrated(size, usage.tokens));
        // Another call may have learned more since this one began.
        if lessons.reasoning != Reasoning::Unopened && reply.reasoning() != Reasoning::Unknown {
            lessons.reasoning = reply.reasoning();
        }
    }

    pub fn record_success(&mut self) {
        self.breaker.record_success();
        self.last_error = None;
    }

    /// Records a failure of the host, and returns whether it now needs a probe.
    pub fn record_failure(&mut self, error: CallError, now: Timestamp) -> bool {
        self.breaker.record_failure(now);
        self.last_error = Some(error);
        let was_known = self.probe_state == ProbeState::Known;
        if was_known {
            self.probe_state = ProbeState::Unknown;
        }
        was_known
    }

    /// Has the next probe prefer another model. Returns whether that is worth a try.
    pub fn pass_over(&mut self, model: &str) -> bool {
        let Choice { configured, previous, refused, .. } = &mut self.choice;
        let is_new = configured.is_none()
            && refused.len() < MAX_REFUSED_MODELS
            && !refused.iter().any(|name| name == model);
        if is_new {
            refused.push(model.to_owned());
            *previous = None;
        }
        is_new
    }
}
