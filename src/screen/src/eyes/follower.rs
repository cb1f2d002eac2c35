//! Reading one screen as its ring fills, brief states included.

use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use capture::ReplayError;
use capture::screen_text::{Cursor, Pass, Reading};

use crate::replay::Replay;

#[expect(clippy::large_enum_variant, reason = "there is one at a time")]
pub enum Sight {
    Read(Reading),
    /// Nothing has changed since the last reading, up to the frame of this time.
    Same(Timestamp),
    /// There is no picture, or capture is paused. The next reading owes nothing to the last.
    Dark,
    /// The same, and what was read of the frames from this time on must not be kept.
    Veiled(Timestamp),
    Failed(ReplayError),
}

pub struct Follower {
    replay: Arc<Replay>,
    screen: String,
    cursor: Cursor,
    pass: Option<Pass>,
    last_pass: Option<Timestamp>,
    /// The start of the latest veil that has been told.
    veiled: Option<Timestamp>,
}

impl Follower {
    /// It reads nothing from before `since`.
    pub fn new(replay: Arc<Replay>, screen: &str, since: Timestamp) -> Self {
        let veiled = replay.capture.veils(screen).first().map(|veil| veil.start);
        Self {
            replay,
            screen: screen.into(),
            cursor: Cursor::From(since),
            pass: None,
            last_pass: None,
            veiled,
        }
    }

    /// It looks at the ring once in each `step`. Not safe to cancel.
    pub async fn next(&mut self, step: Duration) -> Sight {
        let (Cursor::From(reached) | Cursor::After(reached)) = self.cursor;
        let sight = self.look(step).await.unwrap_or_else(|error| match error {
            ReplayError::Paused => Sight::Dark,
            error => Sight::Failed(error),
        });
        let veils = self.replay.capture.veils(&self.screen);
        if let Some(first) = veils.iter().rfind(|veil| Some(veil.start) > self.veiled) {
            // The pass in hand may hold frames that the ring has dropped.
            (self.pass, self.cursor, self.veiled) = (None, Cursor::From(reached), Some(veils[0].start));
            return Sight::Veiled(first.start);
        }
        match (&sight, self.cursor) {
            (Sight::Dark, Cursor::After(last)) => self.cursor = Cursor::From(last + Duration::from_nanos(1)),
            (Sight::Failed(_), _) => self.cursor = Cursor::From(Timestamp::now()),
            _ => {}
        }
        sight
    }

    async fn look(&mut self, step: Duration) -> Result<Sight, ReplayError> {
        loop {
            if let Some(mut pass) = self.pass.take() {
                let reading = pass.next().await?;
                let reached = pass.reached();
                self.cursor = Cursor::After(reached);
                self.pass = reading.is_some().then_some(pass);
                return Ok(reading.map_or(Sight::Same(reached), Sight::Read));
            }
            tokio::time::sleep(self.last_pass.map_or(Duration::ZERO, |last| last + step - Timestamp::now()))
                .await;
            self.last_pass = Some(Timestamp::now());
            self.pass = self.replay.text.pass(&self.screen, self.cursor, step).await?;
            if self.pass.is_none() && self.replay.capture.has_signal(&self.screen) != Some(true) {
                return Ok(Sight::Dark);
            }
        }
    }
}
