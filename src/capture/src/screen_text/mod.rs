//! The text of the ring's frames, and whether the deny list names them.

mod deny_filter;
mod frame_reader;
mod latest;
mod samples;

use std::collections::HashMap;
use std::sync::Arc;

use base::config;
use base::evidence::Clearance;
pub use deny_filter::{Cursor, Film, Purpose, STEP};
use frame_reader::Lector;
pub use frame_reader::{Pass, Reading};
pub use latest::Present;
use ocr::Ocr;
pub use samples::Dates;
use tokio_util::sync::CancellationToken;

use crate::deny_list::Censor;
use crate::error::ReplayError;
use crate::handle::Capture;
use crate::pinned::Pick;

pub struct ScreenText {
    pub capture: Arc<Capture>,
    pub censor: Censor,
    pub ocr: Ocr,
    /// By the name of the screen.
    lectors: HashMap<String, Arc<Lector>>,
}

impl ScreenText {
    pub fn new(capture: Arc<Capture>, privacy: &config::Privacy, ocr: Ocr) -> Self {
        let censor = Censor::new(privacy);
        let lectors =
            capture.screen_names().map(|name| (name.into(), Lector::new(censor.clone(), ocr.clone())));
        Self { lectors: lectors.collect(), capture, censor, ocr }
    }

    /// What the named screen, or else the first, shows now. `None` while it has no signal.
    pub fn present(&self, screen: Option<&str>) -> Result<Option<Present>, ReplayError> {
        let period = self.capture.period()?;
        let screen = self.capture.named_or_first(screen)?;
        Present::of(screen, self.lector(&screen.name), period)
    }

    pub fn is_all_video(&self, screen: &str) -> bool {
        self.capture.screen(screen).is_ok_and(latest::is_all_video)
    }

    /// Of one frame of a known screen.
    pub fn clearance(&self, screen: &str, frame: Pick, period: &CancellationToken) -> Clearance {
        self.lector(screen).clearance(frame, period)
    }

    /// Drops all that has been read.
    pub fn forget(&self) {
        self.lectors.values().for_each(|lector| lector.forget());
        self.ocr.forget();
    }

    fn lector(&self, known_screen: &str) -> &Arc<Lector> {
        &self.lectors[known_screen]
    }
}
