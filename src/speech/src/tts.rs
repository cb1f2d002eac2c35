//! Synthesises speech on a TTS host, or with espeak-ng when there is no host or it fails.

use std::time::Duration;

use base::clock::Timestamp;
use base::config::{OPENAI_TTS_MODEL, OPENAI_TTS_VOICE, SpeechEndpoint, SpeechHostConfig};
use devices::audio::SampleRate;
use parking_lot::Mutex;
use protocol::status::{SpeechHostStatus, SpeechRole};
use serde_json::json;

use crate::host::{ExchangeError, SpeechClient, SpeechError};
use crate::{espeak, wav, wyoming};

/// A host that failed is skipped for this long, or each sentence would wait for it.
const HOST_RETRY_DELAY: Duration = Duration::from_secs(30);

/// A speech synthesiser. All of its output is at [`SampleRate::OUTPUT`].
pub struct Tts {
    host: Option<SpeechClient>,
    host_retry_at: Mutex<Timestamp>,
}

impl Tts {
    pub fn new(config: Option<&SpeechHostConfig>) -> Self {
        Self {
            host: config.map(|config| SpeechClient::new(SpeechRole::Tts, config)),
            host_retry_at: Mutex::default(),
        }
    }

    pub async fn speak(&self, text: &str) -> Result<Vec<i16>, SpeechError> {
        if Timestamp::now() >= *self.host_retry_at.lock() {
            match self.speak_with_host(text).await {
                Some(Ok(samples)) => return Ok(samples),
                Some(Err(_)) => *self.host_retry_at.lock() = Timestamp::now() + HOST_RETRY_DELAY,
                None => {}
            }
        }
        Self::speak_with_espeak(text).await
    }

    /// Synthesises `text` with no fallback. Returns `None` if no host is configured.
    pub async fn speak_with_host(&self, text: &str) -> Option<Result<Vec<i16>, SpeechError>> {
        let host = self.host.as_ref()?;
        Some(host.call(synthesize(host, text)).await)
    }

    pub async fn speak_with_espeak(text: &str) -> Result<Vec<i16>, SpeechError> {
        let samples = async { decode(espeak::speak(text, None).await?).await };
        samples.await.map_err(|error| SpeechError { backend: "espeak-ng".into(), cause: error.to_string() })
    }

    pub fn status(&self) -> Option<SpeechHostStatus> {
        self.host.as_ref().map(SpeechClient::status)
    }
}

async fn synthesize(host: &SpeechClient, text: &str) -> Result<Vec<i16>, ExchangeError> {
    let SpeechHostConfig { endpoint, model, language_or_voice: voice, .. } = &host.config;
    let (url, body) = match endpoint {
        SpeechEndpoint::OpenAi(url) => {
            let model = model.as_deref().unwrap_or(OPENAI_TTS_MODEL);
            let voice = voice.as_deref().unwrap_or(OPENAI_TTS_VOICE);
            let body = json!({"model": model, "voice": voice, "input": text, "response_format": "wav"});
            (url.route("v1/audio/speech"), body)
        }
        SpeechEndpoint::Native(url) => {
            let body =
                voice.as_ref().map_or(json!({"text": text}), |voice| json!({"text": text, "voice": voice}));
            (url.route("synthesize"), body)
        }
        SpeechEndpoint::Wyoming(address) => {
            let request = voice
                .as_ref()
                .map_or(json!({"text": text}), |name| json!({"text": text, "voice": {"name": name}}));
            let (frames, format) = wyoming::synthesize(address, request).await?;
            return convert_blocking(move || Some(wav::convert(&frames, format, SampleRate::OUTPUT))).await;
        }
    };
    decode(host.post(url, |request| request.json(&body)).await?).await
}

async fn decode(file: Vec<u8>) -> Result<Vec<i16>, ExchangeError> {
    convert_blocking(move || wav::decode(&file, SampleRate::OUTPUT)).await
}

async fn convert_blocking(
    convert: impl FnOnce() -> Option<Vec<i16>> + Send + 'static,
) -> Result<Vec<i16>, ExchangeError> {
    tokio::task::spawn_blocking(convert).await.ok().flatten().ok_or(ExchangeError::NoAudio)
}
