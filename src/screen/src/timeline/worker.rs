//! Runs the timeline's background work: following the screens, writing, and deleting what is old.

use std::time::Duration;

use base::blocking::run_low_priority;
use base::clock::Timestamp;
use base::privacy::Redactor;
use base::store::StoreError;
use capture::stream::ShownText;
use capture::{CaptureError, Screen};
use futures_util::future::join_all;
use picture::{EncodedImage, ImageFormat};
use protocol::WallTime;
use protocol::status::OcrState;
use rusqlite::Connection;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::{ReadingState, Timeline, rows, semantic};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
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
            if self.is_allowed {
                semantic::run_indexer(&self.store, &self.embedder).await;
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
                let screens = self.replay.capture.screens().map(|screen| self.follow(screen, since, &cancel));
                cancel.run_until_cancelled(join_all(screens)).await;
            }
            cancel.cancelled().await;
        }
    }

    async fn follow(&self, screen: &Screen, since: Timestamp, cancel: &CancellationToken) {
        let mut follower = screen.text.follow();
        self.with_buffer(cancel, |buffer| buffer.begin(&screen.name, since));
        let mut barriers = self.barriers.subscribe();
        let mut refilled_at = since;
        loop {
            let update = tokio::select! {
                biased;
                update = follower.next() => update,
                _ = barriers.recv() => continue,
            };
            let has_new_line =
                self.with_buffer(cancel, |it| it.observe(&screen.name, &update, &self.companion));
            let denied_phrase = update.shown.as_ref().and_then(|shown| shown.verdict.denied_phrase());
            let state = match (denied_phrase, self.replay.text.ocr.status().state) {
                (_, OcrState::Failed { error }) => ReadingState::Failed(error),
                (Some(phrase), _) => ReadingState::Denied(phrase.into()),
                (None, _) => ReadingState::Recording,
            };
            self.update(|inner| drop(inner.screens.insert(screen.name.clone(), state)));
            if let Some(shown) = update.shown.filter(|_| has_new_line && self.config().store_frames)
                && refilled_at - update.at < FRAME_INTERVAL * FRAME_BURST
            {
                refilled_at = refilled_at.max(update.at) + FRAME_INTERVAL;
                if let Some(jpeg) = encode_frame(screen, update.at, &shown, cancel).await {
                    self.with_buffer(cancel, |it| it.add_frame(&screen.name, update.at.max(since), jpeg));
                }
            }
        }
    }

    /// Waits until all that the screens have shown so far is read and buffered. The caller bounds the wait.
    pub(super) async fn catch_up(&self) {
        let screens = self.replay.capture.screens();
        join_all(screens.filter_map(|screen| Some(screen.text.until_read(screen.times()?.1)))).await;
        let (barrier, mut passed) = mpsc::channel(1);
        drop(self.barriers.send(barrier));
        passed.recv().await;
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
            tokio::time::sleep(POLL_INTERVAL).await;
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

/// Returns `None` if the frame shows a card number or a secret, which can be masked in text but not in an image.
async fn encode_frame(
    screen: &Screen,
    at: Timestamp,
    shown: &ShownText,
    cancel: &CancellationToken,
) -> Option<EncodedImage> {
    let text = shown.page.text();
    let frame = screen.frame_at(at).filter(|_| Redactor::text(&text) == text)?;
    let cancel = cancel.clone();
    let encode =
        move || Ok::<_, CaptureError>(frame.decode(&cancel)?.to_picture()?.encode(ImageFormat::Jpeg));
    run_low_priority(encode).await.ok()?.ok()
}
