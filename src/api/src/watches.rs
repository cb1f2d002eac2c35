//! `/api/watches` sets and ends watches, and `/api/wait` waits for a condition once.

use std::time::Duration;

use app::App;
use axum::Json;
use base::clock::Timestamp;
use protocol::{ScreenName, Seconds, WaitResponse, WatchId};
use screen::eyes::EyesError;
use screen::watch::{Reaction, Trigger, Watch, WatchError, WatchSpec, Watches};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{ApiError, JsonResult};
use crate::input::{Body, PathParam, Viewer};
use crate::{AppState, Routes};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_TIMEOUT: Duration = Duration::from_secs(86_400);

#[derive(Serialize, Deserialize, ToSchema)]
pub struct WatchList {
    pub watches: Vec<Watch>,
}

#[derive(Serialize, ToSchema)]
struct DeletedWatch {
    #[schema(value_type = i64)]
    id: WatchId,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WaitRequest {
    pub when: Trigger,
    pub text: Option<String>,
    /// For `still`: how long. The default is 10.
    pub seconds: Option<f64>,
    #[schema(value_type = Option<String>)]
    pub screen: Option<ScreenName>,
    /// The default is 60, and the most a day.
    pub timeout: Option<Seconds>,
}

pub fn routes() -> Routes {
    route_table![list | add, delete, wait]
}

/// The watches
#[utoipa::path(get, path = "/api/watches", responses((status = OK, body = WatchList)))]
async fn list(app: AppState) -> Json<WatchList> {
    Json(WatchList { watches: app.watches.list() })
}

/// Set a watch
#[utoipa::path(post, path = "/api/watches", request_body = WatchSpec, responses((status = OK, body = Watch)))]
async fn add(app: AppState, Body(spec): Body<WatchSpec>) -> JsonResult<Watch> {
    Ok(Json(enabled(&app)?.add(spec).await?))
}

/// End a watch
#[utoipa::path(delete, path = "/api/watches/{id}", params(("id" = i64, Path)),
    responses((status = OK, body = DeletedWatch)))]
async fn delete(app: AppState, PathParam(id): PathParam) -> JsonResult<DeletedWatch> {
    let id = id.parse().map(WatchId).map_err(|_| ApiError::not_found("there is no such watch"))?;
    Ok(Json(app.watches.remove(id).await.map(|()| DeletedWatch { id })?))
}

/// Wait for text to come or go, for stillness, or for the signal to drop
#[utoipa::path(post, path = "/api/wait", request_body = WaitRequest,
    responses((status = OK, body = WaitResponse)))]
async fn wait(
    app: AppState,
    Viewer(audience): Viewer,
    Body(wait): Body<WaitRequest>,
) -> JsonResult<WaitResponse> {
    let WaitRequest { when, text, seconds, screen, timeout } = wait;
    let began = Timestamp::now();
    let timeout = timeout.map_or(DEFAULT_TIMEOUT, |timeout| timeout.0);
    if timeout > MAX_TIMEOUT {
        let max = MAX_TIMEOUT.as_secs();
        return Err(ApiError::invalid(format!("timeout: it must be at most {max} seconds")));
    }
    let spec =
        WatchSpec { when, text, seconds, screen, then: Reaction::default(), webhook: None, repeat: false };
    let waiting = tokio::time::timeout(timeout, enabled(&app)?.wait(spec, audience));
    let met = app.unless_stopping(waiting).await?.ok().transpose()?.is_some();
    Ok(Json(WaitResponse { met, seconds: Seconds(began.elapsed()) }))
}

fn enabled(app: &App) -> Result<&Watches, EyesError> {
    app.eyes.is_enabled.then_some(&*app.watches).ok_or(EyesError::Disabled)
}

impl From<WatchError> for ApiError {
    fn from(error: WatchError) -> Self {
        match error {
            WatchError::Invalid(_) | WatchError::Screen(_) => Self::invalid(error),
            WatchError::Full => Self::conflict("too_many_watches", error),
            WatchError::Busy => Self::busy(error),
            WatchError::Unknown(_) => Self::not_found(error),
            WatchError::Store(error) => error.into(),
        }
    }
}
