//! Reads the text of one screen as its ring fills, including what is shown only briefly.

use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use capture::CaptureError;
use capture::screen_text::{Cursor, FrameText, OcrPass};
use protocol::ScreenName;

use crate::replay::Replay;

#[expect(clippy::large_enum_variant, reason = "there is one at a time")]
pub enum FollowEvent {
    Read(FrameText),
    /// Nothing has changed since the last read, up to the frame of this time.
    Unchanged(Timestamp),
    /// There are no frames, or capture is paused. The next read does not continue the last.
    NoFrames,
    /// Capture is suspended, and what was read of the frames from this time on must not be kept.
    Suspended(Timestamp),
    Failed(CaptureError),
}

pub struct ScreenFollower {
    replay: Arc<Replay>,
    screen: ScreenName,
    cursor: Cursor,
    pass: Option<OcrPass>,
    last_pass: Option<Timestamp>,
    /// The start of the latest suspension that has been reported.
    last_suspension: Option<Timestamp>,
}

impl ScreenFollower {
    /// Creates a follower that reads nothing from before `since`.
    pub fn new(replay: Arc<Replay>, screen: &ScreenName, since: Timestamp) -> Self {
        let last_suspension = replay.capture.suspensions(screen).first().map(|suspension| suspension.start);
        let cursor = Cursor::From(since);
        Self { replay, screen: screen.clone(), cursor, pass: None, last_pass: None, last_suspension }
    }

    /// Returns the next event, polling the ring once in each `interval`. This is not cancel-safe.
    pub async fn next(&mut self, interval: Duration) -> FollowEvent {
        let (Cursor::From(reached) | Cursor::After(reached)) = self.cursor;
        let event = self.read_next(interval).await.unwrap_or_else(|error| match error {
            CaptureError::Paused => FollowEvent::NoFrames,
            error => FollowEvent::Failed(error),
        });
        let suspensions = self.replay.capture.suspensions(&self.screen);
        if let Some(first) = suspensions.iter().rfind(|span| Some(span.start) > self.last_suspension) {
            // The current pass may hold frames that the ring has dropped.
            self.pass = None;
            self.cursor = Cursor::From(reached);
            self.last_suspension = Some(suspensions[0].start);
            return FollowEvent::Suspended(first.start);
        }
        match (&event, self.cursor) {
            (FollowEvent::NoFrames, Cursor::After(last)) => {
                self.cursor = Cursor::From(last + Duration::from_nanos(1))
            }
            (FollowEvent::Failed(_), _) => self.cursor = Cursor::From(Timestamp::now()),
            _ => {}
        }
        event
    }

    async fn read_next(&mut self, interval: Duration) -> Result<FollowEvent, CaptureError> {
        loop {
            if let Some(mut pass) = self.pass.take() {
                let text = pass.next().await?;
                let reached = pass.reached();
                self.cursor = Cursor::After(reached);
                self.pass = text.is_some().then_some(pass);
                return Ok(text.map_or(FollowEvent::Unchanged(reached), FollowEvent::Read));
            }
            let delay = self.last_pass.map_or(Duration::ZERO, |last| last + interval - Timestamp::now());
            tokio::time::sleep(delay).await;
            self.last_pass = Some(Timestamp::now());
            self.pass = self.replay.text.start_pass(&self.screen, self.cursor, interval).await?;
            if self.pass.is_none() && self.replay.capture.has_signal(&self.screen) != Some(true) {
                return Ok(FollowEvent::NoFrames);
            }
        }
    }
}
