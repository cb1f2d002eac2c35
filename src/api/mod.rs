//! The HTTP API. Handlers only translate: the work is done by the parts below.

mod access;
mod button;
mod chat;
mod clips;
mod devices;
mod error;
mod input;
mod screen;
mod server;
mod status;
mod tasks;
mod tools;
mod voice;

use std::sync::Arc;

pub use access::Access;
use axum::Router;
use axum::http::StatusCode;
use axum::routing::{get, post};
pub use button::Presser;
use error::ApiError;
pub use server::serve;
use tokio_util::sync::CancellationToken;

use crate::control::Control;
use crate::device::Peripherals;
use crate::events::Events;
use crate::foreground::Foreground;
use crate::memory::Memory;
use crate::model::Models;
use crate::ocr::Ocr;
use crate::privacy::Pause;
use crate::recording::Clips;
use crate::replay::Replay;
use crate::store::Store;
use crate::tasks::Tasks;
use crate::tools::Registry;

/// What the routes serve.
pub struct Parts {
    pub access: Access,
    pub clips: Clips,
    pub control: Arc<Control>,
    pub events: Events,
    pub foreground: Arc<Foreground>,
    pub memory: Arc<Memory>,
    pub models: Option<Models>,
    pub ocr: Ocr,
    pub pause: Pause,
    pub peripherals: Peripherals,
    /// Whether a request may have its evidence in stages.
    pub progressive: bool,
    pub replay: Arc<Replay>,
    pub shutdown: CancellationToken,
    pub store: Store,
    pub tasks: Tasks,
    pub tools: Arc<Registry>,
}

type Shared = axum::extract::State<Arc<Parts>>;

fn routes(parts: Arc<Parts>) -> Router {
    let wrong_method = async || {
        ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", "this route takes another method")
    };
    Router::new()
        .route("/api/status", get(status::status))
        .route("/api/events", get(status::events))
        .route("/api/chat", post(chat::ask))
        .route("/api/chat/result", get(chat::result))
        .route("/api/chat/cancel", post(chat::cancel))
        .route("/api/chat/steer", post(chat::steer))
        .route("/api/button", post(button::press))
        .route("/api/voice", get(voice::connect))
        .route("/api/clips", get(clips::list))
        .route("/api/clips/{name}", get(clips::fetch).delete(clips::delete))
        .route("/api/pause", post(screen::pause))
        .route("/api/resume", post(screen::resume))
        .route("/api/screen/frame", get(screen::frame))
        .route("/api/screen/moments", get(screen::moments))
        .route("/api/screen/clip", get(screen::clip))
        .route("/api/screen/evidence/{id}", get(screen::evidence))
        .route("/api/tools", get(tools::list))
        .route("/api/tools/{name}", post(tools::call))
        .route("/api/memories", get(tools::memories))
        .merge(tasks::routes())
        .merge(devices::routes())
        .fallback(async || ApiError::not_found("there is no such route"))
        .method_not_allowed_fallback(wrong_method)
        // Covers every route above it, and none below.
        .layer(axum::middleware::from_fn_with_state(Arc::clone(&parts), access::require_token))
        .route("/health", get(status::health).fallback(wrong_method))
        .with_state(parts)
}
