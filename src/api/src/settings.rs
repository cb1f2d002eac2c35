//! `/api/settings` reads and changes the configuration, and `/api/restart` applies the keys that need it.

use std::collections::{BTreeMap, BTreeSet};

use app::access::token;
use app::language;
use axum::Json;
use axum::http::StatusCode;
use base::config::{Config, Setting, SettingsError};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::error::{ApiError, JsonResult};
use crate::input::Body;
use crate::{AppState, Routes, Server};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SettingList {
    pub settings: Vec<Setting>,
    /// Keys that have changed, but not yet taken effect.
    pub awaiting_restart: BTreeSet<String>,
}

/// Dotted keys with their new values. Null removes a key.
#[derive(Deserialize, ToSchema)]
#[schema(example = json!({"replay.seconds": 120}))]
struct SettingChanges(BTreeMap<String, Value>);

pub fn routes() -> Routes {
    route_table![list | change, restart]
}

/// Every setting, with secrets hidden
#[utoipa::path(get, path = "/api/settings", responses((status = OK, body = SettingList)))]
async fn list(app: AppState) -> Json<SettingList> {
    Json(SettingList { settings: app.settings.all(), awaiting_restart: app.settings.awaiting_restart() })
}

/// Change settings: all of these, or none
#[utoipa::path(patch, path = "/api/settings", request_body = SettingChanges,
    responses((status = OK, body = SettingList)))]
async fn change(
    app: AppState,
    Body(SettingChanges(changes)): Body<SettingChanges>,
) -> JsonResult<SettingList> {
    let changes = Vec::from_iter(changes);
    language::check_changes(&app.settings, &changes).await?;
    app.settings.change_if(changes, startup_check(&app)).await?;
    Ok(list(app).await)
}

/// Stop in order and start again
///
/// The last minute of the screen is lost. `/health` answers again once it is back.
#[utoipa::path(post, path = "/api/restart", responses((status = OK, body = Object)))]
async fn restart(app: AppState) -> JsonResult<Value> {
    // Someone may have edited a file since the start.
    app.settings.preview::<&str>([]).await.and_then(|config| startup_check(&app)(&config)).map_err(
        |why| ApiError::conflict("would_not_start", format!("the service would not start again: {why}")),
    )?;
    app.restart.cancel();
    Ok(Json(json!({})))
}

fn startup_check(app: &AppState) -> impl FnOnce(&Config) -> Result<(), SettingsError> + use<> {
    let current = app.base_url.listening;
    move |config| {
        token::check_distinct(config)?;
        Server::check_bindable(&config.http, current)
            .map_err(|error| SettingsError::Invalid(error.to_string()))
    }
}

impl From<SettingsError> for ApiError {
    fn from(error: SettingsError) -> Self {
        match error {
            SettingsError::Invalid(_) => Self::new(StatusCode::BAD_REQUEST, "invalid_settings", error),
            SettingsError::Overridden { .. } => Self::conflict("overridden", error),
            SettingsError::Unusable(_) | SettingsError::Unwritable { .. } => {
                Self::unavailable("settings_failed", error)
            }
        }
    }
}
