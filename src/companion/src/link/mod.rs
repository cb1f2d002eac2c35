//! The calls to the box. The companion only ever connects outward, and only to the box.

mod address;
mod backoff;
mod tls;

use std::fs::File;
use std::io::{self, Read, Take};
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use ureq::http::{Response, StatusCode};
use ureq::typestate::WithBody;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{Connector, TcpConnector};
use ureq::{Agent, Body, RequestBuilder, SendBody};

pub use self::address::Address;
pub use self::backoff::Backoff;
use crate::pairing::{HOW_TO_PAIR, Pairing};
use crate::report::{LONGEST_NAME, Report, clip};
use crate::selection::Refusal;

const SHORT_CALL: Duration = Duration::from_secs(5);
/// The box itself waits 25 seconds.
const LONG_POLL: Duration = Duration::from_secs(35);
const UPLOAD: Duration = Duration::from_secs(600);
const LONGEST_REPLY: u64 = 64 << 10;

#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error("no box answers at {url} ({cause})")]
    NoBox { url: String, cause: String },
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
    AnotherCertificate,
    #[error("the box takes only HTTPS; {HOW_TO_PAIR}, with https:// in the URL")]
    TlsRequired,
}

impl LinkError {
    /// Only pairing again can cure it.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Revoked | Self::AnotherCertificate | Self::TlsRequired)
    }
}

#[derive(Debug, Deserialize)]
pub struct Wanted {
    pub id: RequestId,
    pub selection: String,
    pub index: usize,
}

/// Safe to put in a URL.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct RequestId(String);

impl TryFrom<String> for RequestId {
    type Error = &'static str;

    fn try_from(id: String) -> Result<Self, Self::Error> {
        let is_plain =
            (1..=64).contains(&id.len()) && id.chars().all(|it| it.is_ascii_alphanumeric() || it == '-');
        if is_plain { Ok(Self(id)) } else { Err("not a UUID") }
    }
}

pub fn pair(address: &Address, code: &str) -> Result<Pairing, LinkError> {
    #[derive(Deserialize)]
    struct Granted {
        token: String,
    }
    let body = json!({"code": code.replace([' ', '-'], "")}).to_string();
    let mut urls = address.urls().peekable();
    loop {
        let url = urls.next().expect("the last URL ends the loop");
        let link = Link::new(Pairing { url, token: String::new(), certificate: None });
        let request = link.agent.post(format!("{}/api/host/pair", link.url)).content_type("application/json");
        match link.parse(request.send(&body)) {
            Ok(Granted { token }) => {
                return Ok(Pairing { token, certificate: link.pin.get().cloned(), url: link.url });
            }
            // Once a certificate has been shown, the code is never sent in the clear.
            Err(LinkError::NoBox { .. }) if urls.peek().is_some() && link.pin.get().is_none() => {}
            Err(LinkError::Revoked) => return Err(LinkError::WrongCode),
            Err(error) => return Err(error),
        }
    }
}

type Reply = Result<Response<Body>, ureq::Error>;

pub struct Link {
    agent: Agent,
    url: String,
    authorization: String,
    pin: tls::Pin,
}

impl Link {
    pub fn new(Pairing { url, token, certificate }: Pairing) -> Self {
        let pin = certificate.map_or_else(tls::Pin::default, |it| tls::Pin::new(it.into()));
        let config = Agent::config_builder()
            .user_agent(concat!("afterimage-companion/", env!("CARGO_PKG_VERSION")))
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_global(Some(SHORT_CALL))
            .timeout_connect(Some(SHORT_CALL))
            .build();
        let connector = ().chain(TcpConnector::default()).chain(tls::PinnedTls::new(pin.clone()));
        let agent = Agent::with_parts(config, connector, DefaultResolver::default());
        Self { agent, url, authorization: format!("Bearer {token}"), pin }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn report(&self, report: &Report) -> Result<(), LinkError> {
        let request = self.post("context").content_type("application/json");
        self.read(request.send(json!(report).to_string())).map(drop)
    }

    pub fn wanted(&self) -> Result<Option<Wanted>, LinkError> {
        #[derive(Deserialize)]
        struct Polled {
            wanted: Option<Wanted>,
        }
        let request = self.agent.get(format!("{}/api/host/wanted", self.url));
        let request = request.header("Authorization", &self.authorization);
        self.parse(request.config().timeout_global(Some(LONG_POLL)).build().call())
            .map(|it: Polled| it.wanted)
    }

    pub fn hand_over(&self, id: &RequestId, file: File, length: u64) -> Result<(), LinkError> {
        let request = self.post(&format!("files/{}", id.0)).content_type("application/octet-stream");
        let request = request.header("Content-Length", length).config().timeout_global(Some(UPLOAD)).build();
        self.read(request.send(SendBody::from_owned_reader(Exactly(file.take(length))))).map(drop)
    }

    pub fn refuse(&self, id: &RequestId, refusal: &Refusal) -> Result<(), LinkError> {
        self.read(self.post(&format!("files/{}", id.0)).query("refusal", refusal.to_string()).send(""))
            .map(drop)
    }

    fn post(&self, route: &str) -> RequestBuilder<WithBody> {
        self.agent.post(format!("{}/api/host/{route}", self.url)).header("Authorization", &self.authorization)
    }

    fn parse<T: DeserializeOwned>(&self, reply: Reply) -> Result<T, LinkError> {
        serde_json::from_slice(&self.read(reply)?).map_err(|_| LinkError::NotABox(self.url.clone()))
    }

    fn read(&self, reply: Reply) -> Result<Vec<u8>, LinkError> {
        let mut reply = reply.map_err(|error| self.explain(error))?;
        let body = reply.body_mut().with_config().limit(LONGEST_REPLY).read_to_vec();
        let body = body.map_err(|error| self.explain(error))?;
        if reply.status().is_success() {
            return Ok(body);
        }
        let error = serde_json::from_slice::<serde_json::Value>(&body).unwrap_or_default()["error"].clone();
        Err(match error["message"].as_str() {
            _ if reply.status() == StatusCode::UNAUTHORIZED => LinkError::Revoked,
            _ if error["code"] == "tls_required" => LinkError::TlsRequired,
            Some(message) => LinkError::Refused(clip(message, LONGEST_NAME)),
            None => LinkError::NotABox(self.url.clone()),
        })
    }

    fn explain(&self, error: ureq::Error) -> LinkError {
        let url = self.url.clone();
        match error {
            _ if tls::is_another_certificate(&error) => LinkError::AnotherCertificate,
            ureq::Error::BodyExceedsLimit(_) => LinkError::NotABox(url),
            ureq::Error::Io(cause) => LinkError::NoBox { url, cause: cause.to_string() },
            cause => LinkError::NoBox { url, cause: cause.to_string() },
        }
    }
}

/// Fails if the file ends before its announced length, for which the box would wait in vain.
struct Exactly(Take<File>);

impl Read for Exactly {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if self.0.limit() > 0 && !buffer.is_empty() => Err(io::Error::other("the file shrank")),
            amount => Ok(amount),
        }
    }
}
