//! Holds the state of one screen, which its recorder and its readers share.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use base::budget::{MemoryBudget, Reservation};
use base::clock::{Heartbeat, Timestamp};
use base::config;
use base::events::EventBus;
use base::privacy::CaptureEpoch;
use devices::media::{EncoderKind, Packet, RawFrame};
use devices::video::{FaultKind, ScreenError};
use ocr::Patch;
use parking_lot::Mutex;
use protocol::status::{ScreenState, ScreenStatus};
use protocol::{Event, ScreenName, Seconds, Size, WallTime};
use tokio::sync::watch;

use crate::orientation::Orientation;
use crate::pinned::{DecodableFrame, PinnedFrames};
use crate::preview::Previews;
use crate::ring::{Frame, FrameMeta, MAX_FRAME_GAP, Ring};
use crate::stream::{TextStream, Wanted};
use crate::suspend::Suspensions;

const STUCK_TIMEOUT: Duration = Duration::from_secs(10);
/// The memory plan allows for screens of this size.
const PLANNED_PIXELS: u64 = 1920 * 1080;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CaptureState {
    Live,
    Paused,
    /// Capture is suspended because of what the computer shows, for this reason.
    Suspended(String),
    Off,
    Fault(ScreenError),
}

impl CaptureState {
    fn awaiting_frame() -> Self {
        Self::Fault(FaultKind::NoSignal.error("no picture has come yet"))
    }

    pub fn reported(&self) -> ScreenState {
        match self {
            Self::Live => ScreenState::Live,
            Self::Paused | Self::Suspended(_) => ScreenState::Paused,
            Self::Off => ScreenState::Off,
            Self::Fault(fault) => fault.kind.state(),
        }
    }

    /// Explains why the screen of that name has no frames.
    pub fn describe(&self, screen: &str) -> String {
        let state = format!("screen '{screen}' {}", self.reported().predicate());
        match self {
            Self::Fault(fault) => format!("{state}: {fault}"),
            Self::Suspended(reason) => format!("{state}: {reason}"),
            _ => state,
        }
    }

    pub fn fault(&self) -> Option<&ScreenError> {
        if let Self::Fault(fault) = self { Some(fault) } else { None }
    }
}

impl std::fmt::Display for CaptureState {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Fault(fault) => write!(f, "{}: {fault}", self.reported()),
            Self::Suspended(reason) => write!(f, "{}: {reason}", self.reported()),
            _ => self.reported().fmt(f),
        }
    }
}

pub struct Screen {
    pub name: ScreenName,
    pub heartbeat: Heartbeat,
    pub text: TextStream,
    pub(crate) previews: Previews,
    pub(crate) orientation: Orientation,
    events: EventBus,
    changes: watch::Sender<()>,
    pipeline_bytes: usize,
    /// This lock is held only to move references, never while pixels are read.
    inner: Mutex<ScreenInner>,
}

struct ScreenInner {
    state: CaptureState,
    /// A frame from before this time does not show that a fault is over.
    faulted_at: Timestamp,
    resumed_at: Timestamp,
    suspensions: Suspensions,
    ring: Ring,
    /// What capture takes beyond the plan, at a larger size.
    excess_memory: Reservation,
    last: Option<RawFrame>,
    encoder: Option<EncoderKind>,
    frames: u64,
    dropped: u64,
    damaged: u64,
}

impl Screen {
    pub fn new(
        screen: &config::ScreenConfig,
        replay: &config::ReplayConfig,
        budget: &MemoryBudget,
        events: EventBus,
    ) -> Self {
        let state = match screen.source {
            config::ScreenSource::None => CaptureState::Off,
            _ => CaptureState::awaiting_frame(),
        };
        let ring = Ring::new(replay.span, replay.max_bytes, budget.clone());
        let inner = Mutex::new(ScreenInner {
            state,
            faulted_at: Timestamp::default(),
            resumed_at: Timestamp::now(),
            suspensions: Suspensions::default(),
            ring,
            excess_memory: budget.charge(0),
            last: None,
            encoder: None,
            frames: 0,
            dropped: 0,
            damaged: 0,
        });
        Self {
            name: screen.name.clone(),
            heartbeat: Heartbeat::default(),
            text: TextStream::default(),
            previews: Previews::default(),
            orientation: Orientation::new(screen.rotation, budget),
            events,
            changes: watch::Sender::default(),
            pipeline_bytes: screen.source.pipeline_bytes(),
            inner,
        }
    }

    /// Adds a frame unless `epoch` is over. That is checked under the lock, so none can slip in after a wipe.
    pub(crate) fn record(
        &self,
        epoch: &CaptureEpoch,
        raw: RawFrame,
        meta: FrameMeta,
        packet: Packet,
        patch: Option<(Wanted, Patch)>,
    ) {
        let mut inner = self.inner.lock();
        if !epoch.is_cancelled() {
            if meta.at >= inner.faulted_at {
                self.change_state(&mut inner, CaptureState::Live);
            }
            let excess_pixels = raw.size().area().saturating_sub(PLANNED_PIXELS);
            inner
                .excess_memory
                .resize((self.pipeline_bytes as u64 * excess_pixels / PLANNED_PIXELS) as usize);
            self.text.push(inner.ring.push(meta, packet), patch);
            inner.last = Some(raw);
            inner.frames += 1;
            self.changes.send_replace(());
        }
    }

    /// Signals each new frame, and each change of the state.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Returns the newest frame, or the state if that is not live. The frame may still lie in the device's buffer.
    pub fn latest(&self) -> Result<Option<RawFrame>, CaptureState> {
        let inner = self.inner.lock();
        match &inner.state {
            CaptureState::Live => Ok(inner.last.clone()),
            state => Err(state.clone()),
        }
    }

    /// Returns [`Ring::next_to_show`], or the state if that is not live.
    pub(crate) fn next_to_show(&self, shown: Option<Timestamp>) -> Result<Option<Arc<Frame>>, CaptureState> {
        let inner = self.inner.lock();
        match &inner.state {
            CaptureState::Live => Ok(inner.ring.next_to_show(shown).cloned()),
            state => Err(state.clone()),
        }
    }

    /// Copies the last frame out of its device's buffer.
    pub fn detach_last(&self) {
        let last = self.inner.lock().last.clone();
        let copy = last.as_ref().map(RawFrame::detached);
        // Only the caller's thread records, so this is the same frame unless it was wiped.
        if let (Some(last), Some(copy)) = (&mut self.inner.lock().last, copy) {
            *last = copy;
        }
    }

    /// Leaves the paused state, whether or not a frame will come, unless the screen is suspended. Returns
    /// a child of `epoch` that the next suspension also cancels.
    pub fn resume(&self, epoch: &CaptureEpoch) -> Option<CaptureEpoch> {
        let mut inner = self.inner.lock();
        if epoch.is_cancelled() {
            return None;
        }
        if let Some(reason) = inner.suspensions.reason() {
            let suspended = CaptureState::Suspended(reason.into());
            self.change_state(&mut inner, suspended);
            return None;
        }
        if matches!(inner.state, CaptureState::Paused | CaptureState::Suspended(_)) {
            inner.resumed_at = Timestamp::now();
            self.change_state(&mut inner, CaptureState::awaiting_frame());
        }
        Some(inner.suspensions.begin_epoch(epoch))
    }

    /// Suspends capture and drops the last frames if given a reason, or else lifts the suspension.
    /// Returns whether a new suspension began.
    pub fn set_suspension(&self, reason: Option<String>) -> bool {
        let mut inner = self.inner.lock();
        let began = inner.suspensions.set(reason.clone(), Timestamp::now());
        if let Some(from) = began {
            inner.ring.truncate_from(from);
            self.text.truncate_from(from);
            inner.last = None;
        }
        if let Some(reason) =
            reason.filter(|_| !matches!(inner.state, CaptureState::Off | CaptureState::Paused))
        {
            self.change_state(&mut inner, CaptureState::Suspended(reason));
        }
        began.is_some()
    }

    /// Waits for an upright frame after the turned one of that time. Returns false if none is to be expected.
    pub async fn until_upright(&self, turned: Timestamp) -> bool {
        self.orientation.until_upright(&self.text, turned).await
    }

    pub fn is_suspended(&self) -> bool {
        self.inner.lock().suspensions.reason().is_some()
    }

    /// Notes the size of a suspended screen's signal, or that it has none.
    pub fn note_signal(&self, size: Option<Size>) {
        self.inner.lock().suspensions.note_signal(size, Timestamp::now());
    }

    /// Returns when the signal last came, went or changed its size during a suspension.
    pub fn signal_changed_at(&self) -> Option<Timestamp> {
        self.inner.lock().suspensions.signal_changed_at
    }

    pub fn suspensions(&self) -> Vec<Range<Timestamp>> {
        self.inner.lock().suspensions.spans(Timestamp::now())
    }

    pub fn count_damaged(&self, frames: u64) {
        self.inner.lock().damaged += frames;
    }

    pub fn count_dropped(&self, frames: u64) {
        self.inner.lock().dropped += frames;
    }

    pub fn set_encoder(&self, kind: EncoderKind) {
        self.inner.lock().encoder = Some(kind);
    }

    pub fn set_fault(&self, epoch: &CaptureEpoch, fault: ScreenError) {
        let mut inner = self.inner.lock();
        if !epoch.is_cancelled() {
            inner.faulted_at = Timestamp::now();
            self.change_state(&mut inner, CaptureState::Fault(fault));
        }
    }

    /// Drops every frame, for the privacy pause.
    pub fn wipe(&self) {
        let mut inner = self.inner.lock();
        inner.ring.clear();
        self.text.wipe();
        inner.last = None;
        if inner.state != CaptureState::Off {
            self.change_state(&mut inner, CaptureState::Paused);
        }
    }

    /// Empties the ring if it overlaps `span`.
    pub fn forget(&self, span: &Range<WallTime>) {
        let mut inner = self.inner.lock();
        if inner
            .ring
            .times()
            .is_some_and(|(first, last)| first.wall_time() < span.end && last.wall_time() >= span.start)
        {
            inner.ring.clear();
            self.text.wipe();
            inner.last = None;
        }
    }

    pub fn pin(&self, span: Duration) -> (CaptureState, Option<PinnedFrames>) {
        let inner = self.inner.lock();
        let pinned = inner.last.as_ref().and_then(|last| PinnedFrames::pin(&inner.ring, last, span));
        let state = inner.state.clone();
        drop(inner);
        (state, pinned.map(PinnedFrames::detached))
    }

    /// Pins frames for a caller that releases them at once: the last may still lie in the device's buffer.
    pub fn peek(&self, span: Duration) -> Option<PinnedFrames> {
        let inner = self.inner.lock();
        PinnedFrames::pin(&inner.ring, inner.last.as_ref()?, span)
    }

    /// Returns the frame that was shown at that time, if the ring still has it.
    pub fn frame_at(&self, time: Timestamp) -> Option<DecodableFrame> {
        let pinned = self.pin(time.elapsed() + MAX_FRAME_GAP).1?;
        Some(pinned.decodable(pinned.frames_before(time + Duration::from_nanos(1)).checked_sub(1)?))
    }

    /// Returns the capture times of the ring's first and last frames.
    pub fn times(&self) -> Option<(Timestamp, Timestamp)> {
        self.inner.lock().ring.times()
    }

    /// Returns the size of the frame that was shown at that time, if the ring still has it.
    pub fn size_at(&self, time: Timestamp) -> Option<Size> {
        self.inner.lock().ring.size_at(time)
    }

    /// Returns when the source last failed, or was found to have no signal.
    pub fn faulted_at(&self) -> Option<Timestamp> {
        Some(self.inner.lock().faulted_at).filter(|at| *at != Timestamp::default())
    }

    /// Returns the area of the last frame.
    pub fn pixels(&self) -> usize {
        self.inner.lock().last.as_ref().map_or(0, |last| last.size().area() as usize)
    }

    pub fn state(&self) -> CaptureState {
        self.inner.lock().state.clone()
    }

    /// Returns whether a frame after `media_time`, and at most `within` old, differs from the one before it.
    pub fn changed_since(&self, media_time: Duration, within: Duration) -> bool {
        let (frames, _) = self.inner.lock().ring.last(within);
        frames.iter().any(|frame| frame.media_time > media_time && !frame.meta.changes.is_empty())
    }

    /// Returns `None` while capture is off, paused or starting.
    pub fn has_signal(&self) -> Option<bool> {
        let inner = self.inner.lock();
        let is_starting =
            inner.state == CaptureState::awaiting_frame() && inner.resumed_at.elapsed() < STUCK_TIMEOUT;
        match inner.state {
            CaptureState::Live => Some(true),
            CaptureState::Fault(_) if !is_starting => Some(false),
            _ => None,
        }
    }

    /// A lack of signal is no fault of the box: it is normal while a computer is off or asleep.
    pub fn is_faulty(&self) -> bool {
        self.inner.lock().state.fault().is_some_and(|fault| fault.kind.state() != ScreenState::NoSignal)
    }

    pub fn status(&self) -> ScreenStatus {
        let inner = self.inner.lock();
        let size = inner.last.as_ref().map(RawFrame::size).unwrap_or_default();
        // A recorder that is stuck in its source cannot say so itself.
        let stuck = CaptureState::Fault(FaultKind::NoSignal.error("the source has stopped answering"));
        let is_stuck = inner.state == CaptureState::Live && self.heartbeat.silent_for() > STUCK_TIMEOUT;
        let state = if is_stuck { &stuck } else { &inner.state };
        let fault = state.fault();
        ScreenStatus {
            name: self.name.clone(),
            state: state.reported(),
            width: size.width,
            height: size.height,
            rotation: self.orientation.rotation().degrees(),
            encoder: inner.encoder.map(|kind| kind.name().into()),
            frames: inner.frames,
            dropped: inner.dropped,
            damaged: inner.damaged,
            kept_seconds: Seconds(inner.ring.kept()),
            kept_bytes: inner.ring.bytes(),
            shortened: inner.ring.shortened(Duration::MAX),
            error: fault.map(ScreenError::to_string),
            cure: fault.map(|fault| fault.kind.fix().into()),
            reason: inner.suspensions.reason().map(Into::into),
        }
    }

    fn change_state(&self, inner: &mut ScreenInner, state: CaptureState) {
        if inner.state != state {
            tracing::info!(screen = self.name.as_str(), "{state}");
            self.events.publish(Event::Screen { screen: self.name.clone(), state: state.reported() });
            inner.state = state;
            self.changes.send_replace(());
        }
    }
}
