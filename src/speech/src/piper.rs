//! Calls Piper's own HTTP server.
//!
//! Asked for a voice that it lacks, Piper takes its default one without a word, and an English voice garbles
//! German. So the voice is looked up first.

use base::config::{HostUrl, Language};
use parking_lot::Mutex;
use reqwest::StatusCode;
use serde_json::{Map, Value, json};

use crate::host::{ExchangeError, SpeechClient};

#[derive(Default)]
pub struct Piper {
    /// The voice that was found. After a failure it is looked up again.
    voice: Mutex<Option<String>>,
}

impl Piper {
    /// Returns a WAV file.
    pub async fn synthesize(
        &self,
        host: &SpeechClient,
        url: &HostUrl,
        language: Option<&Language>,
        text: &str,
    ) -> Result<Vec<u8>, ExchangeError> {
        let mut voice = self.voice.lock().take();
        if voice.is_none() {
            voice = find_voice(host, url, language).await?;
        }
        let body =
            voice.as_ref().map_or(json!({"text": text}), |voice| json!({"text": text, "voice": voice}));
        match host.post(url.route("synthesize"), |request| request.json(&body)).await {
            Err(ExchangeError::Refused(StatusCode::NOT_FOUND, _)) => Err(ExchangeError::OldPiper),
            outcome => outcome.inspect(|_| *self.voice.lock() = voice),
        }
    }
}

/// Returns `None` to leave the choice to the host.
async fn find_voice(
    host: &SpeechClient,
    url: &HostUrl,
    language: Option<&Language>,
) -> Result<Option<String>, ExchangeError> {
    let named = host.config.language_or_voice.as_ref();
    let wanted = match (named, language) {
        (Some(name), _) => format!("named {name}"),
        (None, Some(language)) => format!("for the language {}", language.code()),
        (None, None) => return Ok(None),
    };
    let listing = match host.get(url.route("voices")).await {
        Err(ExchangeError::Refused(StatusCode::NOT_FOUND, _)) => Vec::new(),
        outcome => outcome?,
    };
    // A proxy may pass on nothing but the speech route.
    let Ok(voices) = serde_json::from_slice::<Map<String, Value>>(&listing) else {
        return Ok(named.cloned());
    };
    let fits = |(name, voice): &(&String, &Value)| match named {
        Some(named) => *name == named,
        None => language_of(voice).as_ref() == language,
    };
    let missing = || {
        let installed = Vec::from_iter(voices.keys().map(String::as_str)).join(", ");
        ExchangeError::NoVoice { wanted, installed }
    };
    voices.iter().find(fits).map(|(name, _)| Some(name.clone())).ok_or_else(missing)
}

/// A voice that its owner has trained names only its phonemes' language.
fn language_of(voice: &Value) -> Option<Language> {
    voice["language"]["code"].as_str().or(voice["espeak"]["voice"].as_str())?.parse().ok()
}
