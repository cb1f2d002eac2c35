//! Reads the text of the ring's frames, and checks it against the deny list.

mod deny_filter;
mod frame_reader;
mod latest;
mod samples;
mod verdict;
mod video_reader;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use base::config;
use base::evidence::DenyCheck;
use base::privacy::CaptureEpoch;
pub use deny_filter::{ClipUse, Cursor, Mp4Clip, READ_INTERVAL};
use frame_reader::FrameReader;
pub use frame_reader::{FrameText, OcrPass};
pub use latest::LatestFrame;
use ocr::Ocr;
use protocol::ScreenName;
pub use samples::TileChangeTimes;
pub use verdict::Verdict;
pub use video_reader::VideoReader;

use crate::deny_list::SharedDenyList;
use crate::error::CaptureError;
use crate::handle::Capture;
use crate::pinned::DecodableFrame;

const MAX_VERDICT_AGE: Duration = Duration::from_secs(5);

pub struct ScreenText {
    pub capture: Arc<Capture>,
    pub deny_list: SharedDenyList,
    pub ocr: Ocr,
    frame_readers: HashMap<ScreenName, Arc<FrameReader>>,
}

impl ScreenText {
    pub fn new(capture: Arc<Capture>, privacy: &config::PrivacyConfig, ocr: Ocr) -> Self {
        let deny_list = SharedDenyList::new(privacy);
        let frame_readers = capture
            .screen_names()
            .map(|name| (name.clone(), FrameReader::new(deny_list.clone(), ocr.clone())));
        Self { frame_readers: frame_readers.collect(), capture, deny_list, ocr }
    }

    /// Returns what the named screen, or else the first, shows now, or `None` while it has no signal.
    pub fn latest_frame(&self, screen: Option<&str>) -> Result<Option<LatestFrame>, CaptureError> {
        let epoch = self.capture.epoch()?;
        let screen = self.capture.named_or_first(screen)?;
        LatestFrame::pin(screen, self.frame_reader(&screen.name), epoch)
    }

    pub fn is_all_video(&self, screen: &str) -> bool {
        self.capture.screen(screen).is_ok_and(latest::is_all_video)
    }

    /// Returns a lazy check of one frame. `screen` must exist.
    pub fn deny_check(&self, screen: &str, frame: DecodableFrame, epoch: &CaptureEpoch) -> DenyCheck {
        self.frame_reader(screen).deny_check(frame, epoch)
    }

    /// Returns the phrase that denies a screen, going by the latest of its recent frames that has a verdict.
    pub fn denied_phrase(&self) -> Option<String> {
        let list = self.deny_list.current();
        self.capture.screens().find_map(|screen| {
            let pinned = screen.peek(MAX_VERDICT_AGE)?;
            let mut frames = (0..=pinned.last_number()).rev().map(|number| pinned.frame(number));
            frames.find_map(|frame| frame.deny_mark.verdict(&list))?.err()?.phrase().map(Into::into)
        })
    }

    /// Drops all text that has been read.
    pub fn forget(&self) {
        self.frame_readers.values().for_each(|frame_reader| frame_reader.forget());
        self.ocr.clear_cache();
    }

    fn frame_reader(&self, known_screen: &str) -> &Arc<FrameReader> {
        &self.frame_readers[known_screen]
    }
}
