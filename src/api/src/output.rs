//! Builds the responses that are not one JSON object.

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use capture::CaptureError;
use futures_util::{Stream, StreamExt};
use picture::EncodedImage;
use serde::Serialize;
use tokio_util::io::ReaderStream;

use crate::error::ApiError;

pub const CLIP_CHUNK_BYTES: usize = 256 << 10;

pub fn image(image: EncodedImage) -> Response {
    ([(header::CONTENT_TYPE, image.format.media_type())], image.bytes).into_response()
}

pub fn video(file: std::fs::File) -> Result<Response, ApiError> {
    let length = file.metadata().map_err(|error| CaptureError::Video(error.into()))?.len();
    let body =
        Body::from_stream(ReaderStream::with_capacity(tokio::fs::File::from_std(file), CLIP_CHUNK_BYTES));
    Ok(mp4(length, body))
}

pub fn mp4(length: u64, body: Body) -> Response {
    ([(header::CONTENT_TYPE, "video/mp4".to_owned()), (header::CONTENT_LENGTH, length.to_string())], body)
        .into_response()
}

/// Streams one JSON object per line, each as soon as it is ready.
pub fn ndjson(lines: impl Stream<Item: Serialize> + Send + 'static) -> Response {
    let lines = lines.map(|line| serde_json::to_string(&line).map(|line| line + "\n"));
    ([(header::CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(lines)).into_response()
}
