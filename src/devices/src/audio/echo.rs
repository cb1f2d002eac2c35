//! A copy of what goes to the speaker, for an echo canceller.
//!
//! Samples are added as they are written to the device, and taken one block for each block that
//! the microphone gives. So the copy always comes before its echo, by a delay that stays the same
//! throughout a sound, however unevenly the two sides are scheduled.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::convert::{Format, Resampler, to_i16};
use super::pcm::{Fill, Output, Stream, Trouble};
use super::{Block, Rate};
use crate::Fault;

/// A second, for when nobody takes any.
const MOST_SAMPLES: usize = 16_000;

#[derive(Clone, Default)]
pub struct Echo(Arc<Mutex<Played>>);

#[derive(Default)]
struct Played {
    samples: VecDeque<i16>,
    /// How many of the last samples are still in the device's buffer.
    buffered: usize,
    echoing: Echoing,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Echoing {
    #[default]
    Copied,
    /// For a sound that listeners know without a copy.
    Skipped,
}

impl Echo {
    pub(super) fn tap<S: Output>(&self, stream: S) -> Tapped<S> {
        let mut played = self.0.lock();
        *played = Played { echoing: played.echoing, ..Played::default() };
        let is_copied = played.echoing == Echoing::Copied;
        Tapped {
            resampler: Resampler::new(stream.format().rate, Rate::SPEECH),
            stream,
            echo: if is_copied { self.clone() } else { Self::default() },
        }
    }

    /// For the sounds that follow. The device may also be opened first, to see whether it works.
    pub fn set(&self, echoing: Echoing) {
        self.0.lock().echoing = echoing;
    }

    /// For a listener that has just begun: drops what was played before it.
    pub fn catch_up(&self) {
        let mut played = self.0.lock();
        let past = played.samples.len().saturating_sub(played.buffered);
        played.samples.drain(..past);
    }

    /// Silence while nothing is played.
    pub fn take(&self) -> Block {
        let (mut played, mut block) = (self.0.lock(), [0; _]);
        if played.samples.len() >= block.len() {
            block.fill_with(|| played.samples.pop_front().unwrap_or_default());
        }
        block
    }
}

pub(super) struct Tapped<S> {
    stream: S,
    resampler: Resampler,
    echo: Echo,
}

impl<S: Output> Stream for Tapped<S> {
    fn format(&self) -> Format {
        self.stream.format()
    }

    fn restart(&mut self) -> Result<(), Fault> {
        self.stream.restart()
    }
}

impl<S: Output> Output for Tapped<S> {
    fn write(&mut self, frames: &[u8]) -> Result<usize, Trouble> {
        let (format, taken) = (self.format(), self.stream.write(frames)?);
        let samples = self.resampler.push(format.decode(&frames[..taken * format.frame_bytes()]));
        let mut played = self.echo.0.lock();
        played.buffered += samples.len();
        played.samples.extend(samples.into_iter().map(to_i16));
        let excess = played.samples.len().saturating_sub(MOST_SAMPLES);
        played.samples.drain(..excess);
        Ok(taken)
    }

    fn fill(&mut self) -> Result<Fill, Trouble> {
        let fill = self.stream.fill()?;
        self.echo.0.lock().buffered =
            Rate::SPEECH.samples_in(self.format().rate.length_of(fill.size - fill.free));
        Ok(fill)
    }
}

impl<S> Drop for Tapped<S> {
    fn drop(&mut self) {
        self.echo.0.lock().buffered = 0;
    }
}
