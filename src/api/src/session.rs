//! `/api/session`: signing a browser in and out.

use app::access::Role;
use axum::http::request::Parts as Head;
use axum::response::IntoResponse;
use axum::{Extension, Json};
use base::config::Secret;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::auth::{Page, identify};
use crate::error::ApiError;
use crate::input::Body;
use crate::server::Peer;
use crate::{Routes, Shared};

/// One of the two.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct SignIn {
    token: Option<String>,
    /// A pairing code.
    code: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Session {
    /// Null for someone who is not signed in.
    role: Option<Role>,
    /// Nobody has used the token yet, so a press of the button speaks a pairing code.
    unclaimed: bool,
    /// What a pairing code was exchanged for.
    #[serde(skip_serializing_if = "Option::is_none")]
    token: Option<String>,
}

impl Session {
    fn of(parts: &Shared, role: Option<Role>) -> Self {
        Self { role, unclaimed: parts.access.is_unclaimed(), token: None }
    }
}

pub fn routes() -> Routes {
    Routes::new().routes(routes!(show, sign_in, sign_out))
}

/// Who is asking
#[utoipa::path(get, path = "/api/session", responses((status = OK, body = Session)))]
async fn show(
    parts: Shared,
    Extension(peer): Extension<Peer>,
    head: Head,
) -> Result<Json<Session>, ApiError> {
    let holder = identify(&parts.access, &head, peer.address)?;
    Ok(Json(Session::of(&parts, holder.map(|holder| holder.role))))
}

/// Exchange a token or a pairing code for a cookie
#[utoipa::path(post, path = "/api/session", request_body = SignIn, responses((status = OK, body = Session)))]
async fn sign_in(
    parts: Shared,
    Extension(peer): Extension<Peer>,
    page: Page,
    Body(offered): Body<SignIn>,
) -> Result<impl IntoResponse, ApiError> {
    let token = match (&offered.token, &offered.code) {
        (Some(token), None) => Secret::new(token.trim()),
        (None, Some(code)) => parts.access.redeem(code, peer.address)?,
        _ => return Err(ApiError::invalid("give either `token` or `code`")),
    };
    let role = parts.access.holder_of(token.expose().as_bytes(), peer.address)?.role;
    if role == Role::Companion {
        return Err(ApiError::companion_only());
    }
    parts.access.end_session(page.cookies());
    let cookie = page.set_cookie(Some(&parts.access.begin_session(role, &token)));
    let token = offered.code.map(|_| token.expose().to_owned());
    Ok((cookie, Json(Session { token, ..Session::of(&parts, Some(role)) })))
}

/// Sign out
#[utoipa::path(delete, path = "/api/session", responses((status = OK, body = Session)))]
async fn sign_out(parts: Shared, page: Page) -> impl IntoResponse {
    parts.access.end_session(page.cookies());
    (page.set_cookie(None), Json(Session::of(&parts, None)))
}
