//! Imports an uploaded video file as a recording.
//!
//! The upload has no name on the disk, so it is gone however the import ends.

use std::sync::Arc;
use std::time::Duration;

use base::budget::BACKGROUND_WAIT;
use base::clock::Timestamp;
use base::disk::blocking_io;
use bytes::Bytes;
use futures_util::Stream;

use super::catalog::{Origin, Recording};
use super::recordings::{ActiveRecording, RecordingSpec};
use super::segment_store::WhenFull;
use super::segmenter::Section;
use super::transcoder::Transcoder;
use super::{RecordingError, Recordings};
use crate::upload;

pub(super) const MAX_IMPORT_BYTES: u64 = 8 << 30;
/// The transcoder runs for this long between checks for cancellation.
const TIME_SLICE: Duration = Duration::from_millis(100);

impl Recordings {
    /// Returns once the file has arrived and its first frame is decoded. Transcoding goes on in the
    /// background.
    pub async fn import<E: std::fmt::Display>(
        self: &Arc<Self>,
        name: String,
        announced_bytes: u64,
        body: impl Stream<Item = Result<Bytes, E>>,
    ) -> Result<Recording, RecordingError> {
        let permit =
            Arc::clone(&self.import_permits).try_acquire_owned().map_err(|_| RecordingError::Busy)?;
        self.check_size(0, announced_bytes)?;
        let check = |received, chunk: &[u8]| self.check_size(received, chunk.len() as u64);
        let file = upload::receive(body, self.folder.scratch_file()?, check).await?;
        let reader = self.screen_text.video_reader();
        let transcoder = blocking_io(|| Ok(Transcoder::open(file, reader))).await??;
        let memory =
            self.screen_text.capture.budget.reserve(transcoder.memory_bytes(), BACKGROUND_WAIT).await?;
        let spec = RecordingSpec {
            name,
            origin: Origin::Import,
            screen: None,
            task: None,
            expected_length: transcoder.length,
            began: Timestamp::now(),
            resumes: None,
        };
        let fill = async move |recordings: Arc<Self>, active: Arc<ActiveRecording>| {
            let _held = (permit, memory);
            recordings.transcode(&active, transcoder).await
        };
        self.find(&self.begin(spec, fill).await?.id).await
    }

    /// Waits for an import to end. If nothing could be kept, the recording is deleted and an error is
    /// returned.
    pub async fn wait_for_import(&self, id: &str) -> Result<Recording, RecordingError> {
        let active = self.active.lock().await.get(id).cloned();
        if let Some(active) = active {
            active.ended.cancelled().await;
        }
        match self.find(id).await? {
            Recording { bytes: 0, note: Some(note), .. } => {
                self.delete(id).await?;
                Err(RecordingError::NothingKept(note))
            }
            recording => Ok(recording),
        }
    }

    fn check_size(&self, received: u64, more: u64) -> Result<(), RecordingError> {
        if received.saturating_add(more) > MAX_IMPORT_BYTES {
            return Err(RecordingError::TooLarge);
        }
        (self.folder.free_bytes()? > more).then_some(()).ok_or(RecordingError::DiskFull)
    }

    async fn transcode(
        &self,
        active: &ActiveRecording,
        mut transcoder: Transcoder,
    ) -> Result<(), RecordingError> {
        let stopped = || RecordingError::Invalid("the import was stopped".into());
        let _guard = active.stop.run_until_cancelled(self.transcode_lock.lock()).await.ok_or_else(stopped)?;
        loop {
            let is_stopped = active.stop.is_cancelled();
            let (sections, has_more);
            (transcoder, sections, has_more) = blocking_io(move || {
                let (sections, has_more) =
                    run_slice(&mut transcoder, if is_stopped { Err(stopped()) } else { Ok(true) });
                Ok((transcoder, sections, has_more))
            })
            .await?;
            for section in sections {
                let time = active.wall_time(section.interval().start);
                self.segments
                    .lock()
                    .await
                    .append(&active.id, section, time, Vec::new(), WhenFull::Refuse)
                    .await?;
            }
            if !has_more? {
                return Ok(());
            }
            // GStreamer's threads cannot be given a low priority, so half of the time is left to capture.
            if self.screen_text.capture.is_capturing() {
                tokio::time::sleep(TIME_SLICE).await;
            }
        }
    }
}

type HasMore = Result<bool, RecordingError>;

fn run_slice(transcoder: &mut Transcoder, mut has_more: HasMore) -> (Vec<Section>, HasMore) {
    let began = Timestamp::now();
    while matches!(has_more, Ok(true)) && began.elapsed() < TIME_SLICE {
        has_more = transcoder.step();
    }
    if !matches!(has_more, Ok(true)) {
        transcoder.finish();
    }
    (transcoder.take_sections(), has_more)
}
