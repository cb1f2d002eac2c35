//! Loads the certificate for HTTPS: the owner's, or a self-signed one that the box generates once.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use app::base_url::BaseUrl;
use base::config::{CertificateSource, Config};
use base::disk;
use base::text::{UTF_8, decode};
use rcgen::{Certificate, CertificateParams, DnType, ExtendedKeyUsagePurpose, KeyPair, date_time_ymd};
use rustls::ServerConfig;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

const CHAIN_FILE: &str = "certificate.pem";
const KEY_FILE: &str = "private-key.pem";
const MAX_PEM_BYTES: u64 = 1 << 20;

#[derive(Debug, thiserror::Error)]
#[error("{} cannot be used for TLS: {cause}", file.display())]
pub struct TlsError {
    file: PathBuf,
    cause: String,
}

impl TlsError {
    fn for_file<E: ToString>(file: &Path) -> impl Fn(E) -> Self {
        move |cause| Self { file: file.into(), cause: cause.to_string() }
    }
}

/// The TLS configuration, and the SHA-256 of its certificate.
pub struct Identity {
    pub acceptor: TlsAcceptor,
    pub fingerprint: String,
}

impl Identity {
    pub fn open(source: &CertificateSource, config: &Config, base_url: &BaseUrl) -> Result<Self, TlsError> {
        let identity = match source {
            CertificateSource::Files { chain, key } => Self::load(chain, key),
            CertificateSource::SelfSigned => Self::load_or_generate(config, base_url),
        }?;
        tracing::info!("the certificate's SHA-256 fingerprint is {}", identity.fingerprint);
        Ok(identity)
    }

    pub fn load(chain_file: &Path, key_file: &Path) -> Result<Self, TlsError> {
        let chain = read_pem(chain_file, "certificate", |pem| {
            let chain = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>()?;
            if chain.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(chain) }
        })?;
        let key = read_pem(key_file, "private key without a passphrase", PrivateKeyDer::from_pem_slice)?;
        Self::new(chain, key).map_err(|error| match error {
            rustls::Error::InconsistentKeys(_) => {
                TlsError::for_file(key_file)("it is not the certificate's key")
            }
            other => TlsError::for_file(chain_file)(other),
        })
    }

    /// Neither a damaged file nor a full disk keeps the box from starting, since its owner could not reach it.
    fn load_or_generate(config: &Config, base_url: &BaseUrl) -> Result<Self, TlsError> {
        let [chain_file, key_file] = [CHAIN_FILE, KEY_FILE].map(|name| config.data_dir.join(name));
        match Self::load(&chain_file, &key_file) {
            Ok(identity) => return Ok(identity),
            Err(error) if chain_file.exists() => tracing::warn!("{error}; a new certificate replaces it"),
            Err(_) => {}
        }
        let (certificate, key) = generate_self_signed(subject_alt_names(config, base_url))
            .map_err(TlsError::for_file(&chain_file))?;
        // In this order, no power cut leaves a certificate beside the wrong key.
        let _ = std::fs::remove_file(&chain_file);
        let saved = disk::write_private(&key_file, key.serialize_pem().as_bytes())
            .and_then(|_| disk::write_private(&chain_file, certificate.pem().as_bytes()));
        if let Err(error) = saved {
            tracing::warn!(
                "the certificate lasts only until the next start: {}: {error}",
                chain_file.display()
            );
        }
        let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
        Self::new(vec![certificate.der().clone()], key).map_err(TlsError::for_file(&chain_file))
    }

    fn new(chain: Vec<CertificateDer<'static>>, key: PrivateKeyDer<'static>) -> Result<Self, rustls::Error> {
        let fingerprint = protocol::pin::fingerprint(&chain[0]);
        let builder = ServerConfig::builder_with_provider(base::http::tls().crypto_provider().clone());
        let builder = builder.with_safe_default_protocol_versions()?.with_no_client_auth();
        Ok(Self { acceptor: Arc::new(builder.with_single_cert(chain, key)?).into(), fingerprint })
    }
}

/// The parser's own errors are dropped, because they quote the file.
fn read_pem<T>(
    file: &Path,
    what: &str,
    parse: impl Fn(&[u8]) -> Result<T, pem::Error>,
) -> Result<T, TlsError> {
    let metadata = file.metadata().map_err(TlsError::for_file(file))?;
    let is_plausible = metadata.is_file() && metadata.len() <= MAX_PEM_BYTES;
    let bytes =
        if is_plausible { std::fs::read(file).map_err(TlsError::for_file(file))? } else { Vec::new() };
    let parsed = parse(decode(&bytes, Some(UTF_8)).as_bytes());
    parsed.map_err(|_| TlsError::for_file(file)(format!("it holds no {what} in PEM form")))
}

fn subject_alt_names(config: &Config, base_url: &BaseUrl) -> Vec<String> {
    let own = [format!("{}.local", config.http.name), "localhost".into(), "127.0.0.1".into()];
    let addresses = base_url.addresses().into_iter().filter(|it| !it.is_loopback()).map(|it| it.to_string());
    own.into_iter().chain(config.http.hosts.clone()).chain(addresses).collect()
}

fn generate_self_signed(names: Vec<String>) -> Result<(Certificate, KeyPair), rcgen::Error> {
    let pair = KeyPair::generate()?;
    let mut params = CertificateParams::new(names)?;
    params.distinguished_name.push(DnType::CommonName, "Afterimage");
    params.extended_key_usages.push(ExtendedKeyUsagePurpose::ServerAuth);
    // The board may not know the date yet.
    (params.not_before, params.not_after) = (date_time_ymd(1975, 1, 1), date_time_ymd(2125, 1, 1));
    Ok((params.self_signed(&pair)?, pair))
}
