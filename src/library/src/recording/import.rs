//! Making a recording of a file that someone sends.

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use tokio::io::AsyncWriteExt;

use super::catalog::{Origin, Recording};
use super::cutter::Cut;
use super::recordings::{Draft, Open};
use super::shelf::{WhenFull, on_disk};
use super::transcoder::Transcoder;
use super::{RecordingError, Recordings};

pub(super) const MOST_IMPORT_BYTES: u64 = 8 << 30;
pub(super) const MOST_IMPORTS: usize = 4;
/// For each piece of an upload.
const PATIENCE: Duration = Duration::from_secs(30);
/// Free space is looked at again after so many bytes.
const STRIDE_BYTES: u64 = 16 << 20;
/// How long the transcoder works before it is asked whether to go on.
const STINT: Duration = Duration::from_millis(100);

impl Recordings {
    /// Returns once the file has arrived and its first picture has been read. The rest follows.
    pub async fn import<E: std::fmt::Display>(
        self: &Arc<Self>,
        name: String,
        announced_bytes: u64,
        body: impl Stream<Item = Result<Bytes, E>> + Unpin,
    ) -> Result<Recording, RecordingError> {
        let place = Arc::clone(&self.imports).try_acquire_owned().map_err(|_| RecordingError::Busy)?;
        let file = self.receive(announced_bytes, body).await?;
        let transcoder = on_disk(|| Ok(Transcoder::open(file))).await??;
        let (expected, began) = (transcoder.length, Timestamp::now());
        let draft = Draft { name, origin: Origin::Import, screen: None, task: None, expected, began };
        let fill = async move |recordings: Arc<Self>, open: Arc<Open>| {
            let _place = place;
            recordings.transcode(&open, transcoder).await
        };
        self.find(&self.begin(draft, fill).await?.id).await
    }

    /// Waits for an import to end. One of which nothing could be kept is deleted, and is an error.
    pub async fn imported(&self, id: &str) -> Result<Recording, RecordingError> {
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
            match on_disk(move || folder.free_bytes()).await? {
                _ if total > MOST_IMPORT_BYTES => Err(RecordingError::TooLarge),
                free if free <= still_to_come => Err(RecordingError::DiskFull),
                _ => Ok(()),
            }
        };
        admit(announced_bytes, announced_bytes).await?;
        let folder = self.folder.clone();
        let (mut file, mut bytes) =
            (tokio::fs::File::from_std(on_disk(move || folder.scratch_file()).await?), 0);
        let broke_off =
            |cause: &dyn std::fmt::Display| RecordingError::Invalid(format!("the body broke off: {cause}"));
        while let Some(piece) =
            tokio::time::timeout(PATIENCE, body.next()).await.map_err(|late| broke_off(&late))?
        {
            let piece = piece.map_err(|error| broke_off(&error))?;
            let before = bytes;
            bytes += piece.len() as u64;
            if bytes > MOST_IMPORT_BYTES || before / STRIDE_BYTES != bytes / STRIDE_BYTES {
                admit(bytes, 0).await?;
            }
            file.write_all(&piece).await?;
        }
        file.flush().await?;
        Ok(file.into_std().await)
    }

    async fn transcode(&self, open: &Open, mut transcoder: Transcoder) -> Result<(), RecordingError> {
        let stopped = || RecordingError::Invalid("the import was stopped".into());
        let _turn = open.stop.run_until_cancelled(self.transcoding.lock()).await.ok_or_else(stopped)?;
        loop {
            let is_stopped = open.stop.is_cancelled();
            let (cuts, goes_on);
            (transcoder, cuts, goes_on) = on_disk(move || {
                let (cuts, goes_on) =
                    work(&mut transcoder, if is_stopped { Err(stopped()) } else { Ok(true) });
                Ok((transcoder, cuts, goes_on))
            })
            .await?;
            for cut in cuts {
                let time = open.wall_time(cut.interval().start);
                self.shelf.lock().await.append(&open.id, cut, time, Vec::new(), WhenFull::Refuse).await?;
            }
            if !goes_on? {
                return Ok(());
            }
            // GStreamer's threads cannot be given a low priority, so capture is left half of the time.
            if self.text.capture.is_capturing() {
                tokio::time::sleep(STINT).await;
            }
        }
    }
}

type GoesOn = Result<bool, RecordingError>;

fn work(transcoder: &mut Transcoder, mut goes_on: GoesOn) -> (Vec<Cut>, GoesOn) {
    let began = Timestamp::now();
    while matches!(goes_on, Ok(true)) && began.elapsed() < STINT {
        goes_on = transcoder.step();
    }
    if !matches!(goes_on, Ok(true)) {
        transcoder.finish();
    }
    (transcoder.take_cuts(), goes_on)
}
