//! Parses the box's address as a user types or pastes it.

use std::str::FromStr;

use ureq::http::Uri;

const DEFAULT_PORT: u16 = 8420;
const LOOPBACK_HOSTS: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

#[derive(Clone, Debug)]
pub struct BoxAddress {
    schemes: &'static [&'static str],
    host: String,
    port: u16,
}

impl BoxAddress {
    /// Returns the URLs that the address may mean, HTTPS first.
    pub fn urls(&self) -> impl Iterator<Item = String> {
        self.schemes.iter().map(|scheme| format!("{scheme}://{}:{}", self.host, self.port))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("it should look like afterimage.local or https://192.168.1.20:8420")]
pub struct AddressError;

impl FromStr for BoxAddress {
    type Err = AddressError;

    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        let typed = typed.trim().to_lowercase();
        let (scheme, rest) = typed.split_once("://").unwrap_or(("", &typed));
        let uri: Uri = format!("http://{rest}").parse().map_err(|_| AddressError)?;
        let authority = uri.authority().filter(|it| !it.host().is_empty()).ok_or(AddressError)?;
        let port = match authority.as_str().strip_prefix(authority.host()).ok_or(AddressError)? {
            "" => DEFAULT_PORT,
            _ => authority.port_u16().ok_or(AddressError)?,
        };
        let schemes: &[_] = match scheme {
            "https" => &["https"],
            "http" if LOOPBACK_HOSTS.contains(&authority.host()) => &["http"],
            // The code crosses a network in the clear only if the box has no HTTPS.
            "http" | "" => &["https", "http"],
            _ => return Err(AddressError),
        };
        Ok(Self { schemes, host: authority.host().into(), port })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scheme_and_the_port_are_optional_and_a_path_is_dropped() {
        for (typed, urls) in [
            ("afterimage.local", "https://afterimage.local:8420 http://afterimage.local:8420"),
            (" box:81/ ", "https://box:81 http://box:81"),
            ("HTTP://Box", "https://box:8420 http://box:8420"),
            ("http://localhost", "http://localhost:8420"),
            ("https://[::1]:443/#vault", "https://[::1]:443"),
        ] {
            assert_eq!(typed.parse::<BoxAddress>().unwrap().urls().collect::<Vec<_>>().join(" "), urls);
        }
    }

    #[test]
    fn anything_else_is_refused() {
        for typed in ["", "http://", ":8420", "ftp://box", "box:99999", "box:port", "my box", "ada@box"] {
            assert!(typed.parse::<BoxAddress>().is_err(), "{typed}");
        }
    }
}
