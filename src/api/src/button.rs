//! `/api/button`: pressing the button from afar.

use app::button::{PressError, PressSource};
use axum::Json;
use protocol::{Press, PressResponse};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::error::ApiError;
use crate::input::Body;
use crate::{AppState, Routes};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Pressing {
    press: Press,
}

pub fn routes() -> Routes {
    Routes::new().routes(routes!(press))
}

/// Do what the button does
#[utoipa::path(post, path = "/api/button", request_body = Pressing, responses((status = OK, body = PressResponse)))]
async fn press(
    app: AppState,
    Body(Pressing { press }): Body<Pressing>,
) -> Result<Json<PressResponse>, ApiError> {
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
