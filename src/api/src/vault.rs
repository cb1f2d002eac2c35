//! `/api/vault` adds, finds and removes documents.

use std::future::ready;
use std::sync::Arc;

use axum::Json;
use axum::body::{Body, HttpBody};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use base::evidence::ProgressReporter;
use futures_util::{StreamExt, stream};
use library::vault::{AddedDocument, Document, DocumentError, Upload, Vault, VaultError, VaultMatch};
use protocol::status::VaultTotals;
use protocol::{DocumentId, ErrorInfo};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio_util::io::ReaderStream;
use url::form_urlencoded;
use utoipa::{IntoParams, ToSchema};

use crate::error::{ApiError, JsonResult};
use crate::input::{PathParam, Query};
use crate::{AppState, Routes, output};

/// A client that falls further behind misses some progress, but never the outcome.
const MAX_QUEUED_EVENTS: usize = 128;
const CHUNK_BYTES: usize = 64 << 10;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct DocumentList {
    pub documents: Vec<Document>,
    pub totals: VaultTotals,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct VaultMatches {
    pub matches: Vec<VaultMatch>,
    /// There is more. It goes on with this as `after`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<usize>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
struct AddQuery {
    /// The file's name, by which it is cited.
    name: String,
    /// Send the progress, one JSON object a line. The last is `done` or `error`.
    stream: Option<bool>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
struct SearchQuery {
    query: String,
    /// The `next` of the page before.
    after: Option<usize>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
struct PageQuery {
    /// From 1, which is the default.
    number: Option<u32>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum UploadEvent {
    Progress { message: String },
    Done(AddedDocument),
    Error { error: ErrorInfo },
}

pub fn routes() -> Routes {
    route_table![list | add, search, show | remove, download, page]
}

/// The documents, newest first
#[utoipa::path(get, path = "/api/vault", responses((status = OK, body = DocumentList)))]
async fn list(app: AppState) -> JsonResult<DocumentList> {
    Ok(Json(DocumentList { documents: app.vault.list().await?, totals: app.vault.status().totals }))
}

/// Add the document that is sent
///
/// The reply comes once it is stored and searchable.
#[utoipa::path(post, path = "/api/vault", params(AddQuery),
    request_body(content(("application/octet-stream"))),
    responses((status = OK, content((AddedDocument = "application/json"), ("application/x-ndjson")))))]
async fn add(
    app: AppState,
    Query(AddQuery { name, stream }): Query<AddQuery>,
    body: Body,
) -> Result<Response, ApiError> {
    let announced_bytes = body.size_hint().lower();
    let upload = app.vault.receive(&name, announced_bytes, body.into_data_stream()).await?;
    Ok(match stream {
        Some(true) => stream_progress(Arc::clone(&app.vault), upload),
        _ => Json(app.vault.ingest(upload, &ProgressReporter::default()).await?).into_response(),
    })
}

/// The ingestion is polled as part of the response body, so it stops when the client disconnects.
fn stream_progress(vault: Arc<Vault>, upload: Upload) -> Response {
    let (events, mut queued) = mpsc::channel(MAX_QUEUED_EVENTS);
    let work = async move {
        let sender = events.clone();
        let progress =
            ProgressReporter::new(move |message| _ = sender.try_send(UploadEvent::Progress { message }));
        let last = match vault.ingest(upload, &progress).await {
            Ok(added) => UploadEvent::Done(added),
            Err(error) => UploadEvent::Error { error: ApiError::from(error).failure },
        };
        let _ = events.send(last).await;
    };
    let work = stream::once(work).filter_map(|()| ready(None));
    output::ndjson(stream::select(work, stream::poll_fn(move |context| queued.poll_recv(context))))
}

/// The passages that match best
#[utoipa::path(get, path = "/api/vault/search", params(SearchQuery),
    responses((status = OK, body = VaultMatches)))]
async fn search(
    app: AppState,
    Query(SearchQuery { query, after }): Query<SearchQuery>,
) -> JsonResult<VaultMatches> {
    let page = app.vault.search(&query, after.unwrap_or(0)).await?;
    Ok(Json(VaultMatches { matches: page.matches, next: page.next }))
}

/// A document
#[utoipa::path(get, path = "/api/vault/{id}", params(("id" = i64, Path)),
    responses((status = OK, body = Document)))]
async fn show(app: AppState, id: PathParam) -> JsonResult<Document> {
    Ok(Json(app.vault.find(document_id(id)?).await?))
}

/// Delete a document, with its passages and its file
#[utoipa::path(delete, path = "/api/vault/{id}", params(("id" = i64, Path)),
    responses((status = OK, body = Document)))]
async fn remove(app: AppState, id: PathParam) -> JsonResult<Document> {
    Ok(Json(app.vault.remove(document_id(id)?).await?))
}

/// A document's file, as it was added
#[utoipa::path(get, path = "/api/vault/{id}/file", params(("id" = i64, Path)),
    responses((status = OK, content(("application/octet-stream")))))]
async fn download(app: AppState, id: PathParam) -> Result<Response, ApiError> {
    let document = app.vault.find(document_id(id)?).await?;
    let file = tokio::fs::File::from_std(app.vault.open_original(&document)?);
    let name: String = form_urlencoded::byte_serialize(document.name.as_bytes()).collect();
    let name = name.replace('+', "%20").replace('*', "%2A");
    // The file is only ever downloaded. If a browser showed it, its scripts would have the console's rights.
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".into()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename*=UTF-8''{name}")),
        (header::CONTENT_LENGTH, document.bytes.to_string()),
    ];
    Ok((headers, Body::from_stream(ReaderStream::with_capacity(file, CHUNK_BYTES))).into_response())
}

/// A picture of one page of a PDF, or of a picture
#[utoipa::path(get, path = "/api/vault/{id}/page", params(("id" = i64, Path), PageQuery),
    responses((status = OK, content(("image/jpeg")))))]
async fn page(
    app: AppState,
    id: PathParam,
    Query(PageQuery { number }): Query<PageQuery>,
) -> Result<Response, ApiError> {
    Ok(output::image(app.vault.render_page(document_id(id)?, number.unwrap_or(1)).await?))
}

fn document_id(PathParam(id): PathParam) -> Result<DocumentId, ApiError> {
    id.parse().map(DocumentId).map_err(|_| ApiError::not_found("there is no such document"))
}

impl From<VaultError> for ApiError {
    fn from(error: VaultError) -> Self {
        use VaultError::*;
        match error {
            Unknown(_) | NoImage(_) | FileMissing => Self::not_found(error),
            BadName | Incomplete(_) => Self::invalid(error),
            TooLarge => Self::too_large(error),
            Full | DiskFull => Self::conflict("vault_full", error),
            Busy => Self::busy(error),
            OutOfMemory(error) => error.into(),
            Stopping => Self::unavailable("stopping", error),
            Unreadable(DocumentError::Internal(_)) | Disk(_) => Self::unavailable("vault_failed", error),
            Unreadable(_) => Self::new(StatusCode::BAD_REQUEST, "unreadable", error),
            Store(error) => error.into(),
        }
    }
}
