//! Finding out what the watches of one screen need to know, and no more.

use std::time::Duration;

use base::clock::Timestamp;
use base::text::terms;
use capture::change::{Sketch, is_notable};

use super::Watches;
use super::rule::{Condition, Fact};
use crate::eyes::Eyes;
use crate::eyes::follower::{Follower, Sight};

const TICK: Duration = Duration::from_millis(250);
const READ_EVERY: Duration = Duration::from_millis(500);

impl Watches {
    /// Never returns.
    pub(super) async fn look_out(&self, eyes: &Eyes, screen: &str) {
        tokio::join!(
            self.follow_text(screen),
            self.follow_stillness(eyes, screen),
            self.follow_signal(screen)
        );
    }

    async fn follow_text(&self, screen: &str) {
        let is_text = |it: &Condition| matches!(it, Condition::Shows(_) | Condition::Lacks(_));
        loop {
            let mut follower =
                Follower::new(self.replay.clone(), screen, self.until_needed(screen, is_text).await);
            let mut shown = None;
            while self.needed_since(screen, is_text).is_some() {
                shown = match follower.next(READ_EVERY).await {
                    Sight::Read(reading)
                        if reading.denial.is_some() && self.replay.text.censor.list().is_strict =>
                    {
                        None
                    }
                    Sight::Read(reading) => Some((terms(&reading.page.text()), reading.frame.at)),
                    Sight::Same(until) => shown.map(|(terms, _)| (terms, until)),
                    Sight::Dark | Sight::Veiled(_) => None,
                    Sight::Failed(error) => {
                        self.note_failure(format!("screen '{screen}' could not be read: {error}"));
                        None
                    }
                };
                if let Some((terms, at)) = &shown {
                    self.tell(screen, Fact::Terms(terms), *at).await;
                }
            }
        }
    }

    async fn follow_stillness(&self, eyes: &Eyes, screen: &str) {
        let is_stillness = |it: &Condition| matches!(it, Condition::Still(_));
        loop {
            let (mut stirred, mut first) = (self.until_needed(screen, is_stillness).await, None::<Sketch>);
            while self.needed_since(screen, is_stillness).is_some() {
                match eyes.glance(Some(screen)).await {
                    Ok(Some(glance)) => {
                        // Beside the first picture and not the last, so that slow progress adds up.
                        let has_moved =
                            |first: &mut Sketch| first.changes(&glance.sketch, &[]).iter().any(is_notable);
                        if first.take_if(has_moved).is_some() {
                            stirred = glance.present.frame.at;
                        }
                        first.get_or_insert(glance.sketch);
                        self.tell(screen, Fact::StillSince(stirred), glance.present.frame.at).await;
                    }
                    _ => (stirred, first) = (Timestamp::now(), None),
                }
                tokio::time::sleep(TICK).await;
            }
        }
    }

    async fn follow_signal(&self, screen: &str) {
        loop {
            self.until_needed(screen, |it| matches!(it, Condition::NoSignal)).await;
            if let Some(is_there) = self.replay.capture.has_signal(screen) {
                self.tell(screen, Fact::Signal(is_there), Timestamp::now()).await;
            }
            tokio::time::sleep(TICK).await;
        }
    }
}
