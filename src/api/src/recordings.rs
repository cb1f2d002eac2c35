//! `/api/recordings`: making, listing and reading them.

use axum::body::HttpBody;
use axum::extract::{FromRequest, Request};
use axum::http::{StatusCode, header};
use axum::response::Response;
use axum::{Extension, Json};
use base::picture::Format;
use capture::ReplayError;
use library::analysis::{Coverage, Observation};
use library::recording::{Deed, Gap, Interval, Millis, Order, Recording, RecordingError};
use protocol::Seconds;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::error::ApiError;
use crate::input::{Body, Query, Segment};
use crate::outbox::Outbox;
use crate::{Routes, Shared, output};

type Reply<T = Recording> = Result<Json<T>, ApiError>;

#[derive(Serialize, ToSchema)]
struct RecordingList {
    recordings: Vec<Recording>,
    used_bytes: u64,
    quota_bytes: u64,
}

#[derive(Serialize, ToSchema)]
struct RecordingDetail {
    #[serde(flatten)]
    recording: Recording,
    unavailable: Vec<Gap>,
    actions: Vec<Deed>,
    coverage: Vec<Coverage>,
    observations: Vec<Observation>,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewRecording {
    /// The default is the first.
    screen: Option<String>,
    name: Option<String>,
    /// It stops by itself at this length.
    seconds: Option<Seconds>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
struct Import {
    name: Option<String>,
    /// Of an import: `false` replies as soon as the file has arrived.
    wait: Option<bool>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
struct Instant {
    at: Option<Seconds>,
    /// The default is JPEG.
    format: Option<Format>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
struct Part {
    start: Option<Seconds>,
    end: Option<Seconds>,
}

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list, create))
        .routes(routes!(show, delete))
        .routes(routes!(stop))
        .routes(routes!(frame))
        .routes(routes!(clip))
}

/// The recordings, newest first
#[utoipa::path(get, path = "/api/recordings", responses((status = OK, body = RecordingList)))]
async fn list(parts: Shared) -> Reply<RecordingList> {
    let recordings = parts.recordings.list().await?;
    let used_bytes = recordings.iter().map(|recording| recording.bytes).sum();
    Ok(Json(RecordingList { recordings, used_bytes, quota_bytes: parts.recordings.quota }))
}

/// Start recording, or import the file that is sent as `video/*`
#[utoipa::path(post, path = "/api/recordings", params(Import),
    request_body(content((NewRecording = "application/json"), ("video/*"))),
    responses((status = OK, body = Recording)))]
async fn create(parts: Shared, Query(Import { name, wait }): Query<Import>, request: Request) -> Reply {
    let (recordings, length) = (&parts.recordings, request.body().size_hint());
    let kind = request.headers().get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    if kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with("video/")) {
        let body = request.into_body().into_data_stream();
        let begun = recordings.import(name.unwrap_or_default(), length.lower(), body).await?;
        return Ok(Json(if wait == Some(false) { begun } else { recordings.imported(&begun.id).await? }));
    }
    let new = match length.exact() {
        Some(0) => NewRecording::default(),
        _ => Body::from_request(request, &()).await?.0,
    };
    let (name, length) = (new.name.or(name).unwrap_or_default(), new.seconds.map(millis));
    if length == Some(Millis::ZERO) {
        return Err(ApiError::invalid("seconds: it must be more than 0"));
    }
    Ok(Json(recordings.start(Order { screen: new.screen, name, length, task: None }).await?))
}

/// A recording, with its gaps and all that has been learned from it
#[utoipa::path(get, path = "/api/recordings/{id}", params(("id" = String, Path)),
    responses((status = OK, body = RecordingDetail)))]
async fn show(parts: Shared, Segment(id): Segment) -> Reply<RecordingDetail> {
    let (recording, board) = (parts.recordings.find(&id).await?, &parts.analyst.board);
    let (unavailable, actions) = parts.recordings.gaps_and_deeds(&recording.id, recording.whole()).await?;
    let coverage = board.coverage(&recording.id).await?;
    let observations = board.observations(&recording.id, None, Interval::ALL).await?;
    Ok(Json(RecordingDetail { recording, unavailable, actions, coverage, observations }))
}

/// End a recording or an import
#[utoipa::path(post, path = "/api/recordings/{id}/stop", params(("id" = String, Path)),
    responses((status = OK, body = Recording)))]
async fn stop(parts: Shared, Segment(id): Segment) -> Reply {
    Ok(Json(parts.recordings.stop(&id).await?))
}

/// Delete a recording, and all that has been learned from it
#[utoipa::path(delete, path = "/api/recordings/{id}", params(("id" = String, Path)),
    responses((status = OK, body = Recording)))]
async fn delete(parts: Shared, Segment(id): Segment) -> Reply {
    Ok(Json(parts.recordings.delete(&id).await?))
}

/// A full-size picture from a recording
#[utoipa::path(get, path = "/api/recordings/{id}/frame", params(("id" = String, Path), Instant),
    responses((status = OK, content(("image/jpeg"), ("image/png")))))]
async fn frame(
    parts: Shared,
    Segment(id): Segment,
    Query(Instant { at, format }): Query<Instant>,
) -> Result<Response, ApiError> {
    let (at, format) = (at.map(millis).unwrap_or_default(), format.unwrap_or(Format::Jpeg));
    Ok(output::picture(parts.recordings.frame(&id, at, format).await?))
}

/// Up to two minutes of a recording
#[utoipa::path(get, path = "/api/recordings/{id}/clip", params(("id" = String, Path), Part),
    responses((status = OK, content(("video/mp4")))))]
async fn clip(
    parts: Shared,
    outbox: Extension<Outbox>,
    Segment(id): Segment,
    Query(Part { start, end }): Query<Part>,
) -> Result<Response, ApiError> {
    let clip = parts.recordings.clip(&id, start.map(millis).unwrap_or_default(), end.map(millis));
    outbox.send(async { Ok(clip.await?) }).await
}

pub fn millis(Seconds(time): Seconds) -> Millis {
    time.into()
}

impl From<RecordingError> for ApiError {
    fn from(error: RecordingError) -> Self {
        use RecordingError::*;
        match error {
            Unknown | NoneYet | Unavailable(_) => Self::not_found(error),
            Invalid(_) | TooShort(_) | Replay(ReplayError::UnknownScreen { .. }) => Self::invalid(error),
            Unplayable(_) => Self::new(StatusCode::BAD_REQUEST, "unplayable", error),
            NoSource(_) => Self::conflict("no_source", error),
            Running(_) => Self::conflict("recording", error),
            TooMany | OverQuota | DiskFull => Self::conflict("recordings_full", error),
            NothingKept(_) => Self::conflict("nothing_imported", error),
            TooLarge => Self::too_large(error),
            Busy => Self::busy(error),
            NoEncoder | Disk(_) | Video(_) => Self::unavailable("recording_failed", error),
            WorkerLost(_) => Self::unavailable("replay_failed", error),
            Replay(error) => error.into(),
            Store(error) => error.into(),
        }
    }
}
