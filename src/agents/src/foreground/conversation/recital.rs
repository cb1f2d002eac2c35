//! One answer or announcement on its way to the speaker, and the text behind each stretch of it.

use std::time::Duration;

use devices::audio::Rate;
use models::Message;
use speech::sentence::Sentences;
use speech::{Content, Part, Position};

use super::Effect;
use crate::foreground::answer::SKIP;
use crate::foreground::provider::Serial;

/// Five minutes for each step. A provider's further sound is dropped.
const MOST_SAMPLES: usize = 300 * 24_000;
/// For words that are in no transcript.
const NO_MESSAGE: usize = usize::MAX;
const CUT_MARK: &str = "…";

#[derive(Debug)]
pub struct Recital {
    /// `None` for an announcement.
    request: Option<String>,
    passages: Vec<Passage>,
    /// The sentence in progress, and its message.
    unfinished: (Sentences, usize),
    /// Not yet handed to the speaker.
    ready: Vec<Part>,
    stage: Stage,
    is_complete: bool,
    pub position: Position,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Stage {
    Unbegun,
    Open,
    Closed,
}

/// A sentence that the box voices, or a step that the provider does.
#[derive(Debug)]
struct Passage {
    /// Its place in the turn's transcript.
    message: usize,
    text: String,
    voiced: Option<Voiced>,
}

#[derive(Debug)]
struct Voiced {
    step: Serial,
    samples: usize,
    /// Sound comes before its text, which may show it to be a SKIP.
    withheld: Vec<i16>,
}

impl Recital {
    pub fn new(request: Option<String>) -> Self {
        let (passages, unfinished, ready, position) = Default::default();
        Self { request, passages, unfinished, ready, stage: Stage::Unbegun, is_complete: false, position }
    }

    pub fn request(&self) -> Option<&str> {
        self.request.as_deref()
    }

    pub fn is_for(&self, id: &str) -> bool {
        self.request() == Some(id)
    }

    pub fn has_begun(&self) -> bool {
        self.stage != Stage::Unbegun
    }

    /// Text for the box to voice.
    pub fn write(&mut self, message: usize, text: &str) {
        if message != self.unfinished.1 {
            self.end_sentence();
            self.unfinished.1 = message;
        }
        self.unfinished.0.push(text).into_iter().for_each(|sentence| self.add_sentence(sentence));
    }

    pub fn remark(&mut self, words: &str) {
        self.write(NO_MESSAGE, words);
    }

    pub fn end_sentence(&mut self) {
        let rest = self.unfinished.0.rest();
        self.add_sentence(rest);
    }

    /// Text that the provider voices.
    pub fn caption(&mut self, step: Serial, message: usize, text: &str) {
        self.passage_of(step, message).text += text;
        self.release(step);
    }

    /// The provider's sound. It waits for [`Self::release`].
    pub fn record(&mut self, step: Serial, message: usize, sound: Vec<i16>) {
        if let Some(voiced) = &mut self.passage_of(step, message).voiced
            && voiced.samples + sound.len() <= MOST_SAMPLES
        {
            voiced.samples += sound.len();
            voiced.withheld.extend(sound);
        }
    }

    pub fn release(&mut self, step: Serial) {
        let passage = self.passages.len().saturating_sub(1);
        let voiced = self.passages.last_mut().and_then(|last| last.voiced.as_mut());
        if let Some(voiced) = voiced.filter(|voiced| voiced.step == step && !voiced.withheld.is_empty()) {
            self.ready.push(Part { passage, content: Content::Sound(std::mem::take(&mut voiced.withheld)) });
        }
    }

    pub fn complete(&mut self) {
        self.end_sentence();
        self.is_complete = true;
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        let mut effects: Vec<_> = self.ready.drain(..).map(Effect::Say).collect();
        if self.is_complete && self.stage != Stage::Closed {
            self.stage = Stage::Closed;
            effects.push(Effect::EndSpeech);
        } else if !effects.is_empty() {
            self.stage = Stage::Open;
        }
        effects
    }

    /// The provider's steps that were not heard to their end, each with how much was.
    pub fn unheard_steps(&self) -> Vec<(Serial, Duration)> {
        let Position { passage: reached, heard, .. } = self.position;
        let unheard = self.passages.iter().enumerate().skip(reached).filter_map(|(number, passage)| {
            let (voiced, heard) =
                (passage.voiced.as_ref()?, if number == reached { heard } else { Duration::ZERO });
            (heard < Rate::VOICE.length_of(voiced.samples)).then_some((voiced.step, heard))
        });
        unheard.collect()
    }

    /// Cuts the assistant's words down to those that were heard. Calls and results stay.
    pub fn abridge(&self, transcript: &mut [Message]) {
        let Position { passage: reached, heard, length } = self.position;
        let Some(cut) = self.passages.get(reached) else { return };
        let length = cut.voiced.as_ref().map_or(length, |voiced| Rate::VOICE.length_of(voiced.samples));
        let share = if heard.is_zero() { 0.0 } else { heard.div_duration_f64(length) };
        let earlier = self.passages[..reached].iter().filter(|passage| passage.message == cut.message);
        let mut words: String = earlier.map(|passage| passage.text.as_str()).collect();
        words += &first_share(&cut.text, share);
        for message in transcript.iter_mut().skip(cut.message) {
            if let Message::Assistant { text, .. } = message {
                *text = std::mem::take(&mut words).trim().into();
            }
        }
    }

    fn add_sentence(&mut self, text: String) {
        let word = text.trim_matches(|c: char| !c.is_alphanumeric());
        if !text.is_empty() && word != SKIP {
            self.ready.push(Part { passage: self.passages.len(), content: Content::Words(text.clone()) });
            self.passages.push(Passage { message: self.unfinished.1, text, voiced: None });
        }
    }

    fn passage_of(&mut self, step: Serial, message: usize) -> &mut Passage {
        if self.passages.last().and_then(|last| last.voiced.as_ref()).is_none_or(|voiced| voiced.step != step)
        {
            let voiced = Some(Voiced { step, samples: 0, withheld: Vec::new() });
            self.passages.push(Passage { message, text: String::new(), voiced });
        }
        self.passages.last_mut().expect("a passage was there or has been added")
    }
}

/// Takes every character to last as long as any other, and leaves out a word that was cut.
fn first_share(text: &str, share: f64) -> String {
    let characters = (text.chars().count() as f64 * share) as usize;
    let Some((end, next)) = text.char_indices().nth(characters) else { return text.into() };
    let in_word = |character: char| character.is_ascii_alphanumeric();
    let heard = if in_word(next) { text[..end].trim_end_matches(in_word) } else { &text[..end] }.trim_end();
    if heard.is_empty() { String::new() } else { format!("{heard}{CUT_MARK}") }
}
