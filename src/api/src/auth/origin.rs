//! Tells the console's requests from those of other pages, against CSRF and DNS rebinding.
//!
//! A browser sends our cookie for pages on other ports of the same host, and a name that a stranger controls
//! can be made to resolve to the box. So both the origin and the host name are checked.

use std::net::IpAddr;
use std::sync::Arc;

use app::App;
use app::access::SESSION_LIFETIME;
use axum::extract::FromRequestParts;
use axum::http::request::Parts as Head;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use base::config::Secret;

use crate::error::ApiError;
use crate::proxy;

/// Nobody can register a domain with one of these suffixes.
const PRIVATE_SUFFIXES: [&str; 5] = [".local", ".localhost", ".internal", ".home.arpa", ".lan"];
const COOKIE_PREFIX: &str = "afterimage_";
/// Browsers do not let an insecure page set or replace a cookie with this prefix.
const SECURE_PREFIX: &str = "__Host-";
/// The same, for a cookie that has a path.
const SECURE_PATH_PREFIX: &str = "__Secure-";
const MAX_COOKIES: usize = 8;

/// A request that has passed the host and origin checks, with its session cookies.
pub struct SameOrigin {
    cookies: Vec<String>,
    /// The port goes into the cookie's name, because browsers share cookies among a host's ports.
    port: u16,
    is_secure: bool,
    /// Whatever else a proxy serves under the same name, another box too, must not get the cookie.
    path_prefix: Option<String>,
}

impl SameOrigin {
    pub(super) fn check(head: &Head, hosts: &[String]) -> Result<Self, ApiError> {
        let text = |name| head.headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let host = text("host").and_then(|host| host.parse::<Authority>().ok());
        let Some(host) = host.filter(|host| is_allowed_host(host.host(), hosts)) else {
            let fix = "the box does not know itself by this name. Open it by its IP address or as \
                afterimage.local, and add the name to `http.hosts` in the settings";
            return Err(ApiError::new(StatusCode::FORBIDDEN, "foreign_host", fix));
        };
        // The scheme is not compared: behind a proxy, the browser's differs from ours.
        let is_same = |origin: &str| {
            origin.split_once("://").is_some_and(|(_, it)| it.eq_ignore_ascii_case(host.as_str()))
        };
        let cookies = session_cookies(&head.headers);
        // A browser sends `Origin` with every request that might change something.
        let may_omit_origin = cookies.is_empty() || head.method.is_safe() && text("upgrade").is_none();
        if !text("origin").map_or(may_omit_origin, is_same)
            || text("sec-fetch-site").is_some_and(|fetch_site| !matches!(fetch_site, "same-origin" | "none"))
        {
            let fix = "only the console's own pages may do this. A program sends the token, and a proxy \
                must pass the Host header on";
            return Err(ApiError::new(StatusCode::FORBIDDEN, "foreign_origin", fix));
        }
        let is_secure = text("origin").is_some_and(|origin| origin.starts_with("https://"));
        let path_prefix = proxy::path_prefix(&head.headers).map(str::to_owned);
        Ok(Self { cookies, port: host.port_u16().unwrap_or_default(), is_secure, path_prefix })
    }

    pub fn cookies(&self) -> &[String] {
        &self.cookies
    }

    /// Returns the header that sets the session cookie, or clears it if there is no session.
    pub fn set_cookie(&self, session: Option<&Secret>) -> [(HeaderName, HeaderValue); 1] {
        let (value, seconds) =
            session.map_or(("", 0), |session| (session.expose(), SESSION_LIFETIME.as_secs()));
        let path = self.path_prefix.as_deref().unwrap_or_default();
        let (prefix, secure) = match (self.is_secure, path) {
            (true, "") => (SECURE_PREFIX, "; Secure"),
            (true, _) => (SECURE_PATH_PREFIX, "; Secure"),
            (false, _) => ("", ""),
        };
        let cookie = format!(
            "{prefix}{COOKIE_PREFIX}{}={value}; Path={path}/; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}",
            self.port
        );
        [(header::SET_COOKIE, cookie.try_into().expect("ASCII"))]
    }
}

impl FromRequestParts<Arc<App>> for SameOrigin {
    type Rejection = ApiError;

    async fn from_request_parts(head: &mut Head, app: &Arc<App>) -> Result<Self, ApiError> {
        Self::check(head, &app.access.hosts())
    }
}

pub(super) fn session_cookies(headers: &HeaderMap) -> Vec<String> {
    // Another service's cookie on this host need not be ASCII.
    let lines = headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let line = lines.collect::<Vec<_>>().join(";");
    let pairs = line.split(';').filter_map(|pair| pair.trim().split_once('='));
    let ours = pairs.filter(|(name, _)| {
        name.trim_start_matches(SECURE_PREFIX)
            .trim_start_matches(SECURE_PATH_PREFIX)
            .starts_with(COOKIE_PREFIX)
    });
    ours.map(|(_, value)| value.to_owned()).take(MAX_COOKIES).collect()
}

fn is_allowed_host(name: &str, hosts: &[String]) -> bool {
    let name = name.trim_end_matches('.').to_ascii_lowercase();
    name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || !name.contains('.')
        || PRIVATE_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
        || hosts.contains(&name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_that_no_stranger_can_own_are_allowed_by_default() {
        let hosts = ["box.example.org".into()];
        for name in ["192.168.1.5", "[::1]", "localhost", "pi", "Afterimage-2.LOCAL.", "BOX.example.org"] {
            assert!(is_allowed_host(name, &hosts), "{name}");
        }
        for name in
            ["example.org", "127.0.0.1.example.org", "afterimage.local.example.org", "a.box.example.org"]
        {
            assert!(!is_allowed_host(name, &hosts), "{name}");
        }
    }
}
