//! The routes that the read-only, chat and companion tokens may call. Any other route is for the owner only.

use app::access::AccessRole;
use axum::http::Method;

/// The read-only token may GET these routes and every route below them.
const READ_ONLY_PREFIXES: &[&str] = &[
    "/api/actions",
    "/api/chat",
    "/api/clips",
    "/api/events",
    "/api/eyes",
    "/api/incidents",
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

/// The video is not checked against the deny list.
const READ_ONLY_EXCEPTIONS: &[&str] = &["/api/screen/stream"];

/// The first two routes check for themselves that the tool is read-only.
const READ_ONLY_POSTS: &[&str] = &["/api/tools/{name}", "/mcp", "/api/wait"];

/// The agent keeps the chat token from acting, and from the requests of others.
pub(super) const CHAT_ROUTES: &[&str] =
    &["/api/chat", "/api/chat/cancel", "/api/chat/history", "/api/chat/result", "/api/chat/steer"];

const COMPANION_ROUTES: &[&str] = &["/api/host/context", "/api/host/wanted", "/api/host/files/{id}"];

/// Returns whether `role` may call `route`, which is given as declared, with its placeholders.
pub fn may_call(role: AccessRole, method: &Method, route: &str) -> bool {
    match role {
        AccessRole::Owner => true,
        AccessRole::ReadOnly => allows_read_only(method, route),
        AccessRole::Chat => CHAT_ROUTES.contains(&route),
        AccessRole::Companion => COMPANION_ROUTES.contains(&route),
    }
}

fn allows_read_only(method: &Method, route: &str) -> bool {
    let is_under =
        |root: &&str| route.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    match *method {
        Method::GET | Method::HEAD => {
            READ_ONLY_PREFIXES.iter().any(is_under) && !READ_ONLY_EXCEPTIONS.contains(&route)
        }
        Method::POST => READ_ONLY_POSTS.contains(&route),
        Method::DELETE => route == "/api/screen/reel/{id}",
        _ => false,
    }
}
