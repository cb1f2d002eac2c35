//! Calls an STT or TTS host with limits on time and size, and remembers how the last call went.

use base::config::SpeechHostConfig;
use base::http::{CONNECT_TIMEOUT, http_client, read_body, root_cause, summarise_body};
use base::privacy::Redactor;
use base::text::truncate_chars;
use parking_lot::Mutex;
use protocol::Seconds;
use protocol::status::{SpeechHostState, SpeechHostStatus, SpeechRole};
use reqwest::{RequestBuilder, StatusCode};
use url::Url;

/// This is enough for a few minutes of audio.
pub const MAX_REPLY_BYTES: usize = 16 << 20;
const MAX_CAUSE_CHARS: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{backend} failed: {cause}")]
pub struct SpeechError {
    pub(super) backend: String,
    pub(super) cause: String,
}

/// The message of a failed exchange may quote the host, and so must be redacted before it is shown.
#[derive(Debug, thiserror::Error)]
pub enum ExchangeError {
    #[error("no reply within {0}")]
    TimedOut(Seconds),
    #[error("{0}")]
    Http(String),
    #[error("its reply is over {} MiB", MAX_REPLY_BYTES >> 20)]
    TooLarge,
    #[error("{0} {1}")]
    Refused(StatusCode, String),
    #[error("{}", .0.as_deref().unwrap_or("its reply has no `text`"))]
    NoText(Option<String>),
    #[error("it gave no WAV of plain samples")]
    NoAudio,
    #[error("it has no /synthesize, which needs Piper 1.5 or later")]
    OldPiper,
    #[error("it has no voice {wanted}, only {installed}")]
    NoVoice { wanted: String, installed: String },
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

pub struct SpeechClient {
    role: SpeechRole,
    pub config: SpeechHostConfig,
    http: reqwest::Client,
    last_result: Mutex<Option<Result<(), SpeechError>>>,
}

impl SpeechClient {
    pub fn new(role: SpeechRole, config: &SpeechHostConfig) -> Self {
        config.api_key.iter().for_each(|key| Redactor::learn_key(key.expose()));
        // Connections are not pooled: one that the host has closed would cost the user a sentence.
        let http = http_client().connect_timeout(CONNECT_TIMEOUT).pool_max_idle_per_host(0).build();
        let http = http.expect("TLS is set up already");
        Self { role, config: config.clone(), http, last_result: Mutex::default() }
    }

    /// Runs one exchange under the configured timeout, and records its result.
    pub async fn call<T>(
        &self,
        exchange: impl Future<Output = Result<T, ExchangeError>>,
    ) -> Result<T, SpeechError> {
        let timed_out = |_| Err(ExchangeError::TimedOut(Seconds(self.config.timeout)));
        let outcome = tokio::time::timeout(self.config.timeout, exchange).await.unwrap_or_else(timed_out);
        let outcome = outcome.map_err(|error| {
            let cause = truncate_chars(&Redactor::text(&error.to_string()), MAX_CAUSE_CHARS);
            SpeechError { backend: format!("the {} host {}", self.role, self.config.endpoint), cause }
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
        add_body: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Vec<u8>, ExchangeError> {
        self.send(add_body(self.http.post(url))).await
    }

    pub async fn get(&self, url: Url) -> Result<Vec<u8>, ExchangeError> {
        self.send(self.http.get(url)).await
    }

    async fn send(&self, mut request: RequestBuilder) -> Result<Vec<u8>, ExchangeError> {
        if let Some(key) = &self.config.api_key {
            request = request.bearer_auth(key.expose());
        }
        let to_error = |error| ExchangeError::Http(root_cause(error));
        let response = request.send().await.map_err(to_error)?;
        let status = response.status();
        let body =
            read_body(response, MAX_REPLY_BYTES).await.map_err(to_error)?.ok_or(ExchangeError::TooLarge)?;
        if status.is_success() {
            return Ok(body);
        }
        let summary = summarise_body(&String::from_utf8_lossy(&body)).replace(char::is_control, " ");
        Err(ExchangeError::Refused(status, summary))
    }

    pub fn status(&self) -> SpeechHostStatus {
        let (state, error) = match &*self.last_result.lock() {
            None => (SpeechHostState::Untried, None),
            Some(Ok(())) => (SpeechHostState::Ready, None),
            Some(Err(error)) => (SpeechHostState::Unavailable, Some(error.to_string())),
        };
        SpeechHostStatus { role: self.role, url: self.config.endpoint.to_string(), state, error }
    }
}
