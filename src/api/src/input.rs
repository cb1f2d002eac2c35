//! Request extractors that reject bad input with an [`ApiError`], in place of axum's plain text.

use std::time::Duration;

use app::access::Principal;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use base::clock::Zone;
use base::evidence::Audience;
use base::text::{UTF_8, decode};
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::Semaphore;

use crate::error::ApiError;

const MAX_BODY_BYTES: usize = 1 << 20;
/// An oversized body up to this size is read to its end and discarded. Closing with data unread resets the
/// connection, and many clients then never see the error.
const MAX_DISCARDED_BYTES: usize = 16 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_SMALL_BODY_BYTES: usize = 64 << 10;

/// Limits the large bodies that arrive at once. One on every connection would fill the service's memory.
static LARGE_BODIES: Semaphore = Semaphore::const_new(32);

/// The audience that the caller's token belongs to.
pub struct Viewer(pub Audience);

impl<S: Sync> FromRequestParts<S> for Viewer {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(head: &mut Parts, _: &S) -> Result<Self, Self::Rejection> {
        Ok(Self(head.extensions.get::<Principal>().map_or(Audience::Other, |it| it.role.audience())))
    }
}

/// The time zone that the caller names in the header `Afterimage-Time-Zone`, or else the box's own.
pub struct CallerZone(pub Zone);

impl<S: Sync> FromRequestParts<S> for CallerZone {
    type Rejection = ApiError;

    async fn from_request_parts(head: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let Some(list) = head.headers.get("afterimage-time-zone") else { return Ok(Self(Zone::default())) };
        list.to_str().ok().and_then(Zone::first_known).map(Self).ok_or_else(|| {
            ApiError::invalid(
                "Afterimage-Time-Zone: give a zone that the box knows, or an offset such as -05:00",
            )
        })
    }
}

/// A body as text, whatever its `Content-Type`, without any byte order mark.
pub struct Text(pub String);

impl<S: Sync> FromRequest<S> for Text {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        let timed_out =
            |_| ApiError::invalid(format!("the body did not arrive within {} s", BODY_TIMEOUT.as_secs()));
        let bytes = tokio::time::timeout(BODY_TIMEOUT, read(request)).await.map_err(timed_out)??;
        str::from_utf8(&bytes)
            .map_err(|error| ApiError::invalid(format!("the body must be UTF-8: {error}")))?;
        Ok(Self(decode(&bytes, Some(UTF_8)).into_owned()))
    }
}

async fn read(request: Request) -> Result<Vec<u8>, ApiError> {
    let too_large = || ApiError::too_large("a JSON body holds 1 MiB at most");
    let announced = axum::body::HttpBody::size_hint(request.body()).lower() as usize;
    let expects_continue = request.headers().contains_key(axum::http::header::EXPECT);
    if announced > if expects_continue { MAX_BODY_BYTES } else { MAX_DISCARDED_BYTES } {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    let mut length = 0;
    let mut permit = None;
    let mut chunks = request.into_body().into_data_stream();
    while let Some(chunk) = chunks.next().await.filter(|_| length <= MAX_DISCARDED_BYTES) {
        let chunk = chunk.map_err(|error| ApiError::invalid(format!("the body broke off: {error}")))?;
        length += chunk.len();
        if length > MAX_SMALL_BODY_BYTES && permit.is_none() {
            permit = LARGE_BODIES.acquire().await.ok();
        }
        if length <= MAX_BODY_BYTES {
            bytes.extend_from_slice(&chunk);
        }
    }
    if length > MAX_BODY_BYTES { Err(too_large()) } else { Ok(bytes) }
}

/// A body that is a JSON object.
pub struct Body<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self, ApiError> {
        let Text(text) = Text::from_request(request, state).await?;
        match serde_json::from_str(&text) {
            Ok(object @ Value::Object(_)) => {
                serde_path_to_error::deserialize(object).map(Self).map_err(ApiError::invalid)
            }
            Ok(_) => Err(ApiError::invalid("the body must be a JSON object")),
            Err(error) => Err(ApiError::invalid(format!("the body is not valid JSON: {error}"))),
        }
    }
}

pub struct Query<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(head: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let query = axum::extract::Query::try_from_uri(&head.uri);
        query.map(|query| Self(query.0)).map_err(|error| ApiError::invalid(error.body_text()))
    }
}

/// A route's only path parameter, or a tuple of several.
pub struct PathParam<T = String>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for PathParam<T> {
    type Rejection = ApiError;

    async fn from_request_parts(head: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let path = axum::extract::Path::from_request_parts(head, state).await;
        path.map(|path| Self(path.0)).map_err(|error| ApiError::invalid(error.body_text()))
    }
}
