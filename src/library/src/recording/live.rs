//! Copying a screen's ring to disk as it fills, without encoding anything again.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use capture::{Frame, FrameMeta, GAP, ReplayError};
use devices::audio::BLOCK;
use parking_lot::Mutex;
use protocol::{Event, TaskId};
use tokio_util::sync::CancellationToken;

use super::catalog::{Deed, Gap, Missing, Origin, Recording};
use super::cutter::{self, Cut, Cutter};
use super::interval::{Interval, Millis};
use super::recordings::{Draft, Open};
use super::segment::Take;
use super::shelf::WhenFull;
use super::soundtrack::Soundtrack;
use super::{RecordingError, Recordings};

const TICK: Duration = Duration::from_secs(1);
/// A recording begins at the keyframe before it was asked for, if that is no older than this.
const LEAD_IN: Duration = Duration::from_millis(2500);

/// What is to be recorded.
#[derive(Debug, Default)]
pub struct Order {
    /// `None` for the first.
    pub screen: Option<String>,
    pub name: String,
    /// It stops by itself at this length.
    pub length: Option<Millis>,
    pub task: Option<TaskId>,
}

impl Recordings {
    pub async fn start(self: &Arc<Self>, order: Order) -> Result<Recording, RecordingError> {
        if self.pause.is_engaged() {
            return Err(ReplayError::Paused.into());
        }
        self.find(&self.begin_live(order).await?.id).await
    }

    pub(super) async fn begin_live(self: &Arc<Self>, order: Order) -> Result<Arc<Open>, RecordingError> {
        let Order { screen, name, length, task } = order;
        let screen = screen.unwrap_or_else(|| self.text.capture.first_screen().into());
        if !self.text.capture.has_source(&screen)? {
            return Err(RecordingError::NoSource(screen));
        }
        let now = Timestamp::now();
        let keyframe = |frame: &Frame| frame.packet.keyframe.then_some(frame.capture.at);
        let keyframes = self.text.capture.frames_since(&screen, now.earlier_by(LEAD_IN), keyframe);
        let began = keyframes.into_iter().flatten().last().unwrap_or(now);
        let origin = if task.is_some() { Origin::Task } else { Origin::Request };
        let draft = Draft { name, origin, screen: Some(screen.clone()), task, expected: length, began };
        self.begin(draft, async move |recordings, open| {
            let taping =
                Taping { recordings, open, screen, deeds: Mutex::default(), sound: Mutex::default() };
            tokio::select! {
                ended = taping.copy_frames() => ended,
                _ = async { tokio::join!(taping.note_deeds(), taping.hear()) } => Ok(()),
            }
        })
        .await
    }
}

struct Taping {
    recordings: Arc<Recordings>,
    open: Arc<Open>,
    screen: String,
    /// Those that are not stored yet, oldest first.
    deeds: Mutex<Vec<Deed>>,
    sound: Mutex<Soundtrack>,
}

impl Taping {
    async fn copy_frames(&self) -> Result<(), RecordingError> {
        let (pause, end) = (&self.recordings.pause, self.open.draft.expected.unwrap_or(Millis::NEVER));
        let (mut cutter, mut period, mut newest) =
            (Cutter::new(Millis::ZERO, GAP.into()), pause.period(), None);
        loop {
            let is_stopped = self.open.stop.run_until_cancelled(tokio::time::sleep(TICK)).await.is_none();
            let now = self.open.now();
            if period.as_ref().is_none_or(CancellationToken::is_cancelled) {
                cutter.pause(now.min(end));
                (period, newest) = (pause.period(), None);
            }
            if let Some(fresh) = self.fetch(&mut cutter, &mut newest, end) {
                self.judge(fresh).await;
            }
            let is_last = is_stopped || now > end + GAP.into();
            if is_last {
                cutter.finish(now.min(end));
            } else if period.is_some() {
                cutter.wait(now.min(end));
            }
            for cut in cutter.take_cuts() {
                self.store(cut, period.as_ref()).await?;
            }
            if is_last {
                return Ok(());
            }
        }
    }

    /// Hands on the ring's frames after `newest`, up to `end`, and gives their span.
    fn fetch(
        &self,
        cutter: &mut Cutter,
        newest: &mut Option<Timestamp>,
        end: Millis,
    ) -> Option<Range<Timestamp>> {
        let (began, known) = (self.open.draft.began, *newest);
        let copy = |Frame { capture: FrameMeta { at, period, mode, changes }, packet, looks, .. }: &Frame| {
            let (changes, looks, packet) = (changes.clone(), looks.clone(), packet.clone());
            (
                *at,
                Take {
                    at: (*at - began).into(),
                    period: (*period).into(),
                    mode: *mode,
                    changes,
                    looks,
                    packet,
                },
            )
        };
        let frames = self.recordings.text.capture.frames_since(&self.screen, known.unwrap_or(began), copy);
        if known.is_some() && frames.first().map(|(at, _)| *at) != known {
            cutter.lose_track();
        }
        let mut first = None;
        for (at, take) in frames.into_iter().filter(|(at, take)| Some(*at) > known && take.at < end) {
            (first, *newest) = (first.or(Some(at)), Some(at));
            cutter.push(take);
        }
        Some(first?..(*newest)? + Millis(1).duration())
    }

    /// At once, and not when their segment is whole, since a short ring would have lost them by then.
    async fn judge(&self, frames: Range<Timestamp>) {
        let denied = self.recordings.text.denied(&self.screen, frames).await;
        self.open.withheld.lock().extend(denied.into_iter().map(|span| self.denial(span)));
    }

    fn denial(&self, span: Range<Timestamp>) -> Gap {
        let [start, end] = [span.start, span.end].map(|time| (time - self.open.draft.began).into());
        Gap { interval: Interval { start, end }, reason: Missing::Denied }
    }

    async fn store(&self, cut: Cut, period: Option<&CancellationToken>) -> Result<(), RecordingError> {
        let mut shelf = self.recordings.shelf.lock().await;
        // Only now is it certain that nothing is forgotten before this is stored.
        let mut spans = Vec::new();
        if period.is_none_or(CancellationToken::is_cancelled) {
            spans.push(Gap { interval: Interval::ALL, reason: Missing::Paused });
        }
        spans.extend(self.withheld_from(cut.interval().start));
        spans.extend(
            self.recordings.text.capture.veils(&self.screen).into_iter().map(|span| self.denial(span)),
        );
        for mut cut in cutter::withhold(cut, &spans) {
            let interval = cut.interval();
            let (sound, mut deeds) = (self.sound.lock().take(interval), self.deeds_before(interval.end));
            match &mut cut {
                Cut::Segment(segment) => segment.sound = sound,
                Cut::Gap(gap) => {
                    // A veiled screen sends no frames, like one without a signal.
                    let is_veiled =
                        |span: &Gap| span.reason == Missing::Denied && span.interval.overlaps(interval);
                    if gap.reason == Missing::NoSignal && spans.iter().any(is_veiled) {
                        gap.reason = Missing::Denied;
                    }
                    deeds.retain(|_| gap.reason == Missing::NoSignal);
                }
            }
            deeds.retain(|deed| !spans.iter().any(|span| span.interval.contains(deed.at)));
            let time = self.open.wall_time(interval.start);
            shelf.append(&self.open.id, cut, time, deeds, WhenFull::EvictOldest).await?;
        }
        Ok(())
    }

    fn withheld_from(&self, start: Millis) -> Vec<Gap> {
        let mut withheld = self.open.withheld.lock();
        withheld.retain(|span| span.interval.end > start);
        withheld.clone()
    }

    fn deeds_before(&self, end: Millis) -> Vec<Deed> {
        self.deeds.lock().extract_if(.., |deed| deed.at < end).collect()
    }

    /// Never returns.
    async fn note_deeds(&self) {
        let mut events = self.recordings.events.listen();
        while let Some(event) = events.next().await {
            if let Event::Action(action) = event {
                let at = (Timestamp::default() + action.at.0 - self.open.draft.began).into();
                self.deeds.lock().push(Deed { at, description: action.description });
            }
        }
    }

    async fn hear(&self) {
        let Recordings { hdmi_sound, text, .. } = &*self.recordings;
        let input = hdmi_sound.as_ref().filter(|_| self.screen == text.capture.first_screen());
        let Some(Ok(mut listener)) = input.map(|input| input.listen()) else { return };
        loop {
            // Status tells of a fault, and the device is tried again.
            if let Ok(block) = listener.next().await {
                self.sound.lock().push(self.open.now() - BLOCK.into(), &block);
            }
        }
    }
}
