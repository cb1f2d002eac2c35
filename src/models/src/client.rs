//! Makes single HTTP exchanges with one host, without retries.

use std::time::Duration;

use base::config;
use base::http::{CONNECT_TIMEOUT, http_client, root_cause};
use base::privacy::Redactor;
use bytes::Bytes;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue, RETRY_AFTER};
use reqwest::{Client, RequestBuilder, Response};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::CallError;
use crate::error_reply;
use crate::message::Reply;
use crate::stream::{OnText, StreamDecoder};

/// A host that loses power sends no reset, and a busy model is silent too. TCP keepalive tells them apart.
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(2);
const TCP_USER_TIMEOUT: Duration = Duration::from_secs(8);
const MAX_BODY_BYTES: usize = 4 * 1024 * 1024;

#[derive(Debug)]
pub struct HostClient {
    pub config: config::HostConfig,
    http: Client,
}

impl HostClient {
    pub fn new(config: &config::HostConfig) -> Result<Self, CallError> {
        let mut headers = HeaderMap::new();
        if let Some(key) = &config.api_key {
            Redactor::learn_key(key.expose());
            let mut bearer = HeaderValue::try_from(format!("Bearer {}", key.expose()))
                .map_err(|_| CallError::Misconfigured("`api_key` holds a control character".into()))?;
            bearer.set_sensitive(true);
            headers.insert(AUTHORIZATION, bearer);
        }
        let http = http_client()
            .default_headers(headers)
            .connect_timeout(CONNECT_TIMEOUT)
            .tcp_keepalive(KEEPALIVE_INTERVAL)
            .tcp_keepalive_interval(KEEPALIVE_INTERVAL)
            .tcp_user_timeout(TCP_USER_TIMEOUT)
            .build()
            .map_err(|error| CallError::Misconfigured(root_cause(error)))?;
        Ok(Self { config: config.clone(), http })
    }

    pub async fn complete(
        &self,
        route: &str,
        body: Bytes,
        decoder: &mut StreamDecoder,
        on_text: &mut OnText<'_>,
    ) -> Result<Reply, CallError> {
        with_timeout(self.config.timeout, async {
            let url = self.config.url.route(route);
            let post = || self.http.post(url.clone()).header(CONTENT_TYPE, "application/json");
            let mut response = self.send(|| post().body(body.clone())).await?;
            let end_reason = loop {
                match response.chunk().await {
                    Ok(Some(bytes)) => decoder.feed(&bytes, on_text)?,
                    Ok(None) => break "the stream ended early".to_owned(),
                    Err(error) => break root_cause(error),
                }
                if decoder.is_done() {
                    break String::new();
                }
            };
            decoder.finish(&end_reason, on_text)
        })
        .await
    }

    /// Returns one vector for each text, in order.
    pub async fn embed(&self, model: &str, texts: &[String]) -> Result<Vec<Vec<f32>>, CallError> {
        #[derive(Deserialize)]
        struct EmbeddingsResponse {
            data: Vec<Embedding>,
        }
        #[derive(Deserialize)]
        struct Embedding {
            embedding: Vec<f32>,
        }
        with_timeout(self.config.timeout, async {
            let url = self.config.url.route("v1/embeddings");
            let body = json!({"model": model, "input": texts});
            let reply = read_body(self.send(|| self.http.post(url.clone()).json(&body)).await?).await?;
            let items =
                serde_json::from_slice(&reply).map(|EmbeddingsResponse { data }| data).unwrap_or_default();
            let vectors: Vec<_> =
                items.into_iter().map(|item| item.embedding).filter(|it| !it.is_empty()).collect();
            if vectors.len() == texts.len() {
                Ok(vectors)
            } else {
                Err(CallError::Malformed("no vector for each text".into()))
            }
        })
        .await
    }

    pub async fn get_json(&self, route: &str, query: &[(&str, &str)]) -> Result<Value, CallError> {
        self.exchange_json(route, || self.http.get(self.config.url.route(route)).query(query)).await
    }

    pub async fn post_json(&self, route: &str, body: &Value) -> Result<Value, CallError> {
        self.exchange_json(route, || self.http.post(self.config.url.route(route)).json(body)).await
    }

    async fn exchange_json(
        &self,
        route: &str,
        request: impl Fn() -> RequestBuilder,
    ) -> Result<Value, CallError> {
        let body = read_body(self.send(request).await?).await?;
        match serde_json::from_slice(&body) {
            Ok(json) if error_reply::is_error(&json) => Err(error_reply::classify(200, &body, None)),
            Ok(json) => Ok(json),
            Err(_) => Err(CallError::Malformed(format!("/{route} is not JSON"))),
        }
    }

    /// Sends a request, and turns any status but a success into an error.
    async fn send(&self, request: impl Fn() -> RequestBuilder) -> Result<Response, CallError> {
        let response = match request().send().await {
            // The host may close a kept-alive connection just as we use it, which is not a host failure.
            Err(error) if !error.is_connect() => request().send().await,
            sent => sent,
        };
        let response = response.map_err(|error| CallError::Unreachable(root_cause(error)))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        // The HTTP-date form is ignored, because the board's own clock may be wrong.
        let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
        let retry_after = retry_after.and_then(|seconds| seconds.parse().ok()).map(Duration::from_secs);
        let body = read_body(response).await.unwrap_or_default();
        Err(error_reply::classify(status.as_u16(), &body, retry_after))
    }
}

pub async fn with_timeout<T>(
    limit: Duration,
    exchange: impl Future<Output = Result<T, CallError>>,
) -> Result<T, CallError> {
    tokio::time::timeout(limit, exchange).await.unwrap_or(Err(CallError::TimedOut(limit)))
}

async fn read_body(response: Response) -> Result<Vec<u8>, CallError> {
    let body = base::http::read_body(response, MAX_BODY_BYTES).await;
    let body = body.map_err(|error| CallError::Interrupted(root_cause(error)))?;
    body.ok_or_else(|| CallError::Oversized(format!("over {MAX_BODY_BYTES} bytes")))
}
