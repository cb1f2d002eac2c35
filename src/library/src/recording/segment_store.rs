//! Keeps segment files on disk, consistent with their rows and within the quota.
//!
//! Invariants:
//! - A segment's file is synced before its row is written, and is removed after its row. So a power cut can
//!   only leave a file without a row.
//! - All recordings together stay within the quota, and leave room on the disk for the database.
//! - Room for a recording is made only from that recording's own video.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::ops::Range;
use std::path::PathBuf;

use base::disk::{blocking_io, ignore_not_found};
use base::store::Store;
use protocol::{GapReason, Millis, RecordingId, WallTime};
use rusqlite::params;

use super::RecordingError;
use super::catalog::{self, LoggedAction, SpanRow};
use super::folder::{RecordingsFolder, write_synced};
use super::interval::Interval;
use super::segmenter::Section;

/// This many segments are enough to make room for any one new segment.
const EVICTION_BATCH: u32 = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WhenFull {
    EvictOwnOldest,
    Refuse,
}

/// All changes go through one lock around the store.
pub struct SegmentStore {
    folder: RecordingsFolder,
    quota: u64,
    /// The size of each waiting segment, by its recording and its end. These count towards the quota.
    waiting: HashMap<RecordingId, BTreeMap<Millis, u64>>,
    store: Store,
}

impl SegmentStore {
    /// Removes the files that have no row and are not in `keep`, and marks rows that have no file as lost.
    pub async fn open(
        folder: RecordingsFolder,
        quota: u64,
        store: Store,
        keep: HashSet<PathBuf>,
    ) -> Result<Self, RecordingError> {
        let this = Self { folder: folder.clone(), quota, waiting: HashMap::new(), store };
        let mut spans =
            this.store.transact(|db| catalog::spans(db, "missing IS NULL ORDER BY id", [])).await?;
        let wanted = spans.iter().map(|span| this.path_of(span)).chain(keep).collect();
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
            Section::Gap(gap) => span.missing = Some(gap.cause),
            Section::Segment(segment) => {
                has_audio = !segment.audio.is_empty();
                let bytes = blocking_io(move || Ok(segment.to_bytes())).await?;
                let path = self.path_of(&span);
                span.bytes = bytes.len() as i64;
                self.make_room(id, bytes.len() as u64, when_full).await?;
                blocking_io(move || write_synced(&path, &bytes)).await?;
            }
        }
        Ok(self.store.transact(move |db| catalog::append(db, &span, has_audio, &actions)).await?)
    }

    /// Stores the encrypted segment that ends at `end`, which has no row.
    pub async fn put_waiting(
        &mut self,
        id: &RecordingId,
        end: Millis,
        bytes: Vec<u8>,
    ) -> Result<(), RecordingError> {
        let size = bytes.len() as u64;
        self.make_room(id, size, WhenFull::EvictOwnOldest).await?;
        let path = self.folder.waiting_path(id, end);
        blocking_io(move || write_synced(&path, &bytes)).await?;
        self.waiting.entry(id.clone()).or_default().insert(end, size);
        Ok(())
    }

    /// Removes a recording's waiting segments that end by `until`.
    pub async fn remove_waiting(&mut self, id: &RecordingId, until: Millis) -> Result<(), RecordingError> {
        let Some(sizes) = self.waiting.get_mut(id) else { return Ok(()) };
        let later = sizes.split_off(&(until + Millis(1)));
        let done = std::mem::replace(sizes, later);
        self.waiting.retain(|_, sizes| !sizes.is_empty());
        remove_all(done.into_keys().map(|end| self.folder.waiting_path(id, end)).collect()).await
    }

    /// Returns the bytes that can be added without evicting, or what stands in the way of any.
    pub async fn room(&self) -> Result<u64, RecordingError> {
        match self.usage().await? {
            (used, _) if used >= self.quota => Err(RecordingError::OverQuota),
            (_, 0) => Err(RecordingError::DiskFull),
            (used, free) => Ok(free.min(self.quota - used)),
        }
    }

    pub async fn delete(&mut self, id: &RecordingId) -> Result<(), RecordingError> {
        let folder = self.folder.path_of(id);
        let id = id.clone();
        self.store.transact(|db| db.execute("DELETE FROM recordings WHERE id = ?", [id])).await?;
        Ok(blocking_io(move || ignore_not_found(fs::remove_dir_all(folder))).await?)
    }

    /// Removes every captured segment that overlaps a span, and everything derived from that time.
    /// Returns the number of segments removed.
    pub async fn forget(&mut self, Range { start, end }: Range<WallTime>) -> Result<usize, RecordingError> {
        let erase = move |db: &_| {
            let mut spans = catalog::captured_during(db, &(start..end))?;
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

    /// Returns the bytes that are used of the quota, and those that are free on the disk.
    async fn usage(&self) -> Result<(u64, u64), RecordingError> {
        let folder = self.folder.clone();
        let free = blocking_io(move || folder.free_bytes()).await?;
        let waiting: u64 = self.waiting.values().flat_map(BTreeMap::values).sum();
        Ok((self.store.transact(catalog::used_bytes).await? + waiting, free))
    }

    async fn make_room(
        &self,
        id: &RecordingId,
        bytes: u64,
        when_full: WhenFull,
    ) -> Result<(), RecordingError> {
        let (used, free) = self.usage().await?;
        let over_quota = (used + bytes).saturating_sub(self.quota);
        let over_disk = bytes.saturating_sub(free);
        let mut shortfall = over_quota.max(over_disk);
        if shortfall == 0 {
            return Ok(());
        }
        let owner = id.clone();
        let own = self.store.transact(move |db| catalog::bytes_of(db, &owner)).await?;
        // Nothing is evicted if evicting everything would not be enough.
        if when_full == WhenFull::Refuse || shortfall > own {
            return Err(if over_quota >= over_disk {
                RecordingError::OverQuota
            } else {
                RecordingError::DiskFull
            });
        }
        while shortfall > 0 {
            let id = id.clone();
            let clause = "recording = ? AND missing IS NULL ORDER BY start_ms LIMIT ?";
            let oldest = move |db: &_| catalog::spans(db, clause, params![id, EVICTION_BATCH]);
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
        remove_all(spans.iter().map(|span| self.path_of(span)).collect()).await
    }

    fn path_of(&self, span: &SpanRow) -> PathBuf {
        self.folder.segment_path(&span.recording, span.interval.start)
    }
}

pub async fn remove_all(files: Vec<PathBuf>) -> Result<(), RecordingError> {
    let remove = |file| ignore_not_found(fs::remove_file(file));
    Ok(blocking_io(move || files.into_iter().try_for_each(remove)).await?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recording::interval::tests::ms;
    use crate::recording::segment::Segment;
    use crate::recording::segment::tests::frame;

    #[tokio::test]
    async fn waiting_video_counts_towards_the_quota_and_evicts_only_its_own_recording() {
        let data = tempfile::tempdir().unwrap();
        let store = Store::open(data.path()).unwrap();
        let insert = "INSERT INTO recordings (id, name, origin, started) VALUES ('old', '', 'import', 0), ('new', '', 'request', 0)";
        store.transact(move |db| db.execute_batch(insert)).await.unwrap();
        let folder = RecordingsFolder::new(data.path());
        let mut segments = SegmentStore::open(folder.clone(), 3000, store, HashSet::new()).await.unwrap();
        let (old, new) = (RecordingId::from("old"), RecordingId::from("new"));
        for id in [&old, &new] {
            let segment = Segment { interval: ms(0, 100), frames: vec![frame(0, true)], audio: vec![1; 450] };
            segments
                .append(id, Section::Segment(segment), WallTime(0), Vec::new(), WhenFull::Refuse)
                .await
                .unwrap();
        }
        let is_kept = |id| folder.segment_path(id, Millis::ZERO).exists();

        segments.put_waiting(&new, Millis(200), vec![0; 1500]).await.unwrap();
        assert!(is_kept(&old) && !is_kept(&new));
        let refused = segments.put_waiting(&new, Millis(300), vec![0; 1000]).await;
        assert!(matches!(refused, Err(RecordingError::OverQuota)) && is_kept(&old));
        assert_eq!(folder.waiting_ends(&new).unwrap(), [Millis(200)]);

        segments.remove_waiting(&new, Millis(200)).await.unwrap();
        assert!(folder.waiting_ends(&new).unwrap().is_empty() && segments.room().await.unwrap() > 2000);
    }
}
