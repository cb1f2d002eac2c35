//! Waits for the first screen to settle or to change, as an action does.

use std::time::Duration;

use base::clock::Timestamp;
use capture::CaptureError;
use protocol::Rect;
use tokio::time::{sleep, timeout};

use super::{Eyes, Stillness};

const POLL_INTERVAL: Duration = Duration::from_millis(80);
/// This is measured between frames and not by the clock, so that lagging capture is waited for.
const SETTLE_TIME: Duration = Duration::from_millis(600);

impl Eyes {
    /// Returns whether the screen came to hold still outside `ignored` in time.
    pub async fn until_settled(&self, ignored: &[Rect], limit: Duration) -> Result<bool, CaptureError> {
        let screen = self.replay.capture.named_or_first(None)?;
        let mut stillness = Stillness::new(screen, Timestamp::now(), SETTLE_TIME, None, ignored);
        self.poll(limit, || stillness.advance().last().is_some_and(|it| it.frame - it.since >= SETTLE_TIME))
            .await
    }

    /// Returns whether a frame after `since` changed something in `area` in time.
    pub async fn until_changed(
        &self,
        since: Timestamp,
        area: Rect,
        limit: Duration,
    ) -> Result<bool, CaptureError> {
        let capture = &self.replay.capture;
        let changes_area = |frame: &capture::Frame| {
            frame.meta.changes.iter().any(|it| it.mask.area(it.tile, frame.meta.mode.size).intersects(area))
        };
        self.poll(limit, || capture.frames_since(capture.first_screen(), since, changes_area).contains(&true))
            .await
    }

    pub(super) async fn poll(
        &self,
        limit: Duration,
        mut is_done: impl FnMut() -> bool,
    ) -> Result<bool, CaptureError> {
        let polling = async {
            while !is_done() {
                sleep(POLL_INTERVAL).await;
            }
        };
        let epoch = self.replay.capture.epoch()?;
        Ok(epoch.run_until_cancelled(timeout(limit, polling)).await.ok_or(CaptureError::Paused)?.is_ok())
    }
}
