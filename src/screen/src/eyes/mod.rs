//! The screen's text: as it is now, as it was, and as someone waits for it to be.
//!
//! An [`Observation`] is the only thing that an action can rest on, and only [`Eyes::observe`] makes
//! one. So nothing from replay or from history can.

pub(crate) mod follower;
mod grounding;
mod ladder;
mod waiting;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use base::blocking::WorkerLost;
use base::clock::Timestamp;
use base::config;
use base::evidence::Clearance;
use base::picture::{Encoded, Format, Picture};
use capture::ReplayError;
use capture::change::Sketch;
use capture::screen_text::Present;
pub use grounding::{Grounding, quote};
pub use ladder::{Rung, is_telling};
use models::{ModelError, Models};
use ocr::{Effort, Ocr, OcrError, Page, Urgency};
use parking_lot::Mutex;
use protocol::Rect;
use tokio_util::sync::CancellationToken;

use crate::companion_link::{Companion, Unreported};
use crate::replay::Replay;

/// They hold no pictures. There are enough that a client which looks every second pushes out none
/// that a task could still act on.
const KEPT_OBSERVATIONS: usize = 128;

#[derive(Debug, thiserror::Error)]
pub enum EyesError {
    #[error("the eyes are switched off by `enabled` in [eyes]")]
    Disabled,
    #[error("no model that can see is set up")]
    NoVision,
    #[error(transparent)]
    Unreported(#[from] Unreported),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Replay(#[from] ReplayError),
    #[error(transparent)]
    Ocr(#[from] OcrError),
}

/// One frame. It is `None`, wherever one is expected, while the screen has no signal.
pub struct Glance {
    pub present: Present,
    pub sketch: Sketch,
}

pub struct Observation {
    /// Random, so that no screen or stored text can name one in advance.
    pub id: String,
    pub at: Timestamp,
    pub screen: String,
    /// `None`: there was no signal.
    pub view: Option<View>,
    /// Cancelled by the next privacy pause.
    period: Option<CancellationToken>,
}

pub struct View {
    pub sketch: Sketch,
    pub restless: Vec<Rect>,
    pub page: Page,
    effort: Effort,
}

pub struct Eyes {
    pub replay: Arc<Replay>,
    pub companion: Arc<Companion>,
    /// By the kill switch.
    pub is_enabled: bool,
    grounding: AtomicBool,
    /// Stops the reading for an earlier question.
    reading_ahead: Mutex<CancellationToken>,
    ocr: Ocr,
    models: Option<Models>,
    observations: Mutex<VecDeque<Arc<Observation>>>,
}

impl Eyes {
    pub fn new(
        config: config::Eyes,
        replay: Arc<Replay>,
        companion: Arc<Companion>,
        ocr: Ocr,
        models: Option<Models>,
    ) -> Self {
        let (reading_ahead, observations) = Default::default();
        Self {
            replay,
            companion,
            is_enabled: config.enabled,
            grounding: config.grounding.into(),
            reading_ahead,
            ocr,
            models,
            observations,
        }
    }

    /// Drops all that is in memory of a span of Unix milliseconds, and somewhat more.
    pub fn forget(&self, span: &Range<i64>) {
        self.replay.forget(span);
        self.companion.forget();
        self.observations.lock().clear();
    }

    /// With the frame that it was made from.
    pub async fn observe(
        &self,
        screen: Option<&str>,
    ) -> Result<(Arc<Observation>, Option<Glance>), EyesError> {
        let (at, glance) = (Timestamp::now(), self.glance(screen).await?);
        let view = match &glance {
            Some(Glance { present, sketch }) => {
                let (page, effort) = self.read_whole(present).await?;
                Some(View { sketch: sketch.clone(), restless: present.restless.clone(), page, effort })
            }
            None => None,
        };
        let observation = Arc::new(Observation {
            id: std::iter::repeat_with(fastrand::lowercase).take(6).collect(),
            at,
            screen: screen.unwrap_or(self.replay.capture.first_screen()).into(),
            view,
            period: glance.as_ref().map(|glance| glance.present.period.clone()),
        });
        if observation.is_forgotten() {
            return Err(ReplayError::Paused.into());
        }
        let mut kept = self.observations.lock();
        kept.truncate(KEPT_OBSERVATIONS - 1);
        kept.push_front(Arc::clone(&observation));
        Ok((observation, glance))
    }

    /// For text that is on that screen but was not read from it. Only under `strict` does it wait.
    pub async fn clear_present(&self, screen: &str) -> Result<Clearance, ReplayError> {
        let Some(Present { clearance, .. }) = self.replay.text.present(Some(screen))? else {
            return Ok(Clearance::default());
        };
        self.replay.text.censor.may_show(&clearance).await.then_some(clearance).ok_or(ReplayError::Denied)
    }

    pub fn recall(&self, id: &str) -> Option<Arc<Observation>> {
        let mut kept = self.observations.lock();
        kept.retain(|observation| !observation.is_forgotten());
        kept.iter().find(|observation| observation.id == id).cloned()
    }

    pub async fn glance(&self, screen: Option<&str>) -> Result<Option<Glance>, ReplayError> {
        let Some(present) = self.replay.text.present(screen)? else { return Ok(None) };
        off_thread(move || Ok(Some(Glance { sketch: present.frame.read_luma(Sketch::of)?, present }))).await
    }

    async fn read_whole(&self, present: &Present) -> Result<(Page, Effort), EyesError> {
        let read = read_present(present, Urgency::Awaited).await?;
        if self.replay.text.censor.may_show(&present.clearance).await {
            Ok(read)
        } else {
            Err(ReplayError::Denied.into())
        }
    }

    /// Places on the page count from the corner of `area`.
    pub async fn read(&self, picture: &Arc<Picture>, area: Rect) -> Result<Page, EyesError> {
        let picture = Arc::clone(picture);
        match off_thread(move || Ok(picture.crop(area).map(|crop| crop.grey()))).await? {
            Some(grey) => Ok(self.ocr.read(grey).await?),
            None => Ok(Page::default()),
        }
    }
}

impl Observation {
    fn is_forgotten(&self) -> bool {
        self.period.as_ref().is_some_and(|period| period.is_cancelled())
    }
}

impl Glance {
    pub async fn picture(&self) -> Result<Arc<Picture>, ReplayError> {
        let frame = self.present.frame.clone();
        off_thread(move || Ok(Arc::new(frame.to_picture()?))).await
    }
}

pub async fn jpeg(picture: &Arc<Picture>) -> Result<Encoded, ReplayError> {
    let picture = Arc::clone(picture);
    off_thread(move || Ok(picture.encode(Format::Jpeg))).await
}

async fn read_present(present: &Present, urgency: Urgency) -> Result<(Page, Effort), EyesError> {
    let frame = present.frame.clone();
    let planes = off_thread(move || Ok(frame.to_planes()?)).await?;
    Ok(present.reader.read(planes, urgency).await?)
}

pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ReplayError> + Send + 'static,
) -> Result<T, ReplayError> {
    tokio::task::spawn_blocking(work).await.map_err(|_| WorkerLost)?
}
