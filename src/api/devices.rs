//! The peripherals: their part of `/api/status`, and `/api/devices/NAME/test`.

use std::sync::Arc;

use axum::routing::post;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::error::ApiError;
use super::input::Body;
use super::{Parts, Shared};
use crate::clock::Seconds;
use crate::device::hid::InputError;
use crate::device::{Fault, Peripheral, Peripherals, State};

const MOST_CHARACTERS: usize = 200;

type Reply = Result<Json<Value>, ApiError>;

pub fn routes() -> Router<Arc<Parts>> {
    Router::new()
        .route("/api/devices/speaker/test", post(speaker))
        .route("/api/devices/microphone/test", post(microphone))
        .route("/api/devices/keyboard/test", post(keyboard))
        .route("/api/devices/pointer/test", post(pointer))
        .route("/api/devices/light/test", post(light))
}

pub fn status(peripherals: &Peripherals, peripheral: Peripheral) -> Value {
    let status = peripherals.status(peripheral);
    let mut shown = json!(status);
    if let Some(cure) = peripheral.cure(status.state) {
        shown["cure"] = cure.into();
    }
    shown
}

async fn speaker(parts: Shared) -> Reply {
    let heard = until_shutdown(&parts, parts.peripherals.test_speaker()).await??;
    Ok(Json(json!({"seconds": Seconds(heard)})))
}

async fn microphone(parts: Shared) -> Reply {
    let paused = || ApiError::conflict("paused", "the box is paused, and its microphone stays closed");
    let period = parts.pause.period().ok_or_else(paused)?;
    let listening = period.run_until_cancelled(parts.peripherals.test_microphone());
    Ok(Json(json!(until_shutdown(&parts, listening).await?.ok_or_else(paused)??)))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Typing {
    text: String,
}

async fn keyboard(parts: Shared, Body(Typing { text }): Body<Typing>) -> Reply {
    let characters = text.chars().count();
    if !(1..=MOST_CHARACTERS).contains(&characters) {
        return Err(ApiError::invalid(format!("text must have 1 to {MOST_CHARACTERS} characters")));
    }
    until_shutdown(&parts, parts.peripherals.test_keyboard(&text)).await??;
    tracing::info!(characters, "keyboard: typed a self-test");
    Ok(Json(json!({"characters": characters})))
}

async fn pointer(parts: Shared) -> Reply {
    until_shutdown(&parts, parts.peripherals.test_pointer()).await??;
    Ok(Json(json!({})))
}

async fn light(parts: Shared) -> Reply {
    until_shutdown(&parts, parts.peripherals.test_light()).await??;
    Ok(Json(json!({})))
}

async fn until_shutdown<T>(parts: &Parts, test: impl Future<Output = T>) -> Result<T, ApiError> {
    let outcome = parts.shutdown.run_until_cancelled(test).await;
    outcome.ok_or_else(|| ApiError::unavailable("stopping", "the service is stopping"))
}

impl From<Fault> for ApiError {
    fn from(fault: Fault) -> Self {
        let state = json!(fault.state);
        let code = state.as_str().expect("a state is a word");
        match fault.state {
            State::Off | State::Busy => Self::conflict(code, fault),
            _ => Self::unavailable(code, fault),
        }
    }
}

impl From<InputError> for ApiError {
    fn from(error: InputError) -> Self {
        match error {
            InputError::Untypable { .. } | InputError::UnknownKey(_) | InputError::TooLong => {
                Self::invalid(error)
            }
            InputError::Interrupted => Self::unavailable("interrupted", error),
            InputError::Fault(fault) => fault.into(),
        }
    }
}
