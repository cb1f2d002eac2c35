//! Copying a screen's ring to disk as it fills, without encoding anything again.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use capture::{CaptureError, Frame, FrameMeta, MAX_FRAME_GAP};
use devices::audio::BLOCK_DURATION;
use parking_lot::Mutex;
use protocol::{Event, TaskId};
use tokio_util::sync::CancellationToken;

use super::catalog::{Gap, GapReason, LoggedAction, Origin, Recording};
use super::interval::{Interval, Millis};
use super::recordings::{ActiveRecording, RecordingSpec};
use super::segment::RecordedFrame;
use super::segment_store::WhenFull;
use super::segmenter::{self, Section, Segmenter};
use super::soundtrack::Soundtrack;
use super::{RecordingError, Recordings};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// A recording begins at the keyframe before it was asked for, if that is no older than this.
const MAX_LEAD_IN: Duration = Duration::from_millis(2500);

/// What is to be recorded.
#[derive(Debug, Default)]
pub struct RecordingOptions {
    /// `None` for the first.
    pub screen: Option<String>,
    pub name: String,
    /// It stops by itself at this length.
    pub length: Option<Millis>,
    pub task: Option<TaskId>,
}

impl Recordings {
    pub async fn start(self: &Arc<Self>, order: RecordingOptions) -> Result<Recording, RecordingError> {
        if self.pause.is_paused() {
            return Err(CaptureError::Paused.into());
        }
        self.find(&self.begin_live(order).await?.id).await
    }

    pub(super) async fn begin_live(
        self: &Arc<Self>,
        order: RecordingOptions,
    ) -> Result<Arc<ActiveRecording>, RecordingError> {
        let RecordingOptions { screen, name, length, task } = order;
        let screen = screen.unwrap_or_else(|| self.screen_text.capture.first_screen().into());
        if !self.screen_text.capture.has_source(&screen)? {
            return Err(RecordingError::NoSource(screen));
        }
        let now = Timestamp::now();
        let keyframe = |frame: &Frame| frame.packet.keyframe.then_some(frame.meta.at);
        let keyframes = self.screen_text.capture.frames_since(&screen, now.earlier_by(MAX_LEAD_IN), keyframe);
        let began = keyframes.into_iter().flatten().last().unwrap_or(now);
        let origin = if task.is_some() { Origin::Task } else { Origin::Request };
        let draft = RecordingSpec {
            name,
            origin,
            screen: Some(screen.clone()),
            task,
            expected_length: length,
            began,
        };
        self.begin(draft, async move |recordings, open| {
            let taping = LiveRecorder {
                recordings,
                active: open,
                screen,
                actions: Mutex::default(),
                audio: Mutex::default(),
            };
            tokio::select! {
                ended = taping.copy_frames() => ended,
                _ = async { tokio::join!(taping.log_actions(), taping.record_audio()) } => Ok(()),
            }
        })
        .await
    }
}

struct LiveRecorder {
    recordings: Arc<Recordings>,
    active: Arc<ActiveRecording>,
    screen: String,
    /// Those that are not stored yet, oldest first.
    actions: Mutex<Vec<LoggedAction>>,
    audio: Mutex<Soundtrack>,
}

impl LiveRecorder {
    async fn copy_frames(&self) -> Result<(), RecordingError> {
        let (pause, end) =
            (&self.recordings.pause, self.active.spec.expected_length.unwrap_or(Millis::NEVER));
        let (mut segmenter, mut period, mut newest) =
            (Segmenter::new(Millis::ZERO, MAX_FRAME_GAP.into()), pause.epoch(), None);
        loop {
            let is_stopped =
                self.active.stop.run_until_cancelled(tokio::time::sleep(POLL_INTERVAL)).await.is_none();
            let now = self.active.now();
            if period.as_ref().is_none_or(CancellationToken::is_cancelled) {
                segmenter.pause(now.min(end));
                (period, newest) = (pause.epoch(), None);
            }
            if let Some(fresh) = self.push_new_frames(&mut segmenter, &mut newest, end) {
                self.check_denied(fresh).await;
            }
            let is_last = is_stopped || now > end + MAX_FRAME_GAP.into();
            if is_last {
                segmenter.finish(now.min(end));
            } else if period.is_some() {
                segmenter.advance_to(now.min(end));
            }
            for cut in segmenter.take_sections() {
                self.store(cut, period.as_ref()).await?;
            }
            if is_last {
                return Ok(());
            }
        }
    }

    /// Hands on the ring's frames after `newest`, up to `end`, and gives their span.
    fn push_new_frames(
        &self,
        segmenter: &mut Segmenter,
        newest: &mut Option<Timestamp>,
        end: Millis,
    ) -> Option<Range<Timestamp>> {
        let (began, known) = (self.active.spec.began, *newest);
        let copy = |Frame {
                        meta: FrameMeta { at, period, mode, changes },
                        packet,
                        tile_states: tiles,
                        ..
                    }: &Frame| {
            let (changes, tiles, packet) = (changes.clone(), tiles.clone(), packet.clone());
            (
                *at,
                RecordedFrame {
                    at: (*at - began).into(),
                    period: (*period).into(),
                    mode: *mode,
                    changes,
                    tiles,
                    packet,
                },
            )
        };
        let frames =
            self.recordings.screen_text.capture.frames_since(&self.screen, known.unwrap_or(began), copy);
        if known.is_some() && frames.first().map(|(at, _)| *at) != known {
            segmenter.mark_discontinuity();
        }
        let mut first = None;
        for (at, take) in frames.into_iter().filter(|(at, take)| Some(*at) > known && take.at < end) {
            (first, *newest) = (first.or(Some(at)), Some(at));
            segmenter.push(take);
        }
        Some(first?..(*newest)? + Millis(1).duration())
    }

    /// At once, and not when their segment is whole, since a short ring would have lost them by then.
    async fn check_denied(&self, frames: Range<Timestamp>) {
        let denied = self.recordings.screen_text.denied_spans(&self.screen, frames).await;
        self.active.withheld.lock().extend(denied.into_iter().map(|span| self.denied_gap(span)));
    }

    fn denied_gap(&self, span: Range<Timestamp>) -> Gap {
        let [start, end] = [span.start, span.end].map(|time| (time - self.active.spec.began).into());
        Gap { interval: Interval { start, end }, reason: GapReason::Denied }
    }

    async fn store(&self, cut: Section, period: Option<&CancellationToken>) -> Result<(), RecordingError> {
        let mut shelf = self.recordings.segments.lock().await;
        // Only now is it certain that nothing is forgotten before this is stored.
        let mut spans = Vec::new();
        if period.is_none_or(CancellationToken::is_cancelled) {
            spans.push(Gap { interval: Interval::ALL, reason: GapReason::Paused });
        }
        spans.extend(self.withheld_from(cut.interval().start));
        spans.extend(
            self.recordings
                .screen_text
                .capture
                .suspensions(&self.screen)
                .into_iter()
                .map(|span| self.denied_gap(span)),
        );
        for mut cut in segmenter::withhold(cut, &spans) {
            let interval = cut.interval();
            let (audio, mut actions) =
                (self.audio.lock().take(interval), self.take_actions_before(interval.end));
            match &mut cut {
                Section::Segment(segment) => segment.audio = audio,
                Section::Gap(gap) => {
                    // A veiled screen sends no frames, like one without a signal.
                    let is_veiled =
                        |span: &Gap| span.reason == GapReason::Denied && span.interval.overlaps(interval);
                    if gap.reason == GapReason::NoSignal && spans.iter().any(is_veiled) {
                        gap.reason = GapReason::Denied;
                    }
                    actions.retain(|_| gap.reason == GapReason::NoSignal);
                }
            }
            actions.retain(|action| !spans.iter().any(|span| span.interval.contains(action.at)));
            let time = self.active.wall_time(interval.start);
            shelf.append(&self.active.id, cut, time, actions, WhenFull::EvictOldest).await?;
        }
        Ok(())
    }

    fn withheld_from(&self, start: Millis) -> Vec<Gap> {
        let mut withheld = self.active.withheld.lock();
        withheld.retain(|span| span.interval.end > start);
        withheld.clone()
    }

    fn take_actions_before(&self, end: Millis) -> Vec<LoggedAction> {
        self.actions.lock().extract_if(.., |action| action.at < end).collect()
    }

    /// Never returns.
    async fn log_actions(&self) {
        let mut events = self.recordings.events.subscribe();
        while let Some(event) = events.next().await {
            if let Event::Action(action) = event {
                let at = (Timestamp::default() + action.at.0 - self.active.spec.began).into();
                self.actions.lock().push(LoggedAction { at, description: action.description });
            }
        }
    }

    async fn record_audio(&self) {
        let Recordings { hdmi_audio: hdmi_sound, screen_text, .. } = &*self.recordings;
        let input = hdmi_sound.as_ref().filter(|_| self.screen == screen_text.capture.first_screen());
        let Some(Ok(mut listener)) = input.map(|input| input.listen()) else { return };
        loop {
            // Status tells of a fault, and the device is tried again.
            if let Ok(block) = listener.next().await {
                self.audio.lock().push(self.active.now() - BLOCK_DURATION.into(), &block);
            }
        }
    }
}
