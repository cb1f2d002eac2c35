//! Deletes a span of time from every component that stores something of the screen.

use std::sync::Arc;

use agents::tasks::TaskError;
use base::privacy::ForgetRange;
use base::store::StoreError;
use base::time_phrase::{self, TimePurpose, UnknownTimeError};
use library::recording::{ClipError, RecordingError};
use protocol::{ForgetResponse, ForgottenCounts, WallTime};

use crate::App;

#[derive(Debug, thiserror::Error)]
pub enum ForgetError {
    #[error("when: {0}")]
    BadPhrase(#[from] UnknownTimeError),
    #[error("when: that has not come yet; the box's clock says {0}")]
    Future(WallTime),
    #[error("it crashed; the service's log says why")]
    Crashed,
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Recording(#[from] RecordingError),
    #[error(transparent)]
    Clip(#[from] ClipError),
    #[error(transparent)]
    Task(#[from] TaskError),
}

impl App {
    pub async fn forget(self: &Arc<Self>, when: &str) -> Result<ForgetResponse, ForgetError> {
        let mut span = time_phrase::parse(when, &jiff::ZonedDateTime::now(), TimePurpose::Forget)?;
        let now = WallTime::now();
        if span.start > now {
            return Err(ForgetError::Future(now));
        }
        // "All" is not clamped, so that it covers what was stored while the clock was ahead.
        if span != time_phrase::ALL_TIME && span.end > now {
            span.end = now.next();
        }
        let (from, until) = (span.start, span.end.min(now));
        let range = ForgetRange { span, ring_span: self.replay.capture.span() };
        // This runs in its own task, so that a client that disconnects cannot leave it half done.
        let forgotten = tokio::spawn(Arc::clone(self).forget_range(range)).await;
        Ok(ForgetResponse { from, until, forgotten: forgotten.map_err(|_| ForgetError::Crashed)?? })
    }

    /// Each step is idempotent, so after a failure it is enough to ask again.
    async fn forget_range(self: Arc<Self>, range: ForgetRange) -> Result<ForgottenCounts, ForgetError> {
        let tasks = self.tasks.forget(&range).await?;
        let segments = self.recordings.forget(range.span.clone()).await?;
        self.eyes.forget(&range.span);
        let entries = self.timeline.forget(&range.span).await?;
        let clips = self.clips.forget(&range).await?;
        let turns = self.foreground.forget(&range, tasks.tasks).await?;
        self.store.scrub().await?;
        tracing::info!(entries, clips, segments, tasks.steps, turns, "a span was forgotten");
        Ok(ForgottenCounts { entries, clips, segments, steps: tasks.steps, turns })
    }
}
