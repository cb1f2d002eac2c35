//! `/api/screen/*`, and the privacy pause.

use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_util::io::ReaderStream;

use super::Shared;
use super::error::ApiError;
use super::input::{Query, Segment};
use crate::clock::Seconds;
use crate::evidence::{Entry, Progress};
use crate::picture::{Encoded, Format};
use crate::replay::{Coverage, ReplayError, Window};

const CLIP_CHUNK_BYTES: usize = 256 << 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Instant {
    screen: Option<String>,
    ago: Option<Seconds>,
    format: Option<Format>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stretch {
    screen: Option<String>,
    seconds: Option<Seconds>,
}

impl Stretch {
    fn span(&self) -> Result<Option<Duration>, ApiError> {
        match self.seconds {
            Some(Seconds(Duration::ZERO)) => Err(ApiError::invalid("seconds: it must be more than zero")),
            seconds => Ok(seconds.map(|seconds| seconds.0)),
        }
    }
}

#[derive(Serialize)]
pub struct Moments {
    #[serde(flatten)]
    coverage: Coverage,
    moments: Vec<Entry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ocr_error: Option<String>,
}

pub async fn frame(parts: Shared, Query(query): Query<Instant>) -> Result<Response, ApiError> {
    let (ago, format) = (query.ago.unwrap_or_default().0, query.format.unwrap_or(Format::Png));
    let shot = parts.replay.shot(query.screen.as_deref(), ago, format).await?;
    let times =
        [("afterimage-ago", json!(shot.ago).to_string()), ("afterimage-age", json!(shot.age).to_string())];
    Ok((times, picture(shot.image)).into_response())
}

pub async fn moments(parts: Shared, Query(query): Query<Stretch>) -> Result<Json<Moments>, ApiError> {
    let window = Window { span: query.span()?, screens: query.screen.into_iter().collect() };
    let findings = parts.replay.findings(&window, &Progress::default()).await?;
    let moments = findings.in_order_of_time().into_iter().map(|moment| moment.entry.clone()).collect();
    Ok(Json(Moments { coverage: findings.coverage, moments, ocr_error: findings.ocr_error }))
}

pub async fn clip(parts: Shared, Query(query): Query<Stretch>) -> Result<Response, ApiError> {
    video(parts.replay.clip(query.screen.as_deref(), query.span()?).await?)
}

pub fn video(file: std::fs::File) -> Result<Response, ApiError> {
    let length = file.metadata().map_err(|error| ReplayError::Video(error.into()))?.len();
    let body =
        Body::from_stream(ReaderStream::with_capacity(tokio::fs::File::from_std(file), CLIP_CHUNK_BYTES));
    Ok(([(header::CONTENT_TYPE, "video/mp4".to_owned()), (header::CONTENT_LENGTH, length.to_string())], body)
        .into_response())
}

pub async fn evidence(parts: Shared, Segment(id): Segment) -> Result<Response, ApiError> {
    let image = id.parse().ok().and_then(|id| parts.replay.evidence_picture(id));
    image
        .map(picture)
        .ok_or_else(|| ApiError::not_found("there is no such picture; only those of recent answers are kept"))
}

pub fn picture(image: Encoded) -> Response {
    ([(header::CONTENT_TYPE, image.format.media_type())], image.bytes).into_response()
}

pub async fn pause(parts: Shared) -> Result<Json<Value>, ApiError> {
    parts.pause.engage(|| parts.replay.wipe()).await?;
    Ok(Json(json!({"paused": true})))
}

pub async fn resume(parts: Shared) -> Result<Json<Value>, ApiError> {
    parts.pause.release().await?;
    Ok(Json(json!({"paused": false})))
}
