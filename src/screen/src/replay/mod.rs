//! Answers a question from the last minute of each screen.
//!
//! A [`snapshot`] pins the frames. The stream's lines make its [`moments`], to which a [`survey`] adds their
//! frames and the changes without text. Those [`findings`] are all that an answer in words needs. For a model,
//! [`plan`] spends the budget of images, [`render`] makes them, and [`stages`] delivers them as the [`job`] proceeds.

mod accompaniment;
mod findings;
mod image_cache;
mod job;
mod moments;
mod plan;
mod render;
mod report;
mod snapshot;
mod stages;
mod survey;
mod view;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use base::blocking::run_low_priority;
use base::evidence::{Audience, DeliveryMode, EvidenceSequence, ProgressReporter};
use base::privacy::CaptureEpoch;
use capture::screen_text::{LatestFrame, ScreenText};
use capture::{Capture, CaptureError, PinnedFrames, Screen, SnapshotPermit};
pub use findings::{Finding, ReplayFindings};
use image_cache::{CachedImage, ImageCache};
use job::ReplayJob;
pub use moments::{AskedTime, HeldFrame, Question};
use picture::EncodedImage;
use plan::Budget;
use protocol::{Seconds, WallTime};
use render::Renderer;
pub use snapshot::Coverage;
use snapshot::Snapshot;
pub(crate) use snapshot::frame_citation;
use stages::ReplayStages;
use survey::Limits;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;
use view::ScrubSessions;
pub use view::{MomentMap, ScrubResponse, ScrubSession};

use crate::incidents::Incidents;

/// These are for lists that go to people and programs, where no model's context sets a limit.
const LIST_LIMITS: Limits = Limits { moments: 64, bytes_per_moment: 2400, has_pictures: true };
const ANSWER_LIMITS: Limits = Limits { moments: 16, bytes_per_moment: 600, has_pictures: false };
const GROUNDING_LIMITS: Limits = Limits { moments: 32, bytes_per_moment: 320, has_pictures: false };

/// The screens and the span of the past that a replay covers.
#[derive(Debug, Clone, Default)]
pub struct ReplayWindow {
    /// The names of the screens. An empty list means all of them.
    pub screens: Vec<String>,
    /// `None` means all that is kept.
    pub span: Option<Duration>,
}

pub struct Replay {
    pub capture: Arc<Capture>,
    pub text: Arc<ScreenText>,
    pub incidents: Incidents,
    image_cache: Arc<ImageCache>,
    scrub_sessions: Arc<ScrubSessions>,
}

impl Replay {
    pub fn new(text: Arc<ScreenText>) -> Self {
        Self {
            capture: Arc::clone(&text.capture),
            incidents: Incidents::new(Arc::clone(&text)),
            text,
            image_cache: Arc::default(),
            scrub_sessions: Arc::default(),
        }
    }

    /// Starts a replay whose results go to a model in stages. One time that is asked for needs only one result.
    pub async fn stages(
        &self,
        window: &ReplayWindow,
        question: Question,
        audience: Audience,
        delivery: DeliveryMode,
        progress: ProgressReporter,
    ) -> Result<Box<dyn EvidenceSequence>, CaptureError> {
        let epoch = self.capture.epoch()?;
        let (mut snapshot, permit) = self.pin(window, &question).await?;
        snapshot.extend_to_keyframes();
        snapshot.coverage.incident = self.incidents.summary(&window.screens, audience);
        let delivery = if question.time.is_some() { DeliveryMode::Final } else { delivery };
        let budget = if delivery == DeliveryMode::Final { Budget::FINAL } else { Budget::STAGED };
        let job = ReplayJob::new(Renderer { budget, ..self.renderer(snapshot, &epoch) }, permit, audience);
        Ok(Box::new(ReplayStages::start(job, question, epoch, delivery, progress)))
    }

    /// Returns what changed, when and where, with its text.
    pub async fn list(
        &self,
        window: &ReplayWindow,
        audience: Audience,
    ) -> Result<ReplayFindings, CaptureError> {
        self.find(window, Question::default(), LIST_LIMITS, audience, None).await
    }

    /// Returns the text of all that is kept, ranked for a question. Nothing is decoded.
    pub async fn search(
        &self,
        question: Question,
        audience: Audience,
    ) -> Result<ReplayFindings, CaptureError> {
        match question.frame {
            Some(frame) => self.search_frame(frame, question, audience).await,
            None => self.find(&ReplayWindow::default(), question, ANSWER_LIMITS, audience, None).await,
        }
    }

    /// Searches for a model, and waits only until `deadline` for other replays and for reading that is behind.
    pub(crate) async fn search_by(
        &self,
        question: Question,
        deadline: Instant,
    ) -> Result<ReplayFindings, CaptureError> {
        self.find(&ReplayWindow::default(), question, GROUNDING_LIMITS, Audience::Other, Some(deadline)).await
    }

    /// Caches an image, and returns the URL at which it is served for a while.
    pub fn cache_image(&self, latest: &LatestFrame, image: EncodedImage) -> String {
        latest.deny_check.start();
        self.image_cache.insert(image, latest.deny_check.clone(), &latest.epoch)
    }

    pub async fn cached_image(
        &self,
        id: Uuid,
        audience: Audience,
    ) -> Result<Option<EncodedImage>, CaptureError> {
        let Some((image, deny_check)) = self.image_cache.get(id) else { return Ok(None) };
        self.text.deny_list.may_show(audience, &deny_check).await?;
        let image = match image {
            CachedImage::Encoded(image) => return Ok(Some(image)),
            CachedImage::Lazy(image) => image,
        };
        let (epoch, permit) = (self.capture.epoch()?, self.capture.acquire_permit().await?);
        run_permitted(&epoch, permit, move |cancel| render::render_lazy(&image, cancel)).await.map(Some)
    }

    /// Suspends capture of `screen` if given a reason, or else lifts the suspension.
    pub fn set_suspension(&self, screen: &str, reason: Option<String>) {
        if self.capture.screen(screen).is_ok_and(|screen| screen.set_suspension(reason)) {
            if let Some(suspension) = self.capture.suspensions(screen).first() {
                self.incidents.truncate_from(screen, suspension.start);
            }
            self.image_cache.clear();
            self.scrub_sessions.clear();
        }
    }

    /// Drops every frame and image. The pause must be engaged first, or new ones take their place.
    pub fn wipe(&self) {
        self.capture.screens().for_each(Screen::wipe);
        self.incidents.wipe();
        self.forget_copies();
    }

    /// Empties each ring that holds a frame of `span`. Capture goes on.
    pub fn forget(&self, span: &Range<WallTime>) {
        self.capture.screens().for_each(|screen| screen.forget(span));
        self.forget_copies();
    }

    fn forget_copies(&self) {
        self.image_cache.clear();
        self.scrub_sessions.clear();
        self.text.forget();
    }

    async fn find(
        &self,
        window: &ReplayWindow,
        question: Question,
        limits: Limits,
        audience: Audience,
        deadline: Option<Instant>,
    ) -> Result<ReplayFindings, CaptureError> {
        let epoch = self.capture.epoch()?;
        let pinning = self.pin(window, &question);
        let (snapshot, permit) = match deadline {
            Some(deadline) => timeout_at(deadline, pinning).await.unwrap_or(Err(CaptureError::Busy)),
            None => pinning.await,
        }?;
        let mut job = ReplayJob::new(self.renderer(snapshot, &epoch), permit, audience);
        job.deadline = deadline;
        job.find_only(question, limits, None).await
    }

    async fn pin(
        &self,
        window: &ReplayWindow,
        question: &Question,
    ) -> Result<(Snapshot, SnapshotPermit), CaptureError> {
        window.screens.iter().try_for_each(|name| self.capture.screen(name).map(drop))?;
        let permit = self.capture.acquire_permit().await?;
        let is_wanted = |screen: &&Screen| {
            window.screens.is_empty() || window.screens.iter().any(|it| screen.name == **it)
        };
        let span = window.span.unwrap_or(self.capture.span());
        let snapshot = Snapshot::pin(self.capture.screens().filter(is_wanted), span)?;
        let kept = snapshot.pinned.iter().map(|(_, pinned)| pinned.ago(0)).max().unwrap_or_default();
        if question.time.is_some_and(|time| time.ago.saturating_sub(time.slack) > kept) {
            return Err(CaptureError::NotKept(Seconds(kept)));
        }
        Ok((snapshot, permit))
    }

    fn renderer(&self, snapshot: Snapshot, epoch: &CaptureEpoch) -> Renderer {
        Renderer {
            snapshot,
            image_cache: Arc::clone(&self.image_cache),
            text: Arc::clone(&self.text),
            epoch: epoch.clone(),
            cancel: epoch.child_token(),
            budget: Budget::FINAL,
        }
    }

    async fn with_pinned<T: Send + 'static>(
        &self,
        screen: Option<&str>,
        span: Duration,
        work: impl FnOnce(&PinnedFrames, &CancellationToken) -> Result<T, CaptureError> + Send + 'static,
    ) -> Result<T, CaptureError> {
        let screen = self.capture.named_or_first(screen)?;
        let epoch = self.capture.epoch()?;
        let permit = self.capture.acquire_permit().await?;
        let snapshot = Snapshot::pin([screen].into_iter(), span)?;
        run_pinned(snapshot.into(), &epoch, permit, work).await
    }
}

/// Runs `work` on the snapshot's first screen.
async fn run_pinned<T: Send + 'static>(
    snapshot: Arc<Snapshot>,
    epoch: &CaptureEpoch,
    permit: SnapshotPermit,
    work: impl FnOnce(&PinnedFrames, &CancellationToken) -> Result<T, CaptureError> + Send + 'static,
) -> Result<T, CaptureError> {
    run_permitted(epoch, permit, move |cancel| work(&snapshot.pinned[0].1, cancel)).await
}

/// Runs `work` on a thread that holds the permit until it ends, even if cancelled.
async fn run_permitted<T: Send + 'static>(
    epoch: &CaptureEpoch,
    permit: SnapshotPermit,
    work: impl FnOnce(&CancellationToken) -> Result<T, CaptureError> + Send + 'static,
) -> Result<T, CaptureError> {
    let cancel = epoch.child_token();
    let _cancel_on_drop = cancel.clone().drop_guard();
    let done = run_low_priority(move || {
        let _permit = permit;
        work(&cancel)
    });
    epoch.run_until_cancelled(done).await.ok_or(CaptureError::Paused)??
}
