//! Sends the service requests.

use std::sync::{Arc, Once};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use base::http::{authorities, http_client};
use protocol::ErrorResponse;
use protocol::pin::CertificatePin;
use reqwest::header::LOCATION;
use reqwest::{Method, RequestBuilder, Response};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::OnceCell;
use url::Url;

use super::common::Common;
use super::known_boxes::{self, KnownBox, KnownBoxes};
use super::target::{Target, TargetKind};
use super::terminal::{print, print_json};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// This is longer than any route takes, except for those whose callers set their own timeout.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(90);

pub struct Client {
    http: reqwest::Client,
    target: Target,
    /// The target's URL, with HTTPS if the box asks for that.
    base_url: OnceCell<Url>,
    pin: Arc<CertificatePin>,
    pin_stored: Once,
    pub prints_json: bool,
}

impl Client {
    pub fn find(common: &Common) -> Result<Self> {
        Self::new(Target::find(common)?, common.json)
    }

    pub fn new(target: Target, prints_json: bool) -> Result<Self> {
        let pin = CertificatePin::new(match &target.kind {
            TargetKind::Pinned(fingerprint) => Some(fingerprint.clone()),
            TargetKind::Local | TargetKind::Unpinned => None,
        });
        let http = http_client().tls_backend_preconfigured(pin.client_config(Some(authorities())));
        let http = http.connect_timeout(CONNECT_TIMEOUT).build()?;
        Ok(Self { http, target, base_url: OnceCell::new(), pin, pin_stored: Once::new(), prints_json })
    }

    pub fn is_local(&self) -> bool {
        matches!(self.target.kind, TargetKind::Local)
    }

    /// Returns what there is to store about a box that has answered.
    pub fn known_box(&self, token: Option<String>) -> KnownBox {
        let url = self.base_url.get().unwrap_or(&self.target.url).to_string();
        KnownBox { url, certificate: self.pin.fingerprint(), token }
    }

    pub fn get(&self, route: &str) -> RequestBuilder {
        self.request(Method::GET, route)
    }

    pub fn post(&self, route: &str) -> RequestBuilder {
        self.request(Method::POST, route)
    }

    pub fn call_tool(&self, name: &str, arguments: Value) -> RequestBuilder {
        self.post(&format!("api/tools/{name}")).json(&arguments)
    }

    pub fn patch(&self, route: &str) -> RequestBuilder {
        self.request(Method::PATCH, route)
    }

    pub fn delete(&self, route: &str) -> RequestBuilder {
        self.request(Method::DELETE, route)
    }

    /// Sends the request. An error response becomes an error with the service's own message.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let base_url = self.base_url.get_or_try_init(|| self.negotiate()).await?;
        let mut request = request.build()?;
        copy_origin(base_url, request.url_mut());
        let response = self.http.execute(request).await.map_err(|error| self.transport_error(error))?;
        let status = response.status();
        if status.is_success() {
            self.pin_stored.call_once(|| self.store_new_pin());
            return Ok(response);
        }
        match response.json().await {
            Ok(ErrorResponse { error }) => bail!("{}", error.message),
            Err(_) => bail!("{base_url} answered {status}; is it an afterimage service?"),
        }
    }

    pub async fn json(&self, request: RequestBuilder) -> Result<Value> {
        self.send(request).await?.json().await.map_err(|error| self.transport_error(error))
    }

    pub async fn fetch<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        parse(&self.json(request).await?)
    }

    /// Sends the request, and [`print`](Self::print)s the reply.
    pub async fn show<T: DeserializeOwned>(
        &self,
        request: RequestBuilder,
        describe: fn(&T) -> String,
    ) -> Result<()> {
        self.print(&self.json(request).await?, describe)
    }

    /// Sends a request whose reply says nothing more than that it succeeded.
    pub async fn confirm(&self, request: RequestBuilder, text: &str) -> Result<()> {
        self.report(&self.json(request).await?, text)
    }

    /// Prints a reply in words, or as the JSON that came, with any fields that this release does not know.
    pub fn print<T: DeserializeOwned>(&self, reply: &Value, describe: impl Fn(&T) -> String) -> Result<()> {
        if self.prints_json { print_json(reply) } else { print(&describe(&parse(reply)?)) }
    }

    pub fn report(&self, json: &Value, text: &str) -> Result<()> {
        if self.prints_json { print_json(json) } else { print(text) }
    }

    pub fn transport_error(&self, error: reqwest::Error) -> anyhow::Error {
        let url = self.base_url.get().unwrap_or(&self.target.url);
        if self.pin.has_refused() {
            return anyhow!(
                "the certificate of {url} is not the one that it had before, so nothing was sent. If you have \
                 changed it or reset the box, get a pairing code and run `afterimage pair {url} CODE`, or remove \
                 the box from {}",
                known_boxes::file().unwrap_or_default().display()
            );
        }
        let advice = if error.is_connect() { "; is `afterimage serve` running?" } else { "" };
        anyhow!("no answer from {url}: {}{advice}", anyhow::Error::new(error).root_cause())
    }

    /// Asks for the console, without the token. A box that wants HTTPS redirects that request.
    async fn negotiate(&self) -> Result<Url> {
        let mut url = self.target.url.clone();
        if url.scheme() == "http" && !self.is_local() {
            let console = self.http.head(url.clone()).timeout(REQUEST_TIMEOUT).send().await;
            let console = console.map_err(|error| self.transport_error(error))?;
            let moved = console.headers().get(LOCATION).and_then(|to| Url::parse(to.to_str().ok()?).ok());
            if let Some(moved) = moved.filter(|to| to.scheme() == "https" && to.host() == url.host()) {
                copy_origin(&moved, &mut url);
            }
        }
        Ok(url)
    }

    /// Pins the certificate of a box that was given by `--url` and `--token`, as SSH does with a new host.
    fn store_new_pin(&self) {
        let (TargetKind::Unpinned, Some(fingerprint)) = (&self.target.kind, self.pin.fingerprint()) else {
            return;
        };
        let address = &self.target.url;
        let stored = KnownBoxes::load().and_then(|boxes| {
            let token = boxes.get(address).and_then(|known| known.token);
            boxes.with(address, self.known_box(token)).save()
        });
        match stored {
            Ok(()) => eprintln!("The certificate with this SHA-256 is trusted from now on: {fingerprint}"),
            Err(error) => eprintln!("The certificate with the SHA-256 {fingerprint} is not pinned: {error}"),
        }
    }

    fn request(&self, method: Method, route: &str) -> RequestBuilder {
        self.http
            .request(method, format!("{}{route}", self.target.url))
            .bearer_auth(self.target.token.expose())
            .timeout(REQUEST_TIMEOUT)
    }
}

/// Copies the scheme and the port, which cannot fail between HTTP and HTTPS.
fn copy_origin(from: &Url, to: &mut Url) {
    let _ = to.set_scheme(from.scheme()).and_then(|()| to.set_port(from.port_or_known_default()));
}

pub fn escape(segment: &str) -> String {
    url::form_urlencoded::byte_serialize(segment.as_bytes()).collect()
}

pub fn parse<T: DeserializeOwned>(reply: &Value) -> Result<T> {
    T::deserialize(reply).map_err(|error| anyhow!("the service's reply is not understood: {error}"))
}

/// A stream of JSON objects, one per line. It also reads server-sent events, which only add a prefix.
pub struct JsonLines<'a> {
    client: &'a Client,
    response: Response,
    buffer: Vec<u8>,
}

impl<'a> JsonLines<'a> {
    pub async fn open(client: &'a Client, request: RequestBuilder) -> Result<Self> {
        Ok(Self { client, response: client.send(request).await?, buffer: Vec::new() })
    }

    /// Returns the next event, and its JSON without the tag. A newer service's unknown events are skipped.
    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<Option<(T, Value)>> {
        while let Some(mut json) = self.next_object().await? {
            if let Ok(event) = T::deserialize(&json) {
                json.as_object_mut().map(|fields| fields.shift_remove("type"));
                return Ok(Some((event, json)));
            }
        }
        Ok(None)
    }

    async fn next_object(&mut self) -> Result<Option<Value>> {
        loop {
            while let Some(end) = self.buffer.iter().position(|&byte| byte == b'\n') {
                let line: Vec<_> = self.buffer.drain(..=end).collect();
                let json = line.strip_prefix(b"data: ").unwrap_or(&line);
                if json.starts_with(b"{") {
                    return Ok(Some(serde_json::from_slice(json)?));
                }
            }
            let chunk = self.response.chunk().await.map_err(|error| self.client.transport_error(error))?;
            let Some(chunk) = chunk else { return Ok(None) };
            self.buffer.extend(chunk);
        }
    }
}
