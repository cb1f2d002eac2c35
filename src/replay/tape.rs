//! What a recording takes from replay: the ring's frames, and the means to index and choose among them.

pub use super::index::{Change, Footprint, Indexer, Look, TILE_SIDE};
pub use super::ring::{Capture, Frame, GAP, Mode};
use super::screen::ScreenState;
pub use super::select::{Run, choose};
pub use super::threads::in_background;
use super::{Replay, ReplayError};
use crate::clock::Timestamp;

impl Replay {
    /// What `copy` makes of each frame that was captured at `since` or later, and is still kept.
    pub fn frames_since<T>(&self, screen: &str, since: Timestamp, copy: impl FnMut(&Frame) -> T) -> Vec<T> {
        let footage = self.screen(screen).ok().and_then(|screen| screen.peek(since.elapsed() + GAP));
        let frames = footage.iter().flat_map(|it| (0..=it.last_number()).map(|number| it.frame(number)));
        frames.filter(|frame| frame.capture.at >= since).map(copy).collect()
    }

    pub fn has_source(&self, screen: &str) -> Result<bool, ReplayError> {
        Ok(self.screen(screen)?.state() != ScreenState::Off)
    }

    pub fn is_capturing(&self) -> bool {
        self.screens.iter().any(|screen| screen.state() == ScreenState::Live)
    }
}
