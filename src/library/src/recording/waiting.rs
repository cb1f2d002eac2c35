//! Encrypts the segments that wait on disk for their text to be read, and judges them afterwards.
//!
//! The key is only in RAM, so whatever stops the service leaves files that nobody can read.

use std::io;

use capture::CaptureError;
use capture::screen_text::VideoReader;
use devices::media::GopDecoder;
use protocol::Millis;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::rand::{self, SystemRandom};
use tokio_util::sync::CancellationToken;

use super::catalog::Gap;
use super::interval::Interval;
use super::segment::Segment;

/// The key of one recording, for one run of the service. It is ChaCha20, since a Pi 4 has no AES instructions.
pub struct WaitingKey(LessSafeKey);

impl WaitingKey {
    pub fn generate() -> io::Result<Self> {
        let bytes = rand::generate::<[u8; 32]>(&SystemRandom::new());
        let key = bytes.and_then(|bytes| UnboundKey::new(&CHACHA20_POLY1305, &bytes.expose()));
        key.map(LessSafeKey::new).map(Self).map_err(|_| io::Error::other("the system gave no random numbers"))
    }

    pub fn encrypt(&self, segment: &Segment) -> Vec<u8> {
        let mut bytes = segment.to_bytes();
        let encrypted = self.0.seal_in_place_append_tag(nonce(segment.interval), Aad::empty(), &mut bytes);
        encrypted.expect("a segment is far below the cipher's limit");
        bytes
    }

    pub fn decrypt(&self, interval: Interval, mut bytes: Vec<u8>) -> io::Result<Segment> {
        let plain = self.0.open_in_place(nonce(interval), Aad::empty(), &mut bytes);
        Segment::from_bytes(interval, plain.map_err(|_| io::Error::other("a waiting file is damaged"))?)
    }
}

/// No two segments of a recording start at the same time.
fn nonce(interval: Interval) -> Nonce {
    let mut bytes = [0; NONCE_LEN];
    bytes[..8].copy_from_slice(&interval.start.0.to_be_bytes());
    Nonce::assume_unique_for_key(bytes)
}

/// Decodes and reads a segment, and returns a gap for each frame that must be left out. It blocks.
pub fn judge(
    segment: &Segment,
    reader: &mut VideoReader,
    cancel: &CancellationToken,
) -> Result<Vec<Gap>, CaptureError> {
    let mut decoder = GopDecoder::new(segment.frames.iter().map(|frame| &frame.packet).collect());
    let mut gaps = Vec::new();
    for (index, frame) in segment.frames.iter().enumerate() {
        let verdict = reader.judge(&decoder.decode(index, cancel)?, frame.at.duration())?;
        let instant = Interval { start: frame.at, end: frame.at + Millis(1) };
        gaps.extend(verdict.gap_cause().map(|cause| Gap::new(instant, cause)));
    }
    Ok(gaps)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recording::interval::tests::ms;
    use crate::recording::segment::tests::frame;

    #[test]
    fn a_segment_comes_back_whole_but_only_with_its_key_and_in_its_place() {
        let frames = vec![frame(0, true), frame(100, false), frame(200, true)];
        let segment = Segment { interval: ms(0, 300), frames, audio: vec![5, -6] };
        let key = WaitingKey::generate().unwrap();
        let bytes = key.encrypt(&segment);
        assert!(!String::from_utf8_lossy(&bytes).contains("video/x-h264"));

        let back = key.decrypt(segment.interval, bytes.clone()).unwrap();
        assert_eq!(back.to_bytes(), segment.to_bytes());
        assert_eq!(back.frames[2].tiles, segment.frames[2].tiles);
        assert!(key.decrypt(ms(300, 600), bytes.clone()).is_err());
        assert!(WaitingKey::generate().unwrap().decrypt(segment.interval, bytes).is_err());
    }
}
