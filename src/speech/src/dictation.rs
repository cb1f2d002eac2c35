//! From blocks of sound to what the user has finished saying. No IO happens here.
//!
//! Transcription starts at the first pause, long before we know that the user has finished. If they
//! go on, that work is thrown away and the whole utterance is transcribed at the next pause.

use std::collections::VecDeque;
use std::time::Duration;

use devices::audio::{BLOCK, Block};

use crate::Hearing;
use crate::ear::PAUSE;

/// Kept from before speech was noticed: a soft first syllable, or words under a chime.
const LEAD_IN_BLOCKS: usize = 80;
/// Half a minute, which is all that Whisper takes at once.
const MOST_BLOCKS: usize = 3000;
/// The wait after words that cannot be the end of a sentence.
const HESITATION: Duration = Duration::from_millis(1500);
const LEADING_WORDS: &[&str] = &[
    "a", "an", "the", "my", "your", "and", "or", "but", "because", "if", "to", "of", "with", "um", "uh", "er",
];

#[derive(Debug, PartialEq)]
pub enum Cue {
    Began,
    /// Transcribe this.
    Paused(Vec<i16>),
    /// Throw away whatever was started since the pause.
    Resumed,
    /// The user has probably said this, but may yet go on.
    Likely(String),
    Said(String),
    NoWords,
}

#[derive(Debug, Default)]
enum Phase {
    #[default]
    Quiet,
    Speaking,
    Paused {
        silence: Duration,
        words: Option<String>,
    },
}

#[derive(Debug)]
pub struct Dictation {
    end_of_turn: Duration,
    phase: Phase,
    blocks: VecDeque<Block>,
}

impl Dictation {
    pub fn new(end_of_turn: Duration) -> Self {
        Self { end_of_turn, phase: Phase::Quiet, blocks: VecDeque::new() }
    }

    pub fn hear(&mut self, Hearing { block, speaking }: Hearing) -> Option<Cue> {
        if matches!(self.phase, Phase::Quiet) && self.blocks.len() == LEAD_IN_BLOCKS {
            self.blocks.pop_front();
        }
        let has_room = self.blocks.len() < MOST_BLOCKS;
        self.blocks.extend(has_room.then_some(block));
        let (phase, cue) = match (&mut self.phase, speaking && has_room) {
            (Phase::Quiet, false) | (Phase::Speaking, true) => return None,
            (Phase::Quiet, true) => (Phase::Speaking, Cue::Began),
            (Phase::Paused { .. }, true) => (Phase::Speaking, Cue::Resumed),
            (Phase::Speaking, false) => {
                let sound = self.blocks.iter().flatten().copied().collect();
                (Phase::Paused { silence: PAUSE, words: None }, Cue::Paused(sound))
            }
            (Phase::Paused { silence, .. }, false) => {
                *silence += BLOCK;
                return self.conclude();
            }
        };
        self.phase = phase;
        Some(cue)
    }

    /// Takes the text of the latest pause.
    pub fn transcribed(&mut self, text: String) -> Option<Cue> {
        let Phase::Paused { words, .. } = &mut self.phase else { return None };
        *words = Some(text.clone());
        self.conclude().or((!text.is_empty()).then_some(Cue::Likely(text)))
    }

    fn conclude(&mut self) -> Option<Cue> {
        let Phase::Paused { silence, words: Some(words) } = &mut self.phase else { return None };
        let needed = if is_unfinished(words) { self.end_of_turn.max(HESITATION) } else { self.end_of_turn };
        if *silence < needed {
            return None;
        }
        // The latest blocks may hold the start of the next utterance, not yet noticed.
        let lead_in = LEAD_IN_BLOCKS.min(((*silence - PAUSE).as_millis() / BLOCK.as_millis()) as usize);
        let cue = if words.is_empty() { Cue::NoWords } else { Cue::Said(std::mem::take(words)) };
        self.blocks.drain(..self.blocks.len() - lead_in);
        self.phase = Phase::Quiet;
        Some(cue)
    }
}

fn is_unfinished(text: &str) -> bool {
    let last_word = text.trim_end_matches('.').rsplit(' ').next().unwrap_or_default();
    text.ends_with([',', '…', '-', '—', '、', '，'])
        || text.ends_with("...")
        || LEADING_WORDS.contains(&last_word)
}

#[cfg(test)]
mod tests {
    use super::*;

    const END_OF_TURN: Duration = Duration::from_millis(300);

    /// Blocks of the sample value `mark`, which is speech unless it is zero or less.
    fn hear(dictation: &mut Dictation, blocks: usize, mark: i16) -> Vec<Cue> {
        (0..blocks).filter_map(|_| dictation.hear(Hearing { block: [mark; _], speaking: mark > 0 })).collect()
    }

    fn blocks_of(cues: &[Cue], mark: i16) -> usize {
        let [Cue::Paused(sound)] = cues else { panic!("{cues:?}") };
        sound.iter().filter(|&&sample| sample == mark).count() / 160
    }

    #[test]
    fn a_pause_in_mid_sentence_loses_neither_half_nor_the_soft_start() {
        let mut dictation = Dictation::new(END_OF_TURN);
        hear(&mut dictation, 500, -1);
        assert_eq!(hear(&mut dictation, 50, 1), [Cue::Began]);
        assert_eq!(blocks_of(&hear(&mut dictation, 5, 0), 1), 50);
        assert_eq!(dictation.transcribed("What was".into()), Some(Cue::Likely("What was".into())));
        assert_eq!(hear(&mut dictation, 30, 2), [Cue::Resumed]);

        let whole = hear(&mut dictation, 200, 0);
        assert_eq!([-1, 1, 2].map(|mark| blocks_of(&whole, mark)), [LEAD_IN_BLOCKS - 1, 50, 30]);
        assert_eq!(dictation.transcribed("What was that?".into()), Some(Cue::Said("What was that?".into())));
        hear(&mut dictation, 10, 3);
        assert_eq!(blocks_of(&hear(&mut dictation, 1, 0), 2), 0, "the next utterance starts afresh");
    }

    #[test]
    fn a_turn_ends_after_its_silence_and_later_if_it_sounds_unfinished() {
        for (text, silence_ms) in
            [("What is that for?", 300), ("Read me the.", 1500), ("Well,", 1500), ("", 300)]
        {
            let mut dictation = Dictation::new(END_OF_TURN);
            hear(&mut dictation, 50, 1);
            hear(&mut dictation, 1, 0);
            dictation.transcribed(text.into());
            assert_eq!(hear(&mut dictation, (silence_ms - PAUSE.as_millis() as usize) / 10 - 1, 0), []);
            let end = if text.is_empty() { Cue::NoWords } else { Cue::Said(text.into()) };
            assert_eq!(hear(&mut dictation, 1, 0), [end]);
        }
    }

    #[test]
    fn endless_speech_is_cut_into_turns() {
        let mut dictation = Dictation::new(END_OF_TURN);
        assert_eq!(blocks_of(&hear(&mut dictation, 2 * MOST_BLOCKS, 1)[1..], 1), MOST_BLOCKS);
        assert_eq!(dictation.transcribed("On and on.".into()), Some(Cue::Said("On and on.".into())));
    }
}
