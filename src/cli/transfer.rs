//! Transfers large files to and from the service.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use futures_util::TryStreamExt;
use reqwest::header::CONTENT_LENGTH;
use reqwest::{Body, RequestBuilder};
use tokio_util::io::ReaderStream;

use super::terminal::progress_bar;

/// The service gives up on a stalled transfer, so this only guards against a service that has frozen.
pub const TRANSFER_TIMEOUT: Duration = Duration::from_secs(2 * 3600);
const CHUNK_BYTES: usize = 256 << 10;

/// Returns the request with the file as its streamed body.
pub async fn upload(request: RequestBuilder, path: &Path) -> Result<RequestBuilder> {
    let unreadable = |error| anyhow!("cannot read {}: {error}", path.display());
    let file = tokio::fs::File::open(path).await.map_err(unreadable)?;
    let metadata = file.metadata().await.map_err(unreadable)?;
    ensure!(metadata.is_file(), "{} is not a file", path.display());
    let bar = progress_bar("Sending {wide_bar} {bytes}/{total_bytes}");
    bar.set_length(metadata.len());
    let chunks =
        ReaderStream::with_capacity(file, CHUNK_BYTES).inspect_ok(move |chunk| bar.inc(chunk.len() as u64));
    let request = request.header(CONTENT_LENGTH, metadata.len()).timeout(TRANSFER_TIMEOUT);
    Ok(request.body(Body::wrap_stream(chunks)))
}
