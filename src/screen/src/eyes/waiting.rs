//! Waits for the first screen to hold still, or to show or lose some text.

use std::time::Duration;

use base::clock::Timestamp;
use base::evidence::Audience;
use capture::CaptureError;
use capture::change::{LumaGrid, is_notable};
use protocol::Rect;

use super::{Eyes, EyesError, FrameSample};

const POLL_INTERVAL: Duration = Duration::from_millis(80);
/// This is measured between frames and not by the clock, so that lagging capture is waited for.
const SETTLE_TIME: Duration = Duration::from_millis(600);

impl Eyes {
    /// Returns the latest sample, and whether nothing notable had changed for a while by then.
    pub async fn until_settled(
        &self,
        ignored: &[Rect],
        timeout: Duration,
    ) -> Result<(Option<FrameSample>, bool), CaptureError> {
        let began = Timestamp::now();
        let mut still: Option<(LumaGrid, Timestamp)> = None;
        loop {
            // A mode change passes through states in which there is no frame.
            let sample = self.sample(None).await.or_else(ignore_no_frames)?;
            let mut is_settled = false;
            still = sample.as_ref().map(|FrameSample { latest, grid }| {
                let unchanged =
                    still.take().filter(|(earlier, _)| !earlier.diff(grid, ignored).iter().any(is_notable));
                let (grid, since) = unchanged.unwrap_or_else(|| (grid.clone(), latest.frame.at.max(began)));
                is_settled = latest.frame.at - since >= SETTLE_TIME;
                (grid, since)
            });
            if is_settled || began.elapsed() >= timeout {
                return Ok((sample, is_settled));
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// Returns whether something in `area` came to differ from `grid` within the timeout.
    pub async fn until_changed(
        &self,
        grid: &LumaGrid,
        area: Rect,
        timeout: Duration,
    ) -> Result<bool, CaptureError> {
        let began = Timestamp::now();
        while began.elapsed() < timeout {
            tokio::time::sleep(POLL_INTERVAL).await;
            let changes = self.sample(None).await?.map(|now| grid.diff(&now.grid, &[])).unwrap_or_default();
            if changes.iter().any(|change| change.intersects(area)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Returns whether `wanted` accepted the screen's text in time. The text is reread only after a change.
    pub async fn until_text(
        &self,
        wanted: impl Fn(&str) -> bool,
        audience: Audience,
        timeout: Duration,
    ) -> Result<bool, EyesError> {
        let began = Timestamp::now();
        let mut read = None::<LumaGrid>;
        loop {
            if let Some(sample) = self.sample(None).await.or_else(ignore_no_frames)?
                && read.as_ref().is_none_or(|read| !read.diff(&sample.grid, &[]).is_empty())
            {
                if wanted(&self.read_whole(&sample.latest, audience).await?.0.text()) {
                    return Ok(true);
                }
                read = Some(sample.grid);
            }
            if began.elapsed() >= timeout {
                return Ok(false);
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}

fn ignore_no_frames(error: CaptureError) -> Result<Option<FrameSample>, CaptureError> {
    if let CaptureError::NoFrames(_) = error { Ok(None) } else { Err(error) }
}
