//! Converts between a device's PCM frames and mono samples from -1 to 1, and between sample rates.

use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Async, FixedAsync, Resampler as _, SincInterpolationParameters, WindowFunction};

use super::SampleRate;

const FULL_SCALE_16: f32 = 32_768.0;
const FULL_SCALE_32: f32 = 2_147_483_648.0;

pub fn to_float(sample: i16) -> f32 {
    f32::from(sample) / FULL_SCALE_16
}

pub fn to_i16(sample: f32) -> i16 {
    (sample * FULL_SCALE_16).round() as i16
}

pub fn to_bytes(samples: &[i16]) -> Vec<u8> {
    samples.iter().flat_map(|sample| sample.to_le_bytes()).collect()
}

pub fn from_bytes(bytes: &[u8]) -> Vec<i16> {
    bytes.as_chunks().0.iter().copied().map(i16::from_le_bytes).collect()
}

/// Little-endian sample formats. I2S microphones often have only `S32`, USB ones only `S24Packed`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SampleFormat {
    S16,
    S32,
    S24Packed,
    /// The sample is in the low three of four bytes.
    S24,
    Float,
}

impl SampleFormat {
    fn width(self) -> usize {
        match self {
            Self::S16 => 2,
            Self::S24Packed => 3,
            Self::S32 | Self::S24 | Self::Float => 4,
        }
    }

    fn decode(self, bytes: &[u8]) -> f32 {
        let top_aligned = match self {
            Self::S16 => [0, 0, bytes[0], bytes[1]],
            Self::S24Packed | Self::S24 => [0, bytes[0], bytes[1], bytes[2]],
            Self::S32 | Self::Float => [bytes[0], bytes[1], bytes[2], bytes[3]],
        };
        match self {
            Self::Float => f32::from_le_bytes(top_aligned),
            _ => i32::from_le_bytes(top_aligned) as f32 / FULL_SCALE_32,
        }
    }

    /// Encodes `sample` into the first [`Self::width`] bytes, and clips it if it is out of range.
    fn encode(self, sample: f32) -> [u8; 4] {
        let full = (sample * FULL_SCALE_32) as i32;
        match self {
            Self::S16 => (full >> 16).to_le_bytes(),
            Self::S24Packed | Self::S24 => (full >> 8).to_le_bytes(),
            Self::S32 => full.to_le_bytes(),
            Self::Float => sample.clamp(-1.0, 1.0).to_le_bytes(),
        }
    }
}

/// The rate, channel count and sample format of a PCM stream.
#[derive(Debug, Clone, Copy)]
pub struct PcmFormat {
    pub rate: SampleRate,
    pub channels: usize,
    pub sample_format: SampleFormat,
}

impl PcmFormat {
    pub const fn mono(rate: SampleRate) -> Self {
        Self { rate, channels: 1, sample_format: SampleFormat::S16 }
    }

    pub fn frame_bytes(self) -> usize {
        self.channels * self.sample_format.width()
    }

    /// Downmixes to mono by averaging the channels, since a lone microphone may be wired to any of them.
    pub fn decode(self, frames: &[u8]) -> Vec<f32> {
        let decode = |sample: &[u8]| self.sample_format.decode(sample);
        let sum = |frame: &[u8]| frame.chunks_exact(self.sample_format.width()).map(decode).sum::<f32>();
        frames.chunks_exact(self.frame_bytes()).map(|frame| sum(frame) / self.channels as f32).collect()
    }

    pub fn encode(self, mono: impl Iterator<Item = f32>) -> Vec<u8> {
        mono.flat_map(|sample| std::iter::repeat_n(self.sample_format.encode(sample), self.channels))
            .flat_map(|bytes| bytes.into_iter().take(self.sample_format.width()))
            .collect()
    }
}

/// A streaming sinc resampler for chunks of any size. ALSA's own converter is linear by default, and aliases.
pub struct Resampler {
    /// The filter, which is absent when the two rates are equal.
    filter: Option<Async<f32>>,
    pending: Vec<f32>,
}

impl Resampler {
    const CHUNK: usize = 64;
    const TAPS: usize = 128;

    pub fn new(from: SampleRate, to: SampleRate) -> Self {
        let filter = (from != to).then(|| {
            let ratio = f64::from(to.0) / f64::from(from.0);
            let sinc = SincInterpolationParameters::new(Self::TAPS, WindowFunction::Blackman2);
            Async::new_sinc(ratio, 1.0, &sinc, Self::CHUNK, 1, FixedAsync::Input).expect("rates are positive")
        });
        Self { filter, pending: Vec::new() }
    }

    pub fn push(&mut self, samples: impl IntoIterator<Item = f32>) -> Vec<f32> {
        let Some(filter) = &mut self.filter else { return samples.into_iter().collect() };
        self.pending.extend(samples);
        let mut output = Vec::new();
        let capacity = filter.output_frames_max();
        let mut buffer = vec![0.0; capacity];
        for chunk in self.pending.chunks_exact(Self::CHUNK) {
            let from = InterleavedSlice::new(chunk, 1, Self::CHUNK).expect("a whole chunk");
            let mut to = InterleavedSlice::new_mut(&mut buffer, 1, capacity).expect("sized just above");
            let (_, produced) =
                filter.process_into_buffer(&from, &mut to, None).expect("both sizes are its own");
            output.extend_from_slice(&buffer[..produced]);
        }
        self.pending.drain(..self.pending.len() / Self::CHUNK * Self::CHUNK);
        output
    }

    pub fn push_i16(&mut self, samples: &[i16]) -> Vec<i16> {
        self.push(samples.iter().copied().map(to_float)).into_iter().map(to_i16).collect()
    }

    /// Flushes the samples that the filter still holds.
    pub fn finish(&mut self) -> Vec<f32> {
        let held = if self.filter.is_some() { Self::CHUNK + Self::TAPS } else { 0 };
        self.push(std::iter::repeat_n(0.0, held))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::audio::{SoundLevel, tone};

    fn resample(hertz: f32, from: SampleRate, to: SampleRate) -> Vec<i16> {
        let mut resampler = Resampler::new(from, to);
        let mut output = Vec::new();
        for chunk in tone(hertz, Duration::from_millis(500), from).chunks(77) {
            output.extend(resampler.push(chunk.iter().copied().map(to_float)));
        }
        output.into_iter().chain(resampler.finish()).map(to_i16).collect()
    }

    #[test]
    fn pitch_and_length_survive_any_pair_of_rates() {
        for (from, to) in [(48_000, 16_000), (44_100, 16_000), (8_000, 16_000), (22_050, 48_000)] {
            let output = resample(1000.0, SampleRate(from), SampleRate(to));
            assert_eq!(SoundLevel::measure(&output, SampleRate(to)).pitch_hz, Some(1000), "{from} to {to}");
            let duration = SampleRate(to).duration_of(output.len());
            assert!((500..530).contains(&duration.as_millis()), "{from} to {to}");
        }
    }

    #[test]
    fn downsampling_does_not_alias() {
        let output = resample(12_000.0, SampleRate(48_000), SampleRate::INPUT);
        assert!(SoundLevel::measure(&output, SampleRate::INPUT).level_db < -70.0);
    }

    #[test]
    fn each_sample_format_has_its_byte_layout_and_clips() {
        let layouts: [(SampleFormat, &[u8]); 5] = [
            (SampleFormat::S16, &[0, 0xc0]),
            (SampleFormat::S24Packed, &[0, 0, 0xc0]),
            (SampleFormat::S24, &[0, 0, 0xc0, 0xff]),
            (SampleFormat::S32, &[0, 0, 0, 0xc0]),
            (SampleFormat::Float, &[0, 0, 0, 0xbf]),
        ];
        for (sample_format, minus_half) in layouts {
            let stereo = PcmFormat { rate: SampleRate::INPUT, channels: 2, sample_format };
            assert_eq!(stereo.encode([-0.5].into_iter()), minus_half.repeat(2), "{sample_format:?}");
            assert_eq!(stereo.decode(&[&vec![0; minus_half.len()], minus_half].concat()), [-0.25]);
            assert!((0.999..=1.0).contains(&stereo.decode(&stereo.encode([3.0].into_iter()))[0]));
        }
    }
}
