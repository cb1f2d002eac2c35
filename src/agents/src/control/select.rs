//! Presses the arrow keys that the [`navigator`](super::navigator) asks for, and shows it what they did.

use std::time::Duration;

use base::clock::Timestamp;
use base::evidence::Audience;
use capture::CaptureError;
use screen::eyes::Look;
use screen::matcher::TextMatcher;
use tokio::time::sleep;

use super::navigator::{MenuError, Navigator, Position, Step};
use super::{Control, ControlError};

/// A menu that shows no move within this time has ignored the key. It is measured by the frames, so that lagging
/// capture is waited for, up to the timeout.
const RESPONSE_TIME: Duration = Duration::from_secs(1);
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(10);
const LOOK_INTERVAL: Duration = Duration::from_millis(50);

impl Control {
    /// Returns the position in which the named item is selected.
    pub(super) async fn select(
        &self,
        name: TextMatcher,
        start: &Look,
        audience: Audience,
    ) -> Result<Result<Position, MenuError>, ControlError> {
        let mut navigator = Navigator::new(name);
        let mut latest = None;
        loop {
            let look = latest.as_ref().unwrap_or(start);
            // Otherwise the outcome would tell what a denied screen shows.
            let verdict = self.eyes.replay.text.deny_list.may_show(audience, &look.latest.deny_check).await;
            verdict.map_err(CaptureError::from)?;
            let position = Position::of(&look.view.page);
            match navigator.step(&look.view.page) {
                Step::Done(outcome) => return Ok(outcome),
                Step::Press(arrow) => {
                    self.hid.send_keys(self.hid.encode_chords(&[arrow.key().into()])?).await?
                }
            }
            let Some(next) = self.look_once_moved(&position).await? else {
                return Ok(Err(MenuError::MenuGone));
            };
            latest = Some(next);
        }
    }

    /// A new position counts when two looks agree, since one may catch the menu half drawn.
    async fn look_once_moved(&self, from: &Position) -> Result<Option<Look>, ControlError> {
        let pressed_at = Timestamp::now();
        let mut last = None;
        loop {
            sleep(LOOK_INTERVAL).await;
            let Some(look) = self.look_if_any().await? else { return Ok(None) };
            let position = Position::of(&look.view.page);
            let has_moved = position.is_seen() && position != *from && last.as_ref() == Some(&position);
            let is_overdue = look.latest.frame.at >= pressed_at + RESPONSE_TIME
                && (position == *from || last.as_ref() == Some(&position));
            if has_moved || is_overdue || pressed_at.elapsed() >= RESPONSE_TIMEOUT {
                return Ok(Some(look));
            }
            last = Some(position);
        }
    }
}
