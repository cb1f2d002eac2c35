//! Applying the deny list to what leaves the ring, and reading the ring as it fills.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use base::blocking::run_low_priority;
use base::clock::Timestamp;
use devices::media;
use ocr::OcrPriority;
use tokio_util::sync::CancellationToken;

use super::ScreenText;
use super::frame_reader::OcrPass;
use crate::CaptureError;
use crate::pinned::{DecodableFrame, PinnedFrames};

/// While a screen changes, it is read at least this often.
pub const READ_INTERVAL: Duration = Duration::from_secs(1);
/// What selection needs to see before a stretch, to tell a message from the motion around it.
const SELECTION_CONTEXT: Duration = Duration::from_secs(6);

/// Where a follower of a screen stands.
#[derive(Debug, Clone, Copy)]
pub enum Cursor {
    /// It has read nothing, and wants the frames from this time on.
    From(Timestamp),
    /// It has dealt with the frame of this time.
    After(Timestamp),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ClipUse {
    Serve,
    Store,
}

pub struct Mp4Clip {
    /// In memory.
    pub file: File,
    /// From its first frame to its last.
    pub span: Range<Timestamp>,
    /// Denied screens were left out.
    pub is_cut: bool,
}

impl ScreenText {
    /// The frames that have come since `cursor`, if any have. A follower that fell so far behind
    /// that the ring has moved on begins again with the oldest.
    pub async fn start_pass(
        &self,
        screen: &str,
        cursor: Cursor,
        interval: Duration,
    ) -> Result<Option<OcrPass>, CaptureError> {
        let epoch = self.capture.epoch()?;
        let (Cursor::From(time) | Cursor::After(time)) = cursor;
        let Some(footage) = self.capture.screen(screen)?.peek(time.elapsed() + SELECTION_CONTEXT) else {
            return Ok(None);
        };
        let (first, end) = (footage.frames_before(time), footage.last_number() + 1);
        let continues =
            matches!(cursor, Cursor::After(_)) && first < end && footage.frame(first).meta.at == time;
        let frames = first + u32::from(continues)..end;
        if frames.is_empty() {
            return Ok(None);
        }
        self.frame_reader(screen)
            .start_pass(
                footage.detached().into(),
                frames,
                (interval, continues),
                OcrPriority::Background,
                epoch,
            )
            .await
            .map(Some)
    }

    /// The parts of `span` that must not be stored. What cannot be judged, as when it has left the
    /// ring, is among them.
    pub async fn denied_spans(&self, screen: &str, span: Range<Timestamp>) -> Vec<Range<Timestamp>> {
        let list = self.deny_list.current();
        if list.is_empty() {
            return Vec::new();
        }
        let pinned = self
            .capture
            .screen(screen)
            .ok()
            .and_then(|screen| screen.pin(span.start.elapsed() + SELECTION_CONTEXT).1);
        let Some((footage, epoch)) = pinned.map(Arc::new).zip(self.capture.epoch().ok()) else {
            return vec![span];
        };
        let frames = footage.frames_before(span.start)..footage.frames_before(span.end);
        if let Err(error) =
            self.mark_frames(screen, &footage, frames.clone(), OcrPriority::Background, &epoch).await
        {
            tracing::warn!(screen, "some frames count as denied, because they could not be read: {error}");
        }
        let time = |number| if number < frames.end { footage.frame(number).meta.at } else { span.end };
        let mut denied =
            Vec::from_iter((frames.start == 0 && span.start < time(0)).then(|| span.start..time(0)));
        for number in
            frames.clone().filter(|&number| footage.frame(number).deny_mark.is_denied(&list) != Some(false))
        {
            match denied.last_mut().filter(|last| last.end == time(number)) {
                Some(last) => last.end = time(number + 1),
                None => denied.push(time(number)..time(number + 1)),
            }
        }
        denied
    }

    /// Gives each of `frames` a verdict, if it has none.
    async fn mark_frames(
        &self,
        screen: &str,
        footage: &Arc<PinnedFrames>,
        frames: Range<u32>,
        priority: OcrPriority,
        epoch: &CancellationToken,
    ) -> Result<(), CaptureError> {
        let list = self.deny_list.current();
        let is_unchecked = |number: &u32| footage.frame(*number).deny_mark.is_denied(&list).is_none();
        let Some((first, last)) = frames.clone().find(is_unchecked).zip(frames.clone().rfind(is_unchecked))
        else {
            return Ok(());
        };
        let (frame_reader, footage) = (self.frame_reader(screen), Arc::clone(footage));
        frame_reader
            .start_pass(footage, first..last + 1, (READ_INTERVAL, true), priority, epoch.clone())
            .await?
            .finish()
            .await
    }

    /// For a frame on its way to the API. Without `strict`, all pass.
    pub async fn check_denied(
        &self,
        screen: &str,
        frame: DecodableFrame,
        epoch: &CancellationToken,
    ) -> Result<(), CaptureError> {
        let deny_check = self.frame_reader(screen).deny_check(frame, epoch);
        self.deny_list.may_show(&deny_check).await.then_some(()).ok_or(CaptureError::Denied)
    }

    /// An MP4 of the named screen or else the first.
    pub async fn clip(
        &self,
        screen: Option<&str>,
        span: Option<Duration>,
        clip_use: ClipUse,
    ) -> Result<Mp4Clip, CaptureError> {
        let screen = self.capture.named_or_first(screen)?;
        let epoch = self.capture.epoch()?;
        let _permit = self.capture.acquire_permit().await?;
        let (state, footage) = screen.pin(span.unwrap_or(self.capture.span()));
        let footage =
            footage.ok_or_else(|| CaptureError::NoFrames(format!("screen '{}' is {state}", screen.name)))?;
        self.make_clip(&screen.name, footage, clip_use, &epoch).await
    }

    /// An MP4 with its gaps closed. It starts at the keyframe before the window.
    pub async fn make_clip(
        &self,
        screen: &str,
        footage: PinnedFrames,
        clip_use: ClipUse,
        epoch: &CancellationToken,
    ) -> Result<Mp4Clip, CaptureError> {
        let (footage, list) = (Arc::new(footage.with_lead_in()), self.deny_list.current());
        let (is_filtered, end) = (clip_use == ClipUse::Store || list.is_strict, footage.last_number() + 1);
        if is_filtered {
            self.mark_frames(screen, &footage, 0..end, OcrPriority::Background, epoch).await?;
        }
        let write = move || {
            let packets =
                footage.playable(|frame| is_filtered && frame.deny_mark.is_denied(&list) != Some(false));
            if packets.is_empty() {
                return Err(CaptureError::Denied);
            }
            let span = footage.frame(0).meta.at..footage.frame(end - 1).meta.at;
            Ok(Mp4Clip {
                is_cut: packets.len() < end as usize,
                span,
                file: media::write_mp4(packets.into_iter())?,
            })
        };
        epoch.run_until_cancelled(run_low_priority(write)).await.ok_or(CaptureError::Paused)??
    }
}
