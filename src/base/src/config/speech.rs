//! Reads `[speech.stt]` and `[speech.tts]`, the hosts for speech recognition and synthesis.

use std::fmt;
use std::time::Duration;

use super::keys::Keys;
use super::{HostUrl, Secret, parse_address};

#[derive(Debug, Clone)]
pub struct SpeechConfig {
    /// Without this host, a press reads out what last changed on the screen.
    pub stt: Option<SpeechHostConfig>,
    /// Without this host, espeak-ng speaks.
    pub tts: Option<SpeechHostConfig>,
}

#[derive(Debug, Clone)]
pub struct SpeechHostConfig {
    pub endpoint: SpeechEndpoint,
    pub api_key: Option<Secret>,
    pub model: Option<String>,
    pub language_or_voice: Option<String>,
    /// The time limit for one utterance or sentence.
    pub timeout: Duration,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SpeechEndpoint {
    OpenAi(HostUrl),
    /// The server that comes with whisper.cpp or with Piper.
    Native(HostUrl),
    /// A Wyoming server, as `host:port`.
    Wyoming(String),
}

/// The differences between the two sections.
struct SectionSpec {
    native_kind: &'static str,
    language_or_voice_key: &'static str,
    wyoming_port: u16,
    timeout: Duration,
}

const STT: SectionSpec = SectionSpec {
    native_kind: "whisper-cpp",
    language_or_voice_key: "language",
    wyoming_port: 10300,
    timeout: Duration::from_secs(20),
};
const TTS: SectionSpec = SectionSpec {
    native_kind: "piper",
    language_or_voice_key: "voice",
    wyoming_port: 10200,
    timeout: Duration::from_secs(10),
};

#[derive(Clone, Copy, PartialEq)]
enum EndpointKind {
    OpenAi,
    Native,
    Wyoming,
}

impl SpeechConfig {
    pub(super) fn read(keys: &mut Keys) -> Self {
        Self {
            stt: keys.section("stt", |keys| SpeechHostConfig::read(keys, &STT)),
            tts: keys.section("tts", |keys| SpeechHostConfig::read(keys, &TTS)),
        }
    }
}

impl SpeechHostConfig {
    fn read(keys: &mut Keys, spec: &SectionSpec) -> Option<Self> {
        keys.require("url");
        let kinds = [
            ("openai", EndpointKind::OpenAi),
            (spec.native_kind, EndpointKind::Native),
            ("wyoming", EndpointKind::Wyoming),
        ];
        let kind = keys.choice("kind", &kinds);
        let endpoint = keys.text("url", |typed, _| match kind {
            Some(EndpointKind::Wyoming) => parse_wyoming(typed, spec),
            None if typed.starts_with("tcp://") => parse_wyoming(typed, spec),
            Some(EndpointKind::Native) => typed.parse().map(SpeechEndpoint::Native),
            Some(EndpointKind::OpenAi) | None => typed.parse().map(SpeechEndpoint::OpenAi),
        });
        let api_key = keys.parsed("api_key");
        let model = keys.string("model");
        let language_or_voice = keys.string(spec.language_or_voice_key);
        let timeout = keys.seconds("timeout_seconds", 1..=600).unwrap_or(spec.timeout);
        Some(Self { endpoint: endpoint?, api_key, model, language_or_voice, timeout })
    }
}

fn parse_wyoming(typed: &str, spec: &SectionSpec) -> Result<SpeechEndpoint, String> {
    let url = parse_address(typed, &["tcp", "http"])?;
    let host = url.host_str().ok_or("must name a host")?;
    Ok(SpeechEndpoint::Wyoming(format!("{host}:{}", url.port().unwrap_or(spec.wyoming_port))))
}

impl fmt::Display for SpeechEndpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OpenAi(url) | Self::Native(url) => url.fmt(f),
            Self::Wyoming(address) => write!(f, "tcp://{address}"),
        }
    }
}
