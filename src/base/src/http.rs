//! The TLS configuration and helpers that every HTTP client in the program shares.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, SignatureScheme};
use rustls_platform_verifier::Verifier;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);

static AUTHORITIES: LazyLock<Arc<LazyVerifier>> = LazyLock::new(|| {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is the easy one to cross-build")]
    let provider = ring::default_provider();
    // An error only means that a provider is installed already.
    let _ = provider.clone().install_default();
    Arc::new(LazyVerifier { provider: provider.into(), verifier: OnceLock::new() })
});

static TLS: LazyLock<ClientConfig> = LazyLock::new(|| {
    ClientConfig::builder_with_provider(AUTHORITIES.provider.clone())
        .with_safe_default_protocol_versions()
        .expect("ring supports the default TLS versions")
        .dangerous()
        .with_custom_certificate_verifier(authorities())
        .with_no_client_auth()
});

pub fn tls() -> ClientConfig {
    TLS.clone()
}

/// Returns the verifier that trusts the system's certificate authorities.
pub fn authorities() -> Arc<dyn ServerCertVerifier> {
    Arc::<LazyVerifier>::clone(&AUTHORITIES)
}

/// Starts a client that ignores proxy variables, since its peers are on this machine or its LAN.
pub fn http_client() -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .tls_backend_preconfigured(tls())
        .no_proxy()
        // Requests must go to the configured host and nowhere else.
        .redirect(reqwest::redirect::Policy::none())
        .user_agent(concat!("afterimage/", env!("CARGO_PKG_VERSION")))
}

/// The system's verifier, loaded at the first handshake. reqwest would load it at once, and so
/// refuse even plain HTTP on a machine that has no CA certificates.
#[derive(Debug)]
struct LazyVerifier {
    provider: Arc<CryptoProvider>,
    verifier: OnceLock<Result<Verifier, Error>>,
}

impl LazyVerifier {
    fn verifier(&self) -> Result<&Verifier, Error> {
        self.verifier.get_or_init(|| Verifier::new(self.provider.clone())).as_ref().map_err(Error::clone)
    }
}

impl ServerCertVerifier for LazyVerifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        server_name: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.verifier()?.verify_server_cert(end_entity, intermediates, server_name, ocsp_response, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.verifier()?.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.verifier()?.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}

/// Returns the innermost cause: "Connection refused" says more than the "error sending request" around it.
pub fn root_cause(error: reqwest::Error) -> String {
    if error.is_connect() && error.is_timeout() {
        return format!("no answer within {} s", CONNECT_TIMEOUT.as_secs());
    }
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |&cause| cause.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

/// Reads a whole body, or returns `None` as soon as it exceeds `max_bytes`.
pub async fn read_body(
    mut response: reqwest::Response,
    max_bytes: usize,
) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > max_bytes {
            return Ok(None);
        }
    }
    Ok(Some(body))
}

/// Prepares a response body for quoting in a message. A wrong address may lead to a proxy or another web
/// server, so an HTML page is reduced to its title.
pub fn summarise_body(body: &str) -> Cow<'_, str> {
    let lower = body.to_ascii_lowercase();
    let start = lower.trim_start_matches('\u{feff}').trim_start();
    if !(start.starts_with('<') && ["<!doctype html", "<html"].iter().any(|mark| start.contains(mark))) {
        return body.into();
    }
    let title = lower.find("<title").and_then(|at| body[at..].split_once('>')?.1.split_once('<'));
    match title.map(|(title, _)| title.trim()).filter(|title| !title.is_empty()) {
        Some(title) => format!("a web page titled '{title}'").into(),
        None => "a web page".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::summarise_body;

    #[test]
    fn a_web_page_is_quoted_by_its_title_and_anything_else_as_it_is() {
        for (body, quoted) in [
            ("<html>\r\n<head><title>502 Bad Gateway</title></head>", "a web page titled '502 Bad Gateway'"),
            ("\u{feff}\n<!DOCTYPE html><TITLE lang=de> Störung </TITLE>", "a web page titled 'Störung'"),
            ("<html><h1>Gone</h1><title>", "a web page"),
            ("<image> is not supported", "<image> is not supported"),
            ("unexpected <html>", "unexpected <html>"),
        ] {
            assert_eq!(summarise_body(body), quoted);
        }
    }
}
