//! The present picture, for someone who is watching. A still screen costs next to nothing.

use std::time::Duration;

use base::picture::{Encoded, Format};
use capture::{Footage, ReplayError, ScreenState};
use protocol::Seconds;
use tokio::time::{sleep, timeout};

use crate::replay::Replay;

/// Also bounds what one viewer costs.
const LOOK_INTERVAL: Duration = Duration::from_millis(40);
/// The index misses faint changes, so a picture is sent this often anyway.
const LONGEST_WAIT: Duration = Duration::from_secs(2);
/// A time has been rounded by as much as this on its way to the viewer and back.
const ROUNDING: Duration = Duration::from_millis(1);
/// Reducing a picture by less costs more than it saves.
const WORTH_REDUCING: f64 = 0.8;

impl Replay {
    /// A JPEG and its time on the reel. With `after`, such a time, it first waits for a change.
    pub async fn live(
        &self,
        name: Option<&str>,
        after: Option<Duration>,
        width: Option<u32>,
    ) -> Result<(Encoded, Seconds), ReplayError> {
        let screen = self.capture.named_or_first(name)?;
        if let Some(after) = after {
            let change = async {
                sleep(LOOK_INTERVAL).await;
                while !screen.changed_since(after.saturating_add(ROUNDING), LONGEST_WAIT) {
                    sleep(LOOK_INTERVAL).await;
                }
            };
            let _ = timeout(LONGEST_WAIT, change).await;
        }
        match screen.state() {
            ScreenState::Live => {}
            ScreenState::Paused => return Err(ReplayError::Paused),
            state => return Err(ReplayError::NoPictures(format!("screen '{}' is {state}", screen.name))),
        }
        let last = |footage: &Footage| Some(footage.last_number());
        self.with_picture(name, Duration::ZERO, last, move |mut picture, footage, number| {
            let size = picture.size();
            let scale = width.map_or(1.0, |width| f64::from(width) / f64::from(size.width));
            if scale < WORTH_REDUCING {
                picture = picture.resized(size.whole(), size.scaled(scale));
            }
            (picture.encode(Format::Jpeg), Seconds(footage.frame(number).reel))
        })
        .await
    }
}
