//! Keeps segment files on disk, consistent with their rows and within the quota.
//!
//! Invariants:
//! - A segment's file is synced before its row is written, and is removed after its row. So a power cut can
//!   only leave a file without a row.
//! - All recordings together stay within the quota, and leave room on the disk for the database.
//!
//! Opening ends the recordings that were still open, removes files that have no row, and marks
//! rows that have no file as lost.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use base::disk::{self, blocking_io, entries, ignore_not_found};
use base::store::{Store, is_set_aside};
use protocol::{Millis, RecordingId, WallTime};
use uuid::Uuid;

use super::RecordingError;
use super::catalog::{self, GapReason, LoggedAction, SpanRow};
use super::interval::Interval;
use super::segmenter::Section;

/// The recordings' folder, relative to the data folder.
pub const FOLDER: &str = "recordings";
/// This many segments are enough to make room for any one new segment.
const EVICTION_BATCH: u32 = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WhenFull {
    EvictOldest,
    Refuse,
}

/// All changes go through one lock around the store.
pub struct SegmentStore {
    folder: RecordingsFolder,
    quota: u64,
    store: Store,
}

/// The folder that holds a folder for each recording, with a file for each of its segments.
#[derive(Clone)]
pub struct RecordingsFolder(PathBuf);

impl RecordingsFolder {
    pub fn new(data_dir: &Path) -> Self {
        Self(data_dir.join(FOLDER))
    }

    pub fn segment_path(&self, id: &RecordingId, start: Millis) -> PathBuf {
        self.0.join(id.as_str()).join(format!("{:010}.seg", start.0))
    }

    /// Creates an unlinked file, which disappears however its use ends.
    pub fn scratch_file(&self) -> io::Result<File> {
        let path = self.0.join(Uuid::new_v4().to_string());
        disk::create_private(&path).and_then(|file| fs::remove_file(path).map(|()| file))
    }

    pub fn free_bytes(&self) -> io::Result<u64> {
        disk::spare_bytes(&self.0)
    }

    /// Removes every file that is not in `wanted`, and returns the wanted files that are missing.
    fn sweep(&self, mut wanted: HashSet<PathBuf>) -> io::Result<HashSet<PathBuf>> {
        // If the files of an unmounted disk were marked as lost, they would be swept once it is back.
        if !wanted.is_empty() && self.0.symlink_metadata().is_ok() && entries(&self.0)?.is_empty() {
            return Err(io::Error::other(format!("{} is empty; is its disk mounted?", self.0.display())));
        }
        let is_foreign =
            |path: &PathBuf| path.file_name().is_some_and(|name| is_set_aside(&name.to_string_lossy()));
        for folder in entries(&self.0)?.into_iter().filter(|folder| !is_foreign(folder)) {
            let files = if folder.is_dir() { entries(&folder)? } else { vec![folder.clone()] };
            files.iter().filter(|file| !wanted.remove(*file)).try_for_each(fs::remove_file)?;
            // This fails, as intended, unless the folder is empty.
            let _ = fs::remove_dir(folder);
        }
        Ok(wanted)
    }
}

/// Returns the files that this database lists, relative to [`FOLDER`].
pub fn listed_files(db: &rusqlite::Connection) -> rusqlite::Result<HashSet<PathBuf>> {
    let path =
        |span: SpanRow| RecordingsFolder(PathBuf::new()).segment_path(&span.recording, span.interval.start);
    Ok(catalog::spans(db, "missing IS NULL", [])?.into_iter().map(path).collect())
}

impl SegmentStore {
    pub async fn open(folder: RecordingsFolder, quota: u64, store: Store) -> Result<Self, RecordingError> {
        let this = Self { folder: folder.clone(), quota, store };
        let end = "UPDATE recordings SET is_open = FALSE, note = 'the service stopped without warning' WHERE is_open";
        this.store.write_or_defer(move |db| db.execute_batch(end)).await?;
        let mut spans =
            this.store.transact(|db| catalog::spans(db, "missing IS NULL ORDER BY id", [])).await?;
        let wanted = spans.iter().map(|span| this.path_of(span)).collect();
        match blocking_io(move || folder.sweep(wanted)).await {
            Ok(absent) => spans.retain(|span| absent.contains(&this.path_of(span))),
            Err(error) => {
                tracing::warn!("{error}");
                spans.clear();
            }
        }
        this.replace_with_gaps(spans, GapReason::Lost).await?;
        Ok(this)
    }

    pub async fn append(
        &mut self,
        id: &RecordingId,
        section: Section,
        wall_start: WallTime,
        actions: Vec<LoggedAction>,
        when_full: WhenFull,
    ) -> Result<(), RecordingError> {
        let interval = section.interval();
        let mut span = SpanRow { recording: id.clone(), interval, wall_start, bytes: 0, missing: None };
        let mut has_audio = false;
        match section {
            Section::Gap(gap) => span.missing = Some(gap.reason),
            Section::Segment(segment) => {
                has_audio = !segment.audio.is_empty();
                let bytes = blocking_io(move || Ok(segment.to_bytes())).await?;
                let path = self.path_of(&span);
                span.bytes = bytes.len() as i64;
                self.make_room(bytes.len() as u64, when_full).await?;
                blocking_io(move || write(&path, &bytes).inspect_err(|_| drop(fs::remove_file(&path))))
                    .await?;
            }
        }
        Ok(self.store.transact(move |db| catalog::append(db, &span, has_audio, &actions)).await?)
    }

    pub async fn delete(&mut self, id: &RecordingId) -> Result<(), RecordingError> {
        let folder = self.folder.0.join(id.as_str());
        let id = id.clone();
        self.store.transact(|db| db.execute("DELETE FROM recordings WHERE id = ?", [id])).await?;
        Ok(blocking_io(move || ignore_not_found(fs::remove_dir_all(folder))).await?)
    }

    /// Removes every captured segment that overlaps a span, and everything derived from that time.
    /// Returns the number of segments removed.
    pub async fn forget(&mut self, Range { start, end }: Range<WallTime>) -> Result<usize, RecordingError> {
        let erase = move |db: &_| {
            let clause = "time < ?2 AND time + end_ms - start_ms > ?1
                AND recording IN (SELECT id FROM recordings WHERE origin != 'import') ORDER BY start_ms";
            let mut spans = catalog::spans(db, clause, [start, end])?;
            for SpanRow { recording, interval, wall_start, missing, .. } in &spans {
                let at =
                    |wall: WallTime| interval.start + Millis::from(wall - *wall_start).min(interval.length());
                let part =
                    if missing.is_some() { Interval { start: at(start), end: at(end) } } else { *interval };
                catalog::erase_derived(db, recording, part)?;
            }
            spans.retain(|span| span.missing.is_none());
            spans.iter().try_for_each(|span| catalog::replace_with_gap(db, span, GapReason::Forgotten))?;
            Ok(spans)
        };
        let spans = self.store.transact(erase).await?;
        self.remove_files(&spans).await.map(|()| spans.len())
    }

    async fn make_room(&self, bytes: u64, when_full: WhenFull) -> Result<(), RecordingError> {
        let folder = self.folder.clone();
        let free = blocking_io(move || folder.free_bytes()).await?;
        let used = self.store.transact(catalog::used_bytes).await?;
        let over_quota = (used + bytes).saturating_sub(self.quota);
        let over_disk = bytes.saturating_sub(free);
        let mut shortfall = over_quota.max(over_disk);
        if shortfall == 0 {
            return Ok(());
        }
        // Nothing is evicted if evicting everything would not be enough.
        if when_full == WhenFull::Refuse || shortfall > used {
            return Err(if over_quota >= over_disk {
                RecordingError::OverQuota
            } else {
                RecordingError::DiskFull
            });
        }
        while shortfall > 0 {
            let oldest = |db: &_| catalog::spans(db, "missing IS NULL ORDER BY id LIMIT ?", [EVICTION_BATCH]);
            let mut spans = self.store.transact(oldest).await?;
            if spans.is_empty() {
                return Err(RecordingError::DiskFull);
            }
            spans.retain(|span| {
                let is_needed = shortfall > 0;
                shortfall = shortfall.saturating_sub(span.bytes.unsigned_abs());
                is_needed
            });
            self.replace_with_gaps(spans, GapReason::Evicted).await?;
        }
        Ok(())
    }

    async fn replace_with_gaps(&self, spans: Vec<SpanRow>, reason: GapReason) -> Result<(), RecordingError> {
        let replace = move |db: &_| {
            spans.iter().try_for_each(|span| catalog::replace_with_gap(db, span, reason)).map(|()| spans)
        };
        self.remove_files(&self.store.transact(replace).await?).await
    }

    async fn remove_files(&self, spans: &[SpanRow]) -> Result<(), RecordingError> {
        let files: Vec<_> = spans.iter().map(|span| self.path_of(span)).collect();
        let remove = |file| ignore_not_found(fs::remove_file(file));
        Ok(blocking_io(move || files.into_iter().try_for_each(remove)).await?)
    }

    fn path_of(&self, span: &SpanRow) -> PathBuf {
        self.folder.segment_path(&span.recording, span.interval.start)
    }
}

fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let is_first = path.parent().is_some_and(|folder| !folder.exists());
    let mut file = disk::create_private(path)?;
    file.write_all(bytes)?;
    file.sync_all()?;
    // A new folder's directory entry must be synced too, and its parent may be just as new.
    path.ancestors().skip(1).take(if is_first { 3 } else { 1 }).try_for_each(disk::sync)
}
