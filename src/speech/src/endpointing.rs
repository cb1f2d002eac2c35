//! From blocks of sound to what the user has finished saying. No IO happens here.
//!
//! Transcription starts at the first pause, long before we know that the user has finished. If they
//! go on, that work is thrown away and the whole utterance is transcribed at the next pause.

use std::collections::VecDeque;
use std::time::Duration;

use devices::audio::{BLOCK_DURATION, Block};

use crate::AudioBlock;
use crate::input::MIN_PAUSE;

/// Kept from before speech was noticed: a soft first syllable, or words under a chime.
const PRE_ROLL_BLOCKS: usize = 80;
/// Half a minute, which is all that Whisper takes at once.
const MAX_BLOCKS: usize = 3000;
/// The wait after words that cannot be the end of a sentence.
const UNFINISHED_TIMEOUT: Duration = Duration::from_millis(1500);
const CONTINUATION_WORDS: &[&str] = &[
    "a", "an", "the", "my", "your", "and", "or", "but", "because", "if", "to", "of", "with", "um", "uh", "er",
];

#[derive(Debug, PartialEq)]
pub enum EndpointEvent {
    Started,
    /// Transcribe this.
    Paused(Vec<i16>),
    /// Throw away whatever was started since the pause.
    Resumed,
    /// The user has probably said this, but may yet go on.
    Tentative(String),
    Final(String),
    NoWords,
}

#[derive(Debug, Default)]
enum EndpointState {
    #[default]
    Quiet,
    Speaking,
    Paused {
        silence: Duration,
        words: Option<String>,
    },
}

#[derive(Debug)]
pub struct Endpointer {
    end_of_turn: Duration,
    state: EndpointState,
    blocks: VecDeque<Block>,
}

impl Endpointer {
    pub fn new(end_of_turn: Duration) -> Self {
        Self { end_of_turn, state: EndpointState::Quiet, blocks: VecDeque::new() }
    }

    pub fn hear(&mut self, AudioBlock { block, speaking }: AudioBlock) -> Option<EndpointEvent> {
        if matches!(self.state, EndpointState::Quiet) && self.blocks.len() == PRE_ROLL_BLOCKS {
            self.blocks.pop_front();
        }
        let has_room = self.blocks.len() < MAX_BLOCKS;
        self.blocks.extend(has_room.then_some(block));
        let (state, event) = match (&mut self.state, speaking && has_room) {
            (EndpointState::Quiet, false) | (EndpointState::Speaking, true) => return None,
            (EndpointState::Quiet, true) => (EndpointState::Speaking, EndpointEvent::Started),
            (EndpointState::Paused { .. }, true) => (EndpointState::Speaking, EndpointEvent::Resumed),
            (EndpointState::Speaking, false) => {
                let sound = self.blocks.iter().flatten().copied().collect();
                (EndpointState::Paused { silence: MIN_PAUSE, words: None }, EndpointEvent::Paused(sound))
            }
            (EndpointState::Paused { silence, .. }, false) => {
                *silence += BLOCK_DURATION;
                return self.try_finish();
            }
        };
        self.state = state;
        Some(event)
    }

    /// Takes the text of the latest pause.
    pub fn on_transcript(&mut self, text: String) -> Option<EndpointEvent> {
        let EndpointState::Paused { words, .. } = &mut self.state else { return None };
        *words = Some(text.clone());
        self.try_finish().or((!text.is_empty()).then_some(EndpointEvent::Tentative(text)))
    }

    fn try_finish(&mut self) -> Option<EndpointEvent> {
        let EndpointState::Paused { silence, words: Some(words) } = &mut self.state else { return None };
        let needed =
            if is_unfinished(words) { self.end_of_turn.max(UNFINISHED_TIMEOUT) } else { self.end_of_turn };
        if *silence < needed {
            return None;
        }
        // The latest blocks may hold the start of the next utterance, not yet noticed.
        let pre_roll =
            PRE_ROLL_BLOCKS.min(((*silence - MIN_PAUSE).as_millis() / BLOCK_DURATION.as_millis()) as usize);
        let event = if words.is_empty() {
            EndpointEvent::NoWords
        } else {
            EndpointEvent::Final(std::mem::take(words))
        };
        self.blocks.drain(..self.blocks.len() - pre_roll);
        self.state = EndpointState::Quiet;
        Some(event)
    }
}

fn is_unfinished(text: &str) -> bool {
    let last_word = text.trim_end_matches('.').rsplit(' ').next().unwrap_or_default();
    text.ends_with([',', '…', '-', '—', '、', '，'])
        || text.ends_with("...")
        || CONTINUATION_WORDS.contains(&last_word)
}

#[cfg(test)]
mod tests {
    use super::*;

    const END_OF_TURN: Duration = Duration::from_millis(300);

    /// Blocks of the sample value `mark`, which is speech unless it is zero or less.
    fn push(endpointer: &mut Endpointer, blocks: usize, mark: i16) -> Vec<EndpointEvent> {
        (0..blocks)
            .filter_map(|_| endpointer.hear(AudioBlock { block: [mark; _], speaking: mark > 0 }))
            .collect()
    }

    fn blocks_of(events: &[EndpointEvent], mark: i16) -> usize {
        let [EndpointEvent::Paused(sound)] = events else { panic!("{events:?}") };
        sound.iter().filter(|&&sample| sample == mark).count() / 160
    }

    #[test]
    fn a_pause_in_mid_sentence_loses_neither_half_nor_the_soft_start() {
        let mut endpointer = Endpointer::new(END_OF_TURN);
        push(&mut endpointer, 500, -1);
        assert_eq!(push(&mut endpointer, 50, 1), [EndpointEvent::Started]);
        assert_eq!(blocks_of(&push(&mut endpointer, 5, 0), 1), 50);
        assert_eq!(
            endpointer.on_transcript("What was".into()),
            Some(EndpointEvent::Tentative("What was".into()))
        );
        assert_eq!(push(&mut endpointer, 30, 2), [EndpointEvent::Resumed]);

        let whole = push(&mut endpointer, 200, 0);
        assert_eq!([-1, 1, 2].map(|mark| blocks_of(&whole, mark)), [PRE_ROLL_BLOCKS - 1, 50, 30]);
        assert_eq!(
            endpointer.on_transcript("What was that?".into()),
            Some(EndpointEvent::Final("What was that?".into()))
        );
        push(&mut endpointer, 10, 3);
        assert_eq!(blocks_of(&push(&mut endpointer, 1, 0), 2), 0, "the next utterance starts afresh");
    }

    #[test]
    fn a_turn_ends_after_its_silence_and_later_if_it_sounds_unfinished() {
        for (text, silence_ms) in
            [("What is that for?", 300), ("Read me the.", 1500), ("Well,", 1500), ("", 300)]
        {
            let mut endpointer = Endpointer::new(END_OF_TURN);
            push(&mut endpointer, 50, 1);
            push(&mut endpointer, 1, 0);
            endpointer.on_transcript(text.into());
            assert_eq!(push(&mut endpointer, (silence_ms - MIN_PAUSE.as_millis() as usize) / 10 - 1, 0), []);
            let end =
                if text.is_empty() { EndpointEvent::NoWords } else { EndpointEvent::Final(text.into()) };
            assert_eq!(push(&mut endpointer, 1, 0), [end]);
        }
    }

    #[test]
    fn endless_speech_is_cut_into_turns() {
        let mut endpointer = Endpointer::new(END_OF_TURN);
        assert_eq!(blocks_of(&push(&mut endpointer, 2 * MAX_BLOCKS, 1)[1..], 1), MAX_BLOCKS);
        assert_eq!(
            endpointer.on_transcript("On and on.".into()),
            Some(EndpointEvent::Final("On and on.".into()))
        );
    }
}
