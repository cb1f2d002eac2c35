//! `/api/tools`: the registry, for the token's holder.

use axum::Json;
use serde_json::{Value, json};

use super::Shared;
use super::error::ApiError;
use super::input::{Segment, Text};
use crate::evidence::Evidence;

pub async fn list(parts: Shared) -> Json<Value> {
    Json(json!({"tools": parts.tools.listings()}))
}

/// What a model would read, and links in place of the pictures that it would see.
pub async fn call(
    parts: Shared,
    Segment(name): Segment,
    Text(arguments): Text,
) -> Result<Json<Value>, ApiError> {
    let Evidence { mut facts, entries, .. } = parts.tools.call_directly(&name, &arguments).await?;
    if !entries.is_empty() {
        facts["evidence"] = json!(entries);
    }
    Ok(Json(facts))
}
