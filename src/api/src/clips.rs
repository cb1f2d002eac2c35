//! `/api/clips`: what double presses have saved.

use axum::Json;
use axum::response::Response;
use library::recording::Clip;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::error::ApiError;
use crate::input::Segment;
use crate::{Routes, Shared, output};

#[derive(Serialize, ToSchema)]
struct ClipList {
    clips: Vec<Clip>,
}

#[derive(Serialize, ToSchema)]
struct DeletedClip {
    name: String,
}

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list)).routes(routes!(fetch, delete))
}

/// The saved clips
#[utoipa::path(get, path = "/api/clips", responses((status = OK, body = ClipList)))]
async fn list(parts: Shared) -> Result<Json<ClipList>, ApiError> {
    Ok(Json(ClipList { clips: parts.clips.list().await? }))
}

/// A saved clip
#[utoipa::path(get, path = "/api/clips/{name}", params(("name" = String, Path)),
    responses((status = OK, content(("video/mp4")))))]
async fn fetch(parts: Shared, Segment(name): Segment) -> Result<Response, ApiError> {
    output::video(parts.clips.open(&name).await?)
}

/// Delete a saved clip
#[utoipa::path(delete, path = "/api/clips/{name}", params(("name" = String, Path)),
    responses((status = OK, body = DeletedClip)))]
async fn delete(parts: Shared, Segment(name): Segment) -> Result<Json<DeletedClip>, ApiError> {
    parts.clips.delete(&name).await?;
    Ok(Json(DeletedClip { name }))
}
