//! Runs the microphone and the speaker, each on its own thread.
//!
//! Both keep their device closed until it is needed, and never block on it: they wake on a short
//! tick and move what fits. A driver that misbehaves can then neither spin a core nor delay a flush.
//! Sound crosses this module's edge as 16-bit mono, whatever the device's rate, channels and format.

mod card;
pub mod convert;
mod echo;
mod microphone;
mod pcm;
mod playout;
mod probe;
mod remote;
mod speaker;
mod tone;

#[cfg(test)]
mod tests;

use std::time::Duration;

pub use self::card::SoundCard;
pub use self::echo::EchoMode;
pub use self::microphone::{BLOCK_DURATION, Block, Listener, Microphone};
pub use self::remote::RemoteCard;
pub use self::speaker::{PlaybackClock, Speaker};
pub use self::tone::{SoundLevel, power, power_share_at, tone};

const TICK: Duration = Duration::from_millis(5);
/// An open device that moves no sound for this long is closed and tried again.
const STALL_TIMEOUT: Duration = Duration::from_secs(3);

/// A sample rate in hertz.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SampleRate(u32);

impl SampleRate {
    /// The rate of microphone blocks, which is also what speech models take.
    pub const INPUT: Self = Self(16_000);
    /// The rate of the box's speech, which is also what hosted providers send.
    pub const OUTPUT: Self = Self(24_000);

    /// Returns `None` if the rate is implausible for audio.
    pub fn new(hertz: u32) -> Option<Self> {
        (4_000..=384_000).contains(&hertz).then_some(Self(hertz))
    }

    pub fn hertz(self) -> u32 {
        self.0
    }

    pub fn samples_in(self, time: Duration) -> usize {
        (time.as_micros() * u128::from(self.0) / 1_000_000) as usize
    }

    pub fn duration_of(self, samples: usize) -> Duration {
        Duration::from_secs(samples as u64) / self.0
    }
}

/// Counts the consecutive ticks on which a device moved no samples. Counting ticks, and not time, means that
/// a process which was itself held up does not blame the device.
#[derive(Default)]
struct StallDetector(u32);

impl StallDetector {
    fn is_stalled(&mut self, moved: bool) -> bool {
        self.0 = if moved { 0 } else { self.0 + 1 };
        TICK * self.0 > STALL_TIMEOUT
    }
}
