//! Buffers audio until the segment that it belongs to is stored.

use std::collections::VecDeque;

use devices::audio::SampleRate;
use protocol::Millis;

use super::interval::Interval;

/// Timestamps jitter, so audio that arrives within this of the previous block's end counts as contiguous.
const MAX_JITTER: Millis = Millis(200);
/// If segments stop being stored, audio older than this is dropped.
const MAX_BUFFERED: Millis = Millis(120_000);

#[derive(Default)]
pub struct Soundtrack {
    /// The index of the first buffered sample, counted from the recording's start.
    first: usize,
    samples: VecDeque<i16>,
}

impl Soundtrack {
    pub fn push(&mut self, at: Millis, samples: &[i16]) {
        let due = samples_in(at);
        let end = self.first + self.samples.len();
        if due + samples_in(MAX_JITTER) < end {
            return;
        }
        self.discard(due.saturating_sub(samples_in(MAX_BUFFERED)));
        if due > end + samples_in(MAX_JITTER) {
            self.samples.resize(due - self.first, 0);
        }
        self.samples.extend(samples);
    }

    pub fn end(&self) -> Millis {
        Millis((self.first + self.samples.len()) as i64 * 1000 / i64::from(SampleRate::INPUT.hertz()))
    }

    /// Returns an interval's samples, or none if they are all silent. Earlier samples are discarded.
    pub fn take(&mut self, interval: Interval) -> Vec<i16> {
        let (start, end) = (samples_in(interval.start), samples_in(interval.end));
        self.discard(start);
        let count = end.saturating_sub(self.first).min(self.samples.len());
        if self.samples.range(..count).all(|&sample| sample == 0) {
            return Vec::new();
        }
        std::iter::repeat_n(0, self.first - start).chain(self.samples.range(..count).copied()).collect()
    }

    fn discard(&mut self, before: usize) {
        self.samples.drain(..before.saturating_sub(self.first).min(self.samples.len()));
        self.first = self.first.max(before);
    }
}

pub fn samples_in(time: Millis) -> usize {
    SampleRate::INPUT.samples_in(time.duration())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recording::interval::tests::ms;

    #[test]
    fn jitter_is_ignored_and_a_dropout_is_silence() {
        let mut track = Soundtrack::default();
        for (at, level) in [(0, 1), (1040, 2), (1950, 3), (5000, 4)] {
            track.push(Millis(at), &[level; 16_000]);
        }
        let levels: Vec<_> =
            track.take(ms(1000, 6000)).chunks(16_000).map(|second| (second[0], second[15_999])).collect();
        assert_eq!(levels, [(2, 2), (3, 3), (0, 0), (0, 0), (4, 4)]);
        assert!(track.take(ms(6000, 9000)).is_empty());
    }
}
