//! Receives an uploaded file.

use std::fmt::Display;
use std::fs::File;
use std::io;
use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use tokio::io::AsyncWriteExt;
use tokio::time::error::Elapsed;
use tokio::time::timeout;

const CHUNK_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum UploadError {
    #[error(transparent)]
    Stalled(Elapsed),
    #[error("{0}")]
    BrokeOff(String),
}

/// Writes `body` to `file`. `check` gets the bytes received so far and the next chunk, and may refuse it.
pub async fn receive<E: From<UploadError> + From<io::Error>>(
    body: impl Stream<Item = Result<Bytes, impl Display>>,
    file: File,
    mut check: impl FnMut(u64, &[u8]) -> Result<(), E>,
) -> Result<File, E> {
    let mut body = pin!(body);
    let mut file = tokio::fs::File::from_std(file);
    let mut received = 0;
    while let Some(chunk) = timeout(CHUNK_TIMEOUT, body.next()).await.map_err(UploadError::Stalled)? {
        let chunk = chunk.map_err(|error| UploadError::BrokeOff(error.to_string()))?;
        check(received, &chunk)?;
        received += chunk.len() as u64;
        file.write_all(&chunk).await?;
    }
    file.flush().await?;
    Ok(file.into_std().await)
}
