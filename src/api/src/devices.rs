//! The peripherals: their part of `/api/status`, and `/api/devices/NAME/test`.

use axum::Json;
use devices::audio::Analysis;
use devices::hid::InputError;
use devices::{Fault, Peripheral, Peripherals, State};
use protocol::Seconds;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::error::ApiError;
use crate::input::Body;
use crate::{Routes, Shared};

const MOST_CHARACTERS: usize = 200;

type Reply<T = Value> = Result<Json<T>, ApiError>;

#[derive(Serialize, ToSchema)]
struct Played {
    seconds: Seconds,
}

#[derive(Serialize, ToSchema)]
struct Typed {
    characters: usize,
}

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(speaker))
        .routes(routes!(microphone))
        .routes(routes!(keyboard))
        .routes(routes!(pointer))
        .routes(routes!(light))
}

pub fn status(peripherals: &Peripherals, peripheral: Peripheral) -> Value {
    let status = peripherals.status(peripheral);
    let mut shown = json!(status);
    if let Some(cure) = peripheral.cure(status.state) {
        shown["cure"] = cure.into();
    }
    shown
}

/// Play a tone
#[utoipa::path(post, path = "/api/devices/speaker/test", responses((status = OK, body = Played)))]
async fn speaker(parts: Shared) -> Reply<Played> {
    let heard = parts.unless_stopping(parts.peripherals.test_speaker()).await??;
    Ok(Json(Played { seconds: Seconds(heard) }))
}

/// Measure what the microphone hears
#[utoipa::path(post, path = "/api/devices/microphone/test", responses((status = OK, body = Analysis)))]
async fn microphone(parts: Shared) -> Reply<Analysis> {
    let paused = || ApiError::conflict("paused", "the box is paused, and its microphone stays closed");
    let period = parts.pause.period().ok_or_else(paused)?;
    let listening = period.run_until_cancelled(parts.peripherals.test_microphone());
    Ok(Json(parts.unless_stopping(listening).await?.ok_or_else(paused)??))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Typing {
    text: String,
}

/// Type a text into the computer
#[utoipa::path(post, path = "/api/devices/keyboard/test", request_body = Typing,
    responses((status = OK, body = Typed)))]
async fn keyboard(parts: Shared, Body(Typing { text }): Body<Typing>) -> Reply<Typed> {
    let characters = text.chars().count();
    if !(1..=MOST_CHARACTERS).contains(&characters) {
        return Err(ApiError::invalid(format!("text must have 1 to {MOST_CHARACTERS} characters")));
    }
    parts.unless_stopping(parts.peripherals.test_keyboard(&text)).await??;
    tracing::info!(characters, "keyboard: typed a self-test");
    Ok(Json(Typed { characters }))
}

/// Move the pointer about
#[utoipa::path(post, path = "/api/devices/pointer/test", responses((status = OK, body = Object)))]
async fn pointer(parts: Shared) -> Reply {
    parts.unless_stopping(parts.peripherals.test_pointer()).await??;
    Ok(Json(json!({})))
}

/// Show the light's patterns
#[utoipa::path(post, path = "/api/devices/light/test", responses((status = OK, body = Object)))]
async fn light(parts: Shared) -> Reply {
    parts.unless_stopping(parts.peripherals.test_light()).await??;
    Ok(Json(json!({})))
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
