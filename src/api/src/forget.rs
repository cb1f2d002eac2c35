//! `/api/eyes/forget` deletes all that is stored of the screen for a span of time.

use app::forget::ForgetError;
use axum::Json;
use protocol::ForgetResponse;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::error::{ApiError, JsonResult};
use crate::input::Body;
use crate::{AppState, Routes};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ForgetRequest {
    /// Such as `last 10 minutes`, `yesterday afternoon` or `all`.
    #[schema(example = "last 10 minutes")]
    when: String,
}

pub fn routes() -> Routes {
    Routes::new().routes(routes!(forget))
}

/// Delete all that is kept of the screen for a span of time
#[utoipa::path(post, path = "/api/eyes/forget", request_body = ForgetRequest,
    responses((status = OK, body = ForgetResponse)))]
async fn forget(
    app: AppState,
    Body(ForgetRequest { when }): Body<ForgetRequest>,
) -> JsonResult<ForgetResponse> {
    Ok(Json(app.forget(&when).await?))
}

impl From<ForgetError> for ApiError {
    fn from(error: ForgetError) -> Self {
        match error {
            ForgetError::BadPhrase(_) | ForgetError::Future(_) => Self::invalid(error),
            ForgetError::Crashed => Self::unavailable("internal", error),
            ForgetError::Store(error) => error.into(),
            ForgetError::Recording(error) => error.into(),
            ForgetError::Clip(error) => error.into(),
            ForgetError::Task(error) => error.into(),
        }
    }
}
