//! Waiting for the first screen to hold still, or to show or lose some text.

use std::time::Duration;

use base::clock::Timestamp;
use capture::ReplayError;
use capture::change::{Sketch, is_notable};
use protocol::Rect;

use super::{Eyes, EyesError, Glance};

const LOOK_EVERY: Duration = Duration::from_millis(80);
/// Measured between frames and not by the clock, so that capture which lags is waited for.
const STILL_FOR: Duration = Duration::from_millis(600);

impl Eyes {
    /// The latest glance, and whether nothing notable had changed for a while by then.
    pub async fn until_settled(
        &self,
        ignored: &[Rect],
        patience: Duration,
    ) -> Result<(Option<Glance>, bool), ReplayError> {
        let began = Timestamp::now();
        let mut still: Option<(Sketch, Timestamp)> = None;
        loop {
            // A mode change passes through states in which there is no picture.
            let glance = self.glance(None).await.or_else(without_picture)?;
            let mut is_settled = false;
            still = glance.as_ref().map(|Glance { present, sketch }| {
                let unchanged = still
                    .take()
                    .filter(|(earlier, _)| !earlier.changes(sketch, ignored).iter().any(is_notable));
                let (sketch, since) =
                    unchanged.unwrap_or_else(|| (sketch.clone(), present.frame.at.max(began)));
                is_settled = present.frame.at - since >= STILL_FOR;
                (sketch, since)
            });
            if is_settled || began.elapsed() >= patience {
                return Ok((glance, is_settled));
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    /// Whether something at `place` came to differ from `sketch`.
    pub async fn until_changed(
        &self,
        sketch: &Sketch,
        place: Rect,
        patience: Duration,
    ) -> Result<bool, ReplayError> {
        let began = Timestamp::now();
        while began.elapsed() < patience {
            tokio::time::sleep(LOOK_EVERY).await;
            let changes =
                self.glance(None).await?.map(|now| sketch.changes(&now.sketch, &[])).unwrap_or_default();
            if changes.iter().any(|change| change.touches(place)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether `wanted` came to hold of the screen's text, which is read again only after a change.
    pub async fn until_text(
        &self,
        wanted: impl Fn(&str) -> bool,
        patience: Duration,
    ) -> Result<bool, EyesError> {
        let (began, mut read) = (Timestamp::now(), None::<Sketch>);
        loop {
            if let Some(glance) = self.glance(None).await.or_else(without_picture)?
                && read.as_ref().is_none_or(|read| !read.changes(&glance.sketch, &[]).is_empty())
            {
                if wanted(&self.read_whole(&glance.present).await?.0.text()) {
                    return Ok(true);
                }
                read = Some(glance.sketch);
            }
            if began.elapsed() >= patience {
                return Ok(false);
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }
}

fn without_picture(error: ReplayError) -> Result<Option<Glance>, ReplayError> {
    if let ReplayError::NoPictures(_) = error { Ok(None) } else { Err(error) }
}
