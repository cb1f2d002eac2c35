//! Polls one screen for what its watches need to know, and no more.

use std::time::Duration;

use base::clock::Timestamp;
use base::text::terms;
use capture::change::{LumaGrid, is_notable};
use protocol::ScreenName;

use super::Watches;
use super::rule::{Observed, WatchCondition};
use crate::eyes::Eyes;
use crate::eyes::follower::{FollowEvent, ScreenFollower};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
const READ_INTERVAL: Duration = Duration::from_millis(500);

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
        loop {
            let mut follower =
                ScreenFollower::new(self.replay.clone(), screen, self.until_needed(screen, is_text).await);
            let mut shown = None;
            while self.needed_since(screen, is_text).is_some() {
                shown = match follower.next(READ_INTERVAL).await {
                    FollowEvent::Read(text) => {
                        Some((terms(&text.page.text()), text.frame.at, text.denied_phrase.is_some()))
                    }
                    FollowEvent::Unchanged(until) => {
                        shown.map(|(terms, _, is_denied)| (terms, until, is_denied))
                    }
                    FollowEvent::NoFrames | FollowEvent::Suspended(_) => None,
                    FollowEvent::Failed(error) => {
                        self.record_failure(format!("screen '{screen}' could not be read: {error}"));
                        None
                    }
                };
                if let Some((terms, at, is_denied)) = &shown {
                    self.observe(screen, Observed::Terms(terms), *at, *is_denied).await;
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
