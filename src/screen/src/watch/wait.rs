//! Waits for a condition once, and says what the screen showed if it was not met.

use std::time::Duration;

use base::clock::Timestamp;
use base::evidence::Audience;
use base::privacy::Redactor;
use capture::CaptureError;
use picture::ImageFormat;
use protocol::{Seconds, WaitFailure, WaitMatch};

use super::probe::Probe;
use super::spec::WatchSpec;
use super::{WatchError, Watches, start_of};
use crate::eyes::encode;

impl Watches {
    /// Returns as soon as the condition holds, which may be at once, or with `None` after `timeout`.
    pub async fn wait(
        &self,
        spec: WatchSpec,
        audience: Audience,
        timeout: Duration,
    ) -> Result<Option<WaitMatch>, WatchError> {
        let since = start_of(&spec);
        let _slot = self.wait_slots.try_acquire().map_err(|_| WatchError::Busy)?;
        let (spec, condition) = self.validate(spec).await?;
        let screen = spec.screen.unwrap_or_default();
        let mut probe = Probe::new(&self.eyes.replay.text, &screen, &condition, since, audience)?;
        let waiting = async {
            loop {
                if let Some(found) =
                    probe.next().await.into_iter().find(|it| it.is_present != condition.is_absence)
                {
                    return found.into();
                }
            }
        };
        Ok(tokio::time::timeout(timeout, waiting).await.ok())
    }

    /// Describes the screen at the end of a wait that began at `began`.
    pub async fn describe_failure(
        &self,
        screen: Option<&str>,
        began: Timestamp,
        format: ImageFormat,
        audience: Audience,
    ) -> WaitFailure {
        let replay = &self.eyes.replay;
        let describe = async {
            let screen = replay.capture.named_or_first(screen)?;
            let latest = replay
                .text
                .latest_frame(Some(&screen.name))?
                .ok_or_else(|| CaptureError::no_frames(screen, &screen.state()))?;
            replay.text.deny_list.may_show(audience, &latest.deny_check).await?;
            let unread = screen
                .text
                .transcript(&(began..latest.index.at))
                .unread()
                .iter()
                .map(|it| it.end - it.start)
                .sum();
            let (page, _) = latest.read().await?;
            Ok::<_, CaptureError>(WaitFailure::Shown {
                screen_text: Redactor::text(&page.text()),
                image_url: replay.cache_image(&latest, encode(&latest, format).await?),
                unread: Seconds(unread),
            })
        };
        describe.await.unwrap_or_else(|error| WaitFailure::NotShown { no_picture: error.to_string() })
    }
}
