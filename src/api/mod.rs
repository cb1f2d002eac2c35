//! The HTTP API. Handlers only translate: the work is done by the parts below.
//!
//! Each file has a `routes` function, and each handler a `utoipa::path`, which both routes and describes it.

mod access;
mod analysis;
mod button;
mod chat;
mod clips;
mod companion;
mod console;
mod devices;
mod doctor;
mod error;
mod eyes;
mod forget;
mod input;
mod mcp;
mod mdns;
mod metrics;
mod openapi;
mod outbox;
mod output;
mod recordings;
mod reel;
mod screen;
mod server;
mod session;
mod settings;
mod shield;
mod site;
mod status;
mod system;
mod tasks;
mod tls;
mod tokens;
mod tools;
mod vault;
mod voice;
mod watches;

use std::sync::Arc;

pub use access::{Access, token};
use axum::Router;
use axum::http::StatusCode;
use axum::middleware::{from_fn, from_fn_with_state};
pub use button::Presser;
use error::ApiError;
pub use metrics::Metrics;
pub use outbox::Outbox;
pub use server::{ListenError, Server};
pub use site::Site;
use tokio_util::sync::CancellationToken;
use utoipa_axum::router::OpenApiRouter;

use crate::analysis::Analyst;
use crate::companion::Companion;
use crate::config::Settings;
use crate::control::Control;
use crate::device::Peripherals;
use crate::events::Events;
use crate::eyes::{Eyes, Timeline, Watches};
use crate::foreground::Foreground;
use crate::memory::Memory;
use crate::model::Models;
use crate::ocr::Ocr;
use crate::privacy::Pause;
use crate::recording::{Clips, Recordings};
use crate::replay::Replay;
use crate::store::Store;
use crate::system::backup::Backups;
use crate::tasks::Tasks;
use crate::tools::Registry;
use crate::vault::Vault;

/// What the routes serve.
pub struct Parts {
    pub access: Arc<Access>,
    pub analyst: Arc<Analyst>,
    pub backups: Backups,
    pub clips: Clips,
    pub companion: Arc<Companion>,
    pub control: Arc<Control>,
    pub events: Events,
    pub eyes: Arc<Eyes>,
    pub foreground: Arc<Foreground>,
    pub memory: Arc<Memory>,
    pub metrics: Metrics,
    pub models: Option<Models>,
    pub ocr: Ocr,
    pub outbox: Outbox,
    pub pause: Pause,
    pub peripherals: Peripherals,
    /// Whether a request may have its evidence in stages.
    pub progressive: bool,
    pub recordings: Arc<Recordings>,
    pub replay: Arc<Replay>,
    /// Cancel it to have the service stop in order and start again.
    pub restart: CancellationToken,
    pub settings: Settings,
    pub shutdown: CancellationToken,
    pub site: Site,
    pub store: Store,
    pub tasks: Tasks,
    pub timeline: Arc<Timeline>,
    pub tools: Arc<Registry>,
    pub vault: Arc<Vault>,
    pub watches: Arc<Watches>,
}

impl Parts {
    /// For work that may take long, and must not hold up a stop.
    async fn unless_stopping<T>(&self, work: impl Future<Output = T>) -> Result<T, ApiError> {
        let outcome = self.shutdown.run_until_cancelled(work).await;
        outcome.ok_or_else(|| ApiError::unavailable("stopping", "the service is stopping"))
    }
}

type Shared = axum::extract::State<Arc<Parts>>;
type Routes = OpenApiRouter<Arc<Parts>>;

/// For anyone who can reach the box.
fn open() -> Routes {
    Routes::new()
        .merge(companion::pairing_routes())
        .merge(console::routes())
        .merge(session::routes())
        .merge(status::health_routes())
}

/// For the owner, and for the lesser tokens where `Role::may_call` says so.
fn guarded() -> Routes {
    Routes::new()
        .merge(analysis::routes())
        .merge(button::routes())
        .merge(chat::routes())
        .merge(clips::routes())
        .merge(companion::routes())
        .merge(devices::routes())
        .merge(doctor::routes())
        .merge(mcp::routes())
        .merge(metrics::routes())
        .merge(eyes::routes())
        .merge(openapi::routes())
        .merge(reel::routes())
        .merge(recordings::routes())
        .merge(screen::routes())
        .merge(settings::routes())
        .merge(status::routes())
        .merge(system::routes())
        .merge(tasks::routes())
        .merge(tokens::routes())
        .merge(tools::routes())
        .merge(vault::routes())
        .merge(voice::routes())
        .merge(watches::routes())
}

fn router(parts: Arc<Parts>) -> Router {
    let wrong_method = async || {
        ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", "this route takes another method")
    };
    Router::from(guarded())
        .fallback(async || ApiError::not_found("there is no such route"))
        .method_not_allowed_fallback(wrong_method)
        // Covers every route above it, and none below.
        .layer(from_fn_with_state(Arc::clone(&parts), access::admit))
        .merge(Router::from(open()).method_not_allowed_fallback(wrong_method))
        .layer(from_fn(shield::cover))
        .layer(from_fn_with_state(Arc::clone(&parts), metrics::count_request))
        .with_state(parts)
}
