//! What the two speech hosts share: a bounded call, and a word for how the last one went.

use base::config::SpeechHostConfig;
use base::http::{CONNECT_TIMEOUT, http_client, root_cause, summarise_body};
use parking_lot::Mutex;
use protocol::Seconds;
use reqwest::RequestBuilder;
use serde::Serialize;
use url::Url;

/// Some minutes of sound.
pub const MAX_REPLY_BYTES: usize = 16 << 20;
const MAX_CAUSE_CHARS: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{who} failed: {cause}")]
pub struct SpeechError {
    pub(super) who: String,
    pub(super) cause: String,
}

#[derive(Debug, Serialize)]
pub struct HostStatus {
    role: &'static str,
    url: String,
    /// `untried`, `ready` or `unavailable`, by the latest call.
    state: &'static str,
    error: Option<String>,
}

pub struct HostClient {
    role: &'static str,
    pub config: SpeechHostConfig,
    http: reqwest::Client,
    last_result: Mutex<Option<Result<(), SpeechError>>>,
}

impl HostClient {
    pub fn new(role: &'static str, config: &SpeechHostConfig) -> Self {
        // A kept connection that the host has closed would cost the user a sentence.
        let http = http_client().connect_timeout(CONNECT_TIMEOUT).pool_max_idle_per_host(0).build();
        Self {
            role,
            config: config.clone(),
            http: http.expect("TLS is set up already"),
            last_result: Mutex::default(),
        }
    }

    /// Bounds one exchange in time, and notes how it went.
    pub async fn call<T>(&self, exchange: impl Future<Output = Result<T, String>>) -> Result<T, SpeechError> {
        let timed_out = |_| Err(format!("no reply within {}", Seconds(self.config.timeout)));
        let outcome = tokio::time::timeout(self.config.timeout, exchange)
            .await
            .unwrap_or_else(timed_out)
            .map_err(|cause| {
                let cause = self.config.api_key.as_ref().map_or(cause.clone(), |key| key.redact(&cause));
                let cause = cause.chars().take(MAX_CAUSE_CHARS).collect();
                SpeechError { who: format!("the {} host {}", self.role, self.config.endpoint), cause }
            });
        let summary = outcome.as_ref().map(drop).map_err(Clone::clone);
        if self.last_result.lock().replace(summary.clone()).as_ref() != Some(&summary)
            && let Err(error) = summary
        {
            tracing::warn!("{error}");
        }
        outcome
    }

    pub async fn post(
        &self,
        url: Url,
        with: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Vec<u8>, String> {
        let mut request = with(self.http.post(url));
        if let Some(key) = &self.config.api_key {
            request = request.bearer_auth(key.expose());
        }
        let (mut response, mut body) = (request.send().await.map_err(root_cause)?, Vec::new());
        while let Some(chunk) = response.chunk().await.map_err(root_cause)? {
            body.extend(chunk);
            if body.len() > MAX_REPLY_BYTES {
                return Err(format!("its reply is over {} MiB", MAX_REPLY_BYTES >> 20));
            }
        }
        match response.status() {
            status if status.is_success() => Ok(body),
            status => Err(format!(
                "{status} {}",
                summarise_body(&String::from_utf8_lossy(&body)).replace(char::is_control, " ")
            )),
        }
    }

    pub fn status(&self) -> HostStatus {
        let (state, error) = match &*self.last_result.lock() {
            None => ("untried", None),
            Some(Ok(())) => ("ready", None),
            Some(Err(error)) => ("unavailable", Some(error.to_string())),
        };
        HostStatus { role: self.role, url: self.config.endpoint.to_string(), state, error }
    }
}
