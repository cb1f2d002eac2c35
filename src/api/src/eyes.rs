//! `/api/eyes` shows and changes the timeline's settings and the deny list.

use app::App;
use axum::Json;
use axum::response::Response;
use base::text::FuzzyPhrase;
use screen::companion_link::NoReportError;
use screen::eyes::EyesError;
use screen::timeline::TimelineStatus;
use screen::watch::WatchesStatus;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::error::{ApiError, JsonResult};
use crate::input::{Body, PathParam};
use crate::{AppState, Routes, forget, output};

#[derive(Serialize, ToSchema)]
#[schema(as = Overview)]
pub struct EyesResponse {
    eyes: EyesStatus,
    timeline: TimelineStatus,
    privacy: PrivacyStatus,
    watches: WatchesStatus,
}

#[derive(Serialize, ToSchema)]
struct EyesStatus {
    /// `on`, or `off` by the kill switch.
    state: &'static str,
    grounding: bool,
}

#[derive(Serialize, ToSchema)]
struct PrivacyStatus {
    /// `open`, `paused`, `locked`, or `denied` while the timeline or the companion sees a phrase of the deny list.
    state: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    phrase: Option<String>,
    strict: bool,
    deny: Vec<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct EyesChange {
    timeline: Option<bool>,
    grounding: Option<bool>,
    retention_days: Option<u32>,
    /// Phrases to add to the deny list.
    #[serde(default)]
    deny: Vec<String>,
    /// Phrases to take off it.
    #[serde(default)]
    allow: Vec<String>,
}

pub fn routes() -> Routes {
    Routes::new().routes(routes!(show, change)).routes(routes!(frame)).merge(forget::routes())
}

/// How the eyes, the timeline, the deny list and the watches stand
#[utoipa::path(get, path = "/api/eyes", responses((status = OK, body = EyesResponse)))]
async fn show(app: AppState) -> Json<EyesResponse> {
    Json(overview(&app))
}

/// Start or stop the timeline, or change the deny list
#[utoipa::path(patch, path = "/api/eyes", request_body = EyesChange,
    responses((status = OK, body = EyesResponse)))]
async fn change(app: AppState, Body(change): Body<EyesChange>) -> JsonResult<EyesResponse> {
    if change.timeline == Some(true) && !app.timeline.is_allowed {
        let why = "the timeline is switched off by `enabled` or `history` in [eyes]";
        return Err(if app.eyes.is_enabled {
            ApiError::conflict("disabled", why)
        } else {
            EyesError::Disabled.into()
        });
    }
    // The lock keeps concurrent edits of the deny list from overwriting each other.
    static EDITING: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let _editing = EDITING.lock().await;
    let edits_list = !(change.deny.is_empty() && change.allow.is_empty());
    let deny = edits_list.then(|| edit_deny_list(app.settings.config().privacy.deny, &change)).transpose()?;
    let changes = [
        ("timeline.enabled", json!(change.timeline)),
        ("eyes.grounding", json!(change.grounding)),
        ("timeline.retention_days", json!(change.retention_days)),
        ("privacy.deny", json!(deny)),
    ];
    app.settings.change(Vec::from_iter(changes.into_iter().filter(|(_, value)| !value.is_null()))).await?;
    Ok(Json(overview(&app)))
}

/// A frame that the timeline has stored
#[utoipa::path(get, path = "/api/eyes/frames/{id}", params(("id" = i64, Path)),
    responses((status = OK, content(("image/jpeg")))))]
async fn frame(app: AppState, PathParam(id): PathParam) -> Result<Response, ApiError> {
    let missing = || ApiError::not_found("there is no such frame");
    app.timeline.frame(id.parse().map_err(|_| missing())?).await?.map(output::image).ok_or_else(missing)
}

pub fn overview(app: &App) -> EyesResponse {
    let list = app.replay.text.deny_list.current();
    let phrase = app.timeline.denied_phrase();
    let state = match app.companion.report() {
        _ if app.pause.is_paused() => "paused",
        Err(NoReportError::Locked) => "locked",
        Err(NoReportError::Denied) => "denied",
        _ if phrase.is_some() => "denied",
        _ => "open",
    };
    EyesResponse {
        eyes: EyesStatus {
            state: if app.eyes.is_enabled { "on" } else { "off" },
            grounding: app.eyes.is_grounding(),
        },
        timeline: app.timeline.status(),
        privacy: PrivacyStatus {
            state,
            phrase,
            strict: list.is_strict,
            deny: list.phrases().map(Into::into).collect(),
        },
        watches: app.watches.status(),
    }
}

fn edit_deny_list(mut list: Vec<String>, change: &EyesChange) -> Result<Vec<String>, ApiError> {
    let find = |list: &[String], phrase| {
        list.iter().position(|listed| FuzzyPhrase::new(listed) == FuzzyPhrase::new(phrase))
    };
    for phrase in &change.allow {
        let missing = || ApiError::not_found(format!("{phrase:?} is not on the deny list"));
        list.remove(find(&list, phrase).ok_or_else(missing)?);
    }
    // The deny list could not hold more than this anyway.
    for phrase in change.deny.iter().take(1000) {
        if find(&list, phrase).is_none() {
            list.push(phrase.trim().into());
        }
    }
    Ok(list)
}
