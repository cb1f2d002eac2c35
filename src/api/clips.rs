//! `/api/clips`: what double presses have saved.

use axum::Json;
use axum::response::Response;
use serde_json::{Value, json};

use super::error::ApiError;
use super::input::Segment;
use super::{Shared, screen};

pub async fn list(parts: Shared) -> Result<Json<Value>, ApiError> {
    Ok(Json(json!({"clips": parts.clips.list().await?})))
}

pub async fn fetch(parts: Shared, Segment(name): Segment) -> Result<Response, ApiError> {
    screen::video(parts.clips.open(&name).await?)
}

pub async fn delete(parts: Shared, Segment(name): Segment) -> Result<Json<Value>, ApiError> {
    parts.clips.delete(&name).await?;
    Ok(Json(json!({"name": name})))
}
