//! Keeps a copy of what goes to the speaker, as the reference signal for acoustic echo cancellation (AEC).
//!
//! Samples are added as they are written to the device, and taken one block for each block that
//! the microphone gives. So the copy always comes before its echo, by a delay that stays the same
//! throughout a sound, however unevenly the two sides are scheduled.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::convert::{PcmFormat, Resampler, to_i16};
use super::pcm::{BufferLevel, PcmError, PcmOutput, PcmStream};
use super::{Block, SampleRate};
use crate::DeviceError;

/// One second of samples, which bounds the buffer while nothing reads it.
const MAX_SAMPLES: usize = 16_000;

#[derive(Clone, Default)]
pub struct EchoReference(Arc<Mutex<ReferenceBuffer>>);

#[derive(Default)]
struct ReferenceBuffer {
    samples: VecDeque<i16>,
    /// The number of the newest samples that are still in the device's buffer.
    buffered: usize,
    mode: EchoMode,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum EchoMode {
    #[default]
    Copied,
    /// The sound is left out of the reference, because listeners can recognise it without one.
    Skipped,
}

impl EchoReference {
    pub(super) fn tap<S: PcmOutput>(&self, stream: S) -> TappedStream<S> {
        let mut buffer = self.0.lock();
        *buffer = ReferenceBuffer { mode: buffer.mode, ..ReferenceBuffer::default() };
        let is_copied = buffer.mode == EchoMode::Copied;
        TappedStream {
            resampler: Resampler::new(stream.format().rate, SampleRate::INPUT),
            stream,
            echo: if is_copied { self.clone() } else { Self::default() },
        }
    }

    /// Sets the mode for all later sounds, not just the next open: an idle probe may open the device first.
    pub fn set_mode(&self, mode: EchoMode) {
        self.0.lock().mode = mode;
    }

    /// Drops the samples that have already left the speaker. A new listener calls this once.
    pub fn discard_played(&self) {
        let mut buffer = self.0.lock();
        let past = buffer.samples.len().saturating_sub(buffer.buffered);
        buffer.samples.drain(..past);
    }

    /// Returns the next block of the reference, or silence while nothing is playing.
    pub fn take_block(&self) -> Block {
        let mut buffer = self.0.lock();
        let mut block = [0; _];
        if buffer.samples.len() >= block.len() {
            block.fill_with(|| buffer.samples.pop_front().unwrap_or_default());
        }
        block
    }
}

pub(super) struct TappedStream<S> {
    stream: S,
    resampler: Resampler,
    echo: EchoReference,
}

impl<S: PcmOutput> PcmStream for TappedStream<S> {
    fn format(&self) -> PcmFormat {
        self.stream.format()
    }

    fn restart(&mut self) -> Result<(), DeviceError> {
        self.stream.restart()
    }
}

impl<S: PcmOutput> PcmOutput for TappedStream<S> {
    fn write(&mut self, frames: &[u8]) -> Result<usize, PcmError> {
        let format = self.format();
        let taken = self.stream.write(frames)?;
        let samples = self.resampler.push(format.decode(&frames[..taken * format.frame_bytes()]));
        let mut buffer = self.echo.0.lock();
        buffer.buffered += samples.len();
        buffer.samples.extend(samples.into_iter().map(to_i16));
        let excess = buffer.samples.len().saturating_sub(MAX_SAMPLES);
        buffer.samples.drain(..excess);
        Ok(taken)
    }

    fn buffer_level(&mut self) -> Result<BufferLevel, PcmError> {
        let level = self.stream.buffer_level()?;
        self.echo.0.lock().buffered =
            SampleRate::INPUT.samples_in(self.format().rate.duration_of(level.size - level.free));
        Ok(level)
    }
}

impl<S> Drop for TappedStream<S> {
    fn drop(&mut self) {
        self.echo.0.lock().buffered = 0;
    }
}
