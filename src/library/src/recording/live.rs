//! Records a screen by copying its ring to disk as it fills, without re-encoding.

use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use base::disk::blocking_io;
use capture::{CaptureError, Frame, MAX_FRAME_GAP};
use devices::audio::BLOCK_DURATION;
use parking_lot::Mutex;
use protocol::{Event, GapReason, Millis, ScreenName, TaskId};
use tokio::sync::mpsc;

use super::catalog::{Gap, LoggedAction, Origin, Recording, Room};
use super::folder::write_synced;
use super::interval::Interval;
use super::recordings::{ActiveRecording, RecordingSpec};
use super::sealer::Sealer;
use super::segment::RecordedFrame;
use super::segment_store::remove_all;
use super::segmenter::{self, Section, Segmenter, TARGET_SEGMENT_LENGTH};
use super::soundtrack::{Soundtrack, samples_in};
use super::{RecordingError, Recordings};

/// This many sections may wait in RAM, on top of a ring's worth. Further frames wait in the ring.
const SPARE_SECTIONS: usize = 4;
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
        let screen = self.screen_text.capture.resolve_name(options.screen.as_deref())?.clone();
        let bytes = self.segments.lock().await.room().await?;
        let seconds = self.bytes_per_second(&screen).map(|rate| Millis::from_seconds(bytes as f64 / rate));
        let active = self.begin_live(options).await?;
        let lasts = seconds.map(tracing::field::display);
        tracing::info!(
            recording = active.id.as_str(),
            bytes,
            lasts,
            "past this room, its own oldest video is evicted"
        );
        Ok(Recording { room: Some(Room { bytes, seconds }), ..self.find(&active.id).await? })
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
        let origin = if task.is_some() { Origin::Task } else { Origin::Request };
        let began = self.latest_keyframe(&screen);
        let spec =
            RecordingSpec { name, origin, screen: Some(screen), task, expected_length, began, resumes: None };
        self.begin(spec, LiveRecorder::run).await
    }

    /// Goes on with a recording that was running when the service stopped.
    pub(super) async fn resume(self: &Arc<Self>, recording: Recording) -> Result<(), RecordingError> {
        let Recording {
            id,
            name,
            origin,
            screen,
            task_id: task,
            expected_seconds: expected_length,
            sealed_until,
            ..
        } = recording;
        let began = screen.as_ref().map_or_else(Timestamp::now, |screen| self.latest_keyframe(screen));
        let spec = RecordingSpec {
            name,
            origin,
            screen,
            task,
            expected_length,
            began,
            resumes: Some((id, sealed_until)),
        };
        self.begin(spec, LiveRecorder::run).await.map(drop)
    }

    /// Returns the present time if there is no recent keyframe.
    fn latest_keyframe(&self, screen: &str) -> Timestamp {
        let now = Timestamp::now();
        let keyframe = |frame: &Frame| frame.packet.keyframe.then_some(frame.meta.at);
        let keyframes = self.screen_text.capture.frames_since(screen, now.earlier_by(MAX_LEAD_IN), keyframe);
        keyframes.into_iter().flatten().last().unwrap_or(now)
    }

    /// Estimates how fast a recording of the screen grows, from what its ring holds.
    fn bytes_per_second(&self, screen: &ScreenName) -> Option<f64> {
        let capture = &self.screen_text.capture;
        let size = |Frame { meta, packet, .. }: &Frame| {
            (packet.data.len() + size_of_val(&*meta.changes), meta.period)
        };
        let frames = capture.frames_since(screen, Timestamp::now().earlier_by(capture.span()), size);
        let bytes: usize = frames.iter().map(|(bytes, _)| bytes).sum();
        let time: Duration = frames.iter().map(|(_, period)| period).sum();
        let has_audio = self.hdmi_audio.is_some() && screen == capture.first_screen();
        let audio_bytes = if has_audio { size_of::<i16>() * samples_in(time.into()) } else { 0 };
        (!time.is_zero()).then(|| (bytes + audio_bytes) as f64 / time.as_secs_f64())
    }
}

struct LiveRecorder {
    recordings: Arc<Recordings>,
    active: Arc<ActiveRecording>,
    screen: ScreenName,
    audio: Mutex<Soundtrack>,
}

impl LiveRecorder {
    async fn run(recordings: Arc<Recordings>, active: Arc<ActiveRecording>) -> Result<(), RecordingError> {
        if active.spec.origin == Origin::Request {
            let marker = recordings.folder.resume_marker(&active.id);
            blocking_io(move || write_synced(&marker, &[])).await?;
        }
        let screen = active.spec.screen.clone().expect("a live recording has a screen");
        let sealer = Sealer::new(Arc::clone(&recordings), Arc::clone(&active), screen.clone())?;
        let in_ring = Millis::from(recordings.screen_text.capture.span()).0 / TARGET_SEGMENT_LENGTH.0;
        let (sender, sections) = mpsc::channel(in_ring as usize + SPARE_SECTIONS);
        let this = Self { recordings, active, screen, audio: Mutex::default() };
        tokio::select! {
            ended = async { tokio::try_join!(this.copy_frames(sender), sealer.run(sections)) } => ended.map(drop),
            _ = async { tokio::join!(this.log_actions(&sealer), this.record_audio()) } => Ok(()),
        }
    }

    async fn copy_frames(&self, sections: mpsc::Sender<Section>) -> Result<(), RecordingError> {
        let pause = &self.recordings.pause;
        let end = self.active.spec.expected_length.unwrap_or(Millis::NEVER);
        let mut segmenter = Segmenter::new(self.active.time_of(self.active.spec.began), MAX_FRAME_GAP.into());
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
            self.push_new_frames(&mut segmenter, &mut newest, end);
            let is_last = is_stopped || now > end + MAX_FRAME_GAP.into();
            if is_last {
                segmenter.finish(now.min(end));
            } else if epoch.is_some() {
                segmenter.advance_to(now.min(end));
            }
            for mut section in segmenter.take_sections() {
                if let Section::Segment(segment) = &mut section {
                    segment.audio = self.audio.lock().take(segment.interval);
                }
                let is_paused = epoch.as_ref().is_none_or(|epoch| epoch.is_cancelled());
                let paused = is_paused.then(|| Gap::new(Interval::ALL, GapReason::Paused));
                for section in segmenter::withhold(section, paused.as_slice()) {
                    // The sealer goes only with an error, which ends this future too.
                    let _ = sections.send(section).await;
                }
            }
            if is_last {
                break;
            }
        }
        // The backlog may take long. Meanwhile the screen can be recorded anew, and a restart resumes nothing.
        self.active.stop.cancel();
        if self.recordings.shutdown.is_cancelled() {
            return Ok(());
        }
        remove_all(vec![self.recordings.folder.resume_marker(&self.active.id)]).await
    }

    /// Pushes the ring's frames after `newest` and before `end`.
    fn push_new_frames(&self, segmenter: &mut Segmenter, newest: &mut Option<Timestamp>, end: Millis) {
        let began = self.active.spec.began;
        let known = *newest;
        let copy = |Frame { meta, packet, tile_states, .. }: &Frame| {
            let frame = RecordedFrame {
                at: self.active.time_of(meta.at),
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
        for (at, frame) in frames.into_iter().filter(|(at, frame)| Some(*at) > known && frame.at < end) {
            *newest = Some(at);
            segmenter.push(frame);
        }
    }

    /// Collects the box's keyboard and pointer actions. Never returns.
    async fn log_actions(&self, sealer: &Sealer) {
        let mut events = self.recordings.events.subscribe();
        while let Some(event) = events.next().await {
            if let Event::Action(action) = event {
                let at = self.active.time_of(Timestamp::default() + action.at.0);
                sealer.log_action(LoggedAction { at, description: action.description });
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
