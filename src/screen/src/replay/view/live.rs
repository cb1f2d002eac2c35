//! Serves the latest frame to a live viewer. A still screen costs next to nothing.

use std::time::Duration;

use base::evidence::Audience;
use capture::{CaptureError, CaptureState, PinnedFrames};
use picture::{EncodedImage, ImageFormat};
use protocol::Seconds;
use tokio::time::{sleep, timeout};

use crate::replay::Replay;

/// This interval also bounds what one viewer costs.
const POLL_INTERVAL: Duration = Duration::from_millis(40);
/// The index misses faint changes, so a frame is sent this often anyway.
const MAX_WAIT: Duration = Duration::from_secs(2);
/// A time has been rounded by as much as this on its way to the viewer and back.
const ROUNDING_TOLERANCE: Duration = Duration::from_millis(1);
/// Scaling a frame by a factor nearer to one costs more than it saves.
const RESIZE_THRESHOLD: f64 = 0.8;

impl Replay {
    /// Returns a JPEG and its media time. Given a media time in `after`, first waits for a later change.
    pub async fn live(
        &self,
        name: Option<&str>,
        after: Option<Duration>,
        width: Option<u32>,
        audience: Audience,
    ) -> Result<(EncodedImage, Seconds), CaptureError> {
        let screen = self.capture.named_or_first(name)?;
        if let Some(after) = after {
            let change = async {
                sleep(POLL_INTERVAL).await;
                while !screen.changed_since(after.saturating_add(ROUNDING_TOLERANCE), MAX_WAIT) {
                    sleep(POLL_INTERVAL).await;
                }
            };
            let _ = timeout(MAX_WAIT, change).await;
        }
        match screen.state() {
            CaptureState::Live => {}
            CaptureState::Paused => return Err(CaptureError::Paused),
            state => return Err(CaptureError::no_frames(screen, &state)),
        }
        let last = |pinned: &PinnedFrames| Some(pinned.last_number());
        self.with_picture(name, Duration::ZERO, audience, last, move |mut picture, pinned, number| {
            let size = picture.size();
            let scale = width.map_or(1.0, |width| f64::from(width) / f64::from(size.width));
            if scale < RESIZE_THRESHOLD {
                picture = picture.resized(size.to_rect(), size.scaled(scale));
            }
            (picture.encode(ImageFormat::Jpeg), Seconds(pinned.frame(number).media_time))
        })
        .await
    }
}
