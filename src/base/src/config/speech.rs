//! `[speech.stt]` and `[speech.tts]`: the hosts that hear and speak.

use std::fmt;
use std::time::Duration;

use super::keys::Keys;
use super::{HostUrl, Secret, parse_address};

#[derive(Debug, Clone)]
pub struct Speech {
    /// `None`: a press reads out what last changed on the screen.
    pub stt: Option<SpeechHost>,
    /// `None`: espeak-ng speaks.
    pub tts: Option<SpeechHost>,
}

#[derive(Debug, Clone)]
pub struct SpeechHost {
    pub endpoint: Endpoint,
    pub api_key: Option<Secret>,
    pub model: Option<String>,
    /// The language to hear, or the voice to speak in.
    pub tongue: Option<String>,
    /// The bound on one utterance or sentence.
    pub timeout: Duration,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Endpoint {
    OpenAi(HostUrl),
    /// The server that comes with whisper.cpp or with Piper.
    Native(HostUrl),
    /// A host and a port.
    Wyoming(String),
}

/// How the two sections differ.
struct Direction {
    native: &'static str,
    tongue: &'static str,
    wyoming_port: u16,
    timeout: Duration,
}

const STT: Direction = Direction {
    native: "whisper-cpp",
    tongue: "language",
    wyoming_port: 10300,
    timeout: Duration::from_secs(20),
};
const TTS: Direction =
    Direction { native: "piper", tongue: "voice", wyoming_port: 10200, timeout: Duration::from_secs(10) };

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    OpenAi,
    Native,
    Wyoming,
}

impl Speech {
    pub(super) fn read(keys: &mut Keys) -> Self {
        Self {
            stt: keys.section("stt", |keys| SpeechHost::read(keys, &STT)),
            tts: keys.section("tts", |keys| SpeechHost::read(keys, &TTS)),
        }
    }
}

impl SpeechHost {
    fn read(keys: &mut Keys, direction: &Direction) -> Option<Self> {
        keys.require("url");
        let kinds = [("openai", Kind::OpenAi), (direction.native, Kind::Native), ("wyoming", Kind::Wyoming)];
        let kind = keys.choice("kind", &kinds);
        let endpoint = keys.text("url", |typed, _| match kind {
            Some(Kind::Wyoming) => wyoming(typed, direction),
            None if typed.starts_with("tcp://") => wyoming(typed, direction),
            Some(Kind::Native) => typed.parse().map(Endpoint::Native),
            Some(Kind::OpenAi) | None => typed.parse().map(Endpoint::OpenAi),
        });
        let (api_key, model) = (keys.parsed("api_key"), keys.string("model"));
        let tongue = keys.string(direction.tongue);
        let timeout = keys.seconds("timeout_seconds", 1..=600).unwrap_or(direction.timeout);
        Some(Self { endpoint: endpoint?, api_key, model, tongue, timeout })
    }
}

fn wyoming(typed: &str, direction: &Direction) -> Result<Endpoint, String> {
    let url = parse_address(typed, &["tcp", "http"])?;
    let host = url.host_str().ok_or("must name a host")?;
    Ok(Endpoint::Wyoming(format!("{host}:{}", url.port().unwrap_or(direction.wyoming_port))))
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OpenAi(url) | Self::Native(url) => url.fmt(f),
            Self::Wyoming(address) => write!(f, "tcp://{address}"),
        }
    }
}
