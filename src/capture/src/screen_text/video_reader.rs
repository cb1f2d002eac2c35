//! Judges video that is not in a ring, such as an imported file.

use std::time::Duration;

use base::privacy::CardMask;
use devices::media::RawFrame;
use ocr::{IncrementalReader, OcrPriority};
use tokio::runtime::Handle;

use super::ScreenText;
use super::verdict::Verdict;
use crate::CaptureError;
use crate::deny_list::{DenyMatcher, SharedDenyList};

pub struct VideoReader {
    deny_list: SharedDenyList,
    reader: IncrementalReader,
    matcher: DenyMatcher,
    /// The luma of the last frame that was read, and its verdict.
    last: Option<(Vec<u8>, Verdict)>,
    runtime: Handle,
}

impl ScreenText {
    pub fn video_reader(&self) -> VideoReader {
        VideoReader {
            deny_list: self.deny_list.clone(),
            reader: IncrementalReader::new(self.ocr.clone()),
            matcher: DenyMatcher::default(),
            last: None,
            runtime: Handle::current(),
        }
    }
}

impl VideoReader {
    /// Blocks until the frame is read. It must be given every frame, in order.
    pub fn judge(&mut self, frame: &RawFrame, _at: Duration) -> Result<Verdict, CaptureError> {
        let list = self.deny_list.current();
        if list.is_empty() {
            return Ok(Verdict::Allowed);
        }
        let grey = frame.read_luma(|luma| luma.to_grey())?;
        if let Some((_, verdict)) = self.last.as_ref().filter(|(luma, _)| luma == grey.as_raw()) {
            return Ok(verdict.clone());
        }
        let luma = grey.as_raw().clone();
        let (page, _) = self.runtime.block_on(self.reader.read(grey, OcrPriority::Background))?;
        let text = page.text();
        let verdict = match self.matcher.check(&list, &page) {
            Some(phrase) => Verdict::Denied { phrase },
            None if CardMask::for_context(&text).apply(&text) != text => Verdict::Card,
            None => Verdict::Allowed,
        };
        self.last = Some((luma, verdict.clone()));
        Ok(verdict)
    }
}
