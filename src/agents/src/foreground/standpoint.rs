//! Where and when a question is asked from.

use base::clock::Zone;
use screen::replay::HeldFrame;

/// What "yesterday" and "this" mean to whoever asks. The default suits someone at the box.
#[derive(Debug, Clone, Default)]
pub struct Standpoint {
    pub zone: Zone,
    /// The frame that they are looking at.
    pub frame: Option<HeldFrame>,
}
