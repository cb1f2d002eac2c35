//! Reads each screen's frames into its stream of text, and checks them against the deny list.
//!
//! A [`worker`] gives the frames to a [`transcriber`], whose [`tracker`] makes lines of the pages. The same
//! transcriber reads from the ring what the stream has not, and a [`video_reader`] runs it on a file.

mod deny_filter;
mod latest;
mod likeness;
#[cfg(test)]
mod tests;
mod tracker;
mod transcriber;
mod video_reader;
mod worker;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use base::blocking::run_low_priority;
use base::clock::{Heartbeat, Timestamp};
use base::config;
use base::privacy::CaptureEpoch;
pub use deny_filter::{ClipUse, Mp4Clip};
pub use latest::LatestFrame;
use latest::SharedReader;
use ocr::{Effort, Ocr};
use parking_lot::Mutex;
use protocol::ScreenName;
use tokio_util::sync::CancellationToken;
pub use tracker::BLINK_TIMEOUT as DENIAL_REACH;
use transcriber::Transcriber;
pub use video_reader::VideoReader;
use worker::Worker;

use crate::deny_list::{DenyMatcher, SharedDenyList};
use crate::error::CaptureError;
use crate::handle::{Capture, Recorders};
use crate::pinned::PinnedFrames;
use crate::stream::Transcript;

pub struct ScreenText {
    pub capture: Arc<Capture>,
    pub deny_list: SharedDenyList,
    pub ocr: Ocr,
    latest_readers: HashMap<ScreenName, SharedReader>,
    /// For each screen without a stream, what the last frames that were judged have left denied.
    ring_matchers: Mutex<HashMap<String, DenyMatcher>>,
}

struct RingReading {
    transcript: Transcript,
    read_until: Timestamp,
    matcher: DenyMatcher,
}

impl ScreenText {
    pub fn new(capture: Arc<Capture>, privacy: &config::PrivacyConfig, ocr: Ocr) -> Self {
        let latest_readers =
            capture.screen_names().map(|name| (name.clone(), SharedReader::new(&ocr))).collect();
        let deny_list = SharedDenyList::new(privacy);
        Self { latest_readers, ring_matchers: Mutex::default(), capture, deny_list, ocr }
    }

    /// Starts a thread for each stream that is on.
    pub fn start(&self, shutdown: &CancellationToken) -> std::io::Result<Recorders> {
        let threads = self.capture.screens.iter().filter(|screen| screen.text.is_on()).map(|screen| {
            let heartbeat = Heartbeat::idle();
            let worker = Worker {
                screen: Arc::clone(screen),
                is_first_screen: screen.name == *self.capture.first_screen(),
                budget: self.capture.budget.clone(),
                ocr: self.ocr.clone(),
                deny_list: self.deny_list.clone(),
                heartbeat: heartbeat.clone(),
                shutdown: shutdown.clone(),
            };
            Ok((heartbeat, std::thread::Builder::new().name("ocr".into()).spawn(|| worker.run())?))
        });
        threads.collect()
    }

    /// Returns what the named screen, or else the first, shows now, or `None` while it has no signal.
    pub fn latest_frame(&self, screen: Option<&str>) -> Result<Option<LatestFrame>, CaptureError> {
        let epoch = self.capture.epoch()?;
        let screen = self.capture.named_or_first(screen)?;
        LatestFrame::pin(self, screen, self.latest_readers[&screen.name].clone(), epoch)
    }

    /// Returns the text of a window. With the stream off, it is read from the frames now. What has not been
    /// read within `timeout` is unread.
    pub async fn transcript(
        &self,
        screen: &str,
        pinned: &PinnedFrames,
        timeout: Duration,
        epoch: &CaptureEpoch,
    ) -> Result<Transcript, CaptureError> {
        let stream = &self.capture.screen(screen)?.text;
        let frames = 0..pinned.last_number() + 1;
        let span = pinned.span();
        if stream.is_on() {
            let _ =
                tokio::time::timeout(timeout, stream.until_read(pinned.frame(frames.end - 1).meta.at)).await;
            let transcript = stream.transcript(&span);
            return if epoch.is_cancelled() { Err(CaptureError::Paused) } else { Ok(transcript) };
        }
        let RingReading { mut transcript, read_until, .. } =
            self.read_from_ring(pinned, frames, Effort::Live, DenyMatcher::default(), timeout, epoch).await?;
        let rest = read_until + Duration::from_nanos(1)..span.end;
        (!rest.is_empty()).then(|| transcript.add_unread(rest));
        Ok(transcript)
    }

    /// Returns the phrase that denies what a screen shows.
    pub fn denied_phrase(&self) -> Option<String> {
        self.capture.screens().find_map(|screen| screen.text.shown()?.verdict.denied_phrase().map(Into::into))
    }

    /// Drops the pictures of text that OCR keeps. The streams are wiped with their rings.
    pub fn forget(&self) {
        self.latest_readers.values().for_each(SharedReader::forget);
        self.ring_matchers.lock().clear();
        self.ocr.clear_cache();
    }

    /// Decodes and reads frames, which gives them their verdicts. `matcher` has seen the pages before them.
    async fn read_from_ring(
        &self,
        pinned: &PinnedFrames,
        frames: Range<u32>,
        effort: Effort,
        matcher: DenyMatcher,
        timeout: Duration,
        epoch: &CaptureEpoch,
    ) -> Result<RingReading, CaptureError> {
        let cancel = epoch.child_token();
        let _cancel_on_drop = cancel.clone().drop_guard();
        let mut transcriber = Transcriber::new(&self.ocr, &self.deny_list, effort, cancel);
        transcriber.matcher = matcher;
        let pinned = pinned.clone();
        let started = Timestamp::now();
        let read = move || {
            let mut transcript = Transcript::default();
            let mut collect =
                |it: &mut Transcriber| it.updates.drain(..).for_each(|it| transcript.apply(&it));
            transcriber.push_decoded(&pinned, frames, |transcriber| {
                collect(transcriber);
                started.elapsed() >= timeout
            })?;
            transcriber.flush()?;
            collect(&mut transcriber);
            Ok(RingReading { transcript, read_until: transcriber.read_until, matcher: transcriber.matcher })
        };
        epoch.run_until_cancelled(run_low_priority(read)).await.ok_or(CaptureError::Paused)??
    }
}
