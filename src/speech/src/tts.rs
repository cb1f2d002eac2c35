//! Text to speech: on a host, or by espeak-ng when there is none or it fails.

use std::time::Duration;

use base::clock::Timestamp;
use base::config::{Endpoint, SpeechHost};
use devices::audio::Rate;
use parking_lot::Mutex;
use serde_json::json;

use crate::host::{Host, HostStatus, SpeechError};
use crate::{espeak, wav, wyoming};

const USUAL_MODEL: &str = "tts-1";
const USUAL_VOICE: &str = "alloy";
/// A host that failed is passed over for this long, or each sentence would wait for it.
const REST: Duration = Duration::from_secs(30);

/// All sound is at [`Rate::VOICE`].
pub struct Tts {
    host: Option<Host>,
    rests_until: Mutex<Timestamp>,
}

impl Tts {
    pub fn new(config: Option<&SpeechHost>) -> Self {
        Self { host: config.map(|config| Host::new("tts", config)), rests_until: Mutex::default() }
    }

    pub async fn speak(&self, words: &str) -> Result<Vec<i16>, SpeechError> {
        if Timestamp::now() >= *self.rests_until.lock() {
            match self.by_host(words).await {
                Some(Ok(sound)) => return Ok(sound),
                Some(Err(_)) => *self.rests_until.lock() = Timestamp::now() + REST,
                None => {}
            }
        }
        Self::by_espeak(words).await
    }

    /// `None` if there is no host.
    pub async fn by_host(&self, words: &str) -> Option<Result<Vec<i16>, SpeechError>> {
        let host = self.host.as_ref()?;
        Some(host.call(synthesize(host, words)).await)
    }

    pub async fn by_espeak(words: &str) -> Result<Vec<i16>, SpeechError> {
        let sound =
            async { decode(espeak::speak(words, None).await.map_err(|error| error.to_string())?).await };
        sound.await.map_err(|cause| SpeechError { who: "espeak-ng".into(), cause })
    }

    pub fn status(&self) -> Option<HostStatus> {
        self.host.as_ref().map(Host::status)
    }
}

async fn synthesize(host: &Host, words: &str) -> Result<Vec<i16>, String> {
    let SpeechHost { endpoint, model, tongue: voice, .. } = &host.config;
    let (url, body) = match endpoint {
        Endpoint::OpenAi(url) => {
            let (model, voice) =
                (model.as_deref().unwrap_or(USUAL_MODEL), voice.as_deref().unwrap_or(USUAL_VOICE));
            let body = json!({"model": model, "voice": voice, "input": words, "response_format": "wav"});
            (url.route("v1/audio/speech"), body)
        }
        Endpoint::Native(url) => {
            let body =
                voice.as_ref().map_or(json!({"text": words}), |voice| json!({"text": words, "voice": voice}));
            (url.route("synthesize"), body)
        }
        Endpoint::Wyoming(address) => {
            let request = voice
                .as_ref()
                .map_or(json!({"text": words}), |name| json!({"text": words, "voice": {"name": name}}));
            let (frames, format) =
                wyoming::synthesize(address, request).await.map_err(|error| error.to_string())?;
            return off_thread(move || Some(wav::convert(&frames, format, Rate::VOICE))).await;
        }
    };
    decode(host.post(url, |request| request.json(&body)).await?).await
}

async fn decode(file: Vec<u8>) -> Result<Vec<i16>, String> {
    off_thread(move || wav::decode(&file, Rate::VOICE)).await
}

async fn off_thread(convert: impl FnOnce() -> Option<Vec<i16>> + Send + 'static) -> Result<Vec<i16>, String> {
    tokio::task::spawn_blocking(convert)
        .await
        .ok()
        .flatten()
        .ok_or_else(|| "it gave no WAV of plain samples".into())
}
