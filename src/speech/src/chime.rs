//! Generates short tunes that tell the box's state to someone who cannot see its light.

use std::time::Duration;

use devices::audio::{Block, SampleRate, power_share_at, tone};

/// Chimes that play while the box listens use only these three notes, which [`Chime::dominates`] detects.
const LOW_HZ: u32 = 880;
const MIDDLE_HZ: u32 = 1047;
const HIGH_HZ: u32 = 1319;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Chime {
    /// Two rising notes.
    Listening,
    /// One soft tick.
    Thinking,
    /// Two falling notes.
    Standby,
    /// Two low notes.
    Fault,
}

impl Chime {
    /// Returns whether `block` is mostly a chime, by its pitch. AEC would also remove the user's first words.
    pub fn dominates(block: &Block) -> bool {
        power_share_at(&[LOW_HZ, MIDDLE_HZ, HIGH_HZ], block, SampleRate::INPUT) > 0.5
    }

    /// Returns the chime's samples, at [`SampleRate::OUTPUT`].
    pub fn samples(self) -> Vec<i16> {
        let (notes, milliseconds, attenuation): (&[u32], _, _) = match self {
            Self::Listening => (&[LOW_HZ, HIGH_HZ], 60, 2),
            Self::Thinking => (&[MIDDLE_HZ], 40, 5),
            Self::Standby => (&[HIGH_HZ, LOW_HZ], 90, 2),
            Self::Fault => (&[330, 0, 330], 110, 1),
        };
        let duration = Duration::from_millis(milliseconds);
        let samples = notes.iter().flat_map(|&hertz| tone(hertz as f32, duration, SampleRate::OUTPUT));
        samples.map(|sample| sample / attenuation).collect()
    }
}
