//! Limits how many clips are sent at once, since each stays in memory until its client has read it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use protocol::Omission;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::error::ApiError;
use crate::output;

/// Clients that do not read must not take the whole memory budget.
const MAX_CLIPS: usize = 2;
const PERMIT_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct ClipLimit(Arc<Semaphore>);

impl Default for ClipLimit {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MAX_CLIPS)))
    }
}

impl ClipLimit {
    /// Waits for a permit before it makes the clip. The response body holds the permit.
    pub async fn send(
        &self,
        clip: impl Future<Output = Result<(Bytes, Vec<Omission>), ApiError>>,
    ) -> Result<Response, ApiError> {
        let busy = || ApiError::busy(format!("{MAX_CLIPS} clips are already being sent"));
        let permit = timeout(PERMIT_TIMEOUT, Arc::clone(&self.0).acquire_owned()).await;
        let permit = permit.ok().and_then(Result::ok).ok_or_else(busy)?;
        let (clip, left_out) = clip.await?;
        let length = clip.len();
        // The server may copy each chunk, so the clip does not go as one.
        let chunks = (0..length).step_by(output::CLIP_CHUNK_BYTES).map(move |start| {
            let _held_by_the_body = &permit;
            Ok::<_, Infallible>(clip.slice(start..length.min(start + output::CLIP_CHUNK_BYTES)))
        });
        let header = (!left_out.is_empty()).then(|| [(Omission::HEADER, ascii_json(&left_out))]);
        Ok((header, output::mp4(length as u64, Body::from_stream(stream::iter(chunks)))).into_response())
    }
}

/// Escapes all that a header cannot hold.
fn ascii_json(left_out: &[Omission]) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ b' '..=b'~') => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    serde_json::json!(left_out).to_string().encode_utf16().map(escape).collect()
}
