//! Imports an uploaded video file as a recording.

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use tokio::io::AsyncWriteExt;

use super::catalog::{Origin, Recording};
use super::recordings::{ActiveRecording, RecordingSpec};
use super::segment_store::{WhenFull, blocking_io};
use super::segmenter::Section;
use super::transcoder::Transcoder;
use super::{RecordingError, Recordings};

pub(super) const MAX_IMPORT_BYTES: u64 = 8 << 30;
pub(super) const MAX_IMPORTS: usize = 4;
const BODY_CHUNK_TIMEOUT: Duration = Duration::from_secs(30);
/// Free space is checked again after this many bytes.
const SPACE_CHECK_BYTES: u64 = 16 << 20;
/// How long the transcoder runs between checks for cancellation.
const TIME_SLICE: Duration = Duration::from_millis(100);

impl Recordings {
    /// Returns once the file has arrived and its first frame is decoded. Transcoding goes on in the
    /// background.
    pub async fn import<E: std::fmt::Display>(
        self: &Arc<Self>,
        name: String,
        announced_bytes: u64,
        body: impl Stream<Item = Result<Bytes, E>> + Unpin,
    ) -> Result<Recording, RecordingError> {
        let permit =
            Arc::clone(&self.import_permits).try_acquire_owned().map_err(|_| RecordingError::Busy)?;
        let file = self.receive(announced_bytes, body).await?;
        let transcoder = blocking_io(|| Ok(Transcoder::open(file))).await??;
        let spec = RecordingSpec {
            name,
            origin: Origin::Import,
            screen: None,
            task: None,
            expected_length: transcoder.length,
            began: Timestamp::now(),
        };
        let fill = async move |recordings: Arc<Self>, active: Arc<ActiveRecording>| {
            let _permit = permit;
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

    async fn receive<E: std::fmt::Display>(
        &self,
        announced_bytes: u64,
        mut body: impl Stream<Item = Result<Bytes, E>> + Unpin,
    ) -> Result<File, RecordingError> {
        let check_size = async |total: u64, remaining: u64| {
            let folder = self.folder.clone();
            match blocking_io(move || folder.free_bytes()).await? {
                _ if total > MAX_IMPORT_BYTES => Err(RecordingError::TooLarge),
                free if free <= remaining => Err(RecordingError::DiskFull),
                _ => Ok(()),
            }
        };
        check_size(announced_bytes, announced_bytes).await?;
        let folder = self.folder.clone();
        let mut file = tokio::fs::File::from_std(blocking_io(move || folder.scratch_file()).await?);
        let mut bytes = 0;
        let incomplete =
            |cause: &dyn std::fmt::Display| RecordingError::Invalid(format!("the body broke off: {cause}"));
        while let Some(chunk) = tokio::time::timeout(BODY_CHUNK_TIMEOUT, body.next())
            .await
            .map_err(|elapsed| incomplete(&elapsed))?
        {
            let chunk = chunk.map_err(|error| incomplete(&error))?;
            let before = bytes;
            bytes += chunk.len() as u64;
            if bytes > MAX_IMPORT_BYTES || before / SPACE_CHECK_BYTES != bytes / SPACE_CHECK_BYTES {
                check_size(bytes, 0).await?;
            }
            file.write_all(&chunk).await?;
        }
        file.flush().await?;
        Ok(file.into_std().await)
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
