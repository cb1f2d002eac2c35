//! The middleware that restricts plain HTTP from other machines, which anyone on the network can read.

use axum::Extension;
use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};

use super::origin::session_cookies;
use super::permissions::CHAT_ROUTES;
use crate::error::ApiError;
use crate::server::Peer;
use crate::{AppState, proxy};

/// Lets through `/health`, and the chat routes, on which the guard then accepts only the chat token.
pub async fn restrict_plain_http(
    app: AppState,
    Extension(peer): Extension<Peer>,
    request: Request,
    next: Next,
) -> Response {
    if !peer.lacks_tls {
        return next.run(request).await;
    }
    // A cookie that has crossed the network in the clear must open nothing over HTTPS either.
    app.access.end_session(&session_cookies(request.headers()));
    match (request.uri().path(), secure_console(request.headers())) {
        (path, _) if path == "/health" || CHAT_ROUTES.contains(&path) => next.run(request).await,
        // Only the console is redirected. A program would go on sending its token in the clear, unnoticed.
        ("/", Some(url)) => Redirect::temporary(&url).into_response(),
        _ => ApiError::tls_required().into_response(),
    }
}

/// Behind a proxy there is none: the browser would be sent back to the proxy, which is what must use HTTPS.
fn secure_console(headers: &HeaderMap) -> Option<String> {
    if proxy::is_forwarded(headers) {
        return None;
    }
    let host = Authority::try_from(headers.get(header::HOST)?.as_bytes()).ok()?;
    Some(format!("https://{}:{}/", host.host(), host.port_u16().unwrap_or(80)))
}
