//! WAV files as speech programs write them. One that streams cannot know its length, and puts
//! anything there, which the usual readers refuse.

use devices::audio::Rate;
use devices::audio::convert::{Encoding, Format, Resampler, to_bytes, to_i16};

const INTEGER: u16 = 1;
const FLOAT: u16 = 3;
/// The real tag then follows, this far into the format chunk.
const EXTENSIBLE: u16 = 0xfffe;
const EXTENDED_TAG_AT: usize = 24;

pub fn encode(samples: &[i16], rate: Rate) -> Vec<u8> {
    let (sound, hertz) = (to_bytes(samples), rate.hertz());
    let length = sound.len() as u32;
    let format =
        [[INTEGER, 1].map(u16::to_le_bytes).concat(), [hertz, 2 * hertz].map(u32::to_le_bytes).concat()];
    let header: [&[u8]; _] = [
        b"RIFF",
        &(36 + length).to_le_bytes(),
        b"WAVEfmt \x10\0\0\0",
        &format.concat(),
        b"\x02\0\x10\0data",
        &length.to_le_bytes(),
    ];
    [header.concat(), sound].concat()
}

/// Mono samples at `rate`, or `None` if it is no WAV of plain samples.
pub fn decode(file: &[u8], rate: Rate) -> Option<Vec<i16>> {
    let mut rest = file.strip_prefix(b"RIFF")?.get(4..)?.strip_prefix(b"WAVE")?;
    let mut format = None;
    loop {
        let (name, length, body) = (rest.get(..4)?, u32_at(rest, 4)? as usize, rest.get(8..)?);
        match name {
            b"fmt " => format = read_format(body),
            b"data" => {
                return Some(convert(
                    body.get(..length).filter(|_| length > 0).unwrap_or(body),
                    format?,
                    rate,
                ));
            }
            _ => {}
        }
        rest = body.get(length.checked_next_multiple_of(2)?..)?;
    }
}

pub fn convert(frames: &[u8], format: Format, rate: Rate) -> Vec<i16> {
    let mut resampler = Resampler::new(format.rate, rate);
    resampler.push(format.decode(frames)).into_iter().chain(resampler.finish()).map(to_i16).collect()
}

/// For integer samples.
pub fn format(hertz: u32, channels: usize, bytes: usize) -> Option<Format> {
    let encodings = [Encoding::S16, Encoding::S24Packed, Encoding::S32];
    let encoding = *encodings.get(bytes.checked_sub(2)?)?;
    (1..=32).contains(&channels).then_some(Format { rate: Rate::new(hertz)?, channels, encoding })
}

fn read_format(chunk: &[u8]) -> Option<Format> {
    let format = format(u32_at(chunk, 4)?, u16_at(chunk, 2)?.into(), usize::from(u16_at(chunk, 14)?) / 8)?;
    let tag = u16_at(chunk, if u16_at(chunk, 0)? == EXTENSIBLE { EXTENDED_TAG_AT } else { 0 })?;
    match (tag, format.encoding) {
        (INTEGER, _) => Some(format),
        (FLOAT, Encoding::S32) => Some(Format { encoding: Encoding::Float, ..format }),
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
        let file = encode(&SAMPLES, Rate::VOICE);
        let with_length = |length: u32| [&file[..40], &length.to_le_bytes(), &file[44..]].concat();
        let with_list = [&file[..36], b"LIST\x03\0\0\0abc\0", &file[36..], b"id3 \0\0\0\0"].concat();
        for variant in [with_length(0), with_length(u32::MAX), with_list, file] {
            assert_eq!(decode(&variant, Rate::VOICE).unwrap(), SAMPLES);
        }
    }

    #[test]
    fn a_damaged_header_is_refused_or_read_but_never_panics() {
        let file = encode(&SAMPLES, Rate::VOICE);
        assert!((0..44).all(|length| decode(&file[..length], Rate::VOICE).is_none()));
        for (at, byte) in (0..44).flat_map(|at| [(at, 0), (at, 255)]) {
            let mut damaged = file.clone();
            damaged[at] = byte;
            assert!(decode(&damaged, Rate::VOICE).is_none_or(|samples| samples.len() < 1000));
        }
    }
}
