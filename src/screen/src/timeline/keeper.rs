//! The timeline's own work: following the screens, writing, and deleting what is old.

use std::time::Duration;

use base::clock::Timestamp;
use base::picture::Format;
use base::privacy::mask_cards;
use base::store::StoreError;
use capture::screen_text::{Reading, STEP};
use futures_util::future::join_all;
use rusqlite::Connection;
use tokio_util::sync::CancellationToken;

use super::{State, Timeline, meaning, rows};
use crate::eyes::follower::{Follower, Sight};
use crate::eyes::off_thread;

const STEP_IN_VIDEO: Duration = Duration::from_secs(5);
const WRITE_EVERY: Duration = Duration::from_secs(30);
const MOST_WAITING_LINES: usize = 2000;
const EXPIRE_EVERY: Duration = Duration::from_secs(3600);
const DAY: i64 = 86_400_000;
/// Of frames: one in so long, after a burst of so many.
const FRAME_EVERY: Duration = Duration::from_secs(10);
const FRAME_BURST: u32 = 6;

impl Timeline {
    /// Returns after the shutdown, once all is written.
    pub async fn run(&self, shutdown: CancellationToken) {
        let vectors = async {
            match self.embedder.as_ref().filter(|_| self.is_allowed) {
                Some(embedder) => meaning::keep_vectors(&self.store, embedder).await,
                None => std::future::pending().await,
            }
        };
        shutdown.run_until_cancelled(async { tokio::join!(self.record(), self.tend(), vectors) }).await;
        self.interrupt();
        if let Err(error) = self.write().await {
            tracing::error!("the end of the timeline could not be stored: {error}");
        }
    }

    async fn record(&self) {
        loop {
            let (stint, since) = (self.shared.lock().stint.clone(), Timestamp::now());
            if self.is_recording() {
                let screens =
                    self.replay.capture.screen_names().map(|screen| self.follow(screen, since, &stint));
                stint.run_until_cancelled(join_all(screens)).await;
            }
            stint.cancelled().await;
        }
    }

    async fn follow(&self, screen: &str, since: Timestamp, stint: &CancellationToken) {
        let (mut follower, mut step) = (Follower::new(self.replay.clone(), screen, since), STEP);
        let (mut denial, mut frames_paid_until) = (None, since);
        loop {
            let sight = follower.next(step).await;
            if matches!(sight, Sight::Dark | Sight::Failed(_)) {
                self.while_in(stint, |journal| journal.end(Some(screen)));
            }
            let state = match sight {
                Sight::Read(reading) => {
                    let (at, is_news) = (
                        reading.frame.at,
                        self.while_in(stint, |it| it.observe(screen, &reading, &self.companion)),
                    );
                    denial.clone_from(&reading.denial);
                    if is_news
                        && self.config().store_frames
                        && frames_paid_until - at < FRAME_EVERY * FRAME_BURST
                    {
                        frames_paid_until = frames_paid_until.max(at) + FRAME_EVERY;
                        self.keep_frame(screen, reading, stint).await;
                    }
                    continue;
                }
                Sight::Same(until) => {
                    self.while_in(stint, |journal| journal.reach(screen, until));
                    let is_video = self.replay.text.is_all_video(screen);
                    step = if is_video { STEP_IN_VIDEO } else { STEP };
                    let phrase = denial.clone();
                    phrase.map_or(if is_video { State::BackingOff } else { State::Recording }, State::Denied)
                }
                Sight::Dark => State::Recording,
                Sight::Veiled(since) => {
                    self.while_in(stint, |journal| journal.take_back(screen, since));
                    continue;
                }
                Sight::Failed(error) => State::Failed(error.to_string()),
            };
            self.change(|shared| drop(shared.screens.insert(screen.into(), state)));
        }
    }

    /// A card's number is masked in the text, and could not be in the picture.
    async fn keep_frame(
        &self,
        screen: &str,
        Reading { frame, page, .. }: Reading,
        stint: &CancellationToken,
    ) {
        let (at, text) = (frame.at, page.text());
        if mask_cards(&text) == text
            && let Ok(jpeg) = off_thread(move || Ok(frame.to_picture()?.encode(Format::Jpeg))).await
        {
            self.while_in(stint, |journal| journal.add_frame(screen, at, jpeg));
        }
    }

    async fn tend(&self) {
        let (mut written, mut expired) = (None::<Timestamp>, None::<(Timestamp, u32)>);
        let mut last_config = self.config();
        loop {
            let (config, waiting) = (self.config(), self.shared.lock().journal.waiting());
            if written.is_none_or(|at| at.elapsed() >= WRITE_EVERY)
                || waiting > MOST_WAITING_LINES
                || config != last_config
            {
                (written, last_config) = (Some(Timestamp::now()), config);
                let is_due = expired
                    .is_none_or(|(at, days)| at.elapsed() >= EXPIRE_EVERY || days != config.retention_days);
                let tended = async {
                    // First, since it dates this run's lines anew if the clock has been set.
                    let stored = self.write().await;
                    if is_due {
                        let before = Timestamp::now().wall() - i64::from(config.retention_days) * DAY;
                        self.delete(move |db| rows::expire(db, before)).await?;
                        expired = Some((Timestamp::now(), config.retention_days));
                    }
                    stored?;
                    self.delete(move |db| rows::trim(db, config.max_bytes)).await
                };
                let outcome = tended.await;
                self.note_health(outcome.err().as_ref());
            }
            tokio::time::sleep(STEP).await;
        }
    }

    /// Calls `batch` until it deletes nothing, each time in a transaction, so that others get their turn.
    pub(super) async fn delete(
        &self,
        batch: impl Fn(&Connection) -> rusqlite::Result<usize> + Clone + Send + 'static,
    ) -> Result<usize, StoreError> {
        let mut all = 0;
        loop {
            let batch = batch.clone();
            let (deleted, totals) =
                self.store.transact(move |db| Ok((batch(db)?, rows::totals(db)?))).await?;
            self.shared.lock().totals = totals;
            if deleted == 0 {
                return Ok(all);
            }
            all += deleted;
        }
    }
}
