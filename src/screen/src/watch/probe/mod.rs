//! Follows one screen for the subject of one condition: [`text`], an [`image`], stillness or the signal.

mod finding;
mod image;
mod presence;
mod text;

use std::time::Duration;

use base::clock::Timestamp;
use base::evidence::Audience;
use capture::screen_text::ScreenText;
use capture::{CaptureError, MAX_FRAME_GAP, Screen};
pub use finding::Finding;
use tokio::time::sleep;

use self::image::ImageProbe;
pub use self::text::TextProbe;
use super::condition::{Condition, Subject};
use crate::eyes::Stillness;

pub const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub enum Probe<'a> {
    Text(TextProbe<'a>),
    Image(ImageProbe<'a>),
    Stillness { stillness: Stillness<'a>, length: Duration, since: Timestamp },
    Signal { screen: &'a Screen, earlier: Vec<Finding> },
}

impl<'a> Probe<'a> {
    /// Nothing from before `since` counts: it may be what the last command left on the screen.
    pub fn new(
        text: &'a ScreenText,
        screen: &str,
        condition: &'a Condition,
        since: Timestamp,
        audience: Audience,
    ) -> Result<Self, CaptureError> {
        let (screen, region) = (text.capture.screen(screen)?, condition.region);
        Ok(match &condition.subject {
            Subject::Text(matcher) => {
                Self::Text(TextProbe::new(screen, &text.deny_list, audience, matcher, region, since))
            }
            Subject::Image(file) => Self::Image(ImageProbe {
                text,
                screen,
                audience,
                file,
                region,
                next_frame: since,
                last: None,
            }),
            &Subject::Stillness(length) => Self::Stillness {
                stillness: Stillness::new(screen, since, length, region, &[]),
                length,
                since,
            },
            Subject::Signal => {
                let frames =
                    text.capture.frames_since(&screen.name, since, |it| (it.meta.at, it.meta.period));
                let gaps = frames.windows(2).filter(|pair| pair[1].0 - pair[0].0 > MAX_FRAME_GAP);
                let earlier = gaps.flat_map(|pair| {
                    let (last, period) = pair[0];
                    [Finding::new(true, last, last), Finding::new(false, last + period, last + period)]
                });
                Self::Signal { screen, earlier: earlier.collect() }
            }
        })
    }

    /// Waits a moment, and returns what has become known since the last call, oldest first.
    pub async fn next(&mut self) -> Vec<Finding> {
        match self {
            Self::Text(probe) => probe.next(POLL_INTERVAL).await,
            Self::Image(probe) => probe.next(POLL_INTERVAL).await,
            Self::Stillness { stillness, length, since } => {
                sleep(POLL_INTERVAL).await;
                let findings = stillness.advance().into_iter().filter_map(|span| {
                    let is_still = span.frame - span.since >= *length;
                    // Stillness from before a restart is not known, and its lack must not arm a watch anew.
                    (is_still || span.since > *since).then(|| Finding::new(is_still, span.frame, span.frame))
                });
                findings.collect()
            }
            Self::Signal { screen, earlier } => {
                let now = screen.has_signal().map(|has_signal| {
                    let last_frame = screen.times().map_or(Timestamp::now(), |(_, last)| last);
                    Finding::new(has_signal, last_frame, Timestamp::now())
                });
                sleep(POLL_INTERVAL).await;
                earlier.drain(..).chain(now).collect()
            }
        }
    }
}
