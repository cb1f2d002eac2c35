//! The last minute of each screen, and what can be got out of it.
//!
//! Going in, on one thread for each screen: [`recorder`] fetches frames, [`intake`] has them
//! indexed ([`index`]) and encoded, and the [`ring`] keeps both.
//!
//! Coming out, for each question: a [`snapshot`] pins the [`footage`], [`select`] finds its
//! moments, [`plan`] spends the budget of pictures, the [`darkroom`] makes them, and [`stages`]
//! hands them over as the [`examination`] proceeds.
//!
//! For the timeline and the deny list, a [`lector`] reads the text of whole frames.

mod darkroom;
mod examination;
mod footage;
mod gallery;
mod index;
mod intake;
mod lector;
mod live;
mod plan;
mod present;
mod recorder;
mod recovery;
mod reel;
mod report;
mod ring;
mod samples;
mod screen;
mod select;
mod shots;
mod snapshot;
mod stages;
mod tape;
mod threads;
mod veil;
mod vetting;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use darkroom::Darkroom;
pub use darkroom::Finding;
use examination::Examination;
pub use examination::Findings;
pub use footage::Break;
use gallery::Gallery;
use lector::Lector;
pub use lector::{Pass, Reading};
pub use present::Present;
use recorder::Recorder;
use reel::Reels;
pub use reel::{Chart, HeldReel, Reel};
pub use samples::Dates;
use screen::Screen;
pub use screen::ScreenStatus;
pub use snapshot::Coverage;
use snapshot::Snapshot;
use stages::Stages;
pub use tape::*;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;
pub use vetting::{Cursor, Film, Purpose, STEP};

use crate::clock::{Pulse, Seconds};
use crate::config::{self, Config};
use crate::device::video::VideoError;
use crate::events::Events;
use crate::evidence::{Delivery, EvidenceSequence, Progress};
use crate::ocr::{Ocr, OcrError};
use crate::picture::Encoded;
use crate::privacy::{Censor, Pause};

/// Each snapshot in work may keep a ring's worth of evicted frames alive, and takes a thread.
const MOST_SNAPSHOTS: usize = 4;
const SNAPSHOT_PATIENCE: Duration = Duration::from_secs(5);
/// In a list for people and programs, where no model's context sets the limit.
const MOST_LISTED_MOMENTS: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    #[error("there is no screen '{name}'; the screens are: {known}")]
    UnknownScreen { name: String, known: String },
    #[error("capture is paused, and nothing of the screen is kept")]
    Paused,
    #[error("there are no pictures: {0}")]
    NoPictures(String),
    #[error("only the last {0} are kept")]
    NotKept(Seconds),
    #[error("{MOST_SNAPSHOTS} replays are already being prepared")]
    Busy,
    #[error("the snapshot is too old to go on with")]
    Expired,
    #[error("the replay was interrupted")]
    Interrupted,
    #[error("the replay's worker thread failed")]
    WorkerLost,
    #[error("the deny list names that screen, or it could not be checked")]
    Denied,
    #[error(transparent)]
    Ocr(#[from] OcrError),
    #[error(transparent)]
    Video(#[from] VideoError),
}

/// A stretch of the past.
#[derive(Debug, Clone, Default)]
pub struct Window {
    /// By name; none means all.
    pub screens: Vec<String>,
    /// `None` means all that is kept.
    pub span: Option<Duration>,
}

pub struct Replay {
    screens: Vec<Arc<Screen>>,
    /// By the name of the screen.
    lectors: Arc<HashMap<String, Arc<Lector>>>,
    pub censor: Censor,
    span: Duration,
    pause: Pause,
    ocr: Ocr,
    gallery: Arc<Gallery>,
    reels: Arc<Reels>,
    places: Arc<Semaphore>,
}

/// The threads that record. They end soon after the shutdown that they were given.
pub type Recorders = Vec<(Pulse, std::thread::JoinHandle<()>)>;

impl Replay {
    pub fn start(
        config: &Config,
        pause: Pause,
        ocr: Ocr,
        events: &Events,
        shutdown: &CancellationToken,
    ) -> std::io::Result<(Self, Recorders)> {
        let screens =
            config.screens.iter().map(|screen| Arc::new(Screen::new(screen, &config.replay, events.clone())));
        let censor = Censor::new(&config.privacy);
        let lectors =
            config.screens.iter().map(|it| (it.name.clone(), Lector::new(censor.clone(), ocr.clone())));
        let replay = Self {
            lectors: Arc::new(lectors.collect()),
            censor,
            screens: screens.collect(),
            span: config.replay.span,
            pause,
            ocr,
            gallery: Arc::default(),
            reels: Arc::default(),
            places: Arc::new(Semaphore::new(MOST_SNAPSHOTS)),
        };
        if replay.pause.is_engaged() {
            replay.wipe();
        }
        let mut recorders = Vec::new();
        let all = &config.screens;
        for (config, screen) in
            config.screens.iter().zip(&replay.screens).filter(|(it, _)| it.source != config::Source::None)
        {
            let recorder = Recorder {
                config: config.clone(),
                all: all.clone(),
                screen: Arc::clone(screen),
                pause: replay.pause.clone(),
                shutdown: shutdown.clone(),
            };
            let thread = std::thread::Builder::new().name("capture".into()).spawn(|| recorder.run())?;
            recorders.push((screen.pulse.clone(), thread));
        }
        Ok((replay, recorders))
    }

    /// Evidence for a model.
    pub async fn stages(
        &self,
        window: &Window,
        delivery: Delivery,
        progress: Progress,
    ) -> Result<Box<dyn EvidenceSequence>, ReplayError> {
        let period = self.pause.period().ok_or(ReplayError::Paused)?;
        let examination = self.examine(window, &period).await?;
        Ok(Box::new(Stages::start(examination, period, delivery, progress)))
    }

    /// What changed, when, where, and its text.
    pub async fn findings(&self, window: &Window, progress: &Progress) -> Result<Findings, ReplayError> {
        let period = self.pause.period().ok_or(ReplayError::Paused)?;
        self.examine(window, &period).await?.complete(MOST_LISTED_MOMENTS, progress).await
    }

    /// An MP4 of the named screen or else the first.
    pub async fn clip(
        &self,
        screen: Option<&str>,
        span: Option<Duration>,
        purpose: Purpose,
    ) -> Result<Film, ReplayError> {
        let screen = self.named_or_first(screen)?;
        let period = self.pause.period().ok_or(ReplayError::Paused)?;
        let _place = self.take_place().await?;
        let (_, footage) = Snapshot::pin([screen].into_iter(), span.unwrap_or(self.span))?.footage.remove(0);
        self.film(&screen.name, footage, purpose, &period).await
    }

    /// What the named screen, or else the first, shows now. `None` while it has no signal.
    pub fn present(&self, screen: Option<&str>) -> Result<Option<Present>, ReplayError> {
        let period = self.pause.period().ok_or(ReplayError::Paused)?;
        let screen = self.named_or_first(screen)?;
        Present::of(screen, self.lector(&screen.name), period)
    }

    pub fn screen_names(&self) -> impl Iterator<Item = &str> {
        self.screens.iter().map(|screen| screen.name.as_str())
    }

    /// `None` while capture is off, paused or starting.
    pub fn has_signal(&self, screen: &str) -> Option<bool> {
        self.screen(screen).ok()?.has_signal()
    }

    pub fn is_all_video(&self, screen: &str) -> bool {
        self.screen(screen).is_ok_and(present::is_all_video)
    }

    pub fn is_paused(&self) -> bool {
        self.pause.is_engaged()
    }

    pub fn first_screen(&self) -> &str {
        &self.screens[0].name
    }

    /// Gives the URL at which it can be had for a while.
    pub fn exhibit(&self, present: &Present, image: Encoded) -> String {
        self.gallery.hang(image, &present.period)
    }

    pub fn evidence_picture(&self, id: Uuid) -> Option<Encoded> {
        self.gallery.find(id)
    }

    /// Forgets every picture. The pause must be engaged first, or new ones take their place.
    pub fn wipe(&self) {
        self.screens.iter().for_each(|screen| screen.wipe());
        self.forget_copies();
    }

    /// Empties each ring that holds a frame of `span`, and capture goes on.
    pub fn forget(&self, span: &Range<i64>) {
        self.screens.iter().for_each(|screen| screen.forget(span));
        self.forget_copies();
    }

    fn forget_copies(&self) {
        self.gallery.clear();
        self.reels.clear();
        self.lectors.values().for_each(|lector| lector.forget());
        self.ocr.forget();
    }

    /// The name of that screen, or else of the first.
    pub fn name_of(&self, screen: Option<&str>) -> Result<&str, ReplayError> {
        Ok(&self.named_or_first(screen)?.name)
    }

    pub fn span(&self) -> Duration {
        self.span
    }

    pub fn screens(&self) -> Vec<ScreenStatus> {
        self.screens.iter().map(|screen| screen.status()).collect()
    }

    pub fn is_faulty(&self) -> bool {
        self.screens.iter().any(|screen| screen.is_faulty())
    }

    pub fn snapshots_in_work(&self) -> usize {
        MOST_SNAPSHOTS - self.places.available_permits()
    }

    async fn examine(&self, window: &Window, period: &CancellationToken) -> Result<Examination, ReplayError> {
        window.screens.iter().try_for_each(|name| self.screen(name).map(drop))?;
        let place = self.take_place().await?;
        let selected = self
            .screens
            .iter()
            .filter(|screen| window.screens.is_empty() || window.screens.contains(&screen.name));
        let snapshot = Snapshot::pin(selected.map(AsRef::as_ref), window.span.unwrap_or(self.span))?;
        Ok(Examination::new(self.darkroom(snapshot, period), place))
    }

    fn darkroom(&self, snapshot: Snapshot, period: &CancellationToken) -> Darkroom {
        let (gallery, lectors) = (Arc::clone(&self.gallery), Arc::clone(&self.lectors));
        let (ocr, censor) = (self.ocr.clone(), self.censor.clone());
        Darkroom {
            snapshot,
            gallery,
            ocr,
            lectors,
            censor,
            period: period.clone(),
            cancel: period.child_token(),
        }
    }

    async fn with_footage<T: Send + 'static>(
        &self,
        screen: Option<&str>,
        span: Duration,
        work: impl FnOnce(&footage::Footage, &CancellationToken) -> Result<T, ReplayError> + Send + 'static,
    ) -> Result<T, ReplayError> {
        let screen = self.named_or_first(screen)?;
        let period = self.pause.period().ok_or(ReplayError::Paused)?;
        let place = self.take_place().await?;
        let (snapshot, cancel) = (Snapshot::pin([screen].into_iter(), span)?, period.child_token());
        let _cancel_on_drop = cancel.clone().drop_guard();
        let done = in_background(move || {
            let _place = place;
            work(&snapshot.footage[0].1, &cancel)
        });
        period.run_until_cancelled(done).await.ok_or(ReplayError::Paused)??
    }

    async fn take_place(&self) -> Result<tokio::sync::OwnedSemaphorePermit, ReplayError> {
        let place = tokio::time::timeout(SNAPSHOT_PATIENCE, Arc::clone(&self.places).acquire_owned());
        place.await.ok().and_then(Result::ok).ok_or(ReplayError::Busy)
    }

    fn lector(&self, known_screen: &str) -> &Arc<Lector> {
        &self.lectors[known_screen]
    }

    fn named_or_first(&self, name: Option<&str>) -> Result<&Screen, ReplayError> {
        self.screen(name.unwrap_or(self.first_screen()))
    }

    fn screen(&self, name: &str) -> Result<&Screen, ReplayError> {
        self.screens.iter().map(AsRef::as_ref).find(|screen| screen.name == name).ok_or_else(|| {
            let known: Vec<_> = self.screens.iter().map(|screen| screen.name.as_str()).collect();
            ReplayError::UnknownScreen { name: name.chars().take(64).collect(), known: known.join(", ") }
        })
    }
}
