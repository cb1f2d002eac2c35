//! Defines the errors of a call to a model host, and classifies them for retries and the circuit breaker.

use std::time::Duration;

use base::config::HostUrl;
use protocol::Seconds;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the model host {}{cause}", .host.as_ref().map_or(String::new(), |url| format!("{url} ")))]
pub struct ModelError {
    host: Option<String>,
    pub(super) cause: CallError,
}

/// Each message continues "the model host ...".
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(super) enum CallError {
    #[error("cannot be used: {0}")]
    Misconfigured(String),
    #[error("cannot be reached: {0}")]
    Unreachable(String),
    #[error("did not finish within {}", Seconds(*.0))]
    TimedOut(Duration),
    #[error("is not ready: {message}")]
    Unavailable { status: u32, message: String, retry_after: Option<Duration> },
    #[error("failed: {0}")]
    Failed(String),
    #[error("broke off its reply: {0}")]
    Interrupted(String),
    #[error("refused the API key: {0}")]
    Unauthorized(String),
    #[error("has no such route or model: {0}")]
    NotFound(String),
    #[error("refused the request: {0}")]
    Rejected(String),
    #[error("offers a model that does not chat: {0}")]
    NotForChat(String),
    #[error("cannot see pictures")]
    NoVision,
    #[error("does not take that kind of input: {0}")]
    UnsupportedInput(String),
    #[error("has too small a context for the prompt: {message}")]
    Overflow { message: String, counts: TokenCounts },
    #[error("reached its token limit before the end of the reply")]
    CutOff,
    #[error("sent a reply that is too large: {0}")]
    Oversized(String),
    #[error("sent something that is not a model's reply: {0}")]
    Malformed(String),
    #[error("has no free slot")]
    Busy,
    #[error("is too busy, and its cache of tokens is full: {0}")]
    PoolFull(String),
    #[error("is left alone for {} after repeated failures; it last {last}", Seconds(*.remaining))]
    BreakerOpen { remaining: Duration, last: Box<CallError> },
}

/// The token counts that a host reported for a prompt that did not fit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct TokenCounts {
    pub prompt_tokens: Option<u32>,
    pub context_tokens: Option<u32>,
}

impl CallError {
    /// Returns whether the same request may succeed in a moment. A timeout does not count, because a retry
    /// would double an already long wait.
    pub fn is_transient(&self) -> bool {
        matches!(
            self,
            Self::Unreachable(_)
                | Self::Unavailable { .. }
                | Self::Failed(_)
                | Self::Interrupted(_)
                | Self::PoolFull(_)
        )
    }

    /// Returns whether the host, and not this one request, is at fault, so that other requests would fail
    /// too.
    pub fn is_host_failure(&self) -> bool {
        self.is_transient() && !matches!(self, Self::PoolFull(_))
            || matches!(
                self,
                Self::TimedOut(_) | Self::Unauthorized(_) | Self::NotFound(_) | Self::Malformed(_)
            )
    }

    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Unavailable { retry_after, .. } => *retry_after,
            _ => None,
        }
    }

    pub fn with_host(self, host: &HostUrl) -> ModelError {
        ModelError { host: Some(host.to_string()), cause: self }
    }

    fn fix(&self) -> &'static str {
        match self {
            Self::Misconfigured(_) => "Correct this host's keys in the configuration.",
            Self::Unreachable(_) => {
                "Start the server, make it listen on the network (--host 0.0.0.0), and check `url`."
            }
            Self::TimedOut(_) => "Use a smaller model or a GPU, or allow this host a longer timeout.",
            Self::Unavailable { .. } => "Wait until the server has loaded its model or has less to do.",
            Self::Failed(_) | Self::Interrupted(_) => "Look at the server's log; it may be short of memory.",
            Self::Unauthorized(_) => "Set `api_key` to the key that the server was started with.",
            Self::NotFound(_) => "Check that `url` is the server's address and that it serves `name`.",
            Self::Rejected(_) => "Check that the server runs a chat model with a working chat template.",
            Self::NotForChat(_) => {
                "Set `name` in this host's section, such as `model.name`, to a model that chats."
            }
            Self::NoVision => "Load a vision model; llama-server also needs its projector (--mmproj).",
            Self::UnsupportedInput(_) => "Load a model that takes it, with its projector (--mmproj).",
            Self::Overflow { .. } => {
                "Start the server with a larger context (llama-server: --ctx-size; Ollama: `context_tokens`)."
            }
            Self::CutOff => "Raise `max_tokens` or the server's context, or ask for less.",
            Self::Oversized(_) | Self::Malformed(_) => {
                "Check that `url` is a server with OpenAI-style chat, such as llama-server."
            }
            Self::Busy => "Try again, or give the server more slots (llama-server: --parallel).",
            Self::PoolFull(_) => "Try again, or give the server a larger context (llama-server: --ctx-size).",
            Self::BreakerOpen { last, .. } => last.fix(),
        }
    }
}

impl ModelError {
    pub(super) fn no_host() -> Self {
        Self { host: None, cause: CallError::Misconfigured("none is set up".into()) }
    }

    /// Returns a machine-readable code for the failure.
    pub fn code(&self) -> &'static str {
        match self.cause {
            CallError::Misconfigured(_) => "model_misconfigured",
            CallError::Unreachable(_) => "model_unreachable",
            CallError::TimedOut(_) => "model_timeout",
            CallError::Unavailable { .. } | CallError::BreakerOpen { .. } => "model_unavailable",
            CallError::Failed(_) => "model_failed",
            CallError::Interrupted(_) => "model_interrupted",
            CallError::Unauthorized(_) => "model_unauthorized",
            CallError::NotFound(_) => "model_not_found",
            CallError::Rejected(_) | CallError::UnsupportedInput(_) | CallError::NotForChat(_) => {
                "model_rejected"
            }
            CallError::NoVision => "model_no_vision",
            CallError::Overflow { .. } => "model_context_overflow",
            CallError::CutOff => "model_cut_off",
            CallError::Oversized(_) | CallError::Malformed(_) => "model_bad_reply",
            CallError::Busy | CallError::PoolFull(_) => "model_busy",
        }
    }

    /// Returns whether the model ran out of tokens in the middle of its reply.
    pub fn is_cut_off(&self) -> bool {
        self.cause == CallError::CutOff
    }

    /// Returns whether the prompt did not fit even after compaction.
    pub fn is_overflow(&self) -> bool {
        matches!(self.cause, CallError::Overflow { .. })
    }

    /// Returns what the user can do about the error.
    pub fn fix(&self) -> &'static str {
        self.cause.fix()
    }
}
