//! Waits for a text on the first screen, for a caller that sends input meanwhile and must stop in time.

use std::time::Duration;

use base::clock::Timestamp;
use base::evidence::Audience;
use capture::Screen;
use protocol::WaitMatch;

use super::probe::{POLL_INTERVAL, TextProbe};
use crate::eyes::{Eyes, EyesError};
use crate::matcher::TextMatcher;

pub struct TextWait<'a> {
    screen: &'a Screen,
    probe: TextProbe<'a>,
}

impl<'a> TextWait<'a> {
    /// What the screen shows now counts, but not what it showed before it lost its signal.
    pub fn new(eyes: &'a Eyes, matcher: &'a TextMatcher, audience: Audience) -> Result<Self, EyesError> {
        if !eyes.is_enabled {
            return Err(EyesError::Disabled);
        }
        let text = &eyes.replay.text;
        // Nothing is read during a pause.
        text.capture.epoch()?;
        let screen = text.capture.named_or_first(None)?;
        let since = newest_frame(screen).unwrap_or_else(Timestamp::now);
        let probe = TextProbe::new(screen, &text.deny_list, audience, matcher, None, since);
        Ok(Self { screen, probe })
    }

    /// Returns once the text has appeared. This is cancel-safe.
    pub async fn found(&mut self) -> WaitMatch {
        loop {
            if let Some(found) = self.next(POLL_INTERVAL).await {
                return found;
            }
        }
    }

    /// Returns whether the text has appeared by the newest frame, whose reading may take up to `timeout`.
    pub async fn check(&mut self, timeout: Duration) -> Option<WaitMatch> {
        let stream = &self.screen.text;
        let _ = tokio::time::timeout(timeout, stream.until_read(newest_frame(self.screen)?)).await;
        let read_until = stream.read_until();
        loop {
            let found = self.next(Duration::ZERO).await;
            if found.is_some() || self.probe.reached() >= read_until {
                return found;
            }
        }
    }

    async fn next(&mut self, timeout: Duration) -> Option<WaitMatch> {
        self.probe.next(timeout).await.into_iter().find(|it| it.is_present).map(WaitMatch::from)
    }
}

fn newest_frame(screen: &Screen) -> Option<Timestamp> {
    screen.times().filter(|_| screen.has_signal() == Some(true)).map(|(_, newest)| newest)
}
