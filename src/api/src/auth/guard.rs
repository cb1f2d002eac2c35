//! What stands before every route that is not open.

use std::net::IpAddr;

use app::access::{Access, Holder, Role};
use axum::Extension;
use axum::body::{Body, HttpBody};
use axum::extract::{MatchedPath, Request};
use axum::http::header;
use axum::http::request::Parts as Head;
use axum::middleware::Next;
use axum::response::Response;
use futures_util::StreamExt;

use super::origin;
use super::origin::Page;
use super::rights::may_call;
use crate::Shared;
use crate::error::ApiError;
use crate::server::Peer;

pub async fn admit(
    parts: Shared,
    Extension(peer): Extension<Peer>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let (mut head, body) = request.into_parts();
    let holder = identify(&parts.access, &head, peer.address)?;
    let holder = holder
        .ok_or_else(|| ApiError::unauthorized("sign in, or send the header 'Authorization: Bearer TOKEN'"))?;
    let route = head.extensions.get::<MatchedPath>().map(MatchedPath::as_str);
    match holder.role {
        role if route.is_some_and(|route| !may_call(role, &head.method, route)) => {
            return Err(if role == Role::Companion {
                ApiError::companion_only()
            } else {
                ApiError::read_only()
            });
        }
        Role::ReadOnly | Role::Companion => {}
        // The box's own checks of its health are no sign that anybody knows the token.
        Role::Owner if peer.is_this_machine && route == Some("/api/status") => {}
        Role::Owner => parts.access.claim(),
    }
    let revoked = holder.revoked.clone();
    head.extensions.insert(holder);
    Ok(next.run(Request::from_parts(head, body)).await.map(|body| match body.size_hint().exact() {
        Some(_) => body,
        None => Body::from_stream(body.into_data_stream().take_until(revoked.cancelled_owned())),
    }))
}

/// No page can make a browser send a token that the page does not know. So a request with one needs
/// no check of its origin, and works under any name.
pub fn identify(access: &Access, head: &Head, peer: IpAddr) -> Result<Option<Holder>, ApiError> {
    let credentials = head.headers.get(header::AUTHORIZATION);
    match credentials.and_then(|value| value.as_bytes().split_at_checked("Bearer ".len())) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case(b"Bearer ") => {
            Ok(Some(access.holder_of(token.trim_ascii(), peer)?))
        }
        _ if origin::cookies_in(&head.headers).is_empty() => Ok(None),
        _ => {
            let page = Page::of(head, &access.hosts())?;
            Ok(access.holder_in(page.cookies()))
        }
    }
}
