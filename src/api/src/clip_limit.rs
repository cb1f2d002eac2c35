//! Limits how many clips are sent at once, since each stays in memory until its client has read it.

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::response::Response;
use futures_util::StreamExt;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::error::ApiError;
use crate::output;

/// Each clip may be as large as a ring.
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
        clip: impl Future<Output = Result<File, ApiError>>,
    ) -> Result<Response, ApiError> {
        let busy = || ApiError::busy(format!("{MAX_CLIPS} clips are already being sent"));
        let permit = timeout(PERMIT_TIMEOUT, Arc::clone(&self.0).acquire_owned()).await;
        let permit = permit.ok().and_then(Result::ok).ok_or_else(busy)?;
        let (head, body) = output::video(clip.await?)?.into_parts();
        let body = body.into_data_stream().inspect(move |_| {
            let _held_by_the_body = &permit;
        });
        Ok(Response::from_parts(head, Body::from_stream(body)))
    }
}
