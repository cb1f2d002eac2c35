//! Fuzzes the parsers of what speech hosts send, and the preparation of the text that is sent to them.

use devices::audio::SampleRate;

use crate::sentence::SentenceSplitter;
use crate::strip_markdown::to_spoken_text;
use crate::wav::{decode, encode};
pub use crate::wyoming::fuzz::wyoming;

pub fn wav(input: &[u8]) {
    let Some(samples) = decode(input, SampleRate::OUTPUT) else { return };
    // The lowest rate is a sixth of ours, and the resampler adds a tail.
    assert!(samples.len() <= 6 * (input.len() / 2 + 256), "{} samples", samples.len());
    assert_eq!(decode(&encode(&samples, SampleRate::OUTPUT), SampleRate::OUTPUT), Some(samples));
}

pub fn sentences(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let characters: Vec<_> = text.chars().collect();
    let cut = |size: usize| {
        let mut splitter = SentenceSplitter::default();
        let mut all =
            Vec::from_iter(characters.chunks(size).flat_map(|it| splitter.push(&String::from_iter(it))));
        all.push(splitter.flush());
        all
    };
    let whole = cut(usize::MAX);
    assert_eq!(cut(1 + input.len() % 7), whole);
    assert_eq!(whole.concat(), text);
    for sentence in whole {
        assert!(sentence.len() < 500, "speech waits for {} bytes", sentence.len());
        let spoken = to_spoken_text(&sentence);
        assert!(!spoken.contains(|c: char| c.is_control() || "*_`~[]|".contains(c)), "{spoken:?}");
        if !["```", "~~~", "]("].iter().any(|unspoken| sentence.contains(unspoken)) {
            let mut said = spoken.chars();
            let mut letters = sentence.chars().filter(|c| c.is_alphanumeric());
            assert!(letters.all(|letter| said.any(|c| c == letter)), "{sentence:?} became {spoken:?}");
        }
    }
}
