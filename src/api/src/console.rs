//! Serves the console's files from `src/console/`. They hold no secret, so they need no token.

use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

use crate::Routes;
use crate::error::ApiError;
use crate::input::PathParam;

#[derive(rust_embed::Embed)]
#[folder = "../console"]
struct Files;

pub fn routes() -> Routes {
    Routes::new().route("/", get(async |headers: HeaderMap| file("index.html", &headers))).route(
        "/console/{*name}",
        get(async |PathParam(name): PathParam, headers: HeaderMap| file(&name, &headers)),
    )
}

fn file(name: &str, request: &HeaderMap) -> Result<Response, ApiError> {
    let file = Files::get(name).ok_or_else(|| ApiError::not_found("the console has no such file"))?;
    let tag = format!("\"{}\"", hex::encode(&file.metadata.sha256_hash()[..8]));
    let is_cached = request.get(header::IF_NONE_MATCH).is_some_and(|known| *known == tag);
    // A browser revalidates each time, so that it never mixes the files of two releases.
    let caching = [(header::ETAG, tag), (header::CACHE_CONTROL, "no-cache".into())];
    Ok(if is_cached {
        (StatusCode::NOT_MODIFIED, caching).into_response()
    } else {
        (caching, [(header::CONTENT_TYPE, media_type(name))], file.data).into_response()
    })
}

fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    }
}
