//! Reads what a screen shows now, and waits for it to change.
//!
//! An action can rest only on an [`Observation`], and only [`Eyes::observe`] makes one. So no action can
//! rest on a replay or on history.

mod grounding;
mod read_method;
mod waiting;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use base::blocking::run_blocking;
use base::clock::Timestamp;
use base::config;
use base::evidence::Audience;
use base::privacy::CaptureEpoch;
use capture::CaptureError;
use capture::change::LumaGrid;
use capture::screen_text::LatestFrame;
pub use grounding::{Grounding, quote};
use models::{ModelError, Models};
use ocr::{Ocr, OcrError, OcrPage, ReadCost};
use parking_lot::Mutex;
use picture::{EncodedImage, ImageFormat, Picture};
use protocol::{ObservationId, Rect, ScreenName, WallTime};
pub use read_method::is_enough_text;
use tokio_util::sync::CancellationToken;

use crate::companion_link::{Companion, NoReportError};
use crate::replay::Replay;

/// Observations hold no images. This many are enough that a client which observes every second evicts
/// none that a task could still act on.
const MAX_OBSERVATIONS: usize = 128;

#[derive(Debug, thiserror::Error)]
pub enum EyesError {
    #[error("the eyes are switched off by `enabled` in [eyes]")]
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

/// The latest frame with its luma grid. Functions return `None` instead while the screen has no signal.
pub struct FrameSample {
    pub latest: LatestFrame,
    pub grid: LumaGrid,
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

pub struct ScreenView {
    pub grid: LumaGrid,
    pub animated: Vec<Rect>,
    pub page: OcrPage,
    cost: ReadCost,
}

pub struct Eyes {
    pub replay: Arc<Replay>,
    pub companion: Arc<Companion>,
    /// The kill switch allows the eyes.
    pub is_enabled: bool,
    grounding: AtomicBool,
    /// Cancels the OCR that was started for an earlier question.
    grounding_cancel: Mutex<CancellationToken>,
    ocr: Ocr,
    models: Option<Models>,
    observations: Mutex<VecDeque<Arc<Observation>>>,
}

impl Eyes {
    pub fn new(
        config: config::EyesConfig,
        replay: Arc<Replay>,
        companion: Arc<Companion>,
        ocr: Ocr,
        models: Option<Models>,
    ) -> Self {
        Self {
            replay,
            companion,
            is_enabled: config.enabled,
            grounding: config.grounding.into(),
            grounding_cancel: Mutex::default(),
            ocr,
            models,
            observations: Mutex::default(),
        }
    }

    /// Drops all that is in memory from a span, and somewhat more.
    pub fn forget(&self, span: &Range<WallTime>) {
        self.replay.forget(span);
        self.companion.forget();
        self.observations.lock().clear();
    }

    /// Makes an observation, and returns it with the frame that it was made from.
    pub async fn observe(
        &self,
        screen: Option<&str>,
        audience: Audience,
    ) -> Result<(Arc<Observation>, Option<FrameSample>), EyesError> {
        let at = Timestamp::now();
        let sample = self.sample(screen).await?;
        let view = match &sample {
            Some(FrameSample { latest, grid }) => {
                let (page, cost) = self.read_whole(latest, audience).await?;
                Some(ScreenView { grid: grid.clone(), animated: latest.animated.clone(), page, cost })
            }
            None => None,
        };
        let observation = Arc::new(Observation {
            id: std::iter::repeat_with(fastrand::lowercase).take(6).collect::<String>().into(),
            at,
            screen: self.replay.capture.resolve_name(screen)?.clone(),
            view,
            epoch: sample.as_ref().map(|sample| sample.latest.epoch.clone()),
        });
        if observation.is_forgotten() {
            return Err(CaptureError::Paused.into());
        }
        let mut observations = self.observations.lock();
        observations.truncate(MAX_OBSERVATIONS - 1);
        observations.push_front(Arc::clone(&observation));
        Ok((observation, sample))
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

    pub async fn sample(&self, screen: Option<&str>) -> Result<Option<FrameSample>, CaptureError> {
        let Some(latest) = self.replay.text.latest_frame(screen)? else { return Ok(None) };
        let sample = move || Ok(FrameSample { grid: latest.frame.read_luma(LumaGrid::from_luma)?, latest });
        run_blocking(sample).await.map(Some)
    }

    async fn read_whole(
        &self,
        latest: &LatestFrame,
        audience: Audience,
    ) -> Result<(OcrPage, ReadCost), EyesError> {
        let read = latest.read().await?;
        self.check(latest, audience).await?;
        Ok(read)
    }

    /// Runs OCR on `area`. Positions on the page are relative to its corner.
    pub async fn read(&self, picture: &Arc<Picture>, area: Rect) -> Result<OcrPage, EyesError> {
        let picture = Arc::clone(picture);
        let crop = move || Ok::<_, CaptureError>(picture.crop(area).map(|crop| crop.to_grey()));
        match run_blocking(crop).await? {
            Some(grey) => Ok(self.ocr.read(grey).await?),
            None => Ok(OcrPage::default()),
        }
    }
}

impl Observation {
    fn is_forgotten(&self) -> bool {
        self.epoch.as_ref().is_some_and(|epoch| epoch.is_cancelled())
    }
}

impl FrameSample {
    pub async fn picture(&self) -> Result<Arc<Picture>, CaptureError> {
        let frame = self.latest.frame.clone();
        run_blocking(move || Ok(Arc::new(frame.to_picture()?))).await
    }
}

pub async fn encode_jpeg(picture: &Arc<Picture>) -> Result<EncodedImage, CaptureError> {
    let picture = Arc::clone(picture);
    run_blocking(move || Ok(picture.encode(ImageFormat::Jpeg))).await
}
