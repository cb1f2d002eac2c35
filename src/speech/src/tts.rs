//! Synthesises speech on a TTS host, or with espeak-ng when there is no host or it fails.

use std::sync::atomic::{AtomicU16, Ordering};
use std::time::Duration;

use base::clock::Timestamp;
use base::config::{
    DEFAULT_SPEECH_RATE, Language, OPENAI_TTS_MODEL, OPENAI_TTS_VOICE, SpeechEndpoint, SpeechHostConfig,
};
use base::messages::Messages;
use devices::audio::SampleRate;
use parking_lot::Mutex;
use protocol::status::{SpeechHostStatus, SpeechRole};
use serde_json::json;

use crate::espeak::{Espeak, Voice};
use crate::host::{ExchangeError, SpeechClient, SpeechError};
use crate::piper::Piper;
use crate::{wav, wyoming};

/// A host that failed is skipped for this long, or each sentence would wait for it.
const HOST_RETRY_DELAY: Duration = Duration::from_secs(30);

/// A speech synthesiser. All of its output is at [`SampleRate::OUTPUT`].
pub struct Tts {
    host: Option<SpeechClient>,
    host_retry_at: Mutex<Timestamp>,
    language: Option<Language>,
    piper: Piper,
    words_per_minute: AtomicU16,
    /// A process that has loaded its voice already.
    spare: Mutex<Option<Espeak>>,
}

impl Tts {
    pub fn new(config: Option<&SpeechHostConfig>, language: Option<&Language>) -> Self {
        Self {
            host: config.map(|config| SpeechClient::new(SpeechRole::Tts, config)),
            host_retry_at: Mutex::default(),
            language: language.cloned(),
            piper: Piper::default(),
            words_per_minute: DEFAULT_SPEECH_RATE.into(),
            spare: Mutex::default(),
        }
    }

    /// Sets the rate of espeak-ng.
    pub fn set_rate(&self, words_per_minute: u16) {
        self.words_per_minute.store(words_per_minute, Ordering::Relaxed);
    }

    pub async fn speak(&self, text: &str) -> Result<Vec<i16>, SpeechError> {
        if Timestamp::now() >= *self.host_retry_at.lock() {
            match self.speak_with_host(text).await {
                Some(Ok(samples)) => return Ok(samples),
                Some(Err(_)) => *self.host_retry_at.lock() = Timestamp::now() + HOST_RETRY_DELAY,
                None => {}
            }
        }
        self.speak_on_box(text).await
    }

    /// Synthesises `text` with espeak-ng, so that no host gets it.
    pub async fn speak_on_box(&self, text: &str) -> Result<Vec<i16>, SpeechError> {
        // espeak-ng does not know every language.
        if self.language.is_some()
            && let Ok(samples) = self.speak_locally(text, self.voice()).await
        {
            return Ok(samples);
        }
        self.speak_locally(text, Voice { name: None, ..self.voice() }).await
    }

    /// Works like [`Self::speak_on_box`], and leaves espeak-ng ready for the next text.
    pub async fn speak_promptly(&self, text: &str) -> Result<Vec<i16>, SpeechError> {
        let samples = self.speak_on_box(text).await;
        let mut spare = self.spare.lock();
        *spare = spare.take().or_else(|| Espeak::start(self.voice()).ok());
        samples
    }

    /// Synthesises `text` with no fallback. Returns `None` if no host is configured.
    pub async fn speak_with_host(&self, text: &str) -> Option<Result<Vec<i16>, SpeechError>> {
        let host = self.host.as_ref()?;
        Some(host.call(self.synthesize(host, text)).await)
    }

    pub async fn espeak_knows(language: &Language) -> bool {
        let tts = Self::new(None, Some(language));
        tts.speak_locally("1", tts.voice()).await.is_ok()
    }

    pub fn messages(&self) -> Messages {
        Messages::new(self.language.as_ref())
    }

    pub fn status(&self) -> Option<SpeechHostStatus> {
        self.host.as_ref().map(SpeechClient::status)
    }

    fn voice(&self) -> Voice {
        let name = self.language.as_ref().map(|language| language.code().into());
        Voice { name, words_per_minute: self.words_per_minute.load(Ordering::Relaxed) }
    }

    async fn speak_locally(&self, text: &str, voice: Voice) -> Result<Vec<i16>, SpeechError> {
        let spare = self.spare.lock().take().filter(|it| it.voice == voice);
        let samples =
            async { decode(spare.map_or_else(|| Espeak::start(voice), Ok)?.speak(text).await?).await };
        samples.await.map_err(|error| SpeechError { backend: "espeak-ng".into(), cause: error.to_string() })
    }

    async fn synthesize(&self, host: &SpeechClient, text: &str) -> Result<Vec<i16>, ExchangeError> {
        let SpeechHostConfig { endpoint, model, language_or_voice: voice, .. } = &host.config;
        match endpoint {
            SpeechEndpoint::OpenAi(url) => {
                let model = model.as_deref().unwrap_or(OPENAI_TTS_MODEL);
                let voice = voice.as_deref().unwrap_or(OPENAI_TTS_VOICE);
                let body = json!({"model": model, "voice": voice, "input": text, "response_format": "wav"});
                decode(host.post(url.route("v1/audio/speech"), |request| request.json(&body)).await?).await
            }
            SpeechEndpoint::Native(url) => {
                decode(self.piper.synthesize(host, url, self.language.as_ref(), text).await?).await
            }
            SpeechEndpoint::Wyoming(address) => {
                let request = voice
                    .as_ref()
                    .map_or(json!({"text": text}), |name| json!({"text": text, "voice": {"name": name}}));
                let (frames, format) = wyoming::synthesize(address, request).await?;
                convert_blocking(move || Some(wav::convert(&frames, format, SampleRate::OUTPUT))).await
            }
        }
    }
}

async fn decode(file: Vec<u8>) -> Result<Vec<i16>, ExchangeError> {
    convert_blocking(move || wav::decode(&file, SampleRate::OUTPUT)).await
}

async fn convert_blocking(
    convert: impl FnOnce() -> Option<Vec<i16>> + Send + 'static,
) -> Result<Vec<i16>, ExchangeError> {
    tokio::task::spawn_blocking(convert).await.ok().flatten().ok_or(ExchangeError::NoAudio)
}
