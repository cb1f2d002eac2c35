//! The addresses of hosts, however people type them.

use std::fmt;
use std::str::FromStr;

use url::{Host, Url};

use super::ValueError;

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
    type Err = ValueError;

    fn from_str(typed: &str) -> Result<Self, ValueError> {
        let mut url = parse_address(typed, &["http", "https"])?;
        let path = url.path().trim_end_matches('/');
        let path = ROUTE_SUFFIXES.iter().find_map(|route| path.strip_suffix(route)).unwrap_or(path);
        let root = path.trim_end_matches("/v1").to_owned();
        url.set_path(&root);
        Ok(Self(url))
    }
}

impl fmt::Display for HostUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

/// A WebSocket's address. It holds no credentials, so it is safe to show.
#[derive(Debug, Clone)]
pub struct SocketUrl(pub Url);

impl FromStr for SocketUrl {
    type Err = ValueError;

    fn from_str(typed: &str) -> Result<Self, ValueError> {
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

/// A VNC server's host and TCP port.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct VncAddress {
    pub host: String,
    pub port: u16,
}

impl FromStr for VncAddress {
    type Err = ValueError;

    fn from_str(typed: &str) -> Result<Self, ValueError> {
        const DEFAULT_PORT: u16 = 5900;
        const EXPECTED: &str = "needs a host and a port, as in vnc:server:5900";
        if typed.contains('@') {
            return Err("must not hold a user name or password; that goes in `password`".into());
        }
        let url = Url::parse(&format!("vnc://{}", typed.trim_start_matches("//"))).map_err(|_| EXPECTED)?;
        let is_bare = matches!(url.path(), "" | "/") && url.query().or(url.fragment()).is_none();
        let host = match url.host().filter(|_| is_bare).ok_or(EXPECTED)? {
            Host::Ipv6(address) => address.to_string(),
            other => other.to_string(),
        };
        match url.port().unwrap_or(DEFAULT_PORT) {
            // Viewers take so small a number for a display.
            0..100 => Err("needs a port and not a display: display 1 is port 5901".into()),
            port => Ok(Self { host, port }),
        }
    }
}

impl fmt::Display for VncAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

/// Parses a typed address. The first of `schemes` is the default.
pub(super) fn parse_address(typed: &str, schemes: &'static [&'static str]) -> Result<Url, ValueError> {
    let typed = typed.trim();
    let scheme = schemes[0];
    let full = if typed.contains("://") { typed.to_owned() } else { format!("{scheme}://{typed}") };
    let url = Url::parse(&full).map_err(|cause| ValueError::NotUrl { scheme, cause })?;
    // `http:/box` and `http//box` would otherwise name a host called `http`.
    if !schemes.contains(&url.scheme()) || url.host_str().is_some_and(|host| schemes.contains(&host)) {
        return Err(ValueError::WrongScheme(schemes));
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err("must not hold a user name or password; a key goes in `api_key`".into());
    }
    if url.query().is_some() || url.fragment().is_some() {
        return Err("must not have a part after `?` or `#`".into());
    }
    Ok(url)
}
