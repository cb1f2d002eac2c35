//! Says where the box can be reached, as URLs and as spoken directions.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use base::messages::Messages;
use parking_lot::Mutex;
use speech::pronounce::{screen_text, spell};

#[derive(Clone)]
pub struct BaseUrl {
    pub listening: SocketAddr,
    /// The SHA-256 of the certificate, unless TLS is off.
    pub fingerprint: Option<String>,
    /// The mDNS name without `.local`. It changes if another device has taken the name.
    pub mdns_name: Arc<Mutex<Option<String>>>,
}

impl BaseUrl {
    pub fn is_loopback(&self) -> bool {
        self.listening.ip().to_canonical().is_loopback()
    }

    pub fn scheme(&self) -> &'static str {
        if self.is_secure() { "https" } else { "http" }
    }

    /// Loopback needs no encryption, so a browser there is spared the warning about the certificate.
    fn is_secure(&self) -> bool {
        self.fingerprint.is_some() && !self.is_loopback()
    }

    pub fn urls(&self) -> Vec<String> {
        let scheme = self.scheme();
        let port = self.listening.port();
        let named = self.mdns_name.lock().as_ref().map(|name| format!("{scheme}://{name}.local:{port}"));
        let numbered =
            self.addresses().into_iter().map(|it| format!("{scheme}://{}", SocketAddr::new(it, port)));
        named.into_iter().chain(numbered).collect()
    }

    /// Returns the addresses on which the service can be reached now, IPv4 first.
    pub fn addresses(&self) -> Vec<IpAddr> {
        if !self.listening.ip().is_unspecified() {
            return vec![self.listening.ip()];
        }
        let interfaces = if_addrs::get_if_addrs().unwrap_or_default().into_iter();
        let usable = interfaces.filter(|it| it.is_oper_up() && !it.is_loopback()).map(|it| it.ip());
        let mut addresses: Vec<_> = usable
            .filter(|address| match address {
                IpAddr::V4(_) => true,
                IpAddr::V6(address) => self.listening.is_ipv6() && !address.is_unicast_link_local(),
            })
            .collect();
        addresses.sort_by_key(IpAddr::is_ipv6);
        addresses
    }

    pub fn spoken_directions(&self, messages: &Messages) -> String {
        let name = self.mdns_name.lock().clone();
        let address = self.addresses().first().copied();
        let directions = directions(name.as_deref(), address, self.listening.port(), messages);
        match address.filter(|_| self.is_secure()) {
            Some(_) => format!("{directions} {}", messages.get("button-pairing-certificate")),
            None => directions,
        }
    }
}

/// Returns whether one of this machine's interfaces has the address.
pub fn is_own_address(address: IpAddr) -> bool {
    if_addrs::get_if_addrs().unwrap_or_default().iter().any(|interface| interface.ip() == address)
}

/// A browser that tries plain HTTP is redirected to HTTPS, so the scheme need not be spoken.
fn directions(name: Option<&str>, address: Option<IpAddr>, port: u16, messages: &Messages) -> String {
    let Some(address) = address else { return messages.get("button-pairing-no-network") };
    let port =
        if port == 80 { String::new() } else { format!(", {}", spell_out(&format!(":{port}"), messages)) };
    let open = |id, host: String| messages.with(id, &[("address", (host + &port).into())]);
    let number = spell_out(&address.to_string(), messages);
    match name.map(|name| screen_text(&format!("{name}.local"), messages)) {
        Some(name) => {
            [open("button-pairing-address", name), open("button-pairing-other-address", number)].join(" ")
        }
        None => open("button-pairing-address", number),
    }
}

/// Says digits one by one, with a pause after each sign, for a listener who is typing along.
pub fn spell_out(text: &str, messages: &Messages) -> String {
    let say = |it: char| spell(&it.to_string(), messages) + if it.is_alphanumeric() { "" } else { "," };
    Vec::from_iter(text.chars().map(say)).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_address_but_loopback_is_given_with_https() {
        let urls = |listening: &str, fingerprint: Option<&str>| {
            let (listening, fingerprint) = (listening.parse().unwrap(), fingerprint.map(Into::into));
            BaseUrl { listening, fingerprint, mdns_name: Arc::default() }.urls()
        };
        assert_eq!(urls("192.0.2.17:8420", Some("ab")), ["https://192.0.2.17:8420"]);
        assert_eq!(urls("[::1]:8420", Some("ab")), ["http://[::1]:8420"]);
        assert_eq!(urls("192.0.2.17:8420", None), ["http://192.0.2.17:8420"]);
    }

    #[test]
    fn an_address_is_said_as_it_is_typed() {
        let address = "192.0.2.17".parse().ok();
        let directions = |name, address, port| directions(name, address, port, &Messages::default());
        assert_eq!(
            directions(Some("afterimage-2"), address, 8420),
            "In a browser, open afterimage dash 2 dot local, colon, 8 4 2 0. \
            Or open 1 9 2 dot, 0 dot, 2 dot, 1 7, colon, 8 4 2 0."
        );
        assert_eq!(directions(None, address, 80), "In a browser, open 1 9 2 dot, 0 dot, 2 dot, 1 7.");
        assert!(directions(Some("afterimage"), None, 8420).contains("no network"));
    }
}
