//! `/api/tools` lists and calls the tools that the caller's role may use.

use agents::tools::{CallContext, ToolListing, VIDEO_ANALYZER};
use app::App;
use app::access::{AccessRole, Principal};
use axum::{Extension, Json};
use base::evidence::ToolOutput;
use protocol::{MemoryList, ToolResponse};
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::error::{ApiError, JsonResult};
use crate::input::{PathParam, Text};
use crate::{AppState, Routes};

#[derive(Serialize, ToSchema)]
struct ToolList {
    tools: Vec<ToolListing>,
}

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list)).routes(routes!(call)).routes(routes!(memories))
}

/// The tools, with the schemas of their arguments
#[utoipa::path(get, path = "/api/tools", responses((status = OK, body = ToolList)))]
async fn list(app: AppState, Extension(principal): Extension<Principal>) -> Json<ToolList> {
    Json(ToolList { tools: tools_for(&app, principal.role) })
}

/// Call a tool
///
/// What a model would read, and links in place of the pictures that it would see.
#[utoipa::path(post, path = "/api/tools/{name}", params(("name" = String, Path, example = "get_current_time")),
    request_body = Option<Object>, responses((status = OK, body = Object)))]
async fn call(
    app: AppState,
    Extension(principal): Extension<Principal>,
    PathParam(name): PathParam,
    Text(arguments): Text,
) -> JsonResult<Value> {
    let ToolOutput { json, citations, .. } =
        call_tool(&app, principal.role, &name, &arguments, CallContext::for_api()).await?;
    Ok(Json(json!(ToolResponse { result: json, evidence: citations })))
}

/// Every memory
#[utoipa::path(get, path = "/api/memories", responses((status = OK, body = MemoryList)))]
async fn memories(app: AppState) -> JsonResult<MemoryList> {
    Ok(Json(MemoryList { memories: app.memory.all().await? }))
}

pub fn tools_for(app: &App, role: AccessRole) -> Vec<ToolListing> {
    let mut tools = app.tools.listings();
    tools.retain(|tool| role == AccessRole::Owner || is_read_only(app, tool.spec.name));
    tools
}

/// The analyzer sends no input, but it stores its question and its findings.
fn is_read_only(app: &App, tool: &str) -> bool {
    app.tools.is_read_only(tool) && tool != VIDEO_ANALYZER
}

pub async fn call_tool(
    app: &App,
    role: AccessRole,
    name: &str,
    arguments: &str,
    context: CallContext,
) -> Result<ToolOutput, ApiError> {
    if role == AccessRole::ReadOnly && !is_read_only(app, name) {
        return Err(ApiError::read_only());
    }
    Ok(app.tools.call(name, arguments, context).await?.complete().await?)
}
