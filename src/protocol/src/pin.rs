//! Pins a box's certificate, for the command line and the companion.
//!
//! A box's certificate is usually self-signed, and names addresses that the box may no longer have. So
//! neither its issuer, its names nor its dates are checked, but the box must prove that it holds the key.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use ring::digest::{SHA256, digest};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, SignatureScheme};

/// Returns a certificate's SHA-256 in hexadecimal.
pub fn fingerprint(certificate: &[u8]) -> String {
    digest(&SHA256, certificate).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The certificate to trust: a stored one, or else the first one seen (trust on first use).
#[derive(Debug)]
pub struct CertificatePin {
    fingerprint: OnceLock<String>,
    has_refused: AtomicBool,
}

impl CertificatePin {
    pub fn new(stored: Option<String>) -> Arc<Self> {
        Arc::new(Self {
            fingerprint: stored.map_or_else(OnceLock::new, Into::into),
            has_refused: false.into(),
        })
    }

    pub fn fingerprint(&self) -> Option<String> {
        self.fingerprint.get().cloned()
    }

    /// Returns whether a handshake has failed because the box showed another certificate.
    pub fn has_refused(&self) -> bool {
        self.has_refused.load(Ordering::Relaxed)
    }

    /// A certificate that `authorities` vouch for is trusted as well, so that it can be renewed.
    pub fn client_config(self: &Arc<Self>, authorities: Option<Arc<dyn ServerCertVerifier>>) -> ClientConfig {
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but so does the box")]
        let provider = rustls::crypto::ring::default_provider();
        let algorithms = provider.signature_verification_algorithms;
        let verifier = PinVerifier { pin: Arc::clone(self), authorities, algorithms };
        ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .expect("ring supports the default versions")
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth()
    }
}

#[derive(Debug)]
struct PinVerifier {
    pin: Arc<CertificatePin>,
    authorities: Option<Arc<dyn ServerCertVerifier>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for PinVerifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        issuers: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let shown = fingerprint(certificate);
        let vouches = |authorities: &Arc<dyn ServerCertVerifier>| {
            authorities.verify_server_cert(certificate, issuers, name, ocsp, now).is_ok()
        };
        if *self.pin.fingerprint.get_or_init(|| shown.clone()) == shown
            || self.authorities.iter().any(vouches)
        {
            return Ok(ServerCertVerified::assertion());
        }
        self.pin.has_refused.store(true, Ordering::Relaxed);
        Err(CertificateError::ApplicationVerificationFailure.into())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
