//! Reads `[voice]` and `[conversation]`: the voice provider and the conversation's timeouts.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use url::Url;

use super::keys::Keys;
use super::{Secret, parse_address};

#[derive(Debug, Clone)]
pub struct VoiceConfig {
    pub provider: ProviderConfig,
    pub chimes: bool,
    pub duplex: Duplex,
    /// The silence that ends a turn when the sentence sounds complete.
    pub end_of_turn: Duration,
}

#[derive(Debug, Clone)]
pub enum ProviderConfig {
    Local,
    OpenAi(HostedConfig),
    Gemini(HostedConfig),
}

/// Whether the box listens while it speaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Duplex {
    Full,
    Half,
}

#[derive(Debug, Clone)]
pub struct HostedConfig {
    pub url: SocketUrl,
    pub api_key: Option<Secret>,
    pub model: String,
    pub voice: Option<String>,
}

struct ProviderDefaults {
    root: &'static str,
    route: &'static str,
    model: &'static str,
}

const OPENAI: ProviderDefaults =
    ProviderDefaults { root: "wss://api.openai.com", route: "/v1/realtime", model: "gpt-realtime-2.1" };
const GEMINI: ProviderDefaults = ProviderDefaults {
    root: "wss://generativelanguage.googleapis.com",
    route: "/ws/google.ai.generativelanguage.v1beta.GenerativeService.BidiGenerateContent",
    model: "gemini-3.8-live",
};

impl VoiceConfig {
    pub(super) fn read(keys: &mut Keys) -> Self {
        let duplexes = [("true", Duplex::Half), ("false", Duplex::Full)];
        Self {
            provider: ProviderConfig::read(keys),
            chimes: keys.flag("chimes").unwrap_or(true),
            duplex: keys.choice("half_duplex", &duplexes).unwrap_or(Duplex::Full),
            end_of_turn: Duration::from_millis(keys.number("end_of_turn_ms", 200..=5000).unwrap_or(300)),
        }
    }
}

impl ProviderConfig {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::OpenAi(_) => "openai",
            Self::Gemini(_) => "gemini",
        }
    }

    pub fn is_hosted(&self) -> bool {
        !matches!(self, Self::Local)
    }

    fn read(keys: &mut Keys) -> Self {
        type Kind = Option<(fn(HostedConfig) -> ProviderConfig, &'static ProviderDefaults)>;
        let kinds: [(_, Kind); 3] = [
            ("local", None),
            ("openai", Some((Self::OpenAi, &OPENAI))),
            ("gemini", Some((Self::Gemini, &GEMINI))),
        ];
        let kind = keys.choice("provider", &kinds).flatten();
        // These keys are read for `local` too, so that switching to it needs no other edit.
        let url = keys.parsed::<SocketUrl>("url");
        let api_key = keys.parsed("api_key");
        let model = keys.string("model");
        let voice = keys.string("voice");
        let Some((provider, defaults)) = kind else { return Self::Local };
        if url.is_none() && api_key.is_none() {
            keys.reject("needs `api_key` for a hosted provider");
        }
        let SocketUrl(mut url) = url.unwrap_or_else(|| defaults.root.parse().expect("a constant"));
        if matches!(url.path().trim_end_matches('/'), "" | "/v1" | "/v1beta") {
            url.set_path(defaults.route);
        }
        let model = model.unwrap_or_else(|| defaults.model.into());
        provider(HostedConfig { url: SocketUrl(url), api_key, model, voice })
    }
}

/// A WebSocket's address. It holds no credentials, so it is safe to show.
#[derive(Debug, Clone)]
pub struct SocketUrl(pub Url);

impl FromStr for SocketUrl {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let mut url = parse_address(typed, &["wss", "ws", "https", "http"])?;
        // A bare address with a port is a server on the LAN; without one, a service on the internet.
        let is_plain =
            matches!(url.scheme(), "ws" | "http") || !typed.contains("://") && url.port().is_some();
        url.set_scheme(if is_plain { "ws" } else { "wss" }).expect("all four schemes are of one class");
        let path = url.path().trim_end_matches('/').to_owned();
        url.set_path(&path);
        Ok(Self(url))
    }
}

impl fmt::Display for SocketUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Debug, Clone, Copy)]
pub struct ConversationConfig {
    /// The time limit for a response that makes no progress.
    pub timeout: Duration,
    /// The time for which the microphone stays open with nobody speaking.
    pub idle: Duration,
}

impl ConversationConfig {
    pub(super) fn read(keys: &mut Keys) -> Self {
        Self {
            timeout: keys.seconds("timeout_seconds", 1..=3600).unwrap_or(Duration::from_secs(60)),
            idle: keys.seconds("idle_seconds", 1..=3600).unwrap_or(Duration::from_secs(15)),
        }
    }
}
