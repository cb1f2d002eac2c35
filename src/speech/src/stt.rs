//! Speech to text, on a host.

use base::config::{Endpoint, SpeechHost};
use devices::audio::Rate;
use reqwest::multipart::{Form, Part};
use serde_json::{Map, Value};
use url::Url;

use crate::host::{Host, HostStatus, SpeechError};
use crate::{wav, wyoming};

const USUAL_MODEL: &str = "whisper-1";
/// Far more than anyone says in half a minute.
const MOST_CHARACTERS: usize = 4000;
/// whisper.cpp refuses less than a second.
const LEAST_SAMPLES: usize = 17_600;

pub struct Stt(Host);

impl Stt {
    pub fn new(config: &SpeechHost) -> Self {
        Self(Host::new("stt", config))
    }

    /// Takes sound at [`Rate::SPEECH`]. The text is empty if it held no words.
    pub async fn transcribe(&self, mut samples: Vec<i16>) -> Result<String, SpeechError> {
        samples.resize(samples.len().max(LEAST_SAMPLES), 0);
        let SpeechHost { endpoint, model, tongue, .. } = &self.0.config;
        let exchange = async {
            match endpoint {
                Endpoint::OpenAi(url) => self.upload(url.route("v1/audio/transcriptions"), &samples).await,
                Endpoint::Native(url) => self.upload(url.route("inference"), &samples).await,
                Endpoint::Wyoming(address) => {
                    let options = [("name", model), ("language", tongue)];
                    let options: Map<_, _> = options
                        .into_iter()
                        .filter_map(|(key, value)| Some((key.into(), value.clone()?.into())))
                        .collect();
                    wyoming::transcribe(address, options.into(), &samples)
                        .await
                        .map_err(|error| error.to_string())
                }
            }
        };
        self.0.call(exchange).await.map(|text| words_of(&text))
    }

    pub fn status(&self) -> HostStatus {
        self.0.status()
    }

    async fn upload(&self, url: Url, samples: &[i16]) -> Result<String, String> {
        let SpeechHost { model, tongue, .. } = &self.0.config;
        let file =
            Part::bytes(wav::encode(samples, Rate::SPEECH)).file_name("speech.wav").mime_str("audio/wav");
        let mut form = Form::new()
            .part("file", file.expect("a valid media type"))
            .text("model", model.as_deref().unwrap_or(USUAL_MODEL).to_owned())
            .text("response_format", "json");
        if let Some(language) = tongue {
            form = form.text("language", language.clone());
        }
        let body = self.0.post(url, |request| request.multipart(form)).await?;
        let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
        // whisper.cpp reports some errors with a 200.
        let refusal = || reply["error"].as_str().unwrap_or("its reply has no `text`").to_owned();
        reply["text"].as_str().map(str::to_owned).ok_or_else(refusal)
    }
}

/// Whisper describes what is not speech in brackets: `[BLANK_AUDIO]`, `(coughs)`, `*beep*`.
fn words_of(transcript: &str) -> String {
    let mut kept: String = transcript.chars().take(MOST_CHARACTERS).collect();
    for (opener, closer) in [('[', ']'), ('(', ')'), ('*', '*')] {
        while let Some((before, rest)) = kept.split_once(opener)
            && let Some((_, after)) =
                rest.split_once(closer).filter(|_| opener != '*' || !rest.starts_with(' '))
        {
            kept = format!("{before}{after}");
        }
    }
    let words: Vec<_> = kept.split_whitespace().collect();
    if kept.contains(char::is_alphanumeric) { words.join(" ") } else { String::new() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn descriptions_of_noise_are_not_words() {
        assert_eq!(words_of(" (beep) What was\n that? [BLANK_AUDIO]\n"), "What was that?");
        assert_eq!(words_of("Is 5 * 3 * 2 (or [so"), "Is 5 * 3 * 2 (or [so");
        assert_eq!(words_of(" *sniffs* ♪ ."), "");
    }
}
