//! Answering a question from the last minute of each screen.
//!
//! A [`snapshot`] pins the frames, the change index gives its moments, [`plan`] spends the budget of
//! pictures, the [`darkroom`] makes them, and [`stages`] hands them over as the [`examination`] proceeds.

mod darkroom;
mod examination;
mod gallery;
mod plan;
mod report;
mod snapshot;
mod stages;
mod view;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use base::blocking::in_background;
use base::evidence::{Delivery, EvidenceSequence, Progress};
use base::picture::Encoded;
use capture::screen_text::{Present, ScreenText};
use capture::{Capture, Footage, ReplayError, Screen};
use darkroom::Darkroom;
pub use darkroom::Finding;
use examination::Examination;
pub use examination::Findings;
use gallery::Gallery;
pub use snapshot::Coverage;
use snapshot::Snapshot;
use stages::Stages;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;
use view::Reels;
pub use view::{Chart, HeldReel, Reel};

/// In a list for people and programs, where no model's context sets the limit.
const MOST_LISTED_MOMENTS: usize = 16;

/// A stretch of the past.
#[derive(Debug, Clone, Default)]
pub struct Window {
    /// By name; none means all.
    pub screens: Vec<String>,
    /// `None` means all that is kept.
    pub span: Option<Duration>,
}

pub struct Replay {
    pub capture: Arc<Capture>,
    pub text: Arc<ScreenText>,
    gallery: Arc<Gallery>,
    reels: Arc<Reels>,
}

impl Replay {
    pub fn new(text: Arc<ScreenText>) -> Self {
        Self { capture: Arc::clone(&text.capture), text, gallery: Arc::default(), reels: Arc::default() }
    }

    /// Evidence for a model.
    pub async fn stages(
        &self,
        window: &Window,
        delivery: Delivery,
        progress: Progress,
    ) -> Result<Box<dyn EvidenceSequence>, ReplayError> {
        let period = self.capture.period()?;
        let examination = self.examine(window, &period).await?;
        Ok(Box::new(Stages::start(examination, period, delivery, progress)))
    }

    /// What changed, when, where, and its text.
    pub async fn findings(&self, window: &Window, progress: &Progress) -> Result<Findings, ReplayError> {
        let period = self.capture.period()?;
        self.examine(window, &period).await?.complete(MOST_LISTED_MOMENTS, progress).await
    }

    /// Gives the URL at which it can be had for a while.
    pub fn exhibit(&self, present: &Present, image: Encoded) -> String {
        self.gallery.hang(image, &present.period)
    }

    pub fn evidence_picture(&self, id: Uuid) -> Option<Encoded> {
        self.gallery.find(id)
    }

    /// With a reason, stops capturing that screen. With none, lets it go on.
    pub fn veil(&self, screen: &str, why: Option<String>) {
        if self.capture.screen(screen).is_ok_and(|screen| screen.veil(why)) {
            self.gallery.clear();
            self.reels.clear();
        }
    }

    /// Forgets every picture. The pause must be engaged first, or new ones take their place.
    pub fn wipe(&self) {
        self.capture.screens().for_each(Screen::wipe);
        self.forget_copies();
    }

    /// Empties each ring that holds a frame of `span`, and capture goes on.
    pub fn forget(&self, span: &Range<i64>) {
        self.capture.screens().for_each(|screen| screen.forget(span));
        self.forget_copies();
    }

    fn forget_copies(&self) {
        self.gallery.clear();
        self.reels.clear();
        self.text.forget();
    }

    async fn examine(&self, window: &Window, period: &CancellationToken) -> Result<Examination, ReplayError> {
        window.screens.iter().try_for_each(|name| self.capture.screen(name).map(drop))?;
        let place = self.capture.take_place().await?;
        let is_wanted = |screen: &&Screen| window.screens.is_empty() || window.screens.contains(&screen.name);
        let span = window.span.unwrap_or(self.capture.span());
        let snapshot = Snapshot::pin(self.capture.screens().filter(is_wanted), span)?;
        Ok(Examination::new(self.darkroom(snapshot, period), place))
    }

    fn darkroom(&self, snapshot: Snapshot, period: &CancellationToken) -> Darkroom {
        Darkroom {
            snapshot,
            gallery: Arc::clone(&self.gallery),
            text: Arc::clone(&self.text),
            period: period.clone(),
            cancel: period.child_token(),
        }
    }

    async fn with_footage<T: Send + 'static>(
        &self,
        screen: Option<&str>,
        span: Duration,
        work: impl FnOnce(&Footage, &CancellationToken) -> Result<T, ReplayError> + Send + 'static,
    ) -> Result<T, ReplayError> {
        let screen = self.capture.named_or_first(screen)?;
        let period = self.capture.period()?;
        let place = self.capture.take_place().await?;
        let snapshot = Snapshot::pin([screen].into_iter(), span)?;
        let cancel = period.child_token();
        let _cancel_on_drop = cancel.clone().drop_guard();
        let done = in_background(move || {
            let _place = place;
            work(&snapshot.footage[0].1, &cancel)
        });
        period.run_until_cancelled(done).await.ok_or(ReplayError::Paused)??
    }
}
