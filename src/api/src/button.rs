//! `/api/button` presses the button remotely.

use app::button::{PressError, PressSource};
use axum::Json;
use protocol::{Press, PressResponse};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::error::{ApiError, JsonResult};
use crate::input::Body;
use crate::{AppState, Routes};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct PressRequest {
    press: Press,
}

pub fn routes() -> Routes {
    Routes::new().routes(routes!(press))
}

/// Do what the button does
#[utoipa::path(post, path = "/api/button", request_body = PressRequest,
    responses((status = OK, body = PressResponse)))]
async fn press(app: AppState, Body(PressRequest { press }): Body<PressRequest>) -> JsonResult<PressResponse> {
    Ok(Json(app.press(press, PressSource::Api).await?))
}

impl From<PressError> for ApiError {
    fn from(error: PressError) -> Self {
        match error {
            PressError::Clip(error) => error.into(),
            PressError::Store(error) => error.into(),
        }
    }
}
