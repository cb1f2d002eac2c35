//! Making a recording of a file that someone sends.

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
/// For each piece of an upload.
const BODY_CHUNK_TIMEOUT: Duration = Duration::from_secs(30);
/// Free space is looked at again after so many bytes.
const SPACE_CHECK_BYTES: u64 = 16 << 20;
/// How long the transcoder works before it is asked whether to go on.
const TIME_SLICE: Duration = Duration::from_millis(100);

impl Recordings {
    /// Returns once the file has arrived and its first picture has been read. The rest follows.
    pub async fn import<E: std::fmt::Display>(
        self: &Arc<Self>,
        name: String,
        announced_bytes: u64,
        body: impl Stream<Item = Result<Bytes, E>> + Unpin,
    ) -> Result<Recording, RecordingError> {
        let place = Arc::clone(&self.import_permits).try_acquire_owned().map_err(|_| RecordingError::Busy)?;
        let file = self.receive(announced_bytes, body).await?;
        let transcoder = blocking_io(|| Ok(Transcoder::open(file))).await??;
        let (expected, began) = (transcoder.length, Timestamp::now());
        let draft = RecordingSpec {
            name,
            origin: Origin::Import,
            screen: None,
            task: None,
            expected_length: expected,
            began,
        };
        let fill = async move |recordings: Arc<Self>, open: Arc<ActiveRecording>| {
            let _place = place;
            recordings.transcode(&open, transcoder).await
        };
        self.find(&self.begin(draft, fill).await?.id).await
    }

    /// Waits for an import to end. One of which nothing could be kept is deleted, and is an error.
    pub async fn wait_for_import(&self, id: &str) -> Result<Recording, RecordingError> {
        let open = self.open.lock().await.get(id).cloned();
        if let Some(open) = open {
            open.ended.cancelled().await;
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
        let admit = async |total: u64, still_to_come: u64| {
            let folder = self.folder.clone();
            match blocking_io(move || folder.free_bytes()).await? {
                _ if total > MAX_IMPORT_BYTES => Err(RecordingError::TooLarge),
                free if free <= still_to_come => Err(RecordingError::DiskFull),
                _ => Ok(()),
            }
        };
        admit(announced_bytes, announced_bytes).await?;
        let folder = self.folder.clone();
        let (mut file, mut bytes) =
            (tokio::fs::File::from_std(blocking_io(move || folder.scratch_file()).await?), 0);
        let broke_off =
            |cause: &dyn std::fmt::Display| RecordingError::Invalid(format!("the body broke off: {cause}"));
        while let Some(piece) =
            tokio::time::timeout(BODY_CHUNK_TIMEOUT, body.next()).await.map_err(|late| broke_off(&late))?
        {
            let piece = piece.map_err(|error| broke_off(&error))?;
            let before = bytes;
            bytes += piece.len() as u64;
            if bytes > MAX_IMPORT_BYTES || before / SPACE_CHECK_BYTES != bytes / SPACE_CHECK_BYTES {
                admit(bytes, 0).await?;
            }
            file.write_all(&piece).await?;
        }
        file.flush().await?;
        Ok(file.into_std().await)
    }

    async fn transcode(
        &self,
        open: &ActiveRecording,
        mut transcoder: Transcoder,
    ) -> Result<(), RecordingError> {
        let stopped = || RecordingError::Invalid("the import was stopped".into());
        let _turn = open.stop.run_until_cancelled(self.transcode_lock.lock()).await.ok_or_else(stopped)?;
        loop {
            let is_stopped = open.stop.is_cancelled();
            let (sections, goes_on);
            (transcoder, sections, goes_on) = blocking_io(move || {
                let (sections, goes_on) =
                    run_slice(&mut transcoder, if is_stopped { Err(stopped()) } else { Ok(true) });
                Ok((transcoder, sections, goes_on))
            })
            .await?;
            for cut in sections {
                let time = open.wall_time(cut.interval().start);
                self.segments.lock().await.append(&open.id, cut, time, Vec::new(), WhenFull::Refuse).await?;
            }
            if !goes_on? {
                return Ok(());
            }
            // GStreamer's threads cannot be given a low priority, so capture is left half of the time.
            if self.screen_text.capture.is_capturing() {
                tokio::time::sleep(TIME_SLICE).await;
            }
        }
    }
}

type HasMore = Result<bool, RecordingError>;

fn run_slice(transcoder: &mut Transcoder, mut goes_on: HasMore) -> (Vec<Section>, HasMore) {
    let began = Timestamp::now();
    while matches!(goes_on, Ok(true)) && began.elapsed() < TIME_SLICE {
        goes_on = transcoder.step();
    }
    if !matches!(goes_on, Ok(true)) {
        transcoder.finish();
    }
    (transcoder.take_sections(), goes_on)
}
