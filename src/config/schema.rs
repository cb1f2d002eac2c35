//! The configuration's keys and their defaults.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use url::Url;

#[derive(Debug, Clone)]
pub struct Config {
    pub data_dir: PathBuf,
    pub http: Http,
    /// One to four, with distinct names.
    pub screens: Vec<Screen>,
    pub replay: Replay,
    /// `None`: screen questions are answered from OCR.
    pub model: Option<Model>,
}

#[derive(Debug, Clone)]
pub struct Http {
    pub listen: SocketAddr,
    pub token: Option<Secret>,
}

#[derive(Debug, Clone)]
pub struct Screen {
    pub name: String,
    pub source: Source,
    pub looped: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Source {
    Auto,
    None,
    Device(PathBuf),
    File(PathBuf),
    X11(String),
}

#[derive(Debug, Clone)]
pub struct Replay {
    pub span: Duration,
    /// The most memory that one screen's ring may hold.
    pub max_bytes: usize,
    pub progressive: bool,
}

#[derive(Debug, Clone)]
pub struct Model {
    pub chat: Host,
    pub vision: Option<Host>,
    pub fallback: Option<Host>,
}

#[derive(Debug, Clone)]
pub struct Host {
    pub url: HostUrl,
    pub name: Option<String>,
    pub api_key: Option<Secret>,
    /// The cap on one reply.
    pub max_tokens: u32,
    /// The bound on one call, from sending it to its last token.
    pub timeout: Duration,
    pub attempts: u32,
    /// Failed calls in a row that open the circuit breaker.
    pub breaker_failures: u32,
    pub breaker_cooldown: Duration,
}

impl Host {
    /// A host with every other key at its default.
    pub fn at(url: HostUrl) -> Self {
        Self {
            url,
            name: None,
            api_key: None,
            max_tokens: 1024,
            timeout: Duration::from_secs(120),
            attempts: 3,
            breaker_failures: 3,
            breaker_cooldown: Duration::from_secs(30),
        }
    }
}

/// The root of a model host, however it was typed: with or without scheme, `/v1` or a last slash.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HostUrl(Url);

impl HostUrl {
    /// The address of a route such as `v1/models` or `props`.
    pub fn route(&self, route: &str) -> Url {
        let mut url = self.0.clone();
        url.set_path(&format!("{}/{route}", self.0.path().trim_end_matches('/')));
        url
    }
}

impl std::str::FromStr for HostUrl {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let typed = typed.trim();
        let full = if typed.contains("://") { typed.to_owned() } else { format!("http://{typed}") };
        let mut url = Url::parse(&full).map_err(|error| format!("not a URL: {error}"))?;
        let path = url.path().trim_end_matches('/').trim_end_matches("/v1").to_owned();
        url.set_path(&path);
        Ok(Self(url))
    }
}

impl std::fmt::Display for HostUrl {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

/// A token or key. It prints as `[secret]`, so it cannot reach a log by accident.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    pub fn new(secret: impl Into<String>) -> Self {
        Self(secret.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("[secret]")
    }
}
