//! Applies the deny list to what leaves the ring, and reads the ring as it fills.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use base::blocking::run_low_priority;
use base::budget::INTERACTIVE_WAIT;
use base::clock::Timestamp;
use base::evidence::Audience;
use base::privacy::CaptureEpoch;
use bytes::Bytes;
use devices::media;
use ocr::OcrPriority;
use protocol::Omission;

use super::ScreenText;
use super::frame_reader::OcrPass;
use super::verdict::Verdict;
use crate::CaptureError;
use crate::pinned::{DecodableFrame, PinnedFrames};

/// While a screen changes, it is read at least this often.
pub const READ_INTERVAL: Duration = Duration::from_secs(1);
/// Selection needs to see this much before a range of frames, to tell a message from the motion around it.
const SELECTION_CONTEXT: Duration = Duration::from_secs(6);

/// The position of a reader that follows a screen.
#[derive(Debug, Clone, Copy)]
pub enum Cursor {
    /// The reader has read nothing, and wants the frames from this time on.
    From(Timestamp),
    /// The reader has handled the frame of this time.
    After(Timestamp),
}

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
    /// Starts reading the frames that have come since `cursor`, if any have. A reader that fell so far
    /// behind that the ring has moved on begins again with the oldest.
    pub async fn start_pass(
        &self,
        screen: &str,
        cursor: Cursor,
        interval: Duration,
    ) -> Result<Option<OcrPass>, CaptureError> {
        let epoch = self.capture.epoch()?;
        let (Cursor::From(time) | Cursor::After(time)) = cursor;
        let Some(pinned) = self.capture.screen(screen)?.peek(time.elapsed() + SELECTION_CONTEXT) else {
            return Ok(None);
        };
        let (first, end) = (pinned.frames_before(time), pinned.last_number() + 1);
        let continues =
            matches!(cursor, Cursor::After(_)) && first < end && pinned.frame(first).meta.at == time;
        let frames = first + u32::from(continues)..end;
        if frames.is_empty() {
            return Ok(None);
        }
        let pinned = Arc::new(pinned.detached());
        let reader = self.frame_reader(screen);
        reader.start_pass(pinned, frames, interval, continues, OcrPriority::Background, epoch).await.map(Some)
    }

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
        let window = span.start.elapsed() + SELECTION_CONTEXT;
        let pinned = self.capture.screen(screen).ok().and_then(|screen| screen.pin(window).1);
        let Some((pinned, epoch)) = pinned.map(Arc::new).zip(self.capture.epoch().ok()) else {
            return vec![(span, Verdict::Unread)];
        };
        let frames = pinned.frames_before(span.start)..pinned.frames_before(span.end);
        let marking = self.mark_frames(screen, &pinned, frames.clone(), OcrPriority::Background, &epoch);
        let time_left = self.capture.span().saturating_sub(span.start.elapsed());
        if let Ok(Err(error)) = tokio::time::timeout(time_left, marking).await {
            tracing::warn!(screen, "some frames could not be read: {error}");
        }
        let time = |number| if number < frames.end { pinned.frame(number).meta.at } else { span.end };
        let has_left = frames.start == 0 && span.start < time(0);
        let mut denied = Vec::from_iter(has_left.then(|| (span.start..time(0), Verdict::Unread)));
        for number in frames.clone() {
            let verdict = Verdict::of(pinned.frame(number), &list);
            match denied.last_mut().filter(|(last, same)| last.end == time(number) && *same == verdict) {
                Some((last, _)) => last.end = time(number + 1),
                None if verdict == Verdict::Allowed => {}
                None => denied.push((time(number)..time(number + 1), verdict)),
            }
        }
        denied
    }

    /// Checks each of `frames` that has no deny mark yet, and marks it.
    async fn mark_frames(
        &self,
        screen: &str,
        pinned: &Arc<PinnedFrames>,
        frames: Range<u32>,
        priority: OcrPriority,
        epoch: &CaptureEpoch,
    ) -> Result<(), CaptureError> {
        let list = self.deny_list.current();
        let is_unchecked = |number: &u32| pinned.frame(*number).deny_mark.is_denied(&list).is_none();
        let Some((first, last)) = frames.clone().find(is_unchecked).zip(frames.clone().rfind(is_unchecked))
        else {
            return Ok(());
        };
        let reader = self.frame_reader(screen);
        let pass = reader.start_pass(
            Arc::clone(pinned),
            first..last + 1,
            READ_INTERVAL,
            true,
            priority,
            epoch.clone(),
        );
        pass.await?.finish().await
    }

    /// Checks a frame on its way to `audience`.
    pub async fn check_denied(
        &self,
        screen: &str,
        frame: DecodableFrame,
        audience: Audience,
        epoch: &CaptureEpoch,
    ) -> Result<(), CaptureError> {
        let deny_check = self.frame_reader(screen).deny_check(frame, epoch);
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
        let pinned = Arc::new(pinned.with_lead_in());
        let list = self.deny_list.current();
        let is_filtered = match clip_use {
            ClipUse::Serve(audience) => list.hides_from(audience),
            ClipUse::Store => true,
        };
        let end = pinned.last_number() + 1;
        if is_filtered {
            self.mark_frames(screen, &pinned, 0..end, OcrPriority::Background, epoch).await?;
        }
        let memory = self.capture.budget.reserve(pinned.packet_bytes(), INTERACTIVE_WAIT).await?;
        let write = move || {
            let (packets, left_out) =
                pinned.playable(|frame| Verdict::of(frame, &list).gap_cause().filter(|_| is_filtered));
            if packets.is_empty() {
                return Err(CaptureError::AllLeftOut(left_out));
            }
            let span = pinned.frame(0).meta.at..pinned.frame(end - 1).meta.at;
            Ok(Mp4Clip { left_out, span, video: memory.attach(media::write_mp4(packets.into_iter())?) })
        };
        epoch.run_until_cancelled(run_low_priority(write)).await.ok_or(CaptureError::Paused)??
    }
}
