//! `/api/vault`: adding, finding and removing documents.

use std::future::ready;
use std::sync::Arc;

use axum::Json;
use axum::body::{Body, HttpBody};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use base::evidence::Progress;
use futures_util::{StreamExt, stream};
use library::vault::{Added, Document, Flaw, Match, Totals, Upload, Vault, VaultError};
use protocol::Failure;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio_util::io::ReaderStream;
use url::form_urlencoded;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::error::ApiError;
use crate::input::{Query, Segment};
use crate::{Routes, Shared, output};

/// A client that falls further behind misses some progress, but never the outcome.
const QUEUED_LINES: usize = 128;
const CHUNK_BYTES: usize = 64 << 10;

type Reply<T = Document> = Result<Json<T>, ApiError>;

#[derive(Serialize, ToSchema)]
struct DocumentList {
    documents: Vec<Document>,
    totals: Totals,
}

#[derive(Serialize, ToSchema)]
struct VaultMatches {
    matches: Vec<Match>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
struct Adding {
    /// The file's name, by which it is cited.
    name: String,
    /// Send the progress, one JSON object a line. The last is `done` or `error`.
    stream: Option<bool>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
struct Question {
    query: String,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
struct Page {
    /// From 1, which is the default.
    number: Option<u32>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Line {
    Progress { message: String },
    Done(Added),
    Error { error: Failure },
}

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list, add))
        .routes(routes!(search))
        .routes(routes!(show, remove))
        .routes(routes!(download))
        .routes(routes!(page))
}

/// The documents, newest first
#[utoipa::path(get, path = "/api/vault", responses((status = OK, body = DocumentList)))]
async fn list(parts: Shared) -> Reply<DocumentList> {
    Ok(Json(DocumentList { documents: parts.vault.list().await?, totals: parts.vault.status().totals }))
}

/// Add the document that is sent
///
/// The reply comes once it is stored and searchable.
#[utoipa::path(post, path = "/api/vault", params(Adding), request_body(content(("application/octet-stream"))),
    responses((status = OK, content((Added = "application/json"), ("application/x-ndjson")))))]
async fn add(
    parts: Shared,
    Query(Adding { name, stream }): Query<Adding>,
    body: Body,
) -> Result<Response, ApiError> {
    let announced_bytes = body.size_hint().lower();
    let upload = parts.vault.receive(&name, announced_bytes, body.into_data_stream()).await?;
    Ok(match stream {
        Some(true) => narrate(Arc::clone(&parts.vault), upload),
        _ => Json(parts.vault.take_in(upload, &Progress::default()).await?).into_response(),
    })
}

/// The work is part of the body, so it ends when the client goes.
fn narrate(vault: Arc<Vault>, upload: Upload) -> Response {
    let (lines, mut queued) = mpsc::channel(QUEUED_LINES);
    let work = async move {
        let listener = lines.clone();
        let progress = Progress::to(move |message| _ = listener.try_send(Line::Progress { message }));
        let last = match vault.take_in(upload, &progress).await {
            Ok(added) => Line::Done(added),
            Err(error) => Line::Error { error: ApiError::from(error).failure },
        };
        let _ = lines.send(last).await;
    };
    let work = stream::once(work).filter_map(|()| ready(None));
    output::lines(stream::select(work, stream::poll_fn(move |context| queued.poll_recv(context))))
}

/// The passages that match best
#[utoipa::path(get, path = "/api/vault/search", params(Question), responses((status = OK, body = VaultMatches)))]
async fn search(parts: Shared, Query(Question { query }): Query<Question>) -> Reply<VaultMatches> {
    Ok(Json(VaultMatches { matches: parts.vault.search(&query).await? }))
}

/// A document
#[utoipa::path(get, path = "/api/vault/{id}", params(("id" = i64, Path)), responses((status = OK, body = Document)))]
async fn show(parts: Shared, id: Segment) -> Reply {
    Ok(Json(parts.vault.find(document_id(id)?).await?))
}

/// Delete a document, with its passages and its file
#[utoipa::path(delete, path = "/api/vault/{id}", params(("id" = i64, Path)),
    responses((status = OK, body = Document)))]
async fn remove(parts: Shared, id: Segment) -> Reply {
    Ok(Json(parts.vault.remove(document_id(id)?).await?))
}

/// A document's file, as it was added
#[utoipa::path(get, path = "/api/vault/{id}/file", params(("id" = i64, Path)),
    responses((status = OK, content(("application/octet-stream")))))]
async fn download(parts: Shared, id: Segment) -> Result<Response, ApiError> {
    let document = parts.vault.find(document_id(id)?).await?;
    let file = tokio::fs::File::from_std(parts.vault.original(&document)?);
    let name: String = form_urlencoded::byte_serialize(document.name.as_bytes()).collect();
    let name = name.replace('+', "%20").replace('*', "%2A");
    // Shown in the browser, a page's scripts would run with the console's rights.
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".into()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename*=UTF-8''{name}")),
        (header::CONTENT_LENGTH, document.bytes.to_string()),
    ];
    Ok((headers, Body::from_stream(ReaderStream::with_capacity(file, CHUNK_BYTES))).into_response())
}

/// A picture of one page of a PDF, or of a picture
#[utoipa::path(get, path = "/api/vault/{id}/page", params(("id" = i64, Path), Page),
    responses((status = OK, content(("image/jpeg")))))]
async fn page(parts: Shared, id: Segment, Query(Page { number }): Query<Page>) -> Result<Response, ApiError> {
    Ok(output::picture(parts.vault.draw(document_id(id)?, number.unwrap_or(1)).await?))
}

fn document_id(Segment(id): Segment) -> Result<i64, ApiError> {
    id.parse().map_err(|_| ApiError::not_found("there is no such document"))
}

impl From<VaultError> for ApiError {
    fn from(error: VaultError) -> Self {
        use VaultError::*;
        match error {
            Unknown(_) | NoPicture(_) | Lost => Self::not_found(error),
            BadName | BrokeOff(_) => Self::invalid(error),
            TooLarge => Self::too_large(error),
            Full | DiskFull => Self::conflict("vault_full", error),
            Busy => Self::busy(error),
            Stopping => Self::unavailable("stopping", error),
            Unreadable(Flaw::Unequipped(_)) | Disk(_) => Self::unavailable("vault_failed", error),
            Unreadable(_) => Self::new(StatusCode::BAD_REQUEST, "unreadable", error),
            Store(error) => error.into(),
        }
    }
}
