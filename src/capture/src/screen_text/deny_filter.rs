//! Applies the deny list to what leaves the ring. A frame leaves only once all of its text has been read.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use base::blocking::run_low_priority;
use base::budget::INTERACTIVE_WAIT;
use base::clock::Timestamp;
use base::evidence::{Audience, Denial, DenyCheck};
use base::privacy::CaptureEpoch;
use bytes::Bytes;
use devices::media;
use ocr::Effort;
use protocol::Omission;

use super::ScreenText;
use crate::CaptureError;
use crate::pinned::{DecodableFrame, PinnedFrames};
use crate::ring::MAX_FRAME_GAP;
use crate::verdict::Verdict;

/// A frame that someone waits to see is read by itself, if the stream has not reached it in this time.
const STREAM_TIMEOUT: Duration = Duration::from_secs(1);
/// After a denied page only the stream can judge a frame, since the phrase may have scrolled out of view.
const DENIED_STREAM_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ClipUse {
    Serve(Audience),
    Store,
}

pub struct Mp4Clip {
    pub video: Bytes,
    /// The capture times of the first and last frames.
    pub span: Range<Timestamp>,
    pub left_out: Vec<Omission>,
}

impl ScreenText {
    /// Returns the parts of `span` that must not be stored. What has not been read by the time it leaves
    /// the ring is [`Verdict::Unread`], which bounds the wait.
    pub async fn denied_spans(
        &self,
        screen: &str,
        span: Range<Timestamp>,
    ) -> Vec<(Range<Timestamp>, Verdict)> {
        let list = self.deny_list.current();
        if list.is_empty() {
            return Vec::new();
        }
        let window = span.start.elapsed() + MAX_FRAME_GAP;
        let pinned = self.capture.screen(screen).ok().and_then(|screen| screen.pin(window).1);
        let Some((pinned, epoch)) = pinned.zip(self.capture.epoch().ok()) else {
            return vec![(span, Verdict::Unread)];
        };
        let frames = pinned.frames_before(span.start)..pinned.frames_before(span.end);
        let marking = self.judge(screen, &pinned, frames.clone(), &epoch);
        let time_left = self.capture.span().saturating_sub(span.start.elapsed());
        if let Ok(Err(error)) = tokio::time::timeout(time_left, marking).await {
            tracing::warn!(screen, "some frames could not be read: {error}");
        }
        let time = |number| if number < frames.end { pinned.frame(number).meta.at } else { span.end };
        let has_left = frames.start == 0 && span.start < time(0);
        let mut denied = Vec::from_iter(has_left.then(|| (span.start..time(0), Verdict::Unread)));
        for number in frames.clone() {
            let verdict = pinned.frame(number).verdict.get(&list);
            match denied.last_mut().filter(|(last, same)| last.end == time(number) && *same == verdict) {
                Some((last, _)) => last.end = time(number + 1),
                None if verdict == Verdict::Allowed => {}
                None => denied.push((time(number)..time(number + 1), verdict)),
            }
        }
        denied
    }

    /// Waits for the stream's verdicts on `frames`, and reads from the ring those that it has left without.
    async fn judge(
        &self,
        screen: &str,
        pinned: &PinnedFrames,
        frames: Range<u32>,
        epoch: &CaptureEpoch,
    ) -> Result<(), CaptureError> {
        let Some(last) = frames.clone().next_back() else { return Ok(()) };
        let stream = &self.capture.screen(screen)?.text;
        epoch
            .run_until_cancelled(stream.until_read(pinned.frame(last).meta.at))
            .await
            .ok_or(CaptureError::Paused)?;
        let list = self.deny_list.current();
        let verdict = |number: u32| pinned.frame(number).verdict.get(&list);
        let unread = Vec::from_iter(frames.filter(|&number| verdict(number) == Verdict::Unread));
        for run in unread.chunk_by(|a, b| a + 1 == *b) {
            let frames = run[0]..run[0] + run.len() as u32;
            // A new reading would not know that the phrase has only scrolled out of view.
            let denial = frames.start.checked_sub(1).map(verdict).filter(|it| it.denied_phrase().is_some());
            if let Some(denial) = denial.as_ref().filter(|_| stream.is_on()) {
                frames.for_each(|number| pinned.frame(number).verdict.set(&list, denial));
                continue;
            }
            let matcher = denial.and_then(|_| self.ring_matchers.lock().remove(screen)).unwrap_or_default();
            let read = self
                .read_from_ring(pinned, frames, Effort::Exhaustive, matcher, Duration::MAX, epoch)
                .await?;
            if !stream.is_on() {
                self.ring_matchers.lock().insert(screen.into(), read.matcher);
            }
        }
        Ok(())
    }

    /// Returns a lazy check of one frame of that screen.
    pub fn deny_check(&self, screen: &str, decodable: DecodableFrame, epoch: &CaptureEpoch) -> DenyCheck {
        let screen = self.capture.screens.iter().find(|it| it.name == *screen).cloned();
        let (deny_list, ocr, epoch) = (self.deny_list.clone(), self.ocr.clone(), epoch.clone());
        DenyCheck::lazy(async move {
            let list = deny_list.current();
            let decodable = Arc::new(decodable);
            let frame = decodable.frame();
            if let Some(screen) = screen.filter(|_| frame.verdict.get(&list) == Verdict::Unread) {
                let wait = |timeout| tokio::time::timeout(timeout, screen.text.until_read(frame.meta.at));
                let is_denied = || screen.text.shown().is_some_and(|it| it.verdict.denied_phrase().is_some());
                if wait(STREAM_TIMEOUT).await.is_err()
                    && is_denied()
                    && wait(DENIED_STREAM_TIMEOUT).await.is_err()
                {
                    return Err(Denial::Unchecked);
                }
            }
            if frame.verdict.get(&list) != Verdict::Unread {
                return frame.verdict.get(&list).may_show();
            }
            let (to_decode, cancel) = (Arc::clone(&decodable), epoch.clone());
            let read = async {
                let decode = move || to_decode.decode(&cancel)?.read_luma(|luma| luma.to_grey());
                ocr.read(run_low_priority(decode).await.ok()?.ok()?).await.ok()
            };
            let page = epoch.run_until_cancelled(read).await.flatten().ok_or(Denial::Unchecked)?;
            list.find_on(&page).map_or(Ok(()), |phrase| Err(Denial::Phrase(phrase.into())))
        })
    }

    /// Checks a frame on its way to `audience`.
    pub async fn check_denied(
        &self,
        screen: &str,
        frame: DecodableFrame,
        audience: Audience,
        epoch: &CaptureEpoch,
    ) -> Result<(), CaptureError> {
        let deny_check = self.deny_check(screen, frame, epoch);
        Ok(self.deny_list.may_show(audience, &deny_check).await?)
    }

    /// Makes an MP4 of the named screen, or else of the first.
    pub async fn clip(
        &self,
        screen: Option<&str>,
        span: Option<Duration>,
        clip_use: ClipUse,
    ) -> Result<Mp4Clip, CaptureError> {
        let screen = self.capture.named_or_first(screen)?;
        let epoch = self.capture.epoch()?;
        let _permit = self.capture.acquire_permit().await?;
        let (state, pinned) = screen.pin(span.unwrap_or(self.capture.span()));
        let pinned = pinned.ok_or_else(|| CaptureError::no_frames(screen, &state))?;
        self.make_clip(&screen.name, pinned, clip_use, &epoch).await
    }

    /// Makes an MP4 with its gaps closed, which starts at the keyframe before the window.
    pub async fn make_clip(
        &self,
        screen: &str,
        pinned: PinnedFrames,
        clip_use: ClipUse,
        epoch: &CaptureEpoch,
    ) -> Result<Mp4Clip, CaptureError> {
        let pinned = pinned.with_lead_in();
        let list = self.deny_list.current();
        let is_filtered = match clip_use {
            ClipUse::Serve(audience) => list.hides_from(audience),
            ClipUse::Store => true,
        };
        let end = pinned.last_number() + 1;
        if is_filtered {
            self.judge(screen, &pinned, 0..end, epoch).await?;
        }
        let memory = self.capture.budget.reserve(pinned.packet_bytes(), INTERACTIVE_WAIT).await?;
        let write = move || {
            let (packets, left_out) =
                pinned.playable(|frame| frame.verdict.get(&list).gap_cause().filter(|_| is_filtered));
            if packets.is_empty() {
                return Err(CaptureError::AllLeftOut(left_out));
            }
            let span = pinned.frame(0).meta.at..pinned.frame(end - 1).meta.at;
            Ok(Mp4Clip { left_out, span, video: memory.attach(media::write_mp4(packets.into_iter())?) })
        };
        epoch.run_until_cancelled(run_low_priority(write)).await.ok_or(CaptureError::Paused)??
    }
}
