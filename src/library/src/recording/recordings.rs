//! The recordings as a whole: how each begins and ends, whatever fills it.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use base::clock::Timestamp;
use base::config::Config;
use base::events::EventBus;
use base::privacy::PrivacyPause;
use base::store::Store;
use capture::screen_text::ScreenText;
use devices::DeviceStatus;
use devices::audio::Microphone;
use parking_lot::Mutex;
use protocol::{Event, RecordingState, TaskId};
use rusqlite::params;
use serde::Serialize;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::RecordingError;
use super::catalog::{self, Gap, GapReason, Origin, Recording};
use super::import::MAX_IMPORTS;
use super::interval::{Interval, Millis};
use super::lookup::MAX_READERS;
use super::segment_store::{RecordingsFolder, SegmentStore};

pub(super) const MAX_RECORDINGS: usize = 500;
const MAX_NAME_CHARACTERS: usize = 200;

pub struct Recordings {
    pub quota: u64,
    pub(super) folder: RecordingsFolder,
    pub(super) segments: tokio::sync::Mutex<SegmentStore>,
    /// By id. Held while one begins, so that two cannot both be a screen's first.
    pub(super) open: tokio::sync::Mutex<HashMap<String, Arc<ActiveRecording>>>,
    pub(super) import_permits: Arc<Semaphore>,
    pub(super) reader_permits: Arc<Semaphore>,
    /// Files are imported one at a time.
    pub(super) transcode_lock: tokio::sync::Mutex<()>,
    pub(super) hdmi_audio: Option<Microphone>,
    pub(super) screen_text: Arc<ScreenText>,
    pub(super) pause: PrivacyPause,
    pub(super) store: Store,
    pub(super) events: EventBus,
    shutdown: CancellationToken,
}

/// A recording that is about to begin.
pub(super) struct RecordingSpec {
    pub name: String,
    pub origin: Origin,
    pub screen: Option<String>,
    pub task: Option<TaskId>,
    pub expected_length: Option<Millis>,
    /// Its time zero.
    pub began: Timestamp,
}

/// A recording that is still being written.
pub(super) struct ActiveRecording {
    pub id: String,
    pub spec: RecordingSpec,
    /// What must not be stored, though it has been or will be captured.
    pub withheld: Mutex<Vec<Gap>>,
    pub stop: CancellationToken,
    pub ended: CancellationToken,
}

#[derive(Serialize)]
pub struct RecordingsStatus {
    /// `idle`, `recording` or `importing`.
    state: &'static str,
    /// The ids of those that are being written.
    open: Vec<String>,
    /// Absent unless HDMI sound is configured.
    #[serde(skip_serializing_if = "Option::is_none")]
    audio: Option<DeviceStatus>,
}

impl ActiveRecording {
    pub fn now(&self) -> Millis {
        self.spec.began.elapsed().into()
    }

    /// Unix milliseconds, by the clock as it stands now.
    pub fn wall_time(&self, time: Millis) -> i64 {
        self.spec.began.to_unix_millis() + time.0
    }
}

impl Recordings {
    pub async fn open(
        config: &Config,
        screen_text: Arc<ScreenText>,
        pause: PrivacyPause,
        store: Store,
        events: EventBus,
        shutdown: CancellationToken,
    ) -> Result<Arc<Self>, RecordingError> {
        let (folder, quota) = (RecordingsFolder::new(&config.data_dir), config.recording.max_bytes);
        let recordings = Arc::new(Self {
            quota,
            segments: SegmentStore::open(folder.clone(), quota, store.clone()).await?.into(),
            folder,
            open: Default::default(),
            import_permits: Arc::new(Semaphore::new(MAX_IMPORTS)),
            reader_permits: Arc::new(Semaphore::new(MAX_READERS)),
            transcode_lock: Default::default(),
            hdmi_audio: config.recording.audio.clone().map(Microphone::hdmi),
            screen_text,
            pause,
            store,
            events,
            shutdown,
        });
        if config.recording.tasks {
            tokio::spawn(Arc::clone(&recordings).record_tasks(recordings.events.subscribe()));
        }
        Ok(recordings)
    }

    /// Returns once all of it is on disk. One that has ended stays as it is.
    pub async fn stop(&self, which: &str) -> Result<Recording, RecordingError> {
        let id = self.find(which).await?.id;
        let open = self.open.lock().await.get(&id).cloned();
        if let Some(open) = open {
            open.stop.cancel();
            open.ended.cancelled().await;
        }
        self.find(&id).await
    }

    /// With all that was learned from it.
    pub async fn delete(&self, which: &str) -> Result<Recording, RecordingError> {
        let recording = self.stop(which).await?;
        self.segments.lock().await.delete(&recording.id).await?;
        self.publish_state(&recording.id, RecordingState::Deleted);
        Ok(Recording { state: RecordingState::Deleted, ..recording })
    }

    /// Removes what was captured or imported within a span of Unix milliseconds, and all that was
    /// learned from it. Gives the number of segments and imports that went.
    pub async fn forget(&self, span: Range<i64>) -> Result<usize, RecordingError> {
        let clause = "origin = 'import' AND started >= ? AND started < ?";
        let imports = self.store.transact(move |db| catalog::recordings(db, clause, [span.start, span.end]));
        let imports = imports.await?;
        for import in &imports {
            self.delete(&import.id).await?;
        }
        for open in self.open.lock().await.values() {
            let (zero, now) = (open.wall_time(Millis::ZERO), open.now());
            let at = |wall: i64| Millis(wall.saturating_sub(zero)).clamp(Millis::ZERO, now);
            let interval = Interval { start: at(span.start), end: at(span.end) };
            open.withheld.lock().push(Gap { interval, reason: GapReason::Forgotten });
        }
        Ok(imports.len() + self.segments.lock().await.forget(span).await?)
    }

    /// After the shutdown, returns once every recording has ended.
    pub async fn drain(&self) {
        let all: Vec<_> = self.open.lock().await.values().cloned().collect();
        for open in all {
            open.ended.cancelled().await;
        }
    }

    pub async fn status(&self) -> RecordingsStatus {
        let open = self.open.lock().await;
        let state = match open.values().find(|open| open.spec.origin != Origin::Import) {
            Some(_) => "recording",
            None if open.is_empty() => "idle",
            None => "importing",
        };
        let audio = self.hdmi_audio.as_ref().map(Microphone::status);
        RecordingsStatus { state, open: open.keys().cloned().collect(), audio }
    }

    /// Stores the draft and has `fill` write it, whether or not the caller stays.
    pub(super) async fn begin<F: Future<Output = Result<(), RecordingError>> + Send>(
        self: &Arc<Self>,
        spec: RecordingSpec,
        fill: impl FnOnce(Arc<Self>, Arc<ActiveRecording>) -> F + Send + 'static,
    ) -> Result<Arc<ActiveRecording>, RecordingError> {
        let (this, (reply, registered)) = (Arc::clone(self), tokio::sync::oneshot::channel());
        tokio::spawn(async move {
            let registered = this.register(spec).await;
            let open = registered.as_ref().ok().cloned();
            let _ = reply.send(registered);
            let Some(open) = open else { return };
            let _ended = open.ended.clone().drop_guard();
            let filled = fill(Arc::clone(&this), Arc::clone(&open)).await;
            this.end(&open, filled.err().map(|error| error.to_string())).await;
        });
        registered.await.map_err(std::io::Error::other)?
    }

    async fn register(&self, spec: RecordingSpec) -> Result<Arc<ActiveRecording>, RecordingError> {
        self.evict_if_full().await?;
        let mut all = self.open.lock().await;
        let is_rival = |other: &RecordingSpec| {
            [other, &spec].iter().all(|it| it.origin == Origin::Request && it.screen == spec.screen)
        };
        if let Some(rival) = all.values().find(|open| is_rival(&open.spec)) {
            return Err(RecordingError::Running(rival.id.clone()));
        }
        let (id, stop) = (Uuid::new_v4().to_string(), self.shutdown.child_token());
        let open = Arc::new(ActiveRecording {
            id,
            spec,
            withheld: Mutex::default(),
            stop,
            ended: CancellationToken::new(),
        });
        let new = Arc::clone(&open);
        let insert = move |db: &rusqlite::Connection| {
            let RecordingSpec { name, origin, screen, task, expected_length: expected, .. } = &new.spec;
            let name: String =
                name.trim().chars().filter(|c| !c.is_control()).take(MAX_NAME_CHARACTERS).collect();
            db.execute(
                "INSERT INTO recordings (id, name, origin, screen, task_id, started, expected_ms) VALUES (?, ?, ?, ?, ?, ?, ?)",
                params![new.id, name, origin, screen, task.map(|id| id.0), new.wall_time(Millis::ZERO), expected],
            )
        };
        self.store.transact(insert).await?;
        all.insert(open.id.clone(), Arc::clone(&open));
        let is_import = open.spec.origin == Origin::Import;
        self.publish_state(
            &open.id,
            if is_import { RecordingState::Importing } else { RecordingState::Recording },
        );
        Ok(open)
    }

    /// At the limit, the oldest recording that nobody asked for, or that has no video left, gives way.
    async fn evict_if_full(&self) -> Result<(), RecordingError> {
        let all = self.list().await?;
        if all.len() < MAX_RECORDINGS {
            return Ok(());
        }
        let is_spare = |it: &&Recording| {
            it.state == RecordingState::Ended && (it.origin == Origin::Task || it.bytes == 0)
        };
        self.delete(&all.iter().rfind(is_spare).ok_or(RecordingError::TooMany)?.id).await.map(drop)
    }

    async fn end(&self, open: &ActiveRecording, note: Option<String>) {
        note.iter().for_each(|note| tracing::warn!(recording = open.id, "ended early: {note}"));
        let id = open.id.clone();
        let end = move |db: &rusqlite::Connection| {
            db.execute("UPDATE recordings SET is_open = FALSE, note = ? WHERE id = ?", params![note, id])
                .map(drop)
        };
        if let Err(error) = self.store.write_or_defer(end).await {
            tracing::error!(recording = open.id, "its end could not be stored: {error}");
        }
        self.open.lock().await.remove(&open.id);
        self.publish_state(&open.id, RecordingState::Ended);
    }

    fn publish_state(&self, id: &str, state: RecordingState) {
        tracing::info!(recording = id, ?state, "recording");
        self.events.publish(Event::Recording { id: id.into(), state });
    }
}
