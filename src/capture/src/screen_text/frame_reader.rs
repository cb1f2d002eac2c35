//! Runs OCR on whole frames of the ring, and marks each as denied or not.
//!
//! Only [some frames](super::samples) are read. A frame between two samples takes the mark of the sample
//! that it looks like. If it differs from both, it is denied if either is.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use base::blocking::run_low_priority;
use base::clock::Timestamp;
use base::evidence::{Denial, DenyCheck};
use base::privacy::CaptureEpoch;
use devices::media::RawFrame;
use ocr::{IncrementalReader, Ocr, OcrPage, OcrPriority};
use parking_lot::Mutex;

use super::samples::{self, TileChangeTimes};
use crate::CaptureError;
use crate::deny_list::{DenyList, DenyMatcher, SharedDenyList};
use crate::pinned::{DecodableFrame, PinnedFrames};

/// Reads the frames of one screen.
pub struct FrameReader {
    deny_list: SharedDenyList,
    ocr: Ocr,
    state: Mutex<ReaderState>,
}

struct ReaderState {
    past: IncrementalReader,
    /// This reader is given only the latest frame, so that its cache never describes an older one.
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
    /// The phrase of the deny list that the frame shows.
    pub denied_phrase: Option<String>,
    pub change_times: TileChangeTimes,
}

/// Reads a range of frames, in order.
pub struct OcrPass {
    frame_reader: Arc<FrameReader>,
    list: Arc<DenyList>,
    pinned: Arc<PinnedFrames>,
    samples: BTreeSet<u32>,
    /// The first frame that this pass has not marked. `was_denied` is the mark of the frame before it.
    next: u32,
    was_denied: Option<Option<String>>,
    priority: OcrPriority,
    epoch: CaptureEpoch,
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

    /// `frames` must not be empty. Its first frame is always read, unless it `continues` an earlier pass.
    pub async fn start_pass(
        self: &Arc<Self>,
        pinned: Arc<PinnedFrames>,
        frames: Range<u32>,
        interval: Duration,
        continues: bool,
        priority: OcrPriority,
        epoch: CaptureEpoch,
    ) -> Result<OcrPass, CaptureError> {
        let list = self.deny_list.current();
        let next = frames.start;
        let for_sampling = Arc::clone(&pinned);
        let before = next.checked_sub(1).filter(|_| continues);
        let was_denied = before.and_then(|number| match pinned.frame(number).deny_mark.verdict(&list)? {
            Ok(()) => Some(None),
            Err(denial) => denial.phrase().map(|phrase| Some(phrase.to_owned())),
        });
        let mut samples = run_low_priority(move || samples::choose(&for_sampling, &frames, interval)).await?;
        samples.extend(was_denied.is_none().then_some(next));
        let frame_reader = Arc::clone(self);
        Ok(OcrPass { frame_reader, list, pinned, samples, next, was_denied, priority, epoch })
    }

    /// Returns a lazy check of this very frame, which is read even if its neighbours have passed.
    pub fn deny_check(self: &Arc<Self>, decodable: DecodableFrame, epoch: &CaptureEpoch) -> DenyCheck {
        let this = Arc::clone(self);
        let epoch = epoch.clone();
        DenyCheck::lazy(async move {
            let list = this.deny_list.current();
            let decodable = Arc::new(decodable);
            if list.is_empty() {
                return Ok(());
            }
            decodable.frame().deny_mark.verdict(&list).transpose()?;
            let text = this.read(Arc::clone(&decodable), &list, OcrPriority::Interactive, &epoch).await;
            let (.., denied_phrase) = text.map_err(|_| Denial::Unchecked)?;
            decodable.frame().deny_mark.set(&list, denied_phrase.as_deref());
            denied_phrase.map(Denial::Phrase).map_or(Ok(()), Err)
        })
    }

    async fn read(
        &self,
        decodable: Arc<DecodableFrame>,
        list: &DenyList,
        priority: OcrPriority,
        epoch: &CaptureEpoch,
    ) -> Result<(RawFrame, OcrPage, Option<String>), CaptureError> {
        let cancel = epoch.clone();
        let reader = self.state.lock().past.clone();
        let read = async {
            let decode = move || {
                let frame = decodable.decode(&cancel)?;
                frame.read_luma(|luma| luma.to_grey()).map(|grey| (frame, grey))
            };
            let (frame, grey) = run_low_priority(decode).await??;
            let (page, _) = reader.read(grey, priority).await?;
            let denied_phrase = self.state.lock().matcher.check(list, &page);
            Ok((frame, page, denied_phrase))
        };
        epoch.run_until_cancelled(read).await.ok_or(CaptureError::Paused)?
    }
}

impl OcrPass {
    /// Reads the next sample, skipping those that show nothing new.
    pub async fn next(&mut self) -> Result<Option<FrameText>, CaptureError> {
        while let Some(sample) = self.samples.pop_first() {
            let frames = std::mem::replace(&mut self.next, sample + 1)..sample + 1;
            let has_changed = |number: &u32| !self.pinned.frame(*number).meta.changes.is_empty();
            let changes = frames.clone().find(has_changed).zip(frames.clone().rfind(has_changed));
            if let (None, Some(was_denied)) = (changes, &self.was_denied) {
                self.mark(frames, was_denied.as_deref());
                continue;
            }
            let decodable = Arc::new(self.pinned.decodable(sample));
            let (frame, page, denied_phrase) =
                self.frame_reader.read(decodable, &self.list, self.priority, &self.epoch).await?;
            let before = self.was_denied.replace(denied_phrase.clone()).flatten();
            let (before, after) = (before.as_deref(), denied_phrase.as_deref());
            let (first, last) = changes.unwrap_or((frames.start, frames.start));
            self.mark(frames.start..first, before);
            self.mark(first..last, before.or(after));
            self.mark(last..frames.end, after);
            let change_times = TileChangeTimes::new(&self.pinned, frames);
            return Ok(Some(FrameText { frame, page, denied_phrase, change_times }));
        }
        Ok(None)
    }

    pub async fn finish(mut self) -> Result<(), CaptureError> {
        while self.next().await?.is_some() {}
        Ok(())
    }

    /// Returns the capture time of the frame that [`Self::next`] last reached.
    pub fn reached(&self) -> Timestamp {
        self.pinned.frame(self.next.saturating_sub(1)).meta.at
    }

    fn mark(&self, frames: Range<u32>, phrase: Option<&str>) {
        frames.for_each(|number| self.pinned.frame(number).deny_mark.set(&self.list, phrase));
    }
}
