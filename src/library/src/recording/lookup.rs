//! Finds recordings, and reads frames and clips from them.

use std::ops::RangeInclusive;
use std::sync::Arc;

use base::blocking::run_low_priority;
use base::budget::{BACKGROUND_WAIT, INTERACTIVE_WAIT, MIB};
use base::store::StoreError;
use bytes::Bytes;
use picture::{EncodedImage, ImageFormat};
use protocol::{GapReason, Millis, Omission, RecordingId, TaskId, WallTime};
use rusqlite::params;
use tokio_util::sync::CancellationToken;

use super::catalog::{self, Gap, LoggedAction, Recording};
use super::interval::Interval;
use super::reader::RecordingReader;
use super::{RecordingError, Recordings};

/// The length is limited because a clip is assembled in memory.
const MAX_CLIP_LENGTH: Millis = Millis(120_000);
/// A reader holds a change index, a decoder and the images that it makes.
const READER_BYTES: usize = 48 * MIB;
/// A shorter prefix of an id could be meant as a position in a list.
const MIN_ID_CHARACTERS: usize = 4;

impl Recordings {
    /// Returns all recordings, newest first.
    pub async fn list(&self) -> Result<Vec<Recording>, RecordingError> {
        Ok(self.store.transact(|db| catalog::recordings(db, "TRUE", [])).await?)
    }

    /// Finds a recording by its id, by a unique prefix of its id, or by the word `latest`.
    pub async fn find(&self, which: &str) -> Result<Recording, RecordingError> {
        let which = which.trim().to_lowercase();
        if which == "latest" {
            return self.latest(None).await;
        } else if which.len() < MIN_ID_CHARACTERS {
            return Err(RecordingError::Unknown);
        }
        let found = self.store.transact(|db| catalog::recordings(db, "id >= ?1 AND id < ?1 || '~'", [which]));
        <[_; 1]>::try_from(found.await?).map(|[only]| only).map_err(|_| RecordingError::Unknown)
    }

    /// Returns the newest recording of `task` if it has one, and otherwise the newest of all.
    pub async fn latest(&self, task: Option<TaskId>) -> Result<Recording, RecordingError> {
        let clause = "number = coalesce((SELECT max(number) FROM recordings WHERE task_id = ?), (SELECT max(number) FROM recordings))";
        let found = self.store.transact(move |db| catalog::recordings(db, clause, [task]));
        found.await?.pop().ok_or(RecordingError::NoneYet)
    }

    pub async fn gaps_and_actions(
        &self,
        id: &RecordingId,
        within: Interval,
    ) -> Result<(Vec<Gap>, Vec<LoggedAction>), StoreError> {
        let id = id.clone();
        self.store
            .transact(move |db| Ok((catalog::gaps(db, &id, within)?, catalog::actions(db, &id, within)?)))
            .await
    }

    /// Returns when an interval was on the screen, or when it was imported.
    pub async fn wall_range(
        &self,
        id: &RecordingId,
        within: Interval,
    ) -> Result<RangeInclusive<WallTime>, RecordingError> {
        let id = id.clone();
        let range = self.store.transact(move |db| catalog::wall_range(db, &id, within)).await?;
        range.ok_or(RecordingError::Unknown)
    }

    /// Runs `work` on an interval on a low-priority thread. Dropping the future cancels the token.
    pub async fn read<T: Send + 'static>(
        &self,
        id: &RecordingId,
        interval: Interval,
        work: impl FnOnce(&RecordingReader, &CancellationToken) -> Result<T, RecordingError> + Send + 'static,
    ) -> Result<T, RecordingError> {
        // The first span is the last one to start by `?2`, which the index finds without a scan.
        let clause = "recording = ?1 AND start_ms < ?3 AND end_ms > ?2
            AND start_ms >= (SELECT max(start_ms) FROM recording_spans WHERE recording = ?1 AND start_ms <= ?2)
            ORDER BY start_ms";
        let id = id.clone();
        let spans = move |db: &_| catalog::spans(db, clause, params![id, interval.start, interval.end]);
        let spans = self.store.transact(spans).await?;
        let segments = spans.iter().filter(|span| span.missing.is_none());
        let segments: Vec<_> = segments
            .map(|span| (span.interval, self.folder.segment_path(&span.recording, span.interval.start)))
            .collect();
        if segments.is_empty() {
            let cause = spans.first().and_then(|span| span.missing.clone());
            return Err(RecordingError::Unavailable(cause.unwrap_or(GapReason::Lost.into())));
        }
        let permit = Arc::clone(&self.reader_permits).acquire_owned().await.expect("it is never closed");
        let memory = self.screen_text.capture.budget.reserve(READER_BYTES, BACKGROUND_WAIT).await?;
        let cancel = CancellationToken::new();
        let _cancel_on_drop = cancel.clone().drop_guard();
        let done = run_low_priority(move || {
            let _held = (permit, memory);
            work(&RecordingReader::open(interval, segments)?, &cancel)
        });
        done.await?
    }

    /// Returns the full-size frame that was on the screen at a time.
    pub async fn frame(
        &self,
        which: &str,
        at: Millis,
        format: ImageFormat,
    ) -> Result<EncodedImage, RecordingError> {
        let recording = self.find(which).await?;
        if at > recording.sealed_until || recording.sealed_until == Millis::ZERO {
            return Err(RecordingError::TooShort(recording.sealed_until));
        }
        let start = at.min(recording.sealed_until - Millis(1));
        let instant = Interval { start, end: start + Millis(1) };
        self.read(&recording.id, instant, move |reader, cancel| Ok(reader.decode(0, cancel)?.encode(format)))
            .await
    }

    /// Returns an MP4, and what it has no video of. Without an `end`, the clip has the maximum length.
    pub async fn clip(
        &self,
        which: &str,
        start: Millis,
        end: Option<Millis>,
    ) -> Result<(Bytes, Vec<Omission>), RecordingError> {
        let recording = self.find(which).await?;
        let interval = recording.clamp_interval(start, end.unwrap_or(start + MAX_CLIP_LENGTH))?;
        if interval.length() > MAX_CLIP_LENGTH {
            return Err(RecordingError::Invalid(format!("a clip lasts {MAX_CLIP_LENGTH} at most")));
        }
        let bytes =
            self.read(&recording.id, interval, |reader, _| Ok(reader.packet_bytes() as usize)).await?;
        // The packets and the file are both in memory until the file is whole.
        let memory = self.screen_text.capture.budget.reserve(2 * bytes, INTERACTIVE_WAIT).await?;
        let video =
            self.read(&recording.id, interval, |reader, _| Ok(memory.attach(reader.to_mp4()?.1))).await?;
        Ok((video, self.store.transact(move |db| catalog::omissions(db, &recording.id, interval)).await?))
    }
}

impl Recording {
    /// Limits an interval to the part of the recording that is on disk.
    pub fn clamp_interval(&self, start: Millis, end: Millis) -> Result<Interval, RecordingError> {
        if start >= self.sealed_until {
            return Err(RecordingError::TooShort(self.sealed_until));
        }
        let part = Interval { start, end }.intersection(self.whole());
        part.ok_or_else(|| RecordingError::Invalid("`end` must be later than `start`".into()))
    }
}
