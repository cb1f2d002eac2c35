//! Single HTTP exchanges with one host.

use std::time::Duration;

use base::config;
use base::http::{CONNECT_TIMEOUT, http_client, root_cause};
use bytes::Bytes;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue, RETRY_AFTER};
use reqwest::{Client, RequestBuilder, Response};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::capabilities::{Capabilities, first_model};
use crate::error::Fault;
use crate::message::Reply;
use crate::refusal;
use crate::stream::{Decoder, OnText};

const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
/// A host that loses power sends no reset, and a thinking model is silent too. TCP tells them apart.
const KEEPALIVE: Duration = Duration::from_secs(2);
const UNACKNOWLEDGED_TIMEOUT: Duration = Duration::from_secs(8);
const MAX_DOCUMENT_BYTES: usize = 4 * 1024 * 1024;

#[derive(Debug)]
pub struct Link {
    config: config::Host,
    client: Client,
}

impl Link {
    pub fn new(config: &config::Host) -> Result<Self, Fault> {
        let mut headers = HeaderMap::new();
        if let Some(key) = &config.api_key {
            let mut bearer = HeaderValue::try_from(format!("Bearer {}", key.expose()))
                .map_err(|_| Fault::Misconfigured("`api_key` holds a control character".into()))?;
            bearer.set_sensitive(true);
            headers.insert(AUTHORIZATION, bearer);
        }
        let client = http_client()
            .default_headers(headers)
            .connect_timeout(CONNECT_TIMEOUT)
            .tcp_keepalive(KEEPALIVE)
            .tcp_keepalive_interval(KEEPALIVE)
            .tcp_user_timeout(UNACKNOWLEDGED_TIMEOUT)
            .build()
            .map_err(|error| Fault::Misconfigured(root_cause(error)))?;
        Ok(Self { config: config.clone(), client })
    }

    pub async fn learn(&self) -> Result<Capabilities, Fault> {
        within(PROBE_TIMEOUT.min(self.config.timeout), async {
            let models = self.document("v1/models", &[]).await?;
            let name = self.config.name.clone().map_or_else(|| first_model(&models), Ok)?;
            // A llama-server in router mode needs the name, and would load the model just to answer.
            let props = match self.document("props", &[("model", &name), ("autoload", "false")]).await {
                Ok(props) => props,
                Err(fault @ (Fault::Unreachable(_) | Fault::Unavailable { .. })) => return Err(fault),
                // Some llama-servers list their models to anyone. A keyed proxy refuses other routes.
                Err(fault @ Fault::Unauthorized(_)) if models["data"][0]["owned_by"] == "llamacpp" => {
                    return Err(fault);
                }
                Err(_) => Value::Null,
            };
            Ok(Capabilities::read(name, &models, &props))
        })
        .await
    }

    pub async fn complete(&self, body: Bytes, on_text: &mut OnText<'_>) -> Result<Reply, Fault> {
        within(self.config.timeout, async {
            let url = self.config.url.route("v1/chat/completions");
            let post = || self.client.post(url.clone()).header(CONTENT_TYPE, "application/json");
            let mut response = self.send(|| post().body(body.clone())).await?;
            let mut decoder = Decoder::hiding(self.config.api_key.clone());
            let ending = loop {
                match response.chunk().await {
                    Ok(Some(bytes)) => decoder.feed(&bytes, on_text)?,
                    Ok(None) => break "the stream ended early".to_owned(),
                    Err(error) => break root_cause(error),
                }
                if decoder.is_done() {
                    break String::new();
                }
            };
            decoder.finish(&ending, on_text)
        })
        .await
    }

    /// One vector for each text, in order.
    pub async fn embed(&self, model: &str, texts: &[String]) -> Result<Vec<Vec<f32>>, Fault> {
        #[derive(Deserialize)]
        struct Embedded {
            data: Vec<Item>,
        }
        #[derive(Deserialize)]
        struct Item {
            embedding: Vec<f32>,
        }
        within(self.config.timeout, async {
            let (url, body) =
                (self.config.url.route("v1/embeddings"), json!({"model": model, "input": texts}));
            let reply = read_whole(self.send(|| self.client.post(url.clone()).json(&body)).await?).await?;
            let items = serde_json::from_slice(&reply).map(|Embedded { data }| data).unwrap_or_default();
            let vectors: Vec<_> =
                items.into_iter().map(|item| item.embedding).filter(|it| !it.is_empty()).collect();
            if vectors.len() == texts.len() {
                Ok(vectors)
            } else {
                Err(Fault::Malformed("no vector for each text".into()))
            }
        })
        .await
    }

    pub async fn document(&self, route: &str, query: &[(&str, &str)]) -> Result<Value, Fault> {
        let response = self.send(|| self.client.get(self.config.url.route(route)).query(query)).await?;
        let body = read_whole(response).await?;
        match serde_json::from_slice(&body) {
            Ok(json) if refusal::is_error(&json) => {
                Err(refusal::classify(200, &body, None, self.config.api_key.as_ref()))
            }
            Ok(json) => Ok(json),
            Err(_) => Err(Fault::Malformed(format!("/{route} is not JSON"))),
        }
    }

    /// A response whose status is a success.
    async fn send(&self, request: impl Fn() -> RequestBuilder) -> Result<Response, Fault> {
        let response = match request().send().await {
            // The host may close a kept-alive connection just as we use it. That is no failure of its.
            Err(error) if !error.is_connect() => request().send().await,
            sent => sent,
        };
        let response = response.map_err(|error| Fault::Unreachable(root_cause(error)))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        // The form with a date is ignored: the board's own date may be anything.
        let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
        let retry_after = retry_after.and_then(|seconds| seconds.parse().ok()).map(Duration::from_secs);
        let body = read_whole(response).await.unwrap_or_default();
        Err(refusal::classify(status.as_u16(), &body, retry_after, self.config.api_key.as_ref()))
    }
}

async fn within<T>(limit: Duration, exchange: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
    tokio::time::timeout(limit, exchange).await.unwrap_or(Err(Fault::TimedOut(limit)))
}

async fn read_whole(mut response: Response) -> Result<Vec<u8>, Fault> {
    let mut body = Vec::new();
    while let Some(bytes) = response.chunk().await.map_err(|error| Fault::Interrupted(root_cause(error)))? {
        body.extend_from_slice(&bytes);
        if body.len() > MAX_DOCUMENT_BYTES {
            return Err(Fault::Oversized(format!("over {MAX_DOCUMENT_BYTES} bytes")));
        }
    }
    Ok(body)
}
