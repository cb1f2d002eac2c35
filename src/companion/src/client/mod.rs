//! The HTTP client for the box. The companion only ever connects outward, and only to the box.

mod address;
mod backoff;
mod tls;

use std::fs::File;
use std::io::{self, Read, Take};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use protocol::ErrorResponse;
use protocol::companion::{
    CompanionCode, CompanionReport, CompanionToken, FileRequest, MAX_NAME_CHARS, PendingFileResponse,
};
use protocol::pin::CertificatePin;
use protocol::text::truncate_chars;
use serde::de::DeserializeOwned;
use serde_json::json;
use ureq::http::{Response, StatusCode};
use ureq::typestate::WithBody;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{Connector, TcpConnector};
use ureq::{Agent, Body, RequestBuilder, SendBody};

pub use self::address::BoxAddress;
pub use self::backoff::retry_delays;
use crate::pairing::{HOW_TO_PAIR, Pairing};
use crate::selection::FileRequestError;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
/// The box ends a long poll after 25 seconds.
const LONG_POLL_TIMEOUT: Duration = Duration::from_secs(35);
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_RESPONSE_BYTES: u64 = 64 << 10;

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("no box answers at {url} ({cause})")]
    Unreachable { url: String, cause: String },
    #[error("what answers at {0} is not an Afterimage box that knows companions")]
    NotABox(String),
    #[error("the box says: {0}")]
    Refused(String),
    #[error(
        "the code is wrong, used or too old; get a new one from `afterimage companion pair` or the console"
    )]
    WrongCode,
    #[error("the box no longer accepts this computer's token; {HOW_TO_PAIR}")]
    Revoked,
    #[error("the box's certificate is not the one that it had at pairing; if you changed it, {HOW_TO_PAIR}")]
    CertificateMismatch,
    #[error("the box takes only HTTPS, which is used from now on")]
    TlsRequired,
}

impl ClientError {
    /// Returns whether only pairing again can fix the error.
    pub fn is_fatal(&self) -> bool {
        matches!(self, Self::Revoked | Self::CertificateMismatch)
    }
}

pub fn pair(address: &BoxAddress, code: &str) -> Result<Pairing, ClientError> {
    let body = json!(CompanionCode { code: code.replace([' ', '-'], "") }).to_string();
    let mut urls = address.urls().peekable();
    loop {
        let url = urls.next().expect("the last URL ends the loop");
        let client = Client::new(Pairing { url, token: String::new(), certificate: None });
        let request = client.agent.post(client.route("pair")).content_type("application/json");
        match client.parse(request.send(&body)) {
            Ok(CompanionToken { token }) => return Ok(Pairing { token, ..client.pairing() }),
            // Once a certificate has been shown, the code is never sent in the clear.
            Err(ClientError::Unreachable { .. })
                if urls.peek().is_some() && client.pin.fingerprint().is_none() => {}
            Err(ClientError::Revoked) => return Err(ClientError::WrongCode),
            Err(error) => return Err(error),
        }
    }
}

type HttpResult = Result<Response<Body>, ureq::Error>;

pub struct Client {
    agent: Agent,
    /// A plain URL turns into an HTTPS one when the box asks for that, and never the other way.
    url: Mutex<String>,
    token: String,
    pin: Arc<CertificatePin>,
}

impl Client {
    pub fn new(Pairing { url, token, certificate }: Pairing) -> Self {
        let pin = CertificatePin::new(certificate);
        let config = Agent::config_builder()
            .user_agent(concat!("afterimage-companion/", env!("CARGO_PKG_VERSION")))
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_global(Some(REQUEST_TIMEOUT))
            .timeout_connect(Some(REQUEST_TIMEOUT))
            .build();
        let connector = ().chain(TcpConnector::default()).chain(tls::PinnedTls::new(&pin));
        let agent = Agent::with_parts(config, connector, DefaultResolver::default());
        Self { agent, url: url.into(), token, pin }
    }

    pub fn url(&self) -> String {
        self.url.lock().clone()
    }

    pub fn pairing(&self) -> Pairing {
        Pairing { url: self.url(), token: self.token.clone(), certificate: self.pin.fingerprint() }
    }

    pub fn report(&self, report: &CompanionReport) -> Result<(), ClientError> {
        let request = self.post("context").content_type("application/json");
        self.read_body(request.send(json!(report).to_string())).map(drop)
    }

    pub fn poll_file_request(&self) -> Result<Option<FileRequest>, ClientError> {
        let request = self.authorize(self.agent.get(self.route("wanted")));
        self.parse(request.config().timeout_global(Some(LONG_POLL_TIMEOUT)).build().call())
            .map(|it: PendingFileResponse| it.wanted)
    }

    pub fn upload(&self, request: &FileRequest, file: File, length: u64) -> Result<(), ClientError> {
        let request = self.post(&format!("files/{}", request.id)).content_type("application/octet-stream");
        let request =
            request.header("Content-Length", length).config().timeout_global(Some(UPLOAD_TIMEOUT)).build();
        self.read_body(request.send(SendBody::from_owned_reader(ExactLengthReader(file.take(length)))))
            .map(drop)
    }

    pub fn refuse(&self, request: &FileRequest, refusal: &FileRequestError) -> Result<(), ClientError> {
        self.read_body(
            self.post(&format!("files/{}", request.id)).query("refusal", refusal.to_string()).send(""),
        )
        .map(drop)
    }

    fn post(&self, route: &str) -> RequestBuilder<WithBody> {
        self.authorize(self.agent.post(self.route(route)))
    }

    fn route(&self, route: &str) -> String {
        format!("{}/api/host/{route}", self.url())
    }

    fn authorize<B>(&self, request: RequestBuilder<B>) -> RequestBuilder<B> {
        request.header("Authorization", format!("Bearer {}", self.token))
    }

    fn parse<T: DeserializeOwned>(&self, response: HttpResult) -> Result<T, ClientError> {
        serde_json::from_slice(&self.read_body(response)?).map_err(|_| ClientError::NotABox(self.url()))
    }

    fn read_body(&self, response: HttpResult) -> Result<Vec<u8>, ClientError> {
        let mut response = response.map_err(|error| self.map_error(error))?;
        let body = response.body_mut().with_config().limit(MAX_RESPONSE_BYTES).read_to_vec();
        let body = body.map_err(|error| self.map_error(error))?;
        if response.status().is_success() {
            return Ok(body);
        }
        Err(match serde_json::from_slice(&body) {
            _ if response.status() == StatusCode::UNAUTHORIZED => ClientError::Revoked,
            Ok(ErrorResponse { error }) if error.code == "tls_required" => {
                let mut url = self.url.lock();
                *url = url.replacen("http://", "https://", 1);
                ClientError::TlsRequired
            }
            Ok(ErrorResponse { error }) => {
                ClientError::Refused(truncate_chars(&error.message, MAX_NAME_CHARS))
            }
            Err(_) => ClientError::NotABox(self.url()),
        })
    }

    fn map_error(&self, error: ureq::Error) -> ClientError {
        let url = self.url();
        match error {
            _ if self.pin.has_refused() => ClientError::CertificateMismatch,
            ureq::Error::BodyExceedsLimit(_) => ClientError::NotABox(url),
            ureq::Error::Io(cause) => ClientError::Unreachable { url, cause: cause.to_string() },
            cause => ClientError::Unreachable { url, cause: cause.to_string() },
        }
    }
}

/// Fails if the file ends before its announced length, since the box would wait for the rest in vain.
struct ExactLengthReader(Take<File>);

impl Read for ExactLengthReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if self.0.limit() > 0 && !buffer.is_empty() => Err(io::Error::other("the file shrank")),
            amount => Ok(amount),
        }
    }
}
