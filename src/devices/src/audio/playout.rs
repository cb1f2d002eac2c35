//! Feeds one sound to a device, and keeps count of how much of it has been heard.
//!
//! When the sound comes slower than it plays, the device is fed silence. It then never runs dry,
//! which on some cards repeats the last buffer, and draining needs no call that blocks.

use std::collections::VecDeque;
use std::time::Duration;

use super::SampleRate;
use super::convert::{Resampler, to_float};
use super::pcm::{PcmError, PcmOutput};
use crate::DeviceError;

/// What the sound's writer has for us.
pub enum SourcePoll {
    Samples(Vec<i16>),
    Pending,
    Ended,
}

/// Frames in the device that are all sound or all filler.
struct WrittenSpan {
    frames: usize,
    is_sound: bool,
}

pub struct Playout<S> {
    stream: S,
    resampler: Resampler,
    /// At the device's rate, and not written yet.
    ready: VecDeque<f32>,
    in_device: VecDeque<WrittenSpan>,
    played: usize,
    started: bool,
    ended: bool,
}

impl<S: PcmOutput> Playout<S> {
    pub fn new(stream: S, rate: SampleRate) -> Self {
        let resampler = Resampler::new(rate, stream.format().rate);
        let (ready, in_device) = Default::default();
        Self { stream, resampler, ready, in_device, played: 0, started: false, ended: false }
    }

    pub fn played(&self) -> Duration {
        self.stream.format().rate.duration_of(self.played)
    }

    pub fn is_drained(&self) -> bool {
        self.ended && self.ready.is_empty() && !self.in_device.iter().any(|span| span.is_sound)
    }

    /// Tops the device up. False if the device holds things up: it took nothing that we had for it.
    pub fn tick(
        &mut self,
        gain: f32,
        mut poll_source: impl FnMut() -> SourcePoll,
    ) -> Result<bool, DeviceError> {
        let mut outcome = self.top_up(gain, &mut poll_source);
        if matches!(outcome, Err(PcmError::Xrun)) {
            self.mark_played(0);
            self.stream.restart()?;
            outcome = self.top_up(gain, &mut poll_source);
        }
        match outcome {
            Ok(moved) => Ok(moved),
            Err(PcmError::Xrun) => Ok(false),
            Err(PcmError::Device(fault)) => Err(fault),
        }
    }

    fn top_up(&mut self, gain: f32, mut poll_source: impl FnMut() -> SourcePoll) -> Result<bool, PcmError> {
        let level = self.stream.fill()?;
        self.mark_played(level.delay);
        while !self.ended && self.ready.len() < level.size {
            match poll_source() {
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
        // Filler delays the sound that follows it, so it goes only to half of the buffer.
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

    /// Everything but the last `unheard` frames has left the speaker.
    fn mark_played(&mut self, delay: usize) {
        let mut played = self.in_device.iter().map(|span| span.frames).sum::<usize>().saturating_sub(delay);
        while played > 0
            && let Some(span) = self.in_device.front_mut()
        {
            let frames = span.frames.min(played);
            (span.frames, played) = (span.frames - frames, played - frames);
            self.played += if span.is_sound { frames } else { 0 };
            self.in_device.pop_front_if(|span| span.frames == 0);
        }
    }
}
