//! Fuzzes the parsers of what speech hosts send, and the preparation of the text that is sent to them.

use base::messages::Messages;
use devices::audio::SampleRate;

use crate::pronounce::{Markdown, screen_text, spell};
use crate::sentence::SentenceSplitter;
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
    let messages = Messages::default();
    let mut markdown = Markdown::new(messages.clone());
    for sentence in whole {
        assert!(sentence.len() < 500, "speech waits for {} bytes", sentence.len());
        let spoken =
            [markdown.sentence(&sentence), screen_text(&sentence, &messages), spell(&sentence, &messages)];
        for spoken in &spoken {
            assert!(!spoken.contains(|c: char| c.is_control() || "*_`~[]|<>".contains(c)), "{spoken:?}");
        }
        // A check box is told in other words, and a link's target and a fence's language are left out.
        if !["```", "~~~", "[", "("].iter().any(|unspoken| sentence.contains(unspoken)) {
            let mut said = spoken[0].chars();
            let mut letters = sentence.chars().filter(char::is_ascii_alphanumeric);
            let is_said = letters.all(|letter| said.any(|c| c.eq_ignore_ascii_case(&letter)));
            assert!(is_said, "{sentence:?} became {:?}", spoken[0]);
        }
    }
}
