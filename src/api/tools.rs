//! `/api/tools`: the registry, for the token's holder.

use axum::Json;
use serde_json::{Value, json};

use super::Shared;
use super::error::ApiError;
use super::input::{Segment, Text};
use crate::evidence::Evidence;
use crate::tools::Context;

pub async fn list(parts: Shared) -> Json<Value> {
    Json(json!({"tools": parts.tools.listings()}))
}

/// What a model would read, and links in place of the pictures that it would see.
pub async fn call(
    parts: Shared,
    Segment(name): Segment,
    Text(arguments): Text,
) -> Result<Json<Value>, ApiError> {
    let Evidence { mut facts, entries, .. } =
        parts.tools.call(&name, &arguments, Context::of_holder()).await?.complete().await?;
    if !entries.is_empty() {
        facts["evidence"] = json!(entries);
    }
    Ok(Json(facts))
}

pub async fn memories(parts: Shared) -> Result<Json<Value>, ApiError> {
    Ok(Json(json!({"memories": parts.memory.all().await?})))
}
