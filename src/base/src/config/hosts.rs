//! Reads `[model]` and its subsections, which name the model hosts.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use url::Url;

use super::keys::Keys;
use super::{ProviderConfig, Secret};

#[derive(Debug, Clone)]
pub struct ModelConfig {
    pub chat: HostConfig,
    pub vision: Option<HostConfig>,
    pub fallback: Option<HostConfig>,
    pub router: Option<HostConfig>,
}

impl ModelConfig {
    pub fn new(chat: HostConfig) -> Self {
        Self { chat, vision: None, fallback: None, router: None }
    }

    /// Divides the conversation's timeout between the hosts that may be tried within it.
    pub(super) fn with_first_token_timeouts(mut self, timeout: Duration) -> Self {
        let share = timeout.mul_f64(if self.fallback.is_some() { 0.48 } else { 0.96 });
        std::iter::once(&mut self.chat)
            .chain(&mut self.fallback)
            .for_each(|host| host.first_token_timeout = Some(share));
        self
    }

    pub(super) fn read(keys: &mut Keys, provider: &ProviderConfig) -> Option<Self> {
        if !provider.is_hosted() {
            keys.require("url");
        }
        let vision = keys.section("vision", HostConfig::read);
        let fallback = keys.section("fallback", HostConfig::read);
        let router = keys.section("router", HostConfig::read);
        // With a hosted provider, only a vision model is needed on the LAN.
        let chat = if provider.is_hosted() { HostConfig::read(keys) } else { HostConfig::read_keys(keys) };
        Some(Self { chat: chat.or_else(|| vision.clone())?, vision, fallback, router })
    }
}

#[derive(Debug, Clone)]
pub struct HostConfig {
    pub url: HostUrl,
    pub name: Option<String>,
    pub api_key: Option<Secret>,
    /// The token limit for one reply.
    pub max_tokens: u32,
    /// The time limit for one call, from the request to the last token.
    pub timeout: Duration,
    /// The time limit for the first token, set so that the conversation does not time out first.
    pub first_token_timeout: Option<Duration>,
    pub attempts: u32,
    /// The number of consecutive failures that opens the circuit breaker.
    pub breaker_failures: u32,
    pub breaker_cooldown: Duration,
}

impl HostConfig {
    pub fn new(url: HostUrl) -> Self {
        Self {
            url,
            name: None,
            api_key: None,
            max_tokens: 1024,
            timeout: Duration::from_secs(120),
            first_token_timeout: None,
            attempts: 3,
            breaker_failures: 3,
            breaker_cooldown: Duration::from_secs(30),
        }
    }

    pub(super) fn read(keys: &mut Keys) -> Option<Self> {
        keys.require("url");
        Self::read_keys(keys)
    }

    fn read_keys(keys: &mut Keys) -> Option<Self> {
        let url = keys.parsed("url");
        let name = keys.string("name");
        let api_key = keys.parsed("api_key");
        let max_tokens = keys.number("max_tokens", 1..=131_072);
        let timeout = keys.seconds("timeout_seconds", 1..=3600);
        let attempts = keys.number("attempts", 1..=10);
        let breaker_failures = keys.number("breaker_failures", 1..=100);
        let breaker_cooldown = keys.seconds("breaker_cooldown_seconds", 1..=3600);
        let defaults = Self::new(url?);
        Some(Self {
            url: defaults.url,
            name,
            api_key,
            max_tokens: max_tokens.unwrap_or(defaults.max_tokens),
            timeout: timeout.unwrap_or(defaults.timeout),
            first_token_timeout: None,
            attempts: attempts.unwrap_or(defaults.attempts),
            breaker_failures: breaker_failures.unwrap_or(defaults.breaker_failures),
            breaker_cooldown: breaker_cooldown.unwrap_or(defaults.breaker_cooldown),
        })
    }
}

/// These routes are stripped from an address, since people paste them along with it.
const ROUTE_SUFFIXES: [&str; 6] = [
    "/chat/completions",
    "/embeddings",
    "/audio/transcriptions",
    "/audio/speech",
    "/inference",
    "/synthesize",
];

/// The root URL of a model host, whether typed with or without a scheme, `/v1` or a trailing slash. It holds
/// no credentials, so it is safe to show.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HostUrl(Url);

impl HostUrl {
    /// Returns the URL of a route such as `v1/models` or `props`.
    pub fn route(&self, route: &str) -> Url {
        let mut url = self.0.clone();
        url.set_path(&format!("{}/{route}", self.0.path().trim_end_matches('/')));
        url
    }
}

impl FromStr for HostUrl {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let mut url = parse_address(typed, &["http", "https"])?;
        let path = url.path().trim_end_matches('/');
        let path = ROUTE_SUFFIXES.iter().find_map(|route| path.strip_suffix(route)).unwrap_or(path);
        let root = path.trim_end_matches("/v1").to_owned();
        url.set_path(&root);
        Ok(Self(url))
    }
}

/// Parses a typed address. The first of `schemes` is the default.
pub(super) fn parse_address(typed: &str, schemes: &[&str]) -> Result<Url, String> {
    let typed = typed.trim();
    let scheme = schemes[0];
    let full = if typed.contains("://") { typed.to_owned() } else { format!("{scheme}://{typed}") };
    let url =
        Url::parse(&full).map_err(|error| format!("is not a URL like {scheme}://gpu-box:8080: {error}"))?;
    // `http:/box` and `http//box` would otherwise name a host called `http`.
    if !schemes.contains(&url.scheme()) || url.host_str().is_some_and(|host| schemes.contains(&host)) {
        return Err(format!("must start with {}://", schemes.join(":// or ")));
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err("must not hold a user name or password; a key goes in `api_key`".into());
    }
    if url.query().is_some() || url.fragment().is_some() {
        return Err("must not have a part after `?` or `#`".into());
    }
    Ok(url)
}

impl fmt::Display for HostUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_str().trim_end_matches('/'))
    }
}
