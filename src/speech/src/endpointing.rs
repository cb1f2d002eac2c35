//! Decides when the user has finished speaking (endpointing). This is a sans-IO state machine.
//!
//! Transcription starts at the first pause, long before we know that the user has finished. If they
//! go on, that work is thrown away and the whole utterance is transcribed at the next pause.

use std::collections::VecDeque;
use std::time::Duration;

use base::messages::{WordList, Wording};
use devices::audio::{BLOCK_DURATION, Block};

use crate::AudioBlock;
use crate::input::MIN_PAUSE;

/// The blocks kept from before the VAD fired, which may hold a soft first syllable or words under a chime.
const PRE_ROLL_BLOCKS: usize = 80;
/// Half a minute, which is all that Whisper takes at once.
const MAX_BLOCKS: usize = 3000;
/// The silence that ends a turn whose last words cannot be the end of a sentence.
const UNFINISHED_TIMEOUT: Duration = Duration::from_millis(1500);

static CONTINUATION_WORDS: WordList = WordList::new("word-unfinished");

#[derive(Debug, PartialEq)]
pub enum EndpointEvent {
    Started,
    /// The user has paused. The caller should transcribe these samples.
    Paused(Vec<i16>),
    /// The user is speaking again. The caller should discard whatever it started since the pause.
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
        /// The transcript, and the silence that ends the turn after it.
        words: Option<(String, Duration)>,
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

    pub fn push(&mut self, AudioBlock { samples, speaking }: AudioBlock) -> Option<EndpointEvent> {
        if matches!(self.state, EndpointState::Quiet) && self.blocks.len() == PRE_ROLL_BLOCKS {
            self.blocks.pop_front();
        }
        let has_room = self.blocks.len() < MAX_BLOCKS;
        self.blocks.extend(has_room.then_some(samples));
        let (state, event) = match (&mut self.state, speaking && has_room) {
            (EndpointState::Quiet, false) | (EndpointState::Speaking, true) => return None,
            (EndpointState::Quiet, true) => (EndpointState::Speaking, EndpointEvent::Started),
            (EndpointState::Paused { .. }, true) => (EndpointState::Speaking, EndpointEvent::Resumed),
            (EndpointState::Speaking, false) => {
                let samples = self.blocks.iter().flatten().copied().collect();
                (EndpointState::Paused { silence: MIN_PAUSE, words: None }, EndpointEvent::Paused(samples))
            }
            (EndpointState::Paused { silence, .. }, false) => {
                *silence += BLOCK_DURATION;
                return self.try_finish();
            }
        };
        self.state = state;
        Some(event)
    }

    /// Takes the transcript of the audio from the latest [`EndpointEvent::Paused`].
    pub fn on_transcript(&mut self, text: String) -> Option<EndpointEvent> {
        let EndpointState::Paused { words, .. } = &mut self.state else { return None };
        let needed = if is_unfinished(&text) { UNFINISHED_TIMEOUT } else { Duration::ZERO };
        *words = Some((text.clone(), needed.max(self.end_of_turn)));
        self.try_finish().or((!text.is_empty()).then_some(EndpointEvent::Tentative(text)))
    }

    fn try_finish(&mut self) -> Option<EndpointEvent> {
        let EndpointState::Paused { silence, words: Some((words, needed)) } = &mut self.state else {
            return None;
        };
        if *silence < *needed {
            return None;
        }
        // The latest blocks may hold the start of the next utterance, not yet noticed.
        let pre_roll =
            PRE_ROLL_BLOCKS.min(((*silence - MIN_PAUSE).as_millis() / BLOCK_DURATION.as_millis()) as usize);
        let text = std::mem::take(words);
        let event = if text.is_empty() { EndpointEvent::NoWords } else { EndpointEvent::Final(text) };
        self.blocks.drain(..self.blocks.len() - pre_roll);
        self.state = EndpointState::Quiet;
        Some(event)
    }
}

fn is_unfinished(text: &str) -> bool {
    let last_word = text.trim_end_matches('.').rsplit(' ').next().unwrap_or_default();
    // "Drive A." and "what is it made of?" are finished.
    let is_plain = last_word.chars().all(char::is_lowercase);
    text.ends_with([',', '…', '-', '—', '、', '，'])
        || text.ends_with("...")
        || is_plain && Wording::new(text).part(last_word).is(&CONTINUATION_WORDS)
}

#[cfg(test)]
mod tests {
    use super::EndpointEvent::{Final, NoWords, Resumed, Started, Tentative};
    use super::*;

    const END_OF_TURN: Duration = Duration::from_millis(300);

    /// Pushes blocks filled with the sample value `mark`, which counts as speech if it is positive.
    fn push(endpointer: &mut Endpointer, blocks: usize, mark: i16) -> Vec<EndpointEvent> {
        let block = AudioBlock { samples: [mark; _], speaking: mark > 0 };
        (0..blocks).filter_map(|_| endpointer.push(block.clone())).collect()
    }

    fn blocks_of(events: &[EndpointEvent], mark: i16) -> usize {
        let [EndpointEvent::Paused(samples)] = events else { panic!("{events:?}") };
        samples.iter().filter(|&&sample| sample == mark).count() / 160
    }

    #[test]
    fn a_pause_in_mid_sentence_loses_neither_half_nor_the_soft_start() {
        let mut endpointer = Endpointer::new(END_OF_TURN);
        push(&mut endpointer, 500, -1);
        assert_eq!(push(&mut endpointer, 50, 1), [Started]);
        assert_eq!(blocks_of(&push(&mut endpointer, 5, 0), 1), 50);
        assert_eq!(endpointer.on_transcript("What was".into()), Some(Tentative("What was".into())));
        assert_eq!(push(&mut endpointer, 30, 2), [Resumed]);

        let whole = push(&mut endpointer, 200, 0);
        assert_eq!([-1, 1, 2].map(|mark| blocks_of(&whole, mark)), [PRE_ROLL_BLOCKS - 1, 50, 30]);
        assert_eq!(endpointer.on_transcript("What was that?".into()), Some(Final("What was that?".into())));
        push(&mut endpointer, 10, 3);
        assert_eq!(blocks_of(&push(&mut endpointer, 1, 0), 2), 0, "the next utterance starts afresh");
    }

    #[test]
    fn a_turn_ends_after_its_silence_and_later_if_it_sounds_unfinished() {
        for (text, silence_ms) in [
            ("What is that for?", 300),
            ("Read me the.", 1500),
            ("Well,", 1500),
            ("Lies mir die Meldung und.", 1500),
            ("Schalte bitte den Ton an.", 300),
            ("Quelle est la", 1500),
            ("", 300),
        ] {
            let mut endpointer = Endpointer::new(END_OF_TURN);
            push(&mut endpointer, 50, 1);
            push(&mut endpointer, 1, 0);
            endpointer.on_transcript(text.into());
            assert_eq!(push(&mut endpointer, (silence_ms - MIN_PAUSE.as_millis() as usize) / 10 - 1, 0), []);
            let end = if text.is_empty() { NoWords } else { Final(text.into()) };
            assert_eq!(push(&mut endpointer, 1, 0), [end]);
        }
    }

    #[test]
    fn endless_speech_is_cut_into_turns() {
        let mut endpointer = Endpointer::new(END_OF_TURN);
        assert_eq!(blocks_of(&push(&mut endpointer, 2 * MAX_BLOCKS, 1)[1..], 1), MAX_BLOCKS);
        assert_eq!(endpointer.on_transcript("On and on.".into()), Some(Final("On and on.".into())));
    }
}
