//! Polls one screen for what its watches need to know, and no more.

use std::time::Duration;

use base::clock::Timestamp;
use base::text::terms;
use capture::change::{LumaGrid, is_notable};
use protocol::ScreenName;

use super::Watches;
use super::rule::{Observed, WatchCondition};
use crate::eyes::Eyes;

const POLL_INTERVAL: Duration = Duration::from_millis(250);

impl Watches {
    /// Follows the screen's text, stillness and signal. Never returns.
    pub(super) async fn poll_screen(&self, eyes: &Eyes, screen: &ScreenName) {
        tokio::join!(
            self.follow_text(screen),
            self.follow_stillness(eyes, screen),
            self.follow_signal(screen)
        );
    }

    async fn follow_text(&self, screen: &ScreenName) {
        let is_text = |it: &WatchCondition| matches!(it, WatchCondition::Shows(_) | WatchCondition::Lacks(_));
        let Ok(stream) = self.replay.capture.screen(screen).map(|it| &it.text) else { return };
        loop {
            self.until_needed(screen, is_text).await;
            let mut follower = stream.follow();
            let mut update = follower.next().await;
            while self.needed_since(screen, is_text).is_some() {
                if let Some(shown) = &update.shown {
                    let is_denied = shown.verdict.denied_phrase().is_some();
                    self.observe(screen, Observed::Terms(&terms(&shown.page.text())), update.at, is_denied)
                        .await;
                }
                match tokio::time::timeout(POLL_INTERVAL, follower.next()).await {
                    Ok(next) => update = next,
                    Err(_) => update.at = stream.read_until(),
                }
            }
        }
    }

    async fn follow_stillness(&self, eyes: &Eyes, screen: &ScreenName) {
        let is_stillness = |it: &WatchCondition| matches!(it, WatchCondition::Still(_));
        loop {
            let mut changed_at = self.until_needed(screen, is_stillness).await;
            let mut first = None::<LumaGrid>;
            while self.needed_since(screen, is_stillness).is_some() {
                match eyes.sample(Some(screen)).await {
                    Ok(Some(sample)) => {
                        // Comparing with the first frame, not the previous one, lets slow progress add up.
                        let has_moved =
                            |first: &mut LumaGrid| first.diff(&sample.grid, &[]).iter().any(is_notable);
                        if first.take_if(has_moved).is_some() {
                            changed_at = sample.latest.frame.at;
                        }
                        first.get_or_insert(sample.grid);
                        self.observe(screen, Observed::StillSince(changed_at), sample.latest.frame.at, false)
                            .await;
                    }
                    _ => {
                        changed_at = Timestamp::now();
                        first = None;
                    }
                }
                tokio::time::sleep(POLL_INTERVAL).await;
            }
        }
    }

    async fn follow_signal(&self, screen: &ScreenName) {
        loop {
            self.until_needed(screen, |it| matches!(it, WatchCondition::NoSignal)).await;
            if let Some(has_signal) = self.replay.capture.has_signal(screen) {
                self.observe(screen, Observed::Signal(has_signal), Timestamp::now(), false).await;
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}
