//! Finds the service and sends it requests.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use app::discovery::LocalService;
use base::config::Secret;
use base::http::http_client;
use protocol::ErrorResponse;
use reqwest::{Method, RequestBuilder, Response};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::common::{Common, Overrides};
use super::terminal::{print, print_json};

const DEFAULT_PORT: u16 = 8420;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// This is longer than any route takes, except for those whose callers set their own timeout.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(90);

pub struct Client {
    http: reqwest::Client,
    base_url: Url,
    token: Secret,
    pub prints_json: bool,
}

impl Client {
    pub fn find(common: &Common) -> Result<Self> {
        let url = common.url.as_deref().map(parse_url).transpose()?;
        let (base_url, token) = match (url, common.token.as_deref().map(|token| Secret::new(token.trim()))) {
            (Some(url), Some(token)) => (url, token),
            (url, token) => {
                let local = find_local(common, url.as_ref())?;
                (parse_url(&local.url)?, token.unwrap_or(local.token))
            }
        };
        let http = http_client().connect_timeout(CONNECT_TIMEOUT).build()?;
        Ok(Self { http, base_url, token, prints_json: common.json })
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
        let response = request.send().await.map_err(|error| self.transport_error(error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        match response.json().await {
            Ok(ErrorResponse { error }) => bail!("{}", error.message),
            Err(_) => bail!("{} answered {status}; is it an afterimage service?", self.base_url),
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
        let is_connect = error.is_connect();
        let cause = anyhow::Error::new(error).root_cause().to_string();
        let advice = match is_connect {
            true if cause.contains("certificate") => {
                "; to trust the box's own, name a copy of it in SSL_CERT_FILE"
            }
            true => "; is `afterimage serve` running?",
            false => "",
        };
        anyhow!("no answer from {}: {cause}{advice}", self.base_url)
    }

    fn request(&self, method: Method, route: &str) -> RequestBuilder {
        self.http
            .request(method, format!("{}{route}", self.base_url))
            .bearer_auth(self.token.expose())
            .timeout(REQUEST_TIMEOUT)
    }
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
                json.as_object_mut().map(|fields| fields.remove("type"));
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

/// A local token is used only for the service that it belongs to.
fn find_local(common: &Common, wanted: Option<&Url>) -> Result<LocalService> {
    let is_wanted = |service: &LocalService| {
        wanted.is_none_or(|wanted| {
            service.url == wanted.as_str().replacen("//localhost:", "//127.0.0.1:", 1).trim_end_matches('/')
        })
    };
    if let Some(running) = LocalService::running().find(is_wanted).filter(|_| common.config.is_none()) {
        return Ok(running);
    }
    let given = common.token.as_deref().map(Secret::new);
    match (LocalService::from_config(&common.load_config(Overrides::default())?, given), wanted) {
        (Ok(service), _) if is_wanted(&service) => Ok(service),
        (Err(error), None) => bail!(
            "no service of this user's is running, and {error}.\nStart `afterimage serve`, use sudo for the system's service, or pass --url and --token."
        ),
        _ => bail!("that service needs its token: pass --token, or set AFTERIMAGE_TOKEN"),
    }
}

/// A bare host name means HTTP on the default port. The result ends with a slash.
fn parse_url(typed: &str) -> Result<Url> {
    let typed = typed.trim().trim_end_matches('/');
    let has_port = typed.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    let full = match (typed.contains("://"), has_port) {
        (true, _) => format!("{typed}/"),
        (false, true) => format!("http://{typed}/"),
        (false, false) => format!("http://{typed}:{DEFAULT_PORT}/"),
    };
    let url = Url::parse(&full).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| anyhow!("--url must be like http://afterimage.local:{DEFAULT_PORT}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_understood_as_people_type_it() {
        for (typed, meant) in [
            ("localhost", "http://localhost:8420/"),
            ("localhost:9000/", "http://localhost:9000/"),
            ("[::1]", "http://[::1]:8420/"),
            (" https://localhost/box ", "https://localhost/box/"),
        ] {
            assert_eq!(parse_url(typed).unwrap().as_str(), meant);
        }
        assert!(parse_url("ftp://localhost").is_err());
    }
}
