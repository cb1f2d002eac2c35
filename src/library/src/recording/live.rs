//! Records a screen by copying its ring to disk as it fills, without re-encoding.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use base::privacy::CaptureEpoch;
use capture::{CaptureError, Frame, MAX_FRAME_GAP};
use devices::audio::BLOCK_DURATION;
use parking_lot::Mutex;
use protocol::{Event, Millis, ScreenName, TaskId};

use super::catalog::{Gap, GapReason, LoggedAction, Origin, Recording};
use super::interval::Interval;
use super::recordings::{ActiveRecording, RecordingSpec};
use super::segment::RecordedFrame;
use super::segment_store::WhenFull;
use super::segmenter::{self, Section, Segmenter};
use super::soundtrack::Soundtrack;
use super::{RecordingError, Recordings};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// A recording begins at the keyframe before the request, if that is no older than this.
const MAX_LEAD_IN: Duration = Duration::from_millis(2500);

#[derive(Debug, Default)]
pub struct RecordingOptions {
    /// The screen to record, or `None` for the first.
    pub screen: Option<ScreenName>,
    pub name: String,
    /// If set, the recording stops by itself at this length.
    pub length: Option<Millis>,
    pub task: Option<TaskId>,
}

impl Recordings {
    pub async fn start(self: &Arc<Self>, options: RecordingOptions) -> Result<Recording, RecordingError> {
        if self.pause.is_paused() {
            return Err(CaptureError::Paused.into());
        }
        self.find(&self.begin_live(options).await?.id).await
    }

    pub(super) async fn begin_live(
        self: &Arc<Self>,
        options: RecordingOptions,
    ) -> Result<Arc<ActiveRecording>, RecordingError> {
        let RecordingOptions { screen, name, length: expected_length, task } = options;
        let screen = screen.unwrap_or_else(|| self.screen_text.capture.first_screen().clone());
        if !self.screen_text.capture.has_source(&screen)? {
            return Err(RecordingError::NoSource(screen));
        }
        let now = Timestamp::now();
        let keyframe = |frame: &Frame| frame.packet.keyframe.then_some(frame.meta.at);
        let keyframes = self.screen_text.capture.frames_since(&screen, now.earlier_by(MAX_LEAD_IN), keyframe);
        let began = keyframes.into_iter().flatten().last().unwrap_or(now);
        let origin = if task.is_some() { Origin::Task } else { Origin::Request };
        let spec = RecordingSpec { name, origin, screen: Some(screen.clone()), task, expected_length, began };
        self.begin(spec, async move |recordings, active| {
            let recorder = LiveRecorder {
                recordings,
                active,
                screen,
                actions: Mutex::default(),
                audio: Mutex::default(),
            };
            tokio::select! {
                ended = recorder.copy_frames() => ended,
                _ = async { tokio::join!(recorder.log_actions(), recorder.record_audio()) } => Ok(()),
            }
        })
        .await
    }
}

struct LiveRecorder {
    recordings: Arc<Recordings>,
    active: Arc<ActiveRecording>,
    screen: ScreenName,
    /// The actions that are not stored yet, oldest first.
    actions: Mutex<Vec<LoggedAction>>,
    audio: Mutex<Soundtrack>,
}

impl LiveRecorder {
    async fn copy_frames(&self) -> Result<(), RecordingError> {
        let pause = &self.recordings.pause;
        let end = self.active.spec.expected_length.unwrap_or(Millis::NEVER);
        let mut segmenter = Segmenter::new(Millis::ZERO, MAX_FRAME_GAP.into());
        let mut epoch = pause.epoch();
        let mut newest = None;
        loop {
            let is_stopped =
                self.active.stop.run_until_cancelled(tokio::time::sleep(POLL_INTERVAL)).await.is_none();
            let now = self.active.now();
            if epoch.as_ref().is_none_or(|epoch| epoch.is_cancelled()) {
                segmenter.pause(now.min(end));
                epoch = pause.epoch();
                newest = None;
            }
            if let Some(new_frames) = self.push_new_frames(&mut segmenter, &mut newest, end) {
                self.check_denied(new_frames).await;
            }
            let is_last = is_stopped || now > end + MAX_FRAME_GAP.into();
            if is_last {
                segmenter.finish(now.min(end));
            } else if epoch.is_some() {
                segmenter.advance_to(now.min(end));
            }
            for section in segmenter.take_sections() {
                self.store(section, epoch.as_ref()).await?;
            }
            if is_last {
                return Ok(());
            }
        }
    }

    /// Pushes the ring's frames after `newest` and before `end`, and returns their span.
    fn push_new_frames(
        &self,
        segmenter: &mut Segmenter,
        newest: &mut Option<Timestamp>,
        end: Millis,
    ) -> Option<Range<Timestamp>> {
        let began = self.active.spec.began;
        let known = *newest;
        let copy = |Frame { meta, packet, tile_states, .. }: &Frame| {
            let frame = RecordedFrame {
                at: (meta.at - began).into(),
                period: meta.period.into(),
                mode: meta.mode,
                changes: meta.changes.clone(),
                tiles: tile_states.clone(),
                packet: packet.clone(),
            };
            (meta.at, frame)
        };
        let frames =
            self.recordings.screen_text.capture.frames_since(&self.screen, known.unwrap_or(began), copy);
        if known.is_some() && frames.first().map(|(at, _)| *at) != known {
            segmenter.mark_discontinuity();
        }
        let mut first = None;
        for (at, frame) in frames.into_iter().filter(|(at, frame)| Some(*at) > known && frame.at < end) {
            first = first.or(Some(at));
            *newest = Some(at);
            segmenter.push(frame);
        }
        Some(first?..(*newest)? + Millis(1).duration())
    }

    /// Checks frames at once, because a short ring would have lost them by the time their segment is
    /// complete.
    async fn check_denied(&self, frames: Range<Timestamp>) {
        let denied = self.recordings.screen_text.denied_spans(&self.screen, frames).await;
        self.active.withheld.lock().extend(denied.into_iter().map(|span| self.denied_gap(span)));
    }

    fn denied_gap(&self, span: Range<Timestamp>) -> Gap {
        let [start, end] = [span.start, span.end].map(|time| (time - self.active.spec.began).into());
        Gap { interval: Interval { start, end }, reason: GapReason::Denied }
    }

    async fn store(&self, section: Section, epoch: Option<&CaptureEpoch>) -> Result<(), RecordingError> {
        let mut segments = self.recordings.segments.lock().await;
        // The withheld spans are read under the lock, so that nothing can be forgotten before this is stored.
        let mut spans = Vec::new();
        if epoch.is_none_or(|epoch| epoch.is_cancelled()) {
            spans.push(Gap { interval: Interval::ALL, reason: GapReason::Paused });
        }
        spans.extend(self.withheld_from(section.interval().start));
        let suspensions = self.recordings.screen_text.capture.suspensions(&self.screen);
        spans.extend(suspensions.into_iter().map(|span| self.denied_gap(span)));
        for mut section in segmenter::withhold(section, &spans) {
            let interval = section.interval();
            let audio = self.audio.lock().take(interval);
            let mut actions = self.take_actions_before(interval.end);
            match &mut section {
                Section::Segment(segment) => segment.audio = audio,
                Section::Gap(gap) => {
                    // A suspended screen sends no frames, like one without a signal.
                    let is_suspended =
                        |span: &Gap| span.reason == GapReason::Denied && span.interval.overlaps(interval);
                    if gap.reason == GapReason::NoSignal && spans.iter().any(is_suspended) {
                        gap.reason = GapReason::Denied;
                    }
                    actions.retain(|_| gap.reason == GapReason::NoSignal);
                }
            }
            actions.retain(|action| !spans.iter().any(|span| span.interval.contains(action.at)));
            let time = self.active.wall_time(interval.start);
            segments.append(&self.active.id, section, time, actions, WhenFull::EvictOldest).await?;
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

    /// Collects the box's keyboard and pointer actions. Never returns.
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
        let Recordings { hdmi_audio, screen_text, .. } = &*self.recordings;
        let input = hdmi_audio.as_ref().filter(|_| self.screen == *screen_text.capture.first_screen());
        let Some(Ok(mut listener)) = input.map(|input| input.listen()) else { return };
        loop {
            // After an error the device is retried, and its status reports the fault.
            if let Ok(block) = listener.next().await {
                self.audio.lock().push(self.active.now() - BLOCK_DURATION.into(), &block);
            }
        }
    }
}
