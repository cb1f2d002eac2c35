//! Reads and writes WAV files. A speech program that streams cannot know the length, and writes an arbitrary
//! one, which the usual readers refuse.

use devices::audio::SampleRate;
use devices::audio::convert::{PcmFormat, Resampler, SampleFormat, to_bytes, to_i16};

const TAG_PCM: u16 = 1;
const TAG_FLOAT: u16 = 3;
/// With this tag, the actual one is at [`SUBFORMAT_OFFSET`] in the format chunk.
const TAG_EXTENSIBLE: u16 = 0xfffe;
const SUBFORMAT_OFFSET: usize = 24;

pub fn encode(samples: &[i16], rate: SampleRate) -> Vec<u8> {
    let data = to_bytes(samples);
    let hertz = rate.hertz();
    let length = data.len() as u32;
    let format =
        [[TAG_PCM, 1].map(u16::to_le_bytes).concat(), [hertz, 2 * hertz].map(u32::to_le_bytes).concat()];
    let header: [&[u8]; _] = [
        b"RIFF",
        &(36 + length).to_le_bytes(),
        b"WAVEfmt \x10\0\0\0",
        &format.concat(),
        b"\x02\0\x10\0data",
        &length.to_le_bytes(),
    ];
    [header.concat(), data].concat()
}

/// Returns mono samples at `rate`, or `None` if `file` is not a WAV of uncompressed samples.
pub fn decode(file: &[u8], rate: SampleRate) -> Option<Vec<i16>> {
    let mut rest = file.strip_prefix(b"RIFF")?.get(4..)?.strip_prefix(b"WAVE")?;
    let mut format = None;
    loop {
        let name = rest.get(..4)?;
        let length = u32_at(rest, 4)? as usize;
        let body = rest.get(8..)?;
        match name {
            b"fmt " => format = read_format(body),
            b"data" => {
                let frames = body.get(..length).filter(|_| length > 0).unwrap_or(body);
                return Some(convert(frames, format?, rate));
            }
            _ => {}
        }
        rest = body.get(length.checked_next_multiple_of(2)?..)?;
    }
}

pub fn convert(frames: &[u8], format: PcmFormat, rate: SampleRate) -> Vec<i16> {
    let mut resampler = Resampler::new(format.rate, rate);
    resampler.push(format.decode(frames)).into_iter().chain(resampler.finish()).map(to_i16).collect()
}

/// Returns the format of integer samples that are `bytes` wide, or `None` if it is not supported.
pub fn integer_format(hertz: u32, channels: usize, bytes: usize) -> Option<PcmFormat> {
    let formats = [SampleFormat::S16, SampleFormat::S24Packed, SampleFormat::S32];
    let sample_format = *formats.get(bytes.checked_sub(2)?)?;
    let rate = SampleRate::new(hertz)?;
    (1..=32).contains(&channels).then_some(PcmFormat { rate, channels, sample_format })
}

fn read_format(chunk: &[u8]) -> Option<PcmFormat> {
    let format =
        integer_format(u32_at(chunk, 4)?, u16_at(chunk, 2)?.into(), usize::from(u16_at(chunk, 14)?) / 8)?;
    let tag = u16_at(chunk, if u16_at(chunk, 0)? == TAG_EXTENSIBLE { SUBFORMAT_OFFSET } else { 0 })?;
    match (tag, format.sample_format) {
        (TAG_PCM, _) => Some(format),
        (TAG_FLOAT, SampleFormat::S32) => Some(PcmFormat { sample_format: SampleFormat::Float, ..format }),
        _ => None,
    }
}

fn u16_at(bytes: &[u8], at: usize) -> Option<u16> {
    bytes.get(at..)?.first_chunk().copied().map(u16::from_le_bytes)
}

fn u32_at(bytes: &[u8], at: usize) -> Option<u32> {
    bytes.get(at..)?.first_chunk().copied().map(u32::from_le_bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLES: [i16; 4] = [0, 1000, -1000, 7];

    #[test]
    fn a_wrong_length_or_an_extra_chunk_does_not_matter() {
        let file = encode(&SAMPLES, SampleRate::OUTPUT);
        let with_length = |length: u32| [&file[..40], &length.to_le_bytes(), &file[44..]].concat();
        let with_list = [&file[..36], b"LIST\x03\0\0\0abc\0", &file[36..], b"id3 \0\0\0\0"].concat();
        for variant in [with_length(0), with_length(u32::MAX), with_list, file] {
            assert_eq!(decode(&variant, SampleRate::OUTPUT).unwrap(), SAMPLES);
        }
    }

    #[test]
    fn a_damaged_header_is_refused_or_read_but_never_panics() {
        let file = encode(&SAMPLES, SampleRate::OUTPUT);
        assert!((0..44).all(|length| decode(&file[..length], SampleRate::OUTPUT).is_none()));
        for (at, byte) in (0..44).flat_map(|at| [(at, 0), (at, 255)]) {
            let mut damaged = file.clone();
            damaged[at] = byte;
            assert!(decode(&damaged, SampleRate::OUTPUT).is_none_or(|samples| samples.len() < 1000));
        }
    }
}
