//! The middleware that authenticates and authorises each request to a route that is not public.

use std::net::IpAddr;

use app::AppError;
use app::access::{AccessControl, AccessRole, Principal};
use axum::Extension;
use axum::body::{Body, HttpBody};
use axum::extract::{MatchedPath, Request};
use axum::http::header;
use axum::http::request::Parts as Head;
use axum::middleware::Next;
use axum::response::Response;
use futures_util::StreamExt;

use super::origin;
use super::origin::SameOrigin;
use super::permissions::may_call;
use crate::AppState;
use crate::error::ApiError;
use crate::server::Peer;

pub async fn authorize(
    app: AppState,
    Extension(peer): Extension<Peer>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let (mut head, body) = request.into_parts();
    let principal = authenticate(&app.access, &head, peer.address)?
        .ok_or_else(|| ApiError::unauthorized("sign in, or send the header 'Authorization: Bearer TOKEN'"))?;
    let route = head.extensions.get::<MatchedPath>().map(MatchedPath::as_str);
    let is_forbidden = route.is_some_and(|route| !may_call(principal.role, &head.method, route));
    match principal.role {
        AccessRole::Chat if is_forbidden => return Err(ApiError::chat_only()),
        AccessRole::Chat => {}
        _ if peer.lacks_tls => {
            tracing::warn!(peer = %peer.address, role = %principal.role, "refused a token that came in plain HTTP");
            return Err(ApiError::tls_required());
        }
        AccessRole::Companion if is_forbidden => return Err(ApiError::companion_only()),
        _ if is_forbidden => return Err(AppError::ReadOnly.into()),
        AccessRole::ReadOnly | AccessRole::Companion => {}
        // The box's own health checks do not show that anybody knows the token.
        AccessRole::Owner if peer.is_local && route == Some("/api/status") => {}
        AccessRole::Owner => app.access.claim(),
    }
    let revoked = principal.revoked.clone();
    head.extensions.insert(principal);
    Ok(next.run(Request::from_parts(head, body)).await.map(|body| match body.size_hint().exact() {
        Some(_) => body,
        None => Body::from_stream(body.into_data_stream().take_until(revoked.cancelled_owned())),
    }))
}

/// Finds who sent the request. No page can make a browser send a token that the page does not know, so a
/// request with a token needs no origin check, and works under any host name.
pub fn authenticate(
    access: &AccessControl,
    head: &Head,
    peer: IpAddr,
) -> Result<Option<Principal>, ApiError> {
    let credentials = head.headers.get(header::AUTHORIZATION);
    match credentials.and_then(|value| value.as_bytes().split_at_checked("Bearer ".len())) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case(b"Bearer ") => {
            Ok(Some(access.authenticate_token(token.trim_ascii(), peer)?))
        }
        _ if origin::session_cookies(&head.headers).is_empty() => Ok(None),
        _ => Ok(access.authenticate_session(SameOrigin::check(head, &access.hosts())?.cookies())),
    }
}
