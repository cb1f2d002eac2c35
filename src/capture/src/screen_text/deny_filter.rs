//! Applying the deny list to what leaves the ring, and reading the ring as it fills.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use base::blocking::in_background;
use base::clock::Timestamp;
use devices::media;
use ocr::Urgency;
use tokio_util::sync::CancellationToken;

use super::ScreenText;
use super::frame_reader::Pass;
use crate::ReplayError;
use crate::pinned::{Footage, Pick};

/// While a screen changes, it is read at least this often.
pub const STEP: Duration = Duration::from_secs(1);
/// What selection needs to see before a stretch, to tell a message from the motion around it.
const CONTEXT: Duration = Duration::from_secs(6);

/// Where a follower of a screen stands.
#[derive(Debug, Clone, Copy)]
pub enum Cursor {
    /// It has read nothing, and wants the frames from this time on.
    From(Timestamp),
    /// It has dealt with the frame of this time.
    After(Timestamp),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Showing,
    Keeping,
}

pub struct Film {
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
    pub async fn pass(
        &self,
        screen: &str,
        cursor: Cursor,
        step: Duration,
    ) -> Result<Option<Pass>, ReplayError> {
        let period = self.capture.period()?;
        let (Cursor::From(time) | Cursor::After(time)) = cursor;
        let Some(footage) = self.capture.screen(screen)?.peek(time.elapsed() + CONTEXT) else {
            return Ok(None);
        };
        let (first, end) = (footage.frames_before(time), footage.last_number() + 1);
        let continues =
            matches!(cursor, Cursor::After(_)) && first < end && footage.frame(first).capture.at == time;
        let frames = first + u32::from(continues)..end;
        if frames.is_empty() {
            return Ok(None);
        }
        self.lector(screen)
            .pass(footage.detached().into(), frames, (step, continues), Urgency::Background, period)
            .await
            .map(Some)
    }

    /// The parts of `span` that must not be stored. What cannot be judged, as when it has left the
    /// ring, is among them.
    pub async fn denied(&self, screen: &str, span: Range<Timestamp>) -> Vec<Range<Timestamp>> {
        let list = self.censor.list();
        if list.is_empty() {
            return Vec::new();
        }
        let pinned =
            self.capture.screen(screen).ok().and_then(|screen| screen.pin(span.start.elapsed() + CONTEXT).1);
        let Some((footage, period)) = pinned.map(Arc::new).zip(self.capture.period().ok()) else {
            return vec![span];
        };
        let frames = footage.frames_before(span.start)..footage.frames_before(span.end);
        if let Err(error) = self.judge(screen, &footage, frames.clone(), Urgency::Background, &period).await {
            tracing::warn!(screen, "some frames count as denied, because they could not be read: {error}");
        }
        let time = |number| if number < frames.end { footage.frame(number).capture.at } else { span.end };
        let mut denied =
            Vec::from_iter((frames.start == 0 && span.start < time(0)).then(|| span.start..time(0)));
        for number in
            frames.clone().filter(|&number| footage.frame(number).verdict.is_denied(&list) != Some(false))
        {
            match denied.last_mut().filter(|last| last.end == time(number)) {
                Some(last) => last.end = time(number + 1),
                None => denied.push(time(number)..time(number + 1)),
            }
        }
        denied
    }

    /// Gives each of `frames` a verdict, if it has none.
    async fn judge(
        &self,
        screen: &str,
        footage: &Arc<Footage>,
        frames: Range<u32>,
        urgency: Urgency,
        period: &CancellationToken,
    ) -> Result<(), ReplayError> {
        let list = self.censor.list();
        let is_open = |number: &u32| footage.frame(*number).verdict.is_denied(&list).is_none();
        let Some((first, last)) = frames.clone().find(is_open).zip(frames.clone().rfind(is_open)) else {
            return Ok(());
        };
        let (lector, footage) = (self.lector(screen), Arc::clone(footage));
        lector.pass(footage, first..last + 1, (STEP, true), urgency, period.clone()).await?.finish().await
    }

    /// For a frame on its way to the API. Without `strict`, all pass.
    pub async fn vet(
        &self,
        screen: &str,
        frame: Pick,
        period: &CancellationToken,
    ) -> Result<(), ReplayError> {
        let clearance = self.lector(screen).clearance(frame, period);
        self.censor.may_show(&clearance).await.then_some(()).ok_or(ReplayError::Denied)
    }

    /// An MP4 of the named screen or else the first.
    pub async fn clip(
        &self,
        screen: Option<&str>,
        span: Option<Duration>,
        purpose: Purpose,
    ) -> Result<Film, ReplayError> {
        let screen = self.capture.named_or_first(screen)?;
        let period = self.capture.period()?;
        let _place = self.capture.take_place().await?;
        let (state, footage) = screen.pin(span.unwrap_or(self.capture.span()));
        let footage =
            footage.ok_or_else(|| ReplayError::NoPictures(format!("screen '{}' is {state}", screen.name)))?;
        self.film(&screen.name, footage, purpose, &period).await
    }

    /// An MP4 with its gaps closed. It starts at the keyframe before the window.
    pub async fn film(
        &self,
        screen: &str,
        footage: Footage,
        purpose: Purpose,
        period: &CancellationToken,
    ) -> Result<Film, ReplayError> {
        let (footage, list) = (Arc::new(footage.with_lead_in()), self.censor.list());
        let (is_vetted, end) = (purpose == Purpose::Keeping || list.is_strict, footage.last_number() + 1);
        if is_vetted {
            self.judge(screen, &footage, 0..end, Urgency::Background, period).await?;
        }
        let write = move || {
            let packets =
                footage.playable(|frame| is_vetted && frame.verdict.is_denied(&list) != Some(false));
            if packets.is_empty() {
                return Err(ReplayError::Denied);
            }
            let span = footage.frame(0).capture.at..footage.frame(end - 1).capture.at;
            Ok(Film {
                is_cut: packets.len() < end as usize,
                span,
                file: media::write_mp4(packets.into_iter())?,
            })
        };
        period.run_until_cancelled(in_background(write)).await.ok_or(ReplayError::Paused)??
    }
}
