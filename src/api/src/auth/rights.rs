//! What the lesser tokens may do. A route that is not named here is the owner's alone.

use app::access::Role;
use axum::http::Method;

/// Each with everything below it.
const READABLE: &[&str] = &[
    "/api/actions",
    "/api/chat",
    "/api/clips",
    "/api/events",
    "/api/eyes",
    "/api/memories",
    "/api/recordings",
    "/api/screen",
    "/api/status",
    "/api/tasks",
    "/api/tools",
    "/api/update",
    "/api/vault",
    "/api/watches",
    "/metrics",
    "/openapi.json",
];

/// The first two go by whether the tool reads or acts.
const POSTS: &[&str] = &["/api/tools/{name}", "/mcp", "/api/wait"];

const COMPANIONS: &[&str] = &["/api/host/context", "/api/host/wanted", "/api/host/files/{id}"];

/// `route` is as it is declared, with its placeholders.
pub fn may_call(role: Role, method: &Method, route: &str) -> bool {
    match role {
        Role::Owner => true,
        Role::ReadOnly => may_look(method, route),
        Role::Companion => COMPANIONS.contains(&route),
    }
}

fn may_look(method: &Method, route: &str) -> bool {
    let is_under =
        |root: &&str| route.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    match *method {
        Method::GET | Method::HEAD => READABLE.iter().any(is_under),
        Method::POST => POSTS.contains(&route),
        _ => false,
    }
}
