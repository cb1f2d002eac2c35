//! How the box is doing: `/health`, `/api/status` and `/api/events`.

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

use crate::{Routes, Shared, devices, eyes};

#[derive(Serialize, ToSchema)]
struct Health {
    status: &'static str,
}

#[derive(Serialize, ToSchema)]
pub struct Status {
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
#[utoipa::path(get, path = "/health", responses((status = OK, body = Health)))]
async fn health() -> Json<Health> {
    Json(Health { status: "ok" })
}

/// How each part is doing
#[utoipa::path(get, path = "/api/status", responses((status = OK, body = Status)))]
pub async fn status(parts: Shared) -> Json<Status> {
    let paused = parts.pause.is_engaged();
    let mut status = json!({
        "replay": {"state": if paused { "paused" } else { "ready" }, "snapshots": parts.replay.capture.snapshots_in_work()},
        "model": parts.models.as_ref().map_or(json!({"state": "off", "hosts": []}), |models| json!(models.status())),
        "chat": parts.foreground.status(),
        "voice": parts.foreground.voice_status(),
        "tasks": parts.tasks.status(),
        "recordings": parts.recordings.status().await,
        "analysis": parts.analyst.status(),
        "vault": parts.vault.status(),
        "embeddings": parts.memory.search.embedder.as_ref().map_or(json!({"state": "off"}), |host| json!(host.status())),
        "companion": parts.companion.status(),
        "ocr": parts.ocr.status(),
        "store": parts.store.status(),
    });
    if let (Some(status), Value::Object(eyes)) = (status.as_object_mut(), json!(eyes::overview(&parts))) {
        status.extend(eyes);
    }
    if let Some(data) = DataPartition::at_this_boot() {
        status["data_partition"] = json!(data.status());
    }
    for peripheral in Peripheral::ALL {
        status[peripheral.name()] = devices::status(&parts.peripherals, peripheral);
    }
    Json(Status {
        version: env!("CARGO_PKG_VERSION"),
        paused,
        screens: parts.replay.capture.status(),
        parts: status,
    })
}

/// Everything that happens, as server-sent events
#[utoipa::path(get, path = "/api/events", responses((status = OK, content(("text/event-stream")))))]
async fn events(parts: Shared) -> Sse<impl Stream<Item = Result<sse::Event, axum::Error>>> {
    let events = stream::unfold(parts.events.listen(), async |mut listener| {
        let event = listener.next().await?;
        Some((sse::Event::default().json_data(event), listener))
    });
    // The first bytes tell a client, and any proxy before it, that nothing from now on is missed.
    let greeting = stream::iter([Ok(sse::Event::default().comment("listening"))]);
    Sse::new(greeting.chain(events).take_until(parts.shutdown.clone().cancelled_owned()))
        .keep_alive(KeepAlive::default())
}
