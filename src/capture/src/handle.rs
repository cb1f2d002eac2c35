//! The handle through which the rest of the program reaches the rings.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use base::clock::{Pulse, Timestamp};
use base::config::{self, Config};
use base::events::Events;
use base::privacy::Pause;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use crate::error::{MOST_SNAPSHOTS, ReplayError};
use crate::recorder::Recorder;
use crate::ring::{Frame, GAP};
use crate::screen::{Screen, ScreenState, ScreenStatus};

const SNAPSHOT_PATIENCE: Duration = Duration::from_secs(5);

pub struct Capture {
    screens: Vec<Arc<Screen>>,
    span: Duration,
    pause: Pause,
    places: Arc<Semaphore>,
}

/// The threads that record. They end soon after the shutdown that they were given.
pub type Recorders = Vec<(Pulse, std::thread::JoinHandle<()>)>;

impl Capture {
    pub fn start(
        config: &Config,
        pause: Pause,
        events: &Events,
        shutdown: &CancellationToken,
    ) -> std::io::Result<(Self, Recorders)> {
        let screens =
            config.screens.iter().map(|screen| Arc::new(Screen::new(screen, &config.replay, events.clone())));
        let places = Arc::new(Semaphore::new(MOST_SNAPSHOTS));
        let capture = Self { screens: screens.collect(), span: config.replay.span, pause, places };
        if capture.is_paused() {
            capture.screens.iter().for_each(|screen| screen.wipe());
        }
        let mut recorders = Vec::new();
        let all = &config.screens;
        for (config, screen) in
            all.iter().zip(&capture.screens).filter(|(it, _)| it.source != config::Source::None)
        {
            let recorder = Recorder {
                config: config.clone(),
                all: all.clone(),
                screen: Arc::clone(screen),
                pause: capture.pause.clone(),
                shutdown: shutdown.clone(),
            };
            let thread = std::thread::Builder::new().name("capture".into()).spawn(|| recorder.run())?;
            recorders.push((screen.pulse.clone(), thread));
        }
        Ok((capture, recorders))
    }

    pub fn screens(&self) -> impl Iterator<Item = &Screen> {
        self.screens.iter().map(AsRef::as_ref)
    }

    pub fn screen_names(&self) -> impl Iterator<Item = &str> {
        self.screens().map(|screen| screen.name.as_str())
    }

    pub fn first_screen(&self) -> &str {
        &self.screens[0].name
    }

    pub fn screen(&self, name: &str) -> Result<&Screen, ReplayError> {
        self.screens().find(|screen| screen.name == name).ok_or_else(|| {
            let known: Vec<_> = self.screen_names().collect();
            ReplayError::UnknownScreen { name: name.chars().take(64).collect(), known: known.join(", ") }
        })
    }

    pub fn named_or_first(&self, name: Option<&str>) -> Result<&Screen, ReplayError> {
        self.screen(name.unwrap_or(self.first_screen()))
    }

    /// The name of that screen, or else of the first.
    pub fn name_of(&self, screen: Option<&str>) -> Result<&str, ReplayError> {
        Ok(&self.named_or_first(screen)?.name)
    }

    /// How much each ring keeps.
    pub fn span(&self) -> Duration {
        self.span
    }

    /// The present stretch of capture, which the next pause cancels.
    pub fn period(&self) -> Result<CancellationToken, ReplayError> {
        self.pause.period().ok_or(ReplayError::Paused)
    }

    pub fn is_paused(&self) -> bool {
        self.pause.is_engaged()
    }

    /// Whoever keeps frames pinned for long holds one of these.
    pub async fn take_place(&self) -> Result<OwnedSemaphorePermit, ReplayError> {
        let place = tokio::time::timeout(SNAPSHOT_PATIENCE, Arc::clone(&self.places).acquire_owned());
        place.await.ok().and_then(Result::ok).ok_or(ReplayError::Busy)
    }

    pub fn snapshots_in_work(&self) -> usize {
        MOST_SNAPSHOTS - self.places.available_permits()
    }

    /// What `copy` makes of each frame that was captured at `since` or later, and is still kept.
    pub fn frames_since<T>(&self, screen: &str, since: Timestamp, copy: impl FnMut(&Frame) -> T) -> Vec<T> {
        let footage = self.screen(screen).ok().and_then(|screen| screen.peek(since.elapsed() + GAP));
        let frames = footage.iter().flat_map(|it| (0..=it.last_number()).map(|number| it.frame(number)));
        frames.filter(|frame| frame.capture.at >= since).map(copy).collect()
    }

    /// The latest spans of which nothing may be kept, newest first.
    pub fn veils(&self, screen: &str) -> Vec<Range<Timestamp>> {
        self.screen(screen).map(|screen| screen.veils()).unwrap_or_default()
    }

    /// `None` while capture is off, paused or starting.
    pub fn has_signal(&self, screen: &str) -> Option<bool> {
        self.screen(screen).ok()?.has_signal()
    }

    pub fn has_source(&self, screen: &str) -> Result<bool, ReplayError> {
        Ok(self.screen(screen)?.state() != ScreenState::Off)
    }

    pub fn is_capturing(&self) -> bool {
        self.screens().any(|screen| screen.state() == ScreenState::Live)
    }

    pub fn is_faulty(&self) -> bool {
        self.screens().any(Screen::is_faulty)
    }

    pub fn status(&self) -> Vec<ScreenStatus> {
        self.screens().map(Screen::status).collect()
    }
}
