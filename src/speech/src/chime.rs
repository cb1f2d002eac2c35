//! Short tunes that tell the box's state to someone who cannot see its light.

use std::time::Duration;

use devices::audio::{Block, Rate, share_at, tone};

/// In hertz. Chimes that play while the box listens have no other notes.
const LOW: u32 = 880;
const MIDDLE: u32 = 1047;
const HIGH: u32 = 1319;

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
    /// A chime is known by its pitch. The echo canceller would take the user's first words with it.
    pub fn fills(block: &Block) -> bool {
        share_at(&[LOW, MIDDLE, HIGH], block, Rate::SPEECH) > 0.5
    }

    /// At [`Rate::VOICE`].
    pub fn sound(self) -> Vec<i16> {
        let (notes, milliseconds, softer_by): (&[u32], _, _) = match self {
            Self::Listening => (&[LOW, HIGH], 60, 2),
            Self::Thinking => (&[MIDDLE], 40, 5),
            Self::Standby => (&[HIGH, LOW], 90, 2),
            Self::Fault => (&[330, 0, 330], 110, 1),
        };
        let notes = notes
            .iter()
            .flat_map(|&hertz| tone(hertz as f32, Duration::from_millis(milliseconds), Rate::VOICE));
        notes.map(|sample| sample / softer_by).collect()
    }
}
