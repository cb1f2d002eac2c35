//! Reading whole frames of the ring, and stamping each with the verdict of the deny list.
//!
//! Only [some frames](super::samples) are read. One that lies between two readings takes the verdict
//! of the reading that it looks like, and if it differs from both, the worse of the two.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use base::blocking::in_background;
use base::clock::Timestamp;
use base::evidence::Clearance;
use devices::media::RawFrame;
use ocr::{Ocr, Page, Reader, Urgency};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::samples::{self, Dates};
use crate::ReplayError;
use crate::deny_list::{Censor, DenyList, Judge};
use crate::pinned::{Footage, Pick};

/// Of one screen.
pub struct Lector {
    censor: Censor,
    ocr: Ocr,
    memory: Mutex<Memory>,
}

/// What is known of the screen's text.
struct Memory {
    past: Reader,
    /// Is given only the latest frame, so that what it knows is never of an older one.
    present: Reader,
    judge: Judge,
}

impl Memory {
    fn blank(ocr: &Ocr) -> Self {
        Self { past: Reader::new(ocr.clone()), present: Reader::new(ocr.clone()), judge: Judge::default() }
    }
}

/// All the text of one frame.
pub struct Reading {
    pub frame: RawFrame,
    pub page: Page,
    /// The phrase of the deny list that it shows.
    pub denial: Option<String>,
    pub dates: Dates,
}

/// The readings of a stretch of frames, in order.
pub struct Pass {
    lector: Arc<Lector>,
    list: Arc<DenyList>,
    footage: Arc<Footage>,
    samples: BTreeSet<u32>,
    /// The first frame without a verdict from this pass, and the verdict on the one before it.
    next: u32,
    was_denied: Option<bool>,
    urgency: Urgency,
    /// Cancelled by a pause.
    period: CancellationToken,
}

impl Lector {
    pub fn new(censor: Censor, ocr: Ocr) -> Arc<Self> {
        Arc::new(Self { memory: Mutex::new(Memory::blank(&ocr)), censor, ocr })
    }

    pub fn forget(&self) {
        *self.memory.lock() = Memory::blank(&self.ocr);
    }

    pub fn reader_of_present(&self) -> Reader {
        self.memory.lock().present.clone()
    }

    /// `frames` must not be empty. Its first is read for certain, unless it `continues` an earlier pass.
    pub async fn pass(
        self: &Arc<Self>,
        footage: Arc<Footage>,
        frames: Range<u32>,
        (step, continues): (Duration, bool),
        urgency: Urgency,
        period: CancellationToken,
    ) -> Result<Pass, ReplayError> {
        let (list, next, indexed) = (self.censor.list(), frames.start, Arc::clone(&footage));
        let before = next.checked_sub(1).filter(|_| continues);
        let was_denied = before.and_then(|number| footage.frame(number).verdict.is_denied(&list));
        let mut samples = in_background(move || samples::choose(&indexed, &frames, step)).await?;
        samples.extend(was_denied.is_none().then_some(next));
        Ok(Pass { lector: Arc::clone(self), list, footage, samples, next, was_denied, urgency, period })
    }

    /// Of this very frame, which is read even if its neighbours have passed.
    pub fn clearance(self: &Arc<Self>, pick: Pick, period: &CancellationToken) -> Clearance {
        let (this, period) = (Arc::clone(self), period.clone());
        Clearance::on_demand(async move {
            let (list, pick) = (this.censor.list(), Arc::new(pick));
            if list.is_empty() || pick.frame().verdict.is_denied(&list) == Some(true) {
                return list.is_empty();
            }
            let urgency = if list.is_strict { Urgency::Awaited } else { Urgency::Background };
            let reading = this.read(Arc::clone(&pick), &list, urgency, &period).await;
            reading
                .inspect(|(.., denial)| pick.frame().verdict.set(&list, denial.is_some()))
                .is_ok_and(|(.., denial)| denial.is_none())
        })
    }

    async fn read(
        &self,
        pick: Arc<Pick>,
        list: &DenyList,
        urgency: Urgency,
        period: &CancellationToken,
    ) -> Result<(RawFrame, Page, Option<String>), ReplayError> {
        let (cancel, reader) = (period.clone(), self.memory.lock().past.clone());
        let reading = async {
            let decode = move || {
                let frame = pick.decode(&cancel)?;
                frame.read_luma(|luma| luma.to_grey()).map(|grey| (frame, grey))
            };
            let (frame, grey) = in_background(decode).await??;
            let (page, _) = reader.read(grey, urgency).await?;
            let denial = self.memory.lock().judge.judge(list, &page);
            Ok((frame, page, denial))
        };
        period.run_until_cancelled(reading).await.ok_or(ReplayError::Paused)?
    }
}

impl Pass {
    /// Passes over frames that show nothing new.
    pub async fn next(&mut self) -> Result<Option<Reading>, ReplayError> {
        while let Some(sample) = self.samples.pop_first() {
            let frames = std::mem::replace(&mut self.next, sample + 1)..sample + 1;
            let has_changed = |number: &u32| !self.footage.frame(*number).capture.changes.is_empty();
            let changes = frames.clone().find(has_changed).zip(frames.clone().rfind(has_changed));
            if let (None, Some(was_denied)) = (changes, self.was_denied) {
                self.stamp(frames, was_denied);
                continue;
            }
            let (frame, page, denial) = self
                .lector
                .read(self.footage.pick(sample).into(), &self.list, self.urgency, &self.period)
                .await?;
            let (was_denied, is_denied) =
                (self.was_denied.replace(denial.is_some()) == Some(true), denial.is_some());
            let (first, last) = changes.unwrap_or((frames.start, frames.start));
            self.stamp(frames.start..first, was_denied);
            self.stamp(first..last, was_denied || is_denied);
            self.stamp(last..frames.end, is_denied);
            return Ok(Some(Reading { frame, page, denial, dates: Dates::of(&self.footage, frames) }));
        }
        Ok(None)
    }

    pub async fn finish(mut self) -> Result<(), ReplayError> {
        while self.next().await?.is_some() {}
        Ok(())
    }

    /// When the frame that [`Self::next`] last came to was captured.
    pub fn reached(&self) -> Timestamp {
        self.footage.frame(self.next.saturating_sub(1)).capture.at
    }

    fn stamp(&self, frames: Range<u32>, is_denied: bool) {
        frames.for_each(|number| self.footage.frame(number).verdict.set(&self.list, is_denied));
    }
}
