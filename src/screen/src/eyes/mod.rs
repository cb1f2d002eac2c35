//! Reads what a screen shows now, and waits for it to change.
//!
//! An action can rest only on an [`Observation`], and only [`Eyes::observe`] makes one. So no action can
//! rest on a replay or on history.

mod clock;
mod countdown;
mod grounding;
mod lasting;
mod motion;
mod read_method;
mod stillness;
mod view;
mod waiting;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use base::blocking::run_blocking;
use base::clock::Timestamp;
use base::config;
use base::evidence::Audience;
use base::privacy::CaptureEpoch;
use capture::CaptureError;
use capture::screen_text::LatestFrame;
pub(crate) use clock::has_ticked;
pub use clock::without_times;
pub(crate) use countdown::has_counted_down;
pub use grounding::{Grounding, GroundingEvidence, Quote, quote};
use models::{ModelError, Models};
use ocr::OcrError;
use parking_lot::Mutex;
use picture::{EncodedImage, ImageFormat};
use protocol::{ObservationId, Rect, ScreenName, WallTime};
pub use read_method::is_enough_text;
pub use stillness::Stillness;
pub use view::{Difference, ScreenView};

use crate::companion_link::{Companion, NoReportError};
use crate::replay::Replay;

/// Observations hold no images. This many are enough that a client which observes every second evicts
/// none that a task could still act on.
const MAX_OBSERVATIONS: usize = 128;
/// A progress bar takes a step at least this often.
const PROGRESS_LEAD_IN: Duration = Duration::from_secs(3);

#[derive(Debug, thiserror::Error)]
pub enum EyesError {
    #[error("reading the screen's text is switched off by `eyes.enabled`")]
    Disabled,
    #[error("no model that can see is set up")]
    NoVision,
    #[error(transparent)]
    NoReport(#[from] NoReportError),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Capture(#[from] CaptureError),
    #[error(transparent)]
    Ocr(#[from] OcrError),
}

/// A frame with its view. Neither has been checked against the deny list.
pub struct Look {
    pub latest: LatestFrame,
    pub view: ScreenView,
}

pub struct Observation {
    /// The id is random, so that no screen or stored text can name it in advance.
    pub id: ObservationId,
    pub at: Timestamp,
    pub screen: ScreenName,
    /// The view is `None` if there was no signal.
    pub view: Option<ScreenView>,
    /// The next privacy pause cancels this token.
    epoch: Option<CaptureEpoch>,
}

pub struct Eyes {
    pub replay: Arc<Replay>,
    pub companion: Arc<Companion>,
    /// The kill switch allows the eyes.
    pub is_enabled: bool,
    grounding: AtomicBool,
    /// Counts the times that something was forgotten, so that a grounding from before is not used.
    forgets: AtomicU64,
    models: Models,
    observations: Mutex<VecDeque<Arc<Observation>>>,
}

impl Eyes {
    pub fn new(
        config: config::EyesConfig,
        replay: Arc<Replay>,
        companion: Arc<Companion>,
        models: Models,
    ) -> Self {
        Self {
            replay,
            companion,
            is_enabled: config.enabled,
            grounding: config.grounding.into(),
            forgets: AtomicU64::default(),
            models,
            observations: Mutex::default(),
        }
    }

    /// Drops all that is in memory from a span, and somewhat more.
    pub fn forget(&self, span: &Range<WallTime>) {
        self.replay.forget(span);
        self.companion.forget();
        self.forgets.fetch_add(1, Ordering::SeqCst);
        self.observations.lock().clear();
    }

    /// Makes an observation, and returns it with the frame that it was made from.
    pub async fn observe(
        &self,
        screen: Option<&str>,
        audience: Audience,
    ) -> Result<(Arc<Observation>, Option<LatestFrame>), EyesError> {
        let at = Timestamp::now();
        let (latest, view) = self.look_upright(screen).await?.map(|it| (it.latest, it.view)).unzip();
        if let Some(latest) = &latest {
            self.check(latest, audience).await?;
        }
        let observation = Arc::new(Observation {
            id: std::iter::repeat_with(fastrand::lowercase).take(6).collect::<String>().into(),
            at,
            screen: self.replay.capture.resolve_name(screen)?.clone(),
            view,
            epoch: latest.as_ref().map(|latest| latest.epoch.clone()),
        });
        if observation.is_forgotten() {
            return Err(CaptureError::Paused.into());
        }
        let mut observations = self.observations.lock();
        observations.truncate(MAX_OBSERVATIONS - 1);
        observations.push_front(Arc::clone(&observation));
        Ok((observation, latest))
    }

    /// Checks the latest frame, for text that is on it but was not read from it.
    pub async fn check_latest_frame(&self, screen: &str, audience: Audience) -> Result<(), CaptureError> {
        let Some(latest) = self.replay.text.latest_frame(Some(screen))? else { return Ok(()) };
        self.check(&latest, audience).await
    }

    async fn check(&self, latest: &LatestFrame, audience: Audience) -> Result<(), CaptureError> {
        Ok(self.replay.text.deny_list.may_show(audience, &latest.deny_check).await?)
    }

    pub fn observation(&self, id: &ObservationId) -> Option<Arc<Observation>> {
        let mut observations = self.observations.lock();
        observations.retain(|observation| !observation.is_forgotten());
        observations.iter().find(|observation| observation.id.as_str() == id.trim()).cloned()
    }

    /// Reads the first screen without making an observation. Returns `None` while it has no signal.
    pub async fn look(&self) -> Result<Option<Look>, CaptureError> {
        self.look_upright(None).await
    }

    /// Looks a second time if the screen is turned, and is about to be made upright.
    async fn look_upright(&self, screen: Option<&str>) -> Result<Option<Look>, CaptureError> {
        let first = self.look_once(screen).await?;
        let Some(turned) = first.as_ref().filter(|it| it.view.page.is_turned()) else { return Ok(first) };
        let is_upright =
            self.replay.capture.named_or_first(screen)?.until_upright(turned.latest.frame.at).await;
        if is_upright { self.look_once(screen).await } else { Ok(first) }
    }

    async fn look_once(&self, screen: Option<&str>) -> Result<Option<Look>, CaptureError> {
        let Some(latest) = self.replay.text.latest_frame(screen)? else { return Ok(None) };
        Ok(Some(Look { view: read_view(&latest).await?, latest }))
    }

    /// Returns whether a region that differs between two views is a progress bar, with no text on it.
    pub fn is_progress(&self, region: Rect, earlier: &ScreenView, later: &ScreenView) -> bool {
        let mut phrases =
            earlier.page.phrases().chain(later.page.phrases()).filter(|it| !countdown::is_bar(&it.text));
        // A bar that is read as text gets a box which reaches into the line above it.
        let middle = Rect { y: region.y + region.height / 4, height: region.height / 2, ..region };
        let has_text =
            phrases.any(|it| middle.intersects(Rect { y: it.area.centre()[1], height: 1, ..it.area }));
        let (capture, since) = (&self.replay.capture, earlier.index.at.earlier_by(PROGRESS_LEAD_IN));
        let mut frames = capture.frames_since(capture.first_screen(), since, |frame| frame.meta.clone());
        frames.retain(|frame| frame.mode == later.index.mode && frame.at <= later.index.at);
        !has_text && countdown::is_progress(region, earlier.index.at, &frames)
    }
}

impl Observation {
    fn is_forgotten(&self) -> bool {
        self.epoch.as_ref().is_some_and(|epoch| epoch.is_cancelled())
    }
}

async fn read_view(latest: &LatestFrame) -> Result<ScreenView, CaptureError> {
    let (page, cost) = latest.read().await?;
    let lumas = latest.cell_lumas().await?;
    Ok(ScreenView { index: latest.index.clone(), lumas, animated: latest.animated.clone(), page, cost })
}

pub async fn encode(latest: &LatestFrame, format: ImageFormat) -> Result<EncodedImage, CaptureError> {
    let frame = latest.frame.clone();
    run_blocking(move || Ok(frame.to_picture()?.encode(format))).await
}
