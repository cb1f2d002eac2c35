//! Questions about a recording, and the pictures that the answers rest on.

use std::sync::Arc;

use axum::Json;
use axum::extract::Path;
use axum::extract::rejection::PathRejection;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use library::analysis::{Advance, AnalysisError, Modality, Report, Request};
use protocol::{Failure, Seconds};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::error::ApiError;
use crate::input::{Body, Segment};
use crate::recordings::millis;
use crate::{Routes, Shared, output};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct AnalysisRequest {
    query: String,
    start: Option<Seconds>,
    /// The default is as much as is on disk.
    end: Option<Seconds>,
    modality: Option<Modality>,
    /// Also try again the chunks that a host has refused.
    retry: Option<bool>,
    /// One JSON object a line: `progress`, and last `done` or `error`.
    stream: Option<bool>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Line {
    Progress(Advance),
    Done(Box<Report>),
    Error { error: Failure },
}

pub fn routes() -> Routes {
    Routes::new().routes(routes!(analyze)).routes(routes!(evidence))
}

/// Ask a question about a recording; hanging up stops the work, and keeps what is done
#[utoipa::path(post, path = "/api/recordings/{id}/analyze", params(("id" = String, Path)),
    request_body = AnalysisRequest,
    responses((status = OK, content((Report = "application/json"), ("application/x-ndjson")))))]
async fn analyze(
    parts: Shared,
    Segment(id): Segment,
    Body(asked): Body<AnalysisRequest>,
) -> Result<Response, ApiError> {
    let AnalysisRequest { query, start, end, modality, retry, stream } = asked;
    let (start, end, modality) = (start.map(millis), end.map(millis), modality.unwrap_or_default());
    let request = Request { query, modality, start, end, retry: retry == Some(true), patience: None };
    let (recording, (advance, mut advances)) =
        (parts.recordings.find(&id).await?, watch::channel(Advance::default()));
    let analyst = Arc::clone(&parts.analyst);
    let work = tokio::spawn(async move {
        analyst.analyze(&recording, request, &|now| _ = advance.send_replace(now)).await
    });
    let work = AbortOnDropHandle::new(work);
    let report = async {
        Ok::<_, ApiError>(work.await.map_err(|error| ApiError::unavailable("analysis_failed", error))??)
    };
    // A bad request ends before any progress, and gets a plain error.
    if stream != Some(true) || advances.changed().await.is_err() {
        return Ok(Json(report.await?).into_response());
    }
    advances.mark_changed();
    let progress = stream::unfold(advances, async |mut advances| {
        advances.changed().await.ok()?;
        let advance = *advances.borrow_and_update();
        Some((Line::Progress(advance), advances))
    });
    let last = stream::once(report).map(|report| match report {
        Ok(report) => Line::Done(report.into()),
        Err(error) => Line::Error { error: error.failure },
    });
    Ok(output::lines(progress.chain(last)))
}

/// The picture that an observation rests on
#[utoipa::path(get, path = "/api/recordings/{id}/evidence/{observation}",
    params(("id" = String, Path), ("observation" = String, Path)),
    responses((status = OK, content(("image/jpeg")))))]
async fn evidence(
    parts: Shared,
    which: Result<Path<(String, String)>, PathRejection>,
) -> Result<Response, ApiError> {
    let Path((id, observation)) = which.map_err(|error| ApiError::invalid(error.body_text()))?;
    let picture = parts.analyst.board.evidence(parts.recordings.find(&id).await?.id, observation).await?;
    picture.map(output::picture).ok_or_else(|| ApiError::not_found("there is no such picture"))
}

impl From<AnalysisError> for ApiError {
    fn from(error: AnalysisError) -> Self {
        match error {
            AnalysisError::BadQuery | AnalysisError::NoSound => Self::invalid(error),
            AnalysisError::Busy => Self::busy(error),
            AnalysisError::Stopping => Self::unavailable("stopping", error),
            AnalysisError::Recording(error) => error.into(),
            AnalysisError::Store(error) => error.into(),
        }
    }
}
