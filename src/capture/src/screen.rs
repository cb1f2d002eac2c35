//! One screen as its recorder and its readers share it.

use std::ops::Range;
use std::time::Duration;

use base::clock::{Pulse, Timestamp};
use base::config;
use base::events::Events;
use devices::media::{EncoderKind, Packet, RawFrame};
use devices::video::{Fault, FaultKind};
use parking_lot::Mutex;
use protocol::{Event, Seconds};
use serde::Serialize;
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use crate::pinned::Footage;
use crate::ring::{FrameMeta, Ring};
use crate::suspend::Veils;

const STUCK_AFTER: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ScreenState {
    Live,
    Paused,
    /// Paused for what the computer shows, with the reason.
    Veiled(String),
    Off,
    Fault(Fault),
}

impl ScreenState {
    fn awaiting_picture() -> Self {
        Self::Fault(FaultKind::NoSignal.because("no picture has come yet"))
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Live => "live",
            Self::Paused | Self::Veiled(_) => "paused",
            Self::Off => "off",
            Self::Fault(fault) => fault.kind.name(),
        }
    }

    pub fn fault(&self) -> Option<&Fault> {
        if let Self::Fault(fault) = self { Some(fault) } else { None }
    }
}

impl std::fmt::Display for ScreenState {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Fault(fault) => write!(f, "{}: {fault}", self.name()),
            Self::Veiled(why) => write!(f, "{}: {why}", self.name()),
            _ => f.write_str(self.name()),
        }
    }
}

#[derive(Debug, Serialize, ToSchema)]
pub struct ScreenStatus {
    name: String,
    state: &'static str,
    /// Of the last picture; zero before the first.
    width: u32,
    height: u32,
    encoder: Option<&'static str>,
    frames: u64,
    dropped: u64,
    /// Frames that came incomplete, and were thrown away.
    damaged: u64,
    kept_seconds: Seconds,
    kept_bytes: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cure: Option<&'static str>,
    /// Why the companion's report has paused it.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

pub struct Screen {
    pub name: String,
    pub pulse: Pulse,
    events: Events,
    /// Held only to move references, never while pixels are read.
    shared: Mutex<Shared>,
}

struct Shared {
    state: ScreenState,
    /// A frame from before then does not show that a fault is over.
    faulted_at: Timestamp,
    /// When capture last started.
    resumed_at: Timestamp,
    veils: Veils,
    ring: Ring,
    last: Option<RawFrame>,
    encoder: Option<EncoderKind>,
    frames: u64,
    dropped: u64,
    damaged: u64,
}

impl Screen {
    pub fn new(screen: &config::Screen, replay: &config::Replay, events: Events) -> Self {
        let state = match screen.source {
            config::Source::None => ScreenState::Off,
            _ => ScreenState::awaiting_picture(),
        };
        let ring = Ring::new(replay.span, replay.max_bytes);
        let shared = Mutex::new(Shared {
            state,
            faulted_at: Timestamp::default(),
            resumed_at: Timestamp::now(),
            veils: Veils::default(),
            ring,
            last: None,
            encoder: None,
            frames: 0,
            dropped: 0,
            damaged: 0,
        });
        Self { name: screen.name.clone(), pulse: Pulse::default(), events, shared }
    }

    /// Does nothing once `period` is over. That is decided under the lock, so no picture can slip in after a wipe.
    pub fn record(&self, period: &CancellationToken, raw: RawFrame, capture: FrameMeta, packet: Packet) {
        let mut shared = self.shared.lock();
        if !period.is_cancelled() {
            if capture.at >= shared.faulted_at {
                self.change_state(&mut shared, ScreenState::Live);
            }
            shared.ring.push(capture, packet);
            shared.last = Some(raw);
            shared.frames += 1;
        }
    }

    /// Copies the last picture out of its device's buffer.
    pub fn detach_last(&self) {
        let last = self.shared.lock().last.clone();
        let copy = last.as_ref().map(RawFrame::detached);
        // Only the caller's thread records, so it is the same picture unless it was wiped.
        if let (Some(last), Some(copy)) = (&mut self.shared.lock().last, copy) {
            *last = copy;
        }
    }

    /// Leaves the pause, whether or not a picture will come, unless it is veiled. Gives the stretch of
    /// capture that begins, which ends with `period` or the next veil.
    pub fn resume(&self, period: &CancellationToken) -> Option<CancellationToken> {
        let mut shared = self.shared.lock();
        if period.is_cancelled() {
            return None;
        }
        if let Some(why) = shared.veils.reason() {
            let veiled = ScreenState::Veiled(why.into());
            self.change_state(&mut shared, veiled);
            return None;
        }
        if matches!(shared.state, ScreenState::Paused | ScreenState::Veiled(_)) {
            shared.resumed_at = Timestamp::now();
            self.change_state(&mut shared, ScreenState::awaiting_picture());
        }
        Some(shared.veils.begin_capture(period))
    }

    /// With a reason, stops capture and drops the last frames. With none, lets it go on.
    /// Says whether a veil begins with this.
    pub fn veil(&self, why: Option<String>) -> bool {
        let mut shared = self.shared.lock();
        let began = shared.veils.set(why.clone(), Timestamp::now());
        if let Some(from) = began {
            shared.ring.cut_off(from);
            shared.last = None;
        }
        if let Some(why) = why.filter(|_| !matches!(shared.state, ScreenState::Off | ScreenState::Paused)) {
            self.change_state(&mut shared, ScreenState::Veiled(why));
        }
        began.is_some()
    }

    pub fn veils(&self) -> Vec<Range<Timestamp>> {
        self.shared.lock().veils.spans(Timestamp::now())
    }

    pub fn count_damaged(&self, frames: u64) {
        self.shared.lock().damaged += frames;
    }

    pub fn count_dropped(&self, frames: u64) {
        self.shared.lock().dropped += frames;
    }

    pub fn set_encoder(&self, kind: EncoderKind) {
        self.shared.lock().encoder = Some(kind);
    }

    pub fn set_fault(&self, period: &CancellationToken, fault: Fault) {
        let mut shared = self.shared.lock();
        if !period.is_cancelled() {
            shared.faulted_at = Timestamp::now();
            self.change_state(&mut shared, ScreenState::Fault(fault));
        }
    }

    /// Forgets every picture, for the privacy pause.
    pub fn wipe(&self) {
        let mut shared = self.shared.lock();
        shared.ring.clear();
        shared.last = None;
        if shared.state != ScreenState::Off {
            self.change_state(&mut shared, ScreenState::Paused);
        }
    }

    /// `span` is in Unix milliseconds.
    pub fn forget(&self, span: &Range<i64>) {
        let mut shared = self.shared.lock();
        if shared
            .ring
            .times()
            .is_some_and(|(first, last)| first.wall() < span.end && last.wall() >= span.start)
        {
            shared.ring.clear();
            shared.last = None;
        }
    }

    pub fn pin(&self, span: Duration) -> (ScreenState, Option<Footage>) {
        let shared = self.shared.lock();
        let footage = shared.last.as_ref().and_then(|last| Footage::pin(&shared.ring, last, span));
        let state = shared.state.clone();
        drop(shared);
        (state, footage.map(Footage::detached))
    }

    /// For what is let go at once: its last picture may still lie in the device's buffer.
    pub fn peek(&self, span: Duration) -> Option<Footage> {
        let shared = self.shared.lock();
        Footage::pin(&shared.ring, shared.last.as_ref()?, span)
    }

    pub fn state(&self) -> ScreenState {
        self.shared.lock().state.clone()
    }

    /// Whether a frame after that time on the reel, and `within` the latest, differs from the one before it.
    pub fn changed_since(&self, reel: Duration, within: Duration) -> bool {
        let (frames, _) = self.shared.lock().ring.last(within);
        frames.iter().any(|frame| frame.reel > reel && !frame.capture.changes.is_empty())
    }

    /// `None` while capture is off, paused or starting.
    pub fn has_signal(&self) -> Option<bool> {
        let shared = self.shared.lock();
        let is_starting =
            shared.state == ScreenState::awaiting_picture() && shared.resumed_at.elapsed() < STUCK_AFTER;
        match shared.state {
            ScreenState::Live => Some(true),
            ScreenState::Fault(_) if !is_starting => Some(false),
            _ => None,
        }
    }

    /// No signal is what a computer that is off or asleep sends, and no fault of the box.
    pub fn is_faulty(&self) -> bool {
        self.shared.lock().state.fault().is_some_and(|fault| fault.kind != FaultKind::NoSignal)
    }

    pub fn status(&self) -> ScreenStatus {
        let shared = self.shared.lock();
        let size = shared.last.as_ref().map(RawFrame::size).unwrap_or_default();
        // A recorder that is stuck in its source cannot say so itself.
        let stuck = ScreenState::Fault(FaultKind::NoSignal.because("the source has stopped answering"));
        let is_stuck = shared.state == ScreenState::Live && self.pulse.silent_for() > STUCK_AFTER;
        let state = if is_stuck { &stuck } else { &shared.state };
        let fault = state.fault();
        ScreenStatus {
            name: self.name.clone(),
            state: state.name(),
            width: size.width,
            height: size.height,
            encoder: shared.encoder.map(EncoderKind::name),
            frames: shared.frames,
            dropped: shared.dropped,
            damaged: shared.damaged,
            kept_seconds: Seconds(shared.ring.kept()),
            kept_bytes: shared.ring.bytes(),
            error: fault.map(Fault::to_string),
            cure: fault.map(|fault| fault.kind.cure()),
            reason: shared.veils.reason().map(Into::into),
        }
    }

    fn change_state(&self, shared: &mut Shared, state: ScreenState) {
        if shared.state != state {
            tracing::info!(screen = self.name, "{state}");
            self.events.publish(Event::Screen { screen: self.name.clone(), state: state.name() });
            shared.state = state;
        }
    }
}
