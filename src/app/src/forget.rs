//! Deletes a span of time from every component that stores something of the screen.

use std::sync::Arc;

use base::privacy::ForgetRange;
use base::time_phrase::{self, TimePurpose};
use protocol::{ForgetResponse, ForgottenCounts, WallTime};

use crate::{App, AppError};

impl App {
    pub async fn forget(self: &Arc<Self>, when: &str) -> Result<ForgetResponse, AppError> {
        let mut span = time_phrase::parse(when, &jiff::ZonedDateTime::now(), TimePurpose::Forget)?;
        let now = WallTime::now();
        if span.start > now {
            return Err(AppError::FutureTime(now));
        }
        // "All" is not clamped, so that it covers what was stored while the clock was ahead.
        if span != time_phrase::ALL_TIME && span.end > now {
            span.end = now.next();
        }
        let (from, until) = (span.start, span.end.min(now));
        let range = ForgetRange { span, ring_span: self.replay.capture.span() };
        // This runs in its own task, so that a client that disconnects cannot leave it half done.
        let forgotten = tokio::spawn(Arc::clone(self).forget_range(range)).await;
        Ok(ForgetResponse { from, until, forgotten: forgotten.map_err(|_| AppError::Crashed)?? })
    }

    /// Each step is idempotent, so after a failure it is enough to ask again.
    async fn forget_range(self: Arc<Self>, range: ForgetRange) -> Result<ForgottenCounts, AppError> {
        let tasks = self.tasks.forget(&range).await?;
        let segments = self.recordings.forget(range.span.clone()).await?;
        self.eyes.forget(&range.span);
        let entries = self.timeline.forget(&range.span).await?;
        let clips = self.clips.forget(&range).await?;
        let turns = self.foreground.forget(&range, tasks.tasks).await?;
        self.store.scrub().await?;
        let states = self.backups.replaced_since(range.span.start).await?;
        let replaced = states.len();
        self.backups.discard(states).await?;
        tracing::info!(entries, clips, segments, tasks.steps, turns, "a span was forgotten");
        Ok(ForgottenCounts { entries, clips, segments, steps: tasks.steps, turns, replaced })
    }
}
