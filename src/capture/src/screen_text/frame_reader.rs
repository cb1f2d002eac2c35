//! Reading whole frames of the ring, and stamping each with the verdict of the deny list.
//!
//! Only [some frames](super::samples) are read. One that lies between two readings takes the verdict
//! of the reading that it looks like, and if it differs from both, the worse of the two.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use base::blocking::run_low_priority;
use base::clock::Timestamp;
use base::evidence::DenyCheck;
use devices::media::RawFrame;
use ocr::{IncrementalReader, Ocr, OcrPage, OcrPriority};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::samples::{self, TileChangeTimes};
use crate::CaptureError;
use crate::deny_list::{DenyList, DenyMatcher, SharedDenyList};
use crate::pinned::{DecodableFrame, PinnedFrames};

/// Of one screen.
pub struct FrameReader {
    deny_list: SharedDenyList,
    ocr: Ocr,
    state: Mutex<ReaderState>,
}

/// What is known of the screen's text.
struct ReaderState {
    past: IncrementalReader,
    /// Is given only the latest frame, so that what it knows is never of an older one.
    latest: IncrementalReader,
    matcher: DenyMatcher,
}

impl ReaderState {
    fn new(ocr: &Ocr) -> Self {
        Self {
            past: IncrementalReader::new(ocr.clone()),
            latest: IncrementalReader::new(ocr.clone()),
            matcher: DenyMatcher::default(),
        }
    }
}

/// All the text of one frame.
pub struct FrameText {
    pub frame: RawFrame,
    pub page: OcrPage,
    /// The phrase of the deny list that it shows.
    pub denied_phrase: Option<String>,
    pub change_times: TileChangeTimes,
}

/// The readings of a stretch of frames, in order.
pub struct OcrPass {
    frame_reader: Arc<FrameReader>,
    list: Arc<DenyList>,
    pinned: Arc<PinnedFrames>,
    samples: BTreeSet<u32>,
    /// The first frame without a verdict from this pass, and the verdict on the one before it.
    next: u32,
    was_denied: Option<bool>,
    priority: OcrPriority,
    /// Cancelled by a pause.
    epoch: CancellationToken,
}

impl FrameReader {
    pub fn new(deny_list: SharedDenyList, ocr: Ocr) -> Arc<Self> {
        Arc::new(Self { state: Mutex::new(ReaderState::new(&ocr)), deny_list, ocr })
    }

    pub fn forget(&self) {
        *self.state.lock() = ReaderState::new(&self.ocr);
    }

    pub fn latest_reader(&self) -> IncrementalReader {
        self.state.lock().latest.clone()
    }

    /// `frames` must not be empty. Its first is read for certain, unless it `continues` an earlier pass.
    pub async fn start_pass(
        self: &Arc<Self>,
        pinned: Arc<PinnedFrames>,
        frames: Range<u32>,
        (interval, continues): (Duration, bool),
        priority: OcrPriority,
        epoch: CancellationToken,
    ) -> Result<OcrPass, CaptureError> {
        let (list, next, indexed) = (self.deny_list.current(), frames.start, Arc::clone(&pinned));
        let before = next.checked_sub(1).filter(|_| continues);
        let was_denied = before.and_then(|number| pinned.frame(number).deny_mark.is_denied(&list));
        let mut samples = run_low_priority(move || samples::choose(&indexed, &frames, interval)).await?;
        samples.extend(was_denied.is_none().then_some(next));
        Ok(OcrPass {
            frame_reader: Arc::clone(self),
            list,
            pinned,
            samples,
            next,
            was_denied,
            priority,
            epoch,
        })
    }

    /// Of this very frame, which is read even if its neighbours have passed.
    pub fn deny_check(self: &Arc<Self>, decodable: DecodableFrame, epoch: &CancellationToken) -> DenyCheck {
        let (this, epoch) = (Arc::clone(self), epoch.clone());
        DenyCheck::lazy(async move {
            let (list, decodable) = (this.deny_list.current(), Arc::new(decodable));
            if list.is_empty() || decodable.frame().deny_mark.is_denied(&list) == Some(true) {
                return list.is_empty();
            }
            let priority = if list.is_strict { OcrPriority::Interactive } else { OcrPriority::Background };
            let reading = this.read(Arc::clone(&decodable), &list, priority, &epoch).await;
            reading
                .inspect(|(.., denied_phrase)| {
                    decodable.frame().deny_mark.set(&list, denied_phrase.is_some())
                })
                .is_ok_and(|(.., denied_phrase)| denied_phrase.is_none())
        })
    }

    async fn read(
        &self,
        decodable: Arc<DecodableFrame>,
        list: &DenyList,
        priority: OcrPriority,
        epoch: &CancellationToken,
    ) -> Result<(RawFrame, OcrPage, Option<String>), CaptureError> {
        let (cancel, reader) = (epoch.clone(), self.state.lock().past.clone());
        let reading = async {
            let decode = move || {
                let frame = decodable.decode(&cancel)?;
                frame.read_luma(|luma| luma.to_grey()).map(|grey| (frame, grey))
            };
            let (frame, grey) = run_low_priority(decode).await??;
            let (page, _) = reader.read(grey, priority).await?;
            let denied_phrase = self.state.lock().matcher.check(list, &page);
            Ok((frame, page, denied_phrase))
        };
        epoch.run_until_cancelled(reading).await.ok_or(CaptureError::Paused)?
    }
}

impl OcrPass {
    /// Passes over frames that show nothing new.
    pub async fn next(&mut self) -> Result<Option<FrameText>, CaptureError> {
        while let Some(sample) = self.samples.pop_first() {
            let frames = std::mem::replace(&mut self.next, sample + 1)..sample + 1;
            let has_changed = |number: &u32| !self.pinned.frame(*number).meta.changes.is_empty();
            let changes = frames.clone().find(has_changed).zip(frames.clone().rfind(has_changed));
            if let (None, Some(was_denied)) = (changes, self.was_denied) {
                self.mark(frames, was_denied);
                continue;
            }
            let (frame, page, denied_phrase) = self
                .frame_reader
                .read(self.pinned.decodable(sample).into(), &self.list, self.priority, &self.epoch)
                .await?;
            let (was_denied, is_denied) =
                (self.was_denied.replace(denied_phrase.is_some()) == Some(true), denied_phrase.is_some());
            let (first, last) = changes.unwrap_or((frames.start, frames.start));
            self.mark(frames.start..first, was_denied);
            self.mark(first..last, was_denied || is_denied);
            self.mark(last..frames.end, is_denied);
            return Ok(Some(FrameText {
                frame,
                page,
                denied_phrase,
                change_times: TileChangeTimes::new(&self.pinned, frames),
            }));
        }
        Ok(None)
    }

    pub async fn finish(mut self) -> Result<(), CaptureError> {
        while self.next().await?.is_some() {}
        Ok(())
    }

    /// When the frame that [`Self::next`] last came to was captured.
    pub fn reached(&self) -> Timestamp {
        self.pinned.frame(self.next.saturating_sub(1)).meta.at
    }

    fn mark(&self, frames: Range<u32>, is_denied: bool) {
        frames.for_each(|number| self.pinned.frame(number).deny_mark.set(&self.list, is_denied));
    }
}
