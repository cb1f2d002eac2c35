//! The middleware that requires TLS where it is on, and adds security headers to every response.

use axum::Extension;
use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};

use crate::error::ApiError;
use crate::server::Peer;

/// Trusted types leave a script no way to turn a string, and so the screen's text, into markup.
const CONTENT_SECURITY_POLICY: &str = "default-src 'self'; img-src 'self' blob: data:; \
    media-src 'self' blob:; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", CONTENT_SECURITY_POLICY),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    // Any response may show the screen, so none may outlive a pause in a cache.
    ("cache-control", "no-store"),
];

pub async fn apply(Extension(peer): Extension<Peer>, request: Request, next: Next) -> Response {
    let is_refused = peer.lacks_tls && request.uri().path() != "/health";
    let mut response = if is_refused { require_tls(&request) } else { next.run(request).await };
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Redirects only `/`. A redirected program would go on sending its token in the clear, unnoticed.
fn require_tls(request: &Request) -> Response {
    let host = request.headers().get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    match host.filter(|_| request.uri().path() == "/") {
        Some(host) => {
            let port = host.port_u16().unwrap_or(80);
            Redirect::temporary(&format!("https://{}:{port}/", host.host())).into_response()
        }
        None => ApiError::new(StatusCode::FORBIDDEN, "tls_required", "this box serves HTTPS: use https://")
            .into_response(),
    }
}
