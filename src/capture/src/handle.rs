//! The handle through which the rest of the program reaches the rings.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use base::budget::{INTERACTIVE_WAIT, MemoryBudget, Reservation};
use base::clock::{Heartbeat, Timestamp};
use base::config::{self, Config};
use base::events::EventBus;
use base::privacy::{CaptureEpoch, PrivacyPause};
use base::text::truncate_chars;
use devices::vnc::VncClient;
use protocol::status::ScreenStatus;
use protocol::{Rotation, ScreenName};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio_util::sync::CancellationToken;

use crate::error::{CaptureError, MAX_SNAPSHOTS};
use crate::recorder::Recorder;
use crate::ring::{Frame, MAX_FRAME_GAP};
use crate::screen::{CaptureState, Screen};

/// Two threads each decode, convert and scale a frame of the largest screen.
const RENDER_BYTES_PER_PIXEL: usize = 20;
/// A snapshot has a copy of each screen's last frame, and the images that are made of each screen.
const SNAPSHOT_BYTES_PER_PIXEL: usize = 4;

/// The right to keep frames pinned for long, and the memory to decode them.
pub struct SnapshotPermit {
    _slot: OwnedSemaphorePermit,
    _memory: Reservation,
}

pub struct Capture {
    pub budget: MemoryBudget,
    pub(crate) screens: Vec<Arc<Screen>>,
    span: Duration,
    pause: PrivacyPause,
    permits: Arc<Semaphore>,
}

/// The threads that record and read, which end soon after their shutdown token is cancelled.
pub type Recorders = Vec<(Heartbeat, std::thread::JoinHandle<()>)>;

impl Capture {
    /// `vnc` is the client of the first screen's server, if the keyboard has one.
    pub fn start(
        config: &Config,
        mut vnc: Option<Arc<VncClient>>,
        budget: MemoryBudget,
        pause: PrivacyPause,
        events: &EventBus,
        shutdown: &CancellationToken,
    ) -> std::io::Result<(Self, Recorders)> {
        let replay =
            config::ReplayConfig { max_bytes: config.memory_plan().ring_bytes, ..config.replay.clone() };
        let screens = config
            .screens
            .iter()
            .map(|screen| Arc::new(Screen::new(screen, &replay, &budget, events.clone())));
        let permits = Arc::new(Semaphore::new(MAX_SNAPSHOTS));
        let capture = Self { screens: screens.collect(), span: config.replay.span, pause, permits, budget };
        if capture.is_paused() {
            capture.screens.iter().for_each(|screen| screen.wipe());
        }
        let mut recorders = Vec::new();
        let all = &config.screens;
        let has_eyes = config.eyes.enabled;
        for (config, screen) in
            all.iter().zip(&capture.screens).filter(|(it, _)| it.source != config::ScreenSource::None)
        {
            if has_eyes {
                screen.text.turn_on();
            }
            let recorder = Recorder {
                config: config.clone(),
                all_screens: all.clone(),
                vnc: vnc.take(),
                screen: Arc::clone(screen),
                pause: capture.pause.clone(),
                shutdown: shutdown.clone(),
            };
            let thread = std::thread::Builder::new().name("capture".into()).spawn(|| recorder.run())?;
            recorders.push((screen.heartbeat.clone(), thread));
        }
        Ok((capture, recorders))
    }

    pub fn screens(&self) -> impl Iterator<Item = &Screen> {
        self.screens.iter().map(AsRef::as_ref)
    }

    pub fn screen_names(&self) -> impl Iterator<Item = &ScreenName> {
        self.screens().map(|screen| &screen.name)
    }

    pub fn first_screen(&self) -> &ScreenName {
        &self.screens[0].name
    }

    /// Follows the turn that is given to the first screen's frames.
    pub fn first_rotation(&self) -> watch::Receiver<Rotation> {
        self.screens[0].orientation.subscribe()
    }

    pub fn screen(&self, name: &str) -> Result<&Screen, CaptureError> {
        self.screens().find(|screen| screen.name == *name).ok_or_else(|| {
            let known: Vec<_> = self.screen_names().map(ScreenName::as_str).collect();
            CaptureError::UnknownScreen { name: truncate_chars(name, 64), known: known.join(", ") }
        })
    }

    pub fn named_or_first(&self, name: Option<&str>) -> Result<&Screen, CaptureError> {
        self.screen(name.unwrap_or(self.first_screen()))
    }

    /// Returns the name of that screen, or else of the first.
    pub fn resolve_name(&self, screen: Option<&str>) -> Result<&ScreenName, CaptureError> {
        Ok(&self.named_or_first(screen)?.name)
    }

    /// Returns how much time each ring keeps.
    pub fn span(&self) -> Duration {
        self.span
    }

    /// Returns the current capture epoch, which the next pause cancels.
    pub fn epoch(&self) -> Result<CaptureEpoch, CaptureError> {
        self.pause.epoch().ok_or(CaptureError::Paused)
    }

    pub fn is_paused(&self) -> bool {
        self.pause.is_paused()
    }

    /// Acquires the permit that a caller must hold to keep frames pinned for long.
    pub async fn acquire_permit(&self) -> Result<SnapshotPermit, CaptureError> {
        let slot = tokio::time::timeout(INTERACTIVE_WAIT, Arc::clone(&self.permits).acquire_owned());
        let _slot = slot.await.ok().and_then(Result::ok).ok_or(CaptureError::Busy)?;
        let pixels = || self.screens().map(Screen::pixels);
        let bytes = RENDER_BYTES_PER_PIXEL * pixels().max().unwrap_or(0)
            + SNAPSHOT_BYTES_PER_PIXEL * pixels().sum::<usize>();
        Ok(SnapshotPermit { _slot, _memory: self.budget.reserve(bytes, INTERACTIVE_WAIT).await? })
    }

    pub fn permits_in_use(&self) -> usize {
        MAX_SNAPSHOTS - self.permits.available_permits()
    }

    /// Maps `copy` over each frame that was captured at `since` or later, and is still in the ring.
    pub fn frames_since<T>(&self, screen: &str, since: Timestamp, copy: impl FnMut(&Frame) -> T) -> Vec<T> {
        let pinned = self.screen(screen).ok().and_then(|screen| screen.peek(since.elapsed() + MAX_FRAME_GAP));
        let frames = pinned.iter().flat_map(|it| (0..=it.last_number()).map(|number| it.frame(number)));
        frames.filter(|frame| frame.meta.at >= since).map(copy).collect()
    }

    /// Returns the latest spans from which nothing may be kept, newest first.
    pub fn suspensions(&self, screen: &str) -> Vec<Range<Timestamp>> {
        self.screen(screen).map(|screen| screen.suspensions()).unwrap_or_default()
    }

    /// Returns `None` while capture is off, paused or starting.
    pub fn has_signal(&self, screen: &str) -> Option<bool> {
        self.screen(screen).ok()?.has_signal()
    }

    pub fn has_source(&self, screen: &str) -> Result<bool, CaptureError> {
        Ok(self.screen(screen)?.state() != CaptureState::Off)
    }

    pub fn is_capturing(&self) -> bool {
        self.screens().any(|screen| screen.state() == CaptureState::Live)
    }

    pub fn is_faulty(&self) -> bool {
        self.screens().any(Screen::is_faulty)
    }

    pub fn status(&self) -> Vec<ScreenStatus> {
        self.screens().map(Screen::status).collect()
    }
}
