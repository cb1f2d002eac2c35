//! `/api/tools`: the registry, for the token's holder.

use agents::tools::{Context, Listing, VIDEO_ANALYZER};
use app::Parts;
use app::access::{Holder, Role};
use axum::{Extension, Json};
use base::evidence::Evidence;
use models::search::Passage;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::error::ApiError;
use crate::input::{Segment, Text};
use crate::{Routes, Shared};

#[derive(Serialize, ToSchema)]
struct ToolList {
    tools: Vec<Listing>,
}

#[derive(Serialize, ToSchema)]
struct MemoryList {
    memories: Vec<Passage>,
}

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list)).routes(routes!(call)).routes(routes!(memories))
}

/// The tools, with the schemas of their arguments
#[utoipa::path(get, path = "/api/tools", responses((status = OK, body = ToolList)))]
async fn list(parts: Shared, Extension(holder): Extension<Holder>) -> Json<ToolList> {
    Json(ToolList { tools: tools_for(&parts, holder.role) })
}

/// Call a tool
///
/// What a model would read, and links in place of the pictures that it would see.
#[utoipa::path(post, path = "/api/tools/{name}", params(("name" = String, Path, example = "get_current_time")),
    request_body = Option<Object>, responses((status = OK, body = Object)))]
async fn call(
    parts: Shared,
    Extension(holder): Extension<Holder>,
    Segment(name): Segment,
    Text(arguments): Text,
) -> Result<Json<Value>, ApiError> {
    let Evidence { mut facts, entries, .. } =
        call_tool(&parts, holder.role, &name, &arguments, Context::of_holder()).await?;
    if !entries.is_empty() {
        facts["evidence"] = json!(entries);
    }
    Ok(Json(facts))
}

/// Every memory
#[utoipa::path(get, path = "/api/memories", responses((status = OK, body = MemoryList)))]
async fn memories(parts: Shared) -> Result<Json<MemoryList>, ApiError> {
    Ok(Json(MemoryList { memories: parts.memory.all().await? }))
}

pub fn tools_for(parts: &Parts, role: Role) -> Vec<Listing> {
    let mut tools = parts.tools.listings();
    tools.retain(|tool| role == Role::Owner || only_looks(parts, tool.spec.name));
    tools
}

/// The analyser sends no input, but it stores its question and what it finds.
fn only_looks(parts: &Parts, tool: &str) -> bool {
    parts.tools.only_reads(tool) && tool != VIDEO_ANALYZER
}

pub async fn call_tool(
    parts: &Parts,
    role: Role,
    name: &str,
    arguments: &str,
    context: Context,
) -> Result<Evidence, ApiError> {
    if role == Role::ReadOnly && !only_looks(parts, name) {
        return Err(ApiError::read_only());
    }
    Ok(parts.tools.call(name, arguments, context).await?.complete().await?)
}
