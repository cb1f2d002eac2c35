//! A mock model host that answers at once. It calls for a replay, and then records what it is sent.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use base64::Engine;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;

pub const QUESTION: &str = "Did anything go wrong just now?";
/// This reaches back to the start of a scene, even after several questions about it.
const REPLAY_SECONDS: u32 = 60;
const WARMING_END: &[u8] = br#""max_tokens":1}"#;

/// One request that followed the tool call, without the messages of earlier turns.
pub struct ModelRequest {
    pub since_call: Duration,
    pub images: Vec<Vec<u8>>,
    pub text: String,
}

#[derive(Default)]
struct Turn {
    called_at: Option<Instant>,
    /// The raw bodies, which are parsed later so that parsing is not part of any timing.
    requests: Vec<(Instant, Bytes)>,
}

pub struct ReplayHost {
    pub address: SocketAddr,
    turn: Arc<Mutex<Turn>>,
}

impl ReplayHost {
    pub async fn start() -> Result<Self> {
        let turn = Arc::default();
        let routes = Router::new().route("/v1/chat/completions", post(chat)).with_state(Arc::clone(&turn));
        Ok(Self { address: serve(routes).await?, turn })
    }

    /// Returns the requests of the turn that has just ended. The next request starts a new turn.
    pub fn end_turn(&self) -> Result<Vec<ModelRequest>> {
        let turn = std::mem::take(&mut *self.turn.lock());
        let called_at = turn.called_at.context("the service never asked the model")?;
        turn.requests.iter().map(|(at, body)| parse_request(*at - called_at, body)).collect()
    }
}

/// Adds llama-server's discovery routes, and serves for as long as the runtime lives.
pub async fn serve(routes: Router) -> Result<SocketAddr> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    let models = json!({"object": "list", "data": [{"id": "scripted", "object": "model"}]});
    let props = json!({
        "total_slots": 4,
        "modalities": {"vision": true},
        "default_generation_settings": {"n_ctx": 131_072},
        "chat_template_caps": {"supports_tools": true, "supports_tool_calls": true},
    });
    let routes = routes
        .route("/health", get(Json(json!({"status": "ok"}))))
        .route("/v1/models", get(Json(models)))
        .route("/props", get(Json(props)))
        .layer(DefaultBodyLimit::max(256 << 20));
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(address)
}

async fn chat(State(turn): State<Arc<Mutex<Turn>>>, body: Bytes) -> Response {
    // A request for one token only warms the cache.
    if body.ends_with(WARMING_END) {
        return reply(&json!({"content": "."}), "length");
    }
    let mut turn = turn.lock();
    if turn.called_at.is_none() {
        turn.called_at = Some(Instant::now());
        return call("computer_replay", &json!({"query": "what went wrong?", "seconds": REPLAY_SECONDS}));
    }
    turn.requests.push((Instant::now(), body));
    reply(&json!({"content": format!("This is finding {}.", turn.requests.len())}), "stop")
}

pub fn call(tool: &str, arguments: &Value) -> Response {
    let function = json!({"name": tool, "arguments": arguments.to_string()});
    reply(
        &json!({"tool_calls": [{"index": 0, "id": tool, "type": "function", "function": function}]}),
        "tool_calls",
    )
}

pub fn reply(delta: &Value, finish: &str) -> Response {
    let chunk = json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]});
    ([(CONTENT_TYPE, "text/event-stream")], format!("data: {chunk}\n\ndata: [DONE]\n\n")).into_response()
}

fn parse_request(since_call: Duration, body: &[u8]) -> Result<ModelRequest> {
    let request: Value = serde_json::from_slice(body)?;
    let messages = request["messages"].as_array().context("a request has no messages")?;
    let asked = messages
        .iter()
        .rposition(|it| it["content"].as_str().is_some_and(|it| it.lines().any(|line| line == QUESTION)));
    let mut parsed = ModelRequest { since_call, images: Vec::new(), text: String::new() };
    for content in
        messages[asked.context("a request lacks the question")?..].iter().map(|message| &message["content"])
    {
        parsed.text.extend(content.as_str());
        for part in content.as_array().into_iter().flatten() {
            parsed.text.extend(part["text"].as_str());
            if let Some((_, data)) = part["image_url"]["url"].as_str().and_then(|url| url.split_once(',')) {
                parsed.images.push(base64::engine::general_purpose::STANDARD.decode(data)?);
            }
        }
    }
    Ok(parsed)
}
