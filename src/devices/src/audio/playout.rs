//! Feeds one sound to a device, and keeps count of how much of it has been heard.
//!
//! When the sound arrives slower than it plays, the device is fed silence. That avoids underruns, which
//! repeat the last buffer on some cards, and means that draining needs no blocking call.

use std::collections::VecDeque;
use std::time::Duration;

use super::SampleRate;
use super::convert::{Resampler, to_float};
use super::pcm::{PcmError, PcmOutput};
use crate::DeviceError;

/// The result of polling the sound's writer for more samples.
pub enum SourcePoll {
    Samples(Vec<i16>),
    Pending,
    Ended,
}

/// A span of frames in the device that is either all sound or all padding silence.
struct WrittenSpan {
    frames: usize,
    is_sound: bool,
}

pub struct Playout<S> {
    stream: S,
    resampler: Resampler,
    /// The samples that have been resampled to the device's rate, but not yet written.
    ready: VecDeque<f32>,
    in_device: VecDeque<WrittenSpan>,
    played: usize,
    started: bool,
    ended: bool,
}

impl<S: PcmOutput> Playout<S> {
    pub fn new(stream: S, rate: SampleRate) -> Self {
        let resampler = Resampler::new(rate, stream.format().rate);
        let ready = VecDeque::new();
        Self { stream, resampler, ready, in_device: VecDeque::new(), played: 0, started: false, ended: false }
    }

    pub fn played(&self) -> Duration {
        self.stream.format().rate.duration_of(self.played)
    }

    pub fn is_drained(&self) -> bool {
        self.ended && self.ready.is_empty() && !self.in_device.iter().any(|span| span.is_sound)
    }

    /// Refills the device's buffer. Returns false if there was something to write and the device took none.
    pub fn tick(&mut self, gain: f32, mut source: impl FnMut() -> SourcePoll) -> Result<bool, DeviceError> {
        let mut outcome = self.top_up(gain, &mut source);
        if matches!(outcome, Err(PcmError::Xrun)) {
            self.mark_played(0);
            self.stream.restart()?;
            outcome = self.top_up(gain, &mut source);
        }
        match outcome {
            Ok(moved) => Ok(moved),
            Err(PcmError::Xrun) => Ok(false),
            Err(PcmError::Device(error)) => Err(error),
        }
    }

    fn top_up(&mut self, gain: f32, mut source: impl FnMut() -> SourcePoll) -> Result<bool, PcmError> {
        let level = self.stream.buffer_level()?;
        self.mark_played(level.delay);
        while !self.ended && self.ready.len() < level.size {
            match source() {
                SourcePoll::Samples(samples) => {
                    self.ready.extend(self.resampler.push(samples.into_iter().map(to_float)))
                }
                SourcePoll::Pending => break,
                SourcePoll::Ended => {
                    self.ready.extend(self.resampler.finish());
                    self.ended = true;
                }
            }
        }
        self.started |= !self.ready.is_empty();
        if !self.started {
            return Ok(true);
        }

        let sound = self.ready.len().min(level.free);
        // Padding delays the sound that follows it, so it fills only half of the buffer.
        let silence = (level.free - sound).saturating_sub(level.size / 2);
        if sound + silence == 0 {
            return Ok(false);
        }
        let samples = self.ready.range(..sound).map(|sample| sample * gain);
        let frames = self.stream.format().encode(samples.chain(std::iter::repeat_n(0.0, silence)));
        let taken = self.stream.write(&frames)?;
        let sound = sound.min(taken);
        self.ready.drain(..sound);
        let spans = [
            WrittenSpan { frames: sound, is_sound: true },
            WrittenSpan { frames: taken - sound, is_sound: false },
        ];
        self.in_device.extend(spans.into_iter().filter(|span| span.frames > 0));
        Ok(taken > 0)
    }

    /// Records that all written frames except the last `delay` have left the speaker.
    fn mark_played(&mut self, delay: usize) {
        let mut played = self.in_device.iter().map(|span| span.frames).sum::<usize>().saturating_sub(delay);
        while played > 0
            && let Some(span) = self.in_device.front_mut()
        {
            let frames = span.frames.min(played);
            span.frames -= frames;
            played -= frames;
            self.played += if span.is_sound { frames } else { 0 };
            self.in_device.pop_front_if(|span| span.frames == 0);
        }
    }
}
