//! Taking a span of time out of everything that holds something of the screen.

use std::sync::Arc;

use agents::tasks::TaskError;
use base::clock::{Timestamp, wall_time};
use base::privacy::Oblivion;
use base::store::StoreError;
use base::time_phrase::{self, Purpose, UnknownTime};
use library::recording::{ClipError, RecordingError};
use protocol::{Forgotten, ForgottenCounts};

use crate::Parts;

#[derive(Debug, thiserror::Error)]
pub enum ForgetError {
    #[error("when: {0}")]
    BadPhrase(#[from] UnknownTime),
    #[error("when: that has not come yet; the box's clock says {}", wall_time(*.0))]
    Future(i64),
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

impl Parts {
    pub async fn forget(self: &Arc<Self>, when: &str) -> Result<Forgotten, ForgetError> {
        let mut span = time_phrase::parse(when, &jiff::ZonedDateTime::now(), Purpose::Forget)?;
        let now = Timestamp::now().wall();
        if span.start > now {
            return Err(ForgetError::Future(now));
        }
        // What was stored while the clock was ahead is part of "all".
        if span != time_phrase::ALL_TIME && span.end > now {
            span.end = now + 1;
        }
        let (from, until) = (wall_time(span.start), wall_time(span.end.min(now)));
        let oblivion = Oblivion { span, afterglow: self.replay.capture.span() };
        // In a task of its own, so that a client which hangs up cannot leave it half done.
        let forgotten = tokio::spawn(Arc::clone(self).forget_range(oblivion)).await;
        Ok(Forgotten { from, until, forgotten: forgotten.map_err(|_| ForgetError::Crashed)?? })
    }

    /// Each step can be repeated, so after a failure it is enough to ask again.
    async fn forget_range(self: Arc<Self>, oblivion: Oblivion) -> Result<ForgottenCounts, ForgetError> {
        let tasks = self.tasks.forget(&oblivion).await?;
        let segments = self.recordings.forget(oblivion.span.clone()).await?;
        self.eyes.forget(&oblivion.span);
        let entries = self.timeline.forget(&oblivion.span).await?;
        let clips = self.clips.forget(&oblivion).await?;
        let turns = self.foreground.forget(&oblivion, tasks.results).await?;
        self.store.scrub().await?;
        tracing::info!(entries, clips, segments, tasks.steps, turns, "a span was forgotten");
        Ok(ForgottenCounts { entries, clips, segments, steps: tasks.steps, turns })
    }
}
