//! Reads video that is not in a ring, such as an imported file.

use std::time::Duration;

use base::clock::Timestamp;
use devices::media::RawFrame;
use ocr::Effort;
use protocol::Size;
use tokio_util::sync::CancellationToken;

use super::ScreenText;
use super::transcriber::Transcriber;
use crate::CaptureError;
use crate::change::Indexer;
use crate::deny_list::SharedDenyList;
use crate::stream::{Cutter, Update};
use crate::verdict::Verdict;

/// It must be given every frame, in order, and must not be used again after an error. Its methods block.
pub struct VideoReader {
    deny_list: SharedDenyList,
    indexer: Option<(Size, Indexer)>,
    cutter: Cutter,
    transcriber: Transcriber,
}

impl ScreenText {
    pub fn video_reader(&self) -> VideoReader {
        VideoReader::new(&self.ocr, &self.deny_list, Effort::Exhaustive)
    }
}

impl VideoReader {
    pub fn new(ocr: &ocr::Ocr, deny_list: &SharedDenyList, effort: Effort) -> Self {
        Self {
            deny_list: deny_list.clone(),
            indexer: None,
            cutter: Cutter::default(),
            transcriber: Transcriber::new(ocr, deny_list, effort, CancellationToken::new()),
        }
    }

    /// Takes the frame at that position, and returns the updates that have become due. Their times are
    /// positions too.
    pub fn push(&mut self, frame: &RawFrame, at: Duration) -> Result<Vec<Update>, CaptureError> {
        let size = frame.size();
        self.indexer.take_if(|(indexed, _)| *indexed != size);
        let (_, indexer) = self
            .indexer
            .get_or_insert_with(|| (size, Indexer::new(size.width as usize, size.height as usize)));
        let patch = frame.read_luma(|luma| self.cutter.cut(luma, &indexer.index(luma)))?;
        self.transcriber.push(patch, Timestamp::default() + at)?;
        Ok(std::mem::take(&mut self.transcriber.updates))
    }

    /// Reads the last frame now, and returns the updates that this makes.
    pub fn flush(&mut self) -> Result<Vec<Update>, CaptureError> {
        self.transcriber.flush()?;
        Ok(std::mem::take(&mut self.transcriber.updates))
    }

    /// Takes the frame at that position, and reads it at once.
    pub fn judge(&mut self, frame: &RawFrame, at: Duration) -> Result<Verdict, CaptureError> {
        if self.deny_list.current().is_empty() {
            return Ok(Verdict::Allowed);
        }
        self.push(frame, at)?;
        self.transcriber.read()?;
        Ok(self.transcriber.verdict())
    }
}
