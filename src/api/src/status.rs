//! `/health`, `/api/status` and `/api/events` report how the box is doing.

use ::devices::Peripheral;
use app::system::DataPartition;
use axum::Json;
use axum::response::sse::{self, KeepAlive, Sse};
use capture::ScreenStatus;
use futures_util::{Stream, StreamExt, stream};
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::{AppState, Routes, devices, eyes};

#[derive(Serialize, ToSchema)]
#[schema(as = Health)]
struct HealthResponse {
    status: &'static str,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Status)]
pub struct StatusResponse {
    version: &'static str,
    paused: bool,
    screens: Vec<ScreenStatus>,
    /// Each other part, with its `state`.
    #[serde(flatten)]
    #[schema(value_type = std::collections::BTreeMap<String, Value>)]
    parts: Value,
}

pub fn health_routes() -> Routes {
    Routes::new().routes(routes!(health))
}

pub fn routes() -> Routes {
    Routes::new().routes(routes!(status)).routes(routes!(events))
}

/// Whether requests are served
#[utoipa::path(get, path = "/health", responses((status = OK, body = HealthResponse)))]
async fn health() -> Json<HealthResponse> {
    Json(HealthResponse { status: "ok" })
}

/// How each part is doing
#[utoipa::path(get, path = "/api/status", responses((status = OK, body = StatusResponse)))]
pub async fn status(app: AppState) -> Json<StatusResponse> {
    let paused = app.pause.is_paused();
    let mut status = json!({
        "replay": {"state": if paused { "paused" } else { "ready" }, "snapshots": app.replay.capture.permits_in_use()},
        "model": app.models.as_ref().map_or(json!({"state": "off", "hosts": []}), |models| json!(models.status())),
        "chat": app.foreground.status(),
        "voice": app.foreground.voice_status(),
        "tasks": app.tasks.status(),
        "recordings": app.recordings.status().await,
        "analysis": app.analyzer.status(),
        "vault": app.vault.status(),
        "embeddings": app.memory.search.embedder.as_ref().map_or(json!({"state": "off"}), |host| json!(host.status())),
        "companion": app.companion.status(),
        "ocr": app.ocr.status(),
        "store": app.store.status(),
    });
    if let (Some(status), Value::Object(eyes)) = (status.as_object_mut(), json!(eyes::overview(&app))) {
        status.extend(eyes);
    }
    if let Some(data) = DataPartition::current() {
        status["data_partition"] = json!(data.status());
    }
    for peripheral in Peripheral::ALL {
        status[peripheral.name()] = devices::status(&app.peripherals, peripheral);
    }
    Json(StatusResponse {
        version: env!("CARGO_PKG_VERSION"),
        paused,
        screens: app.replay.capture.status(),
        parts: status,
    })
}

/// Everything that happens, as server-sent events
#[utoipa::path(get, path = "/api/events", responses((status = OK, content(("text/event-stream")))))]
async fn events(app: AppState) -> Sse<impl Stream<Item = Result<sse::Event, axum::Error>>> {
    let events = stream::unfold(app.events.subscribe(), async |mut subscription| {
        let event = subscription.next().await?;
        Some((sse::Event::default().json_data(event), subscription))
    });
    // The first bytes tell a client, and any proxy before it, that no later event will be missed.
    let greeting = stream::iter([Ok(sse::Event::default().comment("listening"))]);
    Sse::new(greeting.chain(events).take_until(app.shutdown.clone().cancelled_owned()))
        .keep_alive(KeepAlive::default())
}
