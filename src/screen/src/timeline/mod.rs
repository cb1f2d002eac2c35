//! The timeline: each line of text that was on a screen, with the span for which it was there.
//!
//! Going in: the [`keeper`] follows each screen, a [`tracker`] turns its pages into spans, and the
//! [`journal`] writes them as [`rows`]. Coming out: a [`query`] is answered by [`find`] and by
//! [`meaning`], and told in [`stages`].
//!
//! Invariants:
//! - Nothing is noted from a page before the deny list has passed that whole page.
//! - A search sees all that has been read. A crash loses at most the last half minute.

mod find;
mod journal;
mod keeper;
mod meaning;
mod query;
pub mod rows;
mod stages;
#[cfg(test)]
mod tests;
mod tracker;
mod windows;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use base::config::Config;
use base::events::Events;
use base::picture::{Encoded, Format};
use base::store::{Store, StoreError};
use base::{config, disk};
use journal::Journal;
use models::Embedder;
use parking_lot::Mutex;
use protocol::Event;
use rows::Totals;
use serde::Serialize;
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use crate::companion_link::Companion;
use crate::eyes::Eyes;
use crate::replay::Replay;

/// Left free for what the user has asked to be stored.
const SPARE_BYTES: u64 = 64 << 20;
const DISK_FULL: &str =
    "The disk is full, so the timeline has paused. It goes on by itself once there is room.";

/// In order of what most needs saying.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    Recording,
    /// During full-screen video.
    BackingOff,
    /// With the phrase.
    Denied(String),
    Failed(String),
    DiskFull,
    Paused,
    Off,
    Disabled,
}

impl State {
    fn name(&self) -> &'static str {
        match self {
            Self::Recording => "recording",
            Self::BackingOff => "backing_off",
            Self::Denied(_) => "denied",
            Self::Failed(_) => "failed",
            Self::DiskFull => "disk_full",
            Self::Paused => "paused",
            Self::Off => "off",
            Self::Disabled => "disabled",
        }
    }
}

#[derive(Debug, Serialize, ToSchema)]
pub struct TimelineStatus {
    /// `recording`, `backing_off`, `denied`, `failed`, `disk_full`, `paused`, `off`, or `disabled` by a kill switch.
    state: &'static str,
    entries: i64,
    /// An estimate.
    bytes: i64,
    max_bytes: i64,
    retention_days: u32,
    store_frames: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

pub struct Timeline {
    /// By the kill switches.
    pub is_allowed: bool,
    replay: Arc<Replay>,
    companion: Arc<Companion>,
    store: Store,
    embedder: Option<Arc<Embedder>>,
    events: Events,
    data_dir: PathBuf,
    shared: Mutex<Shared>,
    /// Keeps the batches in order.
    writing: tokio::sync::Mutex<()>,
}

struct Shared {
    config: config::Timeline,
    journal: Journal,
    /// One unbroken stretch of following. Nothing that was read in an earlier one is noted.
    stint: CancellationToken,
    screens: BTreeMap<String, State>,
    /// Why nothing can be written, if so.
    trouble: Option<State>,
    totals: Totals,
}

impl Timeline {
    pub async fn load(
        config: &Config,
        eyes: &Eyes,
        store: Store,
        embedder: Option<Arc<Embedder>>,
        events: Events,
    ) -> Result<Self, StoreError> {
        store.write_or_owe(rows::recover).await?;
        let (last_id, totals) = store.transact(|db| Ok((rows::last_id(db)?, rows::totals(db)?))).await?;
        let (stint, screens, trouble) = Default::default();
        let shared = Shared {
            config: config.timeline,
            journal: Journal::new(last_id),
            stint,
            screens,
            trouble,
            totals,
        };
        let (is_allowed, data_dir) = (config.eyes.history, config.data_dir.clone());
        Ok(Self {
            is_allowed,
            replay: Arc::clone(&eyes.replay),
            companion: Arc::clone(&eyes.companion),
            store,
            embedder,
            events,
            data_dir,
            shared: shared.into(),
            writing: ().into(),
        })
    }

    pub fn configure(&self, config: config::Timeline) {
        if self.change(|shared| std::mem::replace(&mut shared.config, config)).enabled != config.enabled {
            self.interrupt();
        }
    }

    /// Deletes every line that was visible at some time within `span`, and gives their number.
    pub async fn forget(&self, span: &Range<i64>) -> Result<usize, StoreError> {
        let span = span.clone();
        self.interrupt();
        // On a full disk this may fail, and deleting still succeed.
        if self.write().await.is_err() {
            self.shared.lock().journal.discard();
        }
        self.delete(move |db| rows::forget(db, &span)).await
    }

    pub async fn frame(&self, id: i64) -> Result<Option<Encoded>, StoreError> {
        let jpeg = self.store.transact(move |db| rows::frame(db, id)).await?.filter(|_| self.is_allowed);
        Ok(jpeg.map(|bytes| Encoded { format: Format::Jpeg, bytes: bytes.into() }))
    }

    pub fn status(&self) -> TimelineStatus {
        let shared = self.shared.lock();
        let (state, config::Timeline { retention_days, store_frames, max_bytes, .. }) =
            (self.state(&shared), shared.config);
        let error = match &state {
            State::Failed(error) => Some(error.clone()),
            State::DiskFull => Some(DISK_FULL.into()),
            _ => None,
        };
        let Totals { texts: entries, bytes } = shared.totals;
        TimelineStatus { state: state.name(), entries, bytes, max_bytes, retention_days, store_frames, error }
    }

    /// It is on, or has something stored.
    pub fn is_in_use(&self) -> bool {
        let shared = self.shared.lock();
        shared.config.enabled || shared.totals.texts > 0 || shared.journal.waiting() > 0
    }

    /// The phrase for which a screen is not being recorded just now.
    pub fn denial(&self) -> Option<String> {
        if let State::Denied(phrase) = self.state(&self.shared.lock()) { Some(phrase) } else { None }
    }

    fn config(&self) -> config::Timeline {
        self.shared.lock().config
    }

    fn state(&self, shared: &Shared) -> State {
        let switches = [
            (!self.is_allowed, State::Disabled),
            (!shared.config.enabled, State::Off),
            (self.replay.capture.is_paused(), State::Paused),
        ];
        let switched = switches.into_iter().filter_map(|(is_so, state)| is_so.then_some(state));
        switched
            .chain(shared.trouble.clone())
            .chain(shared.screens.values().cloned())
            .max()
            .unwrap_or(State::Recording)
    }

    fn is_recording(&self) -> bool {
        let shared = self.shared.lock();
        self.is_allowed && shared.config.enabled && shared.trouble.is_none()
    }

    /// Tells listeners if the state is then another.
    fn change<T>(&self, change: impl FnOnce(&mut Shared) -> T) -> T {
        let mut shared = self.shared.lock();
        let (before, outcome) = (self.state(&shared).name(), change(&mut shared));
        let state = self.state(&shared).name();
        if state != before {
            self.events.publish(Event::Timeline { state });
        }
        outcome
    }

    /// Ends every span. If it is still to record, it begins afresh.
    fn interrupt(&self) {
        self.change(|shared| {
            std::mem::take(&mut shared.stint).cancel();
            shared.journal.end(None);
            shared.screens.clear();
        });
    }

    fn while_in<T: Default>(&self, stint: &CancellationToken, note: impl FnOnce(&mut Journal) -> T) -> T {
        let mut shared = self.shared.lock();
        if stint.is_cancelled() { T::default() } else { note(&mut shared.journal) }
    }

    async fn write(&self) -> Result<(), StoreError> {
        let _writing = self.writing.lock().await;
        let Some((batch, epoch)) = self.shared.lock().journal.take() else { return Ok(()) };
        let copy = batch.clone();
        let written = self.store.transact(move |db| Ok((copy.write(db, epoch)?, rows::totals(db)?))).await;
        let mut shared = self.shared.lock();
        let (epoch, totals) = written.inspect_err(|_| shared.journal.put_back(batch))?;
        shared.journal.written(epoch);
        shared.totals = totals;
        Ok(())
    }

    fn note_health(&self, error: Option<&StoreError>) {
        let is_short = disk::free_bytes(&self.data_dir).is_ok_and(|free| free < SPARE_BYTES);
        let trouble = match error {
            Some(error) if !error.is_disk_full() => Some(State::Failed(error.to_string())),
            _ => (is_short || error.is_some()).then_some(State::DiskFull),
        };
        if self.change(|shared| std::mem::replace(&mut shared.trouble, trouble.clone())) != trouble {
            self.interrupt();
            if let TimelineStatus { error: Some(error), .. } = self.status() {
                tracing::warn!("the timeline is not recording: {error}");
            }
        }
    }
}
