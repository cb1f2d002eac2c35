//! Feeds one sound to a device, and keeps count of how much of it has been heard.
//!
//! When the sound comes slower than it plays, the device is fed silence. It then never runs dry,
//! which on some cards repeats the last buffer, and draining needs no call that blocks.

use std::collections::VecDeque;
use std::time::Duration;

use super::Rate;
use super::convert::{Resampler, to_float};
use super::pcm::{Output, Trouble};
use crate::Fault;

/// What the sound's writer has for us.
pub enum Supply {
    Samples(Vec<i16>),
    NotYet,
    Ended,
}

/// Frames in the device that are all sound or all filler.
struct Run {
    frames: usize,
    is_sound: bool,
}

pub struct Playout<S> {
    stream: S,
    resampler: Resampler,
    /// At the device's rate, and not written yet.
    ready: VecDeque<f32>,
    in_device: VecDeque<Run>,
    heard: usize,
    begun: bool,
    ended: bool,
}

impl<S: Output> Playout<S> {
    pub fn new(stream: S, rate: Rate) -> Self {
        let resampler = Resampler::new(rate, stream.format().rate);
        let (ready, in_device) = Default::default();
        Self { stream, resampler, ready, in_device, heard: 0, begun: false, ended: false }
    }

    pub fn heard(&self) -> Duration {
        self.stream.format().rate.length_of(self.heard)
    }

    pub fn is_drained(&self) -> bool {
        self.ended && self.ready.is_empty() && !self.in_device.iter().any(|run| run.is_sound)
    }

    /// Tops the device up. False if the device holds things up: it took nothing that we had for it.
    pub fn tick(&mut self, gain: f32, mut supply: impl FnMut() -> Supply) -> Result<bool, Fault> {
        let mut outcome = self.top_up(gain, &mut supply);
        if matches!(outcome, Err(Trouble::Xrun)) {
            self.settle(0);
            self.stream.restart()?;
            outcome = self.top_up(gain, &mut supply);
        }
        match outcome {
            Ok(moved) => Ok(moved),
            Err(Trouble::Xrun) => Ok(false),
            Err(Trouble::Fault(fault)) => Err(fault),
        }
    }

    fn top_up(&mut self, gain: f32, mut supply: impl FnMut() -> Supply) -> Result<bool, Trouble> {
        let fill = self.stream.fill()?;
        self.settle(fill.unheard);
        while !self.ended && self.ready.len() < fill.size {
            match supply() {
                Supply::Samples(samples) => {
                    self.ready.extend(self.resampler.push(samples.into_iter().map(to_float)))
                }
                Supply::NotYet => break,
                Supply::Ended => {
                    self.ready.extend(self.resampler.finish());
                    self.ended = true;
                }
            }
        }
        self.begun |= !self.ready.is_empty();
        if !self.begun {
            return Ok(true);
        }

        let sound = self.ready.len().min(fill.free);
        // Filler delays the sound that follows it, so it goes only to half of the buffer.
        let filler = (fill.free - sound).saturating_sub(fill.size / 2);
        if sound + filler == 0 {
            return Ok(false);
        }
        let samples = self.ready.range(..sound).map(|sample| sample * gain);
        let frames = self.stream.format().encode(samples.chain(std::iter::repeat_n(0.0, filler)));
        let taken = self.stream.write(&frames)?;
        let sound = sound.min(taken);
        self.ready.drain(..sound);
        let runs = [Run { frames: sound, is_sound: true }, Run { frames: taken - sound, is_sound: false }];
        self.in_device.extend(runs.into_iter().filter(|run| run.frames > 0));
        Ok(taken > 0)
    }

    /// Everything but the last `unheard` frames has left the speaker.
    fn settle(&mut self, unheard: usize) {
        let mut played = self.in_device.iter().map(|run| run.frames).sum::<usize>().saturating_sub(unheard);
        while played > 0
            && let Some(run) = self.in_device.front_mut()
        {
            let frames = run.frames.min(played);
            (run.frames, played) = (run.frames - frames, played - frames);
            self.heard += if run.is_sound { frames } else { 0 };
            self.in_device.pop_front_if(|run| run.frames == 0);
        }
    }
}
