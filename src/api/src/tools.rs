//! `/api/tools` lists and calls the tools that the caller's role may use.

use agents::tools::{CallContext, ToolListing};
use app::access::Principal;
use axum::{Extension, Json};
use base::evidence::ToolOutput;
use protocol::{MemoryList, ToolResponse};
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::error::JsonResult;
use crate::input::{CallerZone, PathParam, Text};
use crate::{AppState, Routes};

#[derive(Serialize, ToSchema)]
struct ToolList {
    tools: Vec<ToolListing>,
}

pub fn routes() -> Routes {
    route_table![list, call, memories]
}

/// The tools, with the schemas of their arguments
#[utoipa::path(get, path = "/api/tools", responses((status = OK, body = ToolList)))]
async fn list(app: AppState, Extension(principal): Extension<Principal>) -> Json<ToolList> {
    Json(ToolList { tools: app.tools_for(principal.role) })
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
    CallerZone(zone): CallerZone,
    Text(arguments): Text,
) -> JsonResult<Value> {
    let context = CallContext { zone, ..CallContext::for_api(principal.role.audience()) };
    let ToolOutput { json, citations, .. } =
        app.call_tool(principal.role, &name, &arguments, context).await?;
    Ok(Json(json!(ToolResponse { result: json, evidence: citations })))
}

/// Every memory
#[utoipa::path(get, path = "/api/memories", responses((status = OK, body = MemoryList)))]
async fn memories(app: AppState) -> JsonResult<MemoryList> {
    Ok(Json(MemoryList { memories: app.memory.all().await? }))
}
