//! Looking at the screen as it is now.
//!
//! An [`Observation`] is the only thing that an action can rest on, and only [`Eyes::observe`] makes
//! one. So nothing from replay or from history can.

mod sketch;
mod waiting;

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
pub use sketch::{Sketch, is_notable};
use tokio_util::sync::CancellationToken;

use crate::clock::Timestamp;
use crate::ocr::{Ocr, OcrError, Page};
use crate::picture::{Encoded, Format, Picture, Rect};
use crate::replay::{Present, Replay, ReplayError};

/// They hold no pictures, so they are small.
const KEPT_OBSERVATIONS: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum EyesError {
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
}

pub struct Eyes {
    pub replay: Arc<Replay>,
    ocr: Ocr,
    observations: Mutex<VecDeque<Arc<Observation>>>,
}

impl Eyes {
    pub fn new(replay: Arc<Replay>, ocr: Ocr) -> Self {
        Self { replay, ocr, observations: Mutex::default() }
    }

    /// With the frame that it was made from.
    pub async fn observe(
        &self,
        screen: Option<&str>,
    ) -> Result<(Arc<Observation>, Option<Glance>), EyesError> {
        let (at, glance) = (Timestamp::now(), self.glance(screen).await?);
        let view = match &glance {
            Some(glance @ Glance { present, sketch }) => {
                let page = self.read(&glance.picture().await?, sketch.size.whole()).await?;
                Some(View { sketch: sketch.clone(), restless: present.restless.clone(), page })
            }
            None => None,
        };
        let observation = Arc::new(Observation {
            id: std::iter::repeat_with(fastrand::lowercase).take(6).collect(),
            at,
            screen: screen.unwrap_or(self.replay.first_screen()).into(),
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

    pub fn recall(&self, id: &str) -> Option<Arc<Observation>> {
        let mut kept = self.observations.lock();
        kept.retain(|observation| !observation.is_forgotten());
        kept.iter().find(|observation| observation.id == id).cloned()
    }

    pub async fn glance(&self, screen: Option<&str>) -> Result<Option<Glance>, ReplayError> {
        let Some(present) = self.replay.present(screen)? else { return Ok(None) };
        off_thread(move || Ok(Some(Glance { sketch: present.frame.read_luma(Sketch::of)?, present }))).await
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

    pub async fn jpeg(&self) -> Result<Encoded, ReplayError> {
        let picture = self.picture().await?;
        off_thread(move || Ok(picture.encode(Format::Jpeg))).await
    }
}

async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ReplayError> + Send + 'static,
) -> Result<T, ReplayError> {
    tokio::task::spawn_blocking(work).await.map_err(|_| ReplayError::WorkerLost)?
}
