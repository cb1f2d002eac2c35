//! How the box is doing: `/health`, `/api/status` and `/api/events`.

use axum::Json;
use axum::response::sse::{self, KeepAlive, Sse};
use futures_util::{Stream, StreamExt, stream};
use serde_json::{Value, json};

use super::{Shared, devices};
use crate::device::Peripheral;

pub async fn health() -> Json<Value> {
    Json(json!({"status": "ok"}))
}

pub async fn status(parts: Shared) -> Json<Value> {
    let paused = parts.pause.is_engaged();
    let mut status = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "paused": paused,
        "screens": parts.replay.screens(),
        "replay": {"state": if paused { "paused" } else { "ready" }, "snapshots": parts.replay.snapshots_in_work()},
        "model": parts.models.as_ref().map_or(json!({"state": "off", "hosts": []}), |models| json!(models.status())),
        "chat": parts.foreground.status(),
        "voice": parts.foreground.voice_status(),
        "tasks": parts.tasks.status(),
        "embeddings": parts.memory.search.embedder.as_ref().map_or(json!({"state": "off"}), |host| json!(host.status())),
        "ocr": parts.ocr.status(),
        "store": parts.store.status(),
    });
    for peripheral in Peripheral::ALL {
        status[peripheral.name()] = devices::status(&parts.peripherals, peripheral);
    }
    Json(status)
}

pub async fn events(parts: Shared) -> Sse<impl Stream<Item = Result<sse::Event, axum::Error>>> {
    let events = stream::unfold(parts.events.listen(), async |mut listener| {
        let event = listener.next().await?;
        Some((sse::Event::default().json_data(event), listener))
    });
    // The first bytes tell a client, and any proxy before it, that nothing from now on is missed.
    let greeting = stream::iter([Ok(sse::Event::default().comment("listening"))]);
    Sse::new(greeting.chain(events).take_until(parts.shutdown.clone().cancelled_owned()))
        .keep_alive(KeepAlive::default())
}
