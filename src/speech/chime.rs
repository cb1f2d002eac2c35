//! Short tunes that tell the box's state to someone who cannot see its light.

use std::time::Duration;

use crate::device::audio::{Rate, tone};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Chime {
    /// Rising.
    Listening,
    /// One soft tick.
    Thinking,
    /// Falling.
    Standby,
    /// Two low notes.
    Fault,
}

impl Chime {
    /// At [`Rate::VOICE`].
    pub fn sound(self) -> Vec<i16> {
        let (notes, milliseconds, softer_by): (&[f32], _, _) = match self {
            Self::Listening => (&[880.0, 1319.0], 60, 2),
            Self::Thinking => (&[1047.0], 40, 5),
            Self::Standby => (&[1319.0, 880.0], 90, 2),
            Self::Fault => (&[330.0, 0.0, 330.0], 110, 1),
        };
        let notes =
            notes.iter().flat_map(|&hertz| tone(hertz, Duration::from_millis(milliseconds), Rate::VOICE));
        notes.map(|sample| sample / softer_by).collect()
    }
}
