//! Runs the timeline's background work: following the screens, writing, and deleting what is old.

use std::time::Duration;

use base::blocking::run_blocking;
use base::clock::Timestamp;
use base::privacy::Redactor;
use base::store::StoreError;
use capture::CaptureError;
use capture::screen_text::{FrameText, READ_INTERVAL};
use futures_util::future::join_all;
use picture::ImageFormat;
use protocol::{ScreenName, WallTime};
use rusqlite::Connection;
use tokio_util::sync::CancellationToken;

use super::{ReadingState, Timeline, rows, semantic};
use crate::eyes::follower::{FollowEvent, ScreenFollower};

const VIDEO_READ_INTERVAL: Duration = Duration::from_secs(5);
const WRITE_INTERVAL: Duration = Duration::from_secs(30);
const MAX_PENDING_LINES: usize = 2000;
const EXPIRE_INTERVAL: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(86_400);
/// After a burst of `FRAME_BURST` frames, one frame is stored in each such interval.
const FRAME_INTERVAL: Duration = Duration::from_secs(10);
const FRAME_BURST: u32 = 6;

impl Timeline {
    /// Runs until the shutdown, and returns once everything is written.
    pub async fn run(&self, shutdown: CancellationToken) {
        let vectors = async {
            match self.embedder.as_ref().filter(|_| self.is_allowed) {
                Some(embedder) => semantic::run_indexer(&self.store, embedder).await,
                None => std::future::pending().await,
            }
        };
        shutdown.run_until_cancelled(async { tokio::join!(self.record(), self.maintain(), vectors) }).await;
        self.restart();
        if let Err(error) = self.write().await {
            tracing::error!("the end of the timeline could not be stored: {error}");
        }
    }

    async fn record(&self) {
        loop {
            let cancel = self.inner.lock().cancel.clone();
            let since = Timestamp::now();
            if self.is_recording() {
                let screens =
                    self.replay.capture.screen_names().map(|screen| self.follow(screen, since, &cancel));
                cancel.run_until_cancelled(join_all(screens)).await;
            }
            cancel.cancelled().await;
        }
    }

    async fn follow(&self, screen: &ScreenName, since: Timestamp, cancel: &CancellationToken) {
        let mut follower = ScreenFollower::new(self.replay.clone(), screen, since);
        let mut interval = READ_INTERVAL;
        let mut denied_phrase = None;
        let mut refilled_at = since;
        loop {
            let event = follower.next(interval).await;
            if matches!(event, FollowEvent::NoFrames | FollowEvent::Failed(_)) {
                self.with_buffer(cancel, |buffer| buffer.end(Some(screen)));
            }
            let state = match event {
                FollowEvent::Read(text) => {
                    let at = text.frame.at;
                    let has_new_line =
                        self.with_buffer(cancel, |it| it.observe(screen, &text, &self.companion));
                    denied_phrase.clone_from(&text.denied_phrase);
                    if has_new_line
                        && self.config().store_frames
                        && refilled_at - at < FRAME_INTERVAL * FRAME_BURST
                    {
                        refilled_at = refilled_at.max(at) + FRAME_INTERVAL;
                        self.store_frame(screen, text, cancel).await;
                    }
                    continue;
                }
                FollowEvent::Unchanged(until) => {
                    self.with_buffer(cancel, |buffer| buffer.advance_to(screen, until));
                    let is_video = self.replay.text.is_all_video(screen);
                    interval = if is_video { VIDEO_READ_INTERVAL } else { READ_INTERVAL };
                    let state = if is_video { ReadingState::BackingOff } else { ReadingState::Recording };
                    denied_phrase.clone().map_or(state, ReadingState::Denied)
                }
                FollowEvent::NoFrames => ReadingState::Recording,
                FollowEvent::Suspended(since) => {
                    self.with_buffer(cancel, |buffer| buffer.retract_since(screen, since));
                    continue;
                }
                FollowEvent::Failed(error) => ReadingState::Failed(error.to_string()),
            };
            self.update(|inner| drop(inner.screens.insert(screen.clone(), state)));
        }
    }

    /// Stores a frame unless it shows a card number or a secret, which can be masked in text but not in an image.
    async fn store_frame(
        &self,
        screen: &ScreenName,
        FrameText { frame, page, .. }: FrameText,
        cancel: &CancellationToken,
    ) {
        let at = frame.at;
        let text = page.text();
        if Redactor::text(&text) == text
            && let Ok(jpeg) =
                run_blocking(move || Ok::<_, CaptureError>(frame.to_picture()?.encode(ImageFormat::Jpeg)))
                    .await
        {
            self.with_buffer(cancel, |buffer| buffer.add_frame(screen, at, jpeg));
        }
    }

    async fn maintain(&self) {
        let mut written = None::<Timestamp>;
        let mut expired = None::<(Timestamp, u32)>;
        let mut last_config = self.config();
        loop {
            let config = self.config();
            let pending = self.inner.lock().buffer.pending_lines();
            if written.is_none_or(|at| at.elapsed() >= WRITE_INTERVAL)
                || pending > MAX_PENDING_LINES
                || config != last_config
            {
                written = Some(Timestamp::now());
                last_config = config;
                let is_due = expired.is_none_or(|(at, days)| {
                    at.elapsed() >= EXPIRE_INTERVAL || days != config.retention_days
                });
                let maintenance = async {
                    // Writing comes first, since it dates this run's lines anew if the clock has been set.
                    let stored = self.write().await;
                    if is_due {
                        let before = WallTime::now() - config.retention_days * DAY;
                        self.delete_in_batches(move |db| rows::expire(db, before)).await?;
                        expired = Some((Timestamp::now(), config.retention_days));
                    }
                    stored?;
                    self.delete_in_batches(move |db| rows::trim(db, config.max_bytes)).await
                };
                self.update_health(maintenance.await.err().as_ref());
            }
            tokio::time::sleep(READ_INTERVAL).await;
        }
    }

    /// Calls `batch` until it deletes nothing, each time in a transaction, so that others get their turn.
    pub(super) async fn delete_in_batches(
        &self,
        batch: impl Fn(&Connection) -> rusqlite::Result<usize> + Clone + Send + 'static,
    ) -> Result<usize, StoreError> {
        let mut total = 0;
        loop {
            let batch = batch.clone();
            let (deleted, totals) =
                self.store.transact(move |db| Ok((batch(db)?, rows::totals(db)?))).await?;
            self.inner.lock().totals = totals;
            if deleted == 0 {
                return Ok(total);
            }
            total += deleted;
        }
    }
}
