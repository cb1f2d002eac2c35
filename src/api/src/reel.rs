//! What a viewer needs of a screen: its live picture, and a minute that holds still.

use axum::extract::Path;
use axum::extract::rejection::PathRejection;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use base::picture::Format;
use protocol::{Entry, Seconds};
use screen::replay::{Chart, HeldReel, Reel};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::error::ApiError;
use crate::input::{Query, Segment};
use crate::outbox::Outbox;
use crate::{Routes, Shared, output};

const NARROWEST: u32 = 64;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
struct Viewing {
    screen: Option<String>,
    /// The `afterimage-at` of the picture before. The reply then waits up to 2 s for a change.
    #[param(value_type = Option<f64>, minimum = 0)]
    after: Option<Seconds>,
    /// About how many pixels wide the picture is shown.
    width: Option<u32>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
struct Which {
    screen: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
struct Encoding {
    #[param(inline)]
    format: Option<Format>,
}

#[derive(Serialize, ToSchema)]
struct ReelMoments {
    moments: Vec<Entry>,
}

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(live))
        .routes(routes!(marks))
        .routes(routes!(hold))
        .routes(routes!(frame))
        .routes(routes!(moments))
        .routes(routes!(clip))
}

/// The present picture, for a viewer
#[utoipa::path(get, path = "/api/screen/live", params(Viewing), responses((status = OK, content(("image/jpeg")))))]
async fn live(parts: Shared, Query(query): Query<Viewing>) -> Result<Response, ApiError> {
    let (after, width) = (query.after.map(|after| after.0), query.width.map(|width| width.max(NARROWEST)));
    let (image, at) = parts.replay.live(query.screen.as_deref(), after, width).await?;
    Ok(([("afterimage-at", json!(at).to_string())], output::picture(image)).into_response())
}

/// When and where something changed, without decoding or reading it
#[utoipa::path(get, path = "/api/screen/marks", params(Which), responses((status = OK, body = Chart)))]
async fn marks(parts: Shared, Query(query): Query<Which>) -> Result<Json<Chart>, ApiError> {
    Ok(Json(parts.replay.chart(query.screen.as_deref()).await?))
}

/// All that is kept, held still so that its frames can be had by number
#[utoipa::path(get, path = "/api/screen/reel", params(Which), responses((status = OK, body = HeldReel)))]
async fn hold(parts: Shared, Query(query): Query<Which>) -> Result<Json<HeldReel>, ApiError> {
    Ok(Json(parts.replay.hold(query.screen.as_deref()).await?))
}

/// A frame of a reel, counted from 0
#[utoipa::path(get, path = "/api/screen/reel/{id}/frames/{number}",
    params(("id" = String, Path), ("number" = u32, Path), Encoding),
    responses((status = OK, content(("image/png"), ("image/jpeg")))))]
async fn frame(
    parts: Shared,
    path: Result<Path<(String, u32)>, PathRejection>,
    Query(query): Query<Encoding>,
) -> Result<Response, ApiError> {
    let unknown = || ApiError::not_found("the reel has no such frame");
    let Path((id, number)) = path.map_err(|_| unknown())?;
    let reel = Some(find(&parts, &id)?).filter(|reel| reel.has_frame(number)).ok_or_else(unknown)?;
    Ok(output::picture(parts.replay.reel_frame(&reel, number, query.format.unwrap_or(Format::Png)).await?))
}

/// The moments of a reel, with their text
#[utoipa::path(get, path = "/api/screen/reel/{id}/moments", params(("id" = String, Path)),
    responses((status = OK, body = ReelMoments)))]
async fn moments(parts: Shared, Segment(id): Segment) -> Result<Json<ReelMoments>, ApiError> {
    let findings = parts.replay.reel_findings(&find(&parts, &id)?).await?;
    let moments = findings.in_order_of_time().into_iter().map(|moment| moment.entry.clone()).collect();
    Ok(Json(ReelMoments { moments }))
}

/// A reel as a video
#[utoipa::path(get, path = "/api/screen/reel/{id}/clip", params(("id" = String, Path)),
    responses((status = OK, content(("video/mp4")))))]
async fn clip(parts: Shared, outbox: Extension<Outbox>, Segment(id): Segment) -> Result<Response, ApiError> {
    outbox.send(async { Ok(parts.replay.reel_clip(&find(&parts, &id)?).await?) }).await
}

fn find(parts: &Shared, id: &str) -> Result<Reel, ApiError> {
    let reel = id.parse().ok().and_then(|id| parts.replay.reel(id));
    reel.ok_or_else(|| {
        ApiError::not_found("that minute is no longer held: it went unused, or newer ones took its place")
    })
}
