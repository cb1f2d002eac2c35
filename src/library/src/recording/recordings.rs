//! Manages the life cycle of recordings, both live and imported.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use base::blocking::catch_panic;
use base::clock::Timestamp;
use base::config::Config;
use base::events::EventBus;
use base::privacy::PrivacyPause;
use base::store::Store;
use capture::screen_text::ScreenText;
use devices::audio::Microphone;
use parking_lot::Mutex;
use protocol::status::{RecordingsState, RecordingsStatus};
use protocol::{Event, GapReason, Millis, RecordingId, RecordingState, ScreenName, TaskId, WallTime};
use rusqlite::params;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::catalog::{self, Gap, Origin, Recording};
use super::folder::RecordingsFolder;
use super::interval::Interval;
use super::segment_store::{SegmentStore, remove_all};
use super::text_cache::TextCache;
use super::{RecordingError, resume};

pub(super) const MAX_RECORDINGS: usize = 500;
pub(super) const MAX_IMPORTS: usize = 4;
/// Each reader takes a thread and a decoder, so further ones wait.
const MAX_READERS: usize = 4;
/// A stop is answered after this long, even if video still waits to be read.
const STOP_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_NAME_CHARS: usize = 200;

pub struct Recordings {
    pub quota: u64,
    pub(super) folder: RecordingsFolder,
    pub(super) segments: tokio::sync::Mutex<SegmentStore>,
    /// The active recordings by id. The lock is held during registration, so that two requests cannot both
    /// start recording the same screen.
    pub(super) active: tokio::sync::Mutex<HashMap<RecordingId, Arc<ActiveRecording>>>,
    pub(super) import_permits: Arc<Semaphore>,
    pub(super) reader_permits: Arc<Semaphore>,
    /// Files are imported one at a time.
    pub(super) transcode_lock: tokio::sync::Mutex<()>,
    /// The text of one recording is read at a time.
    pub(super) text_lock: tokio::sync::Mutex<()>,
    pub(super) text_cache: TextCache,
    pub(super) hdmi_audio: Option<Microphone>,
    pub(super) screen_text: Arc<ScreenText>,
    pub(super) pause: PrivacyPause,
    pub(super) store: Store,
    pub(super) events: EventBus,
    pub(super) shutdown: CancellationToken,
}

/// Describes a recording that is about to begin.
pub(super) struct RecordingSpec {
    pub name: String,
    pub origin: Origin,
    pub screen: Option<ScreenName>,
    pub task: Option<TaskId>,
    pub expected_length: Option<Millis>,
    /// The capture time that is the recording's time zero, or at which it resumes.
    pub began: Timestamp,
    /// The stored recording that goes on, and its time at `began`.
    pub resumes: Option<(RecordingId, Millis)>,
}

/// A recording that is still being written.
pub(super) struct ActiveRecording {
    pub id: RecordingId,
    pub spec: RecordingSpec,
    /// The spans that must not be stored, although they have been or will be captured.
    pub withheld: Mutex<Vec<Gap>>,
    /// Ends the taking of frames. Those that were taken are still judged and stored.
    pub stop: CancellationToken,
    /// Stops, and also gives up on video that waits to be read.
    pub abort: CancellationToken,
    pub ended: CancellationToken,
}

impl ActiveRecording {
    pub fn now(&self) -> Millis {
        self.time_of(Timestamp::now())
    }

    pub fn time_of(&self, capture_time: Timestamp) -> Millis {
        self.offset() + Millis::from(capture_time - self.spec.began)
    }

    pub fn interval_of(&self, span: Range<Timestamp>) -> Interval {
        Interval { start: self.time_of(span.start), end: self.time_of(span.end) }
    }

    pub fn capture_time(&self, time: Millis) -> Timestamp {
        self.spec.began + (time - self.offset()).duration()
    }

    fn offset(&self) -> Millis {
        self.spec.resumes.as_ref().map_or(Millis::ZERO, |(_, time)| *time)
    }

    /// Converts a time by the wall clock as it is set now.
    pub fn wall_time(&self, time: Millis) -> WallTime {
        WallTime(self.spec.began.wall_time().0 + (time - self.offset()).0)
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
        let folder = RecordingsFolder::new(&config.data_dir);
        let quota = config.recording.max_bytes;
        let resumed = resume::settle(&store, &folder, &screen_text.capture).await?;
        let markers = resumed.iter().map(|recording| folder.resume_marker(&recording.id)).collect();
        let recordings = Arc::new(Self {
            quota,
            segments: SegmentStore::open(folder.clone(), quota, store.clone(), markers).await?.into(),
            folder,
            active: Default::default(),
            import_permits: Arc::new(Semaphore::new(MAX_IMPORTS)),
            reader_permits: Arc::new(Semaphore::new(MAX_READERS)),
            transcode_lock: Default::default(),
            text_lock: Default::default(),
            text_cache: TextCache::default(),
            hdmi_audio: config.recording.audio.clone().map(Microphone::hdmi),
            screen_text,
            pause,
            store,
            events,
            shutdown,
        });
        for recording in resumed {
            recordings.resume(recording).await?;
        }
        if config.recording.tasks {
            tokio::spawn(Arc::clone(&recordings).record_tasks(recordings.events.subscribe()));
        }
        Ok(recordings)
    }

    /// Stops a recording, and waits for a while for all of it to be on disk. One that has already ended is
    /// left unchanged.
    pub async fn stop(&self, which: &str) -> Result<Recording, RecordingError> {
        let id = self.find(which).await?.id;
        let active = self.active.lock().await.get(&id).cloned();
        if let Some(active) = active {
            active.stop.cancel();
            let _ = tokio::time::timeout(STOP_TIMEOUT, active.ended.cancelled()).await;
        }
        self.find(&id).await
    }

    /// Deletes a recording and its analysis results.
    pub async fn delete(&self, which: &str) -> Result<Recording, RecordingError> {
        let id = self.find(which).await?.id;
        let active = self.active.lock().await.get(&id).cloned();
        if let Some(active) = active {
            active.abort.cancel();
            active.ended.cancelled().await;
        }
        let recording = self.find(&id).await?;
        self.segments.lock().await.delete(&recording.id).await?;
        self.text_cache.clear();
        self.publish_state(&recording.id, RecordingState::Deleted);
        Ok(Recording { state: RecordingState::Deleted, ..recording })
    }

    /// Counts the stored segments that overlap any of `spans`.
    pub async fn count_segments(&self, spans: Vec<Range<WallTime>>) -> Result<usize, RecordingError> {
        let count = move |db: &_| {
            let mut segments = HashSet::new();
            for span in &spans {
                let stored =
                    catalog::captured_during(db, span)?.into_iter().filter(|it| it.missing.is_none());
                segments.extend(stored.map(|it| (it.recording, it.interval.start.0)));
            }
            Ok(segments.len())
        };
        Ok(self.store.transact(count).await?)
    }

    /// Removes what was captured within a span, and everything derived from it. Returns the number of segments.
    pub async fn forget(&self, span: Range<WallTime>) -> Result<usize, RecordingError> {
        for active in self.active.lock().await.values() {
            let zero = active.wall_time(Millis::ZERO);
            let now = active.now();
            let at = |wall: WallTime| Millis::from(wall - zero).min(now);
            let interval = Interval { start: at(span.start), end: at(span.end) };
            active.withheld.lock().push(Gap::new(interval, GapReason::Forgotten));
        }
        self.segments.lock().await.forget(span).await
    }

    /// Waits for every recording to end after the shutdown has begun.
    pub async fn drain(&self) {
        let all: Vec<_> = self.active.lock().await.values().cloned().collect();
        for active in all {
            active.ended.cancelled().await;
        }
    }

    pub async fn status(&self) -> RecordingsStatus {
        let active = self.active.lock().await;
        let state = match active.values().find(|active| active.spec.origin != Origin::Import) {
            Some(_) => RecordingsState::Recording,
            None if active.is_empty() => RecordingsState::Idle,
            None => RecordingsState::Importing,
        };
        let audio = self.hdmi_audio.as_ref().map(Microphone::status);
        RecordingsStatus { state, open: active.keys().cloned().collect(), audio }
    }

    /// Registers a recording, and runs `fill` to write it in a task that outlives the caller.
    pub(super) async fn begin<F: Future<Output = Result<(), RecordingError>> + Send>(
        self: &Arc<Self>,
        spec: RecordingSpec,
        fill: impl FnOnce(Arc<Self>, Arc<ActiveRecording>) -> F + Send + 'static,
    ) -> Result<Arc<ActiveRecording>, RecordingError> {
        let this = Arc::clone(self);
        let (reply, registered) = tokio::sync::oneshot::channel();
        tokio::spawn(async move {
            let registered = this.register(spec).await;
            let active = registered.as_ref().ok().cloned();
            let _ = reply.send(registered);
            let Some(active) = active else { return };
            let _ended = active.ended.clone().drop_guard();
            let filled = catch_panic(fill(Arc::clone(&this), Arc::clone(&active))).await;
            let filled = filled.unwrap_or_else(|crash| Err(std::io::Error::other(crash).into()));
            this.end(&active, filled.err().map(|error| error.to_string())).await;
        });
        registered.await.map_err(std::io::Error::other)?
    }

    async fn register(&self, spec: RecordingSpec) -> Result<Arc<ActiveRecording>, RecordingError> {
        if spec.resumes.is_none() {
            self.make_place().await?;
        }
        let mut all = self.active.lock().await;
        let conflicts = |other: &RecordingSpec| {
            [other, &spec].iter().all(|it| it.origin == Origin::Request && it.screen == spec.screen)
        };
        if all.values().any(|active| conflicts(&active.spec) && !active.stop.is_cancelled()) {
            return Err(RecordingError::Running);
        }
        let abort = self.shutdown.child_token();
        let active = Arc::new(ActiveRecording {
            id: spec.resumes.as_ref().map_or_else(|| Uuid::new_v4().to_string().into(), |(id, _)| id.clone()),
            spec,
            withheld: Mutex::default(),
            stop: abort.child_token(),
            abort,
            ended: CancellationToken::new(),
        });
        let new = Arc::clone(&active);
        let insert = move |db: &rusqlite::Connection| {
            let RecordingSpec { name, origin, screen, task, expected_length: expected, .. } = &new.spec;
            let name: String = name.trim().chars().filter(|c| !c.is_control()).take(MAX_NAME_CHARS).collect();
            db.execute(
                "INSERT INTO recordings (id, name, origin, screen, task_id, started, expected_ms) VALUES (?, ?, ?, ?, ?, ?, ?)",
                params![new.id, name, origin, screen, task, new.wall_time(Millis::ZERO), expected],
            )
        };
        if active.spec.resumes.is_none() {
            self.store.transact(insert).await?;
        }
        all.insert(active.id.clone(), Arc::clone(&active));
        let is_import = active.spec.origin == Origin::Import;
        let state = if is_import { RecordingState::Importing } else { RecordingState::Recording };
        self.publish_state(&active.id, state);
        Ok(active)
    }

    /// At the limit, deletes the oldest ended recording that holds nothing: no video, and nothing learned.
    async fn make_place(&self) -> Result<(), RecordingError> {
        let count = |db: &rusqlite::Connection| {
            db.query_row("SELECT count(*) FROM recordings", [], |row| row.get::<_, u32>(0))
        };
        if (self.store.transact(count).await? as usize) < MAX_RECORDINGS {
            return Ok(());
        }
        let clause = "NOT is_open AND bytes = 0 AND id NOT IN (SELECT recording FROM analysis_segments)";
        let oldest = self.store.transact(move |db| catalog::recordings(db, clause, [])).await?.pop();
        self.delete(&oldest.ok_or(RecordingError::TooMany)?.id).await.map(drop)
    }

    async fn end(&self, active: &ActiveRecording, note: Option<String>) {
        let marker = self.folder.resume_marker(&active.id);
        if self.shutdown.is_cancelled() && note.is_none() && marker.exists() {
            // It stays open, and resumes at the next start.
            self.active.lock().await.remove(&active.id);
            return;
        }
        let removed = self.segments.lock().await.remove_waiting(&active.id, Millis::NEVER).await;
        if let Err(error) = removed.and(remove_all(vec![marker]).await) {
            tracing::warn!(recording = active.id.as_str(), "{error}");
        }
        note.iter().for_each(|note| tracing::warn!(recording = active.id.as_str(), "ended early: {note}"));
        let id = active.id.clone();
        let end = move |db: &rusqlite::Connection| {
            db.execute("UPDATE recordings SET is_open = FALSE, note = ? WHERE id = ?", params![note, id])
                .map(drop)
        };
        if let Err(error) = self.store.write_or_defer(end).await {
            tracing::error!(recording = active.id.as_str(), "its end could not be stored: {error}");
        }
        self.active.lock().await.remove(&active.id);
        self.publish_state(&active.id, RecordingState::Ended);
    }

    fn publish_state(&self, id: &RecordingId, state: RecordingState) {
        tracing::info!(recording = id.as_str(), ?state, "recording");
        self.events.publish(Event::Recording { id: id.clone(), state });
    }
}
