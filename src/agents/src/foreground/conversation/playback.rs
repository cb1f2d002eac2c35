//! One answer or announcement on its way to the speaker, with the text of each segment of its audio.

use std::time::Duration;

use devices::audio::SampleRate;
use models::Message;
use protocol::RequestId;
use speech::sentence::SentenceSplitter;
use speech::{SpeechContent, SpeechPart, SpeechPosition};

use super::Effect;
use crate::foreground::answer::SKIP;
use crate::foreground::provider::StepId;

/// This is five minutes. A provider's further audio in the same step is dropped.
const MAX_SAMPLES_PER_STEP: usize = 300 * 24_000;
/// The message index of text that is in no transcript.
const NO_MESSAGE: usize = usize::MAX;
const ELLIPSIS: &str = "…";

#[derive(Debug, Default)]
pub struct SpokenReply {
    /// The request that this answers, or `None` for an announcement.
    request: Option<RequestId>,
    segments: Vec<ReplySegment>,
    /// The sentence in progress, and the index of its message in the transcript.
    splitter: SentenceSplitter,
    message: usize,
    /// The parts that have not been sent to the speaker yet.
    ready: Vec<SpeechPart>,
    state: PlaybackState,
    is_complete: bool,
    is_private: bool,
    pub position: SpeechPosition,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum PlaybackState {
    #[default]
    NotStarted,
    Open,
    Closed,
}

/// A sentence that the box synthesises, or a step whose audio comes from the provider.
#[derive(Debug)]
struct ReplySegment {
    /// The index of its message in the turn's transcript.
    message: usize,
    text: String,
    audio: Option<ProviderAudio>,
}

#[derive(Debug)]
struct ProviderAudio {
    step: StepId,
    samples: usize,
    /// Audio is held back because it arrives before its text, which may turn out to be a SKIP.
    held_back: Vec<i16>,
}

impl SpokenReply {
    pub fn new(request: Option<RequestId>) -> Self {
        Self { request, ..Self::default() }
    }

    pub fn request(&self) -> Option<&RequestId> {
        self.request.as_ref()
    }

    pub fn is_for(&self, id: &RequestId) -> bool {
        self.request() == Some(id)
    }

    pub fn has_begun(&self) -> bool {
        self.state != PlaybackState::NotStarted
    }

    /// Keeps the rest of the text from the text-to-speech host.
    pub fn keep_private(&mut self) {
        self.end_sentence();
        self.is_private = true;
    }

    /// Adds text for the box to synthesise.
    pub fn push_text(&mut self, message: usize, text: &str) {
        if message != self.message {
            self.end_sentence();
            self.message = message;
        }
        self.splitter.push(text).into_iter().for_each(|sentence| self.add_sentence(sentence));
    }

    pub fn push_remark(&mut self, text: &str) {
        self.push_text(NO_MESSAGE, text);
    }

    pub fn end_sentence(&mut self) {
        let rest = self.splitter.flush();
        self.add_sentence(rest);
    }

    /// Adds the text of audio that the provider synthesises.
    pub fn push_caption(&mut self, step: StepId, message: usize, text: &str) {
        self.segment_for(step, message).text += text;
        self.release(step);
    }

    /// Adds the provider's audio, which is held back until [`Self::release`].
    pub fn push_audio(&mut self, step: StepId, message: usize, samples: Vec<i16>) {
        if let Some(audio) = &mut self.segment_for(step, message).audio
            && audio.samples + samples.len() <= MAX_SAMPLES_PER_STEP
        {
            audio.samples += samples.len();
            audio.held_back.extend(samples);
        }
    }

    pub fn release(&mut self, step: StepId) {
        let segment = self.segments.len().saturating_sub(1);
        let audio = self.segments.last_mut().and_then(|last| last.audio.as_mut());
        if let Some(audio) = audio.filter(|audio| audio.step == step && !audio.held_back.is_empty()) {
            let content = SpeechContent::Audio(std::mem::take(&mut audio.held_back));
            self.ready.push(SpeechPart { segment, content });
        }
    }

    pub fn complete(&mut self) {
        self.end_sentence();
        self.is_complete = true;
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        let mut effects: Vec<_> = self.ready.drain(..).map(Effect::Say).collect();
        if self.is_complete && self.state != PlaybackState::Closed {
            self.state = PlaybackState::Closed;
            effects.push(Effect::EndSpeech);
        } else if !effects.is_empty() {
            self.state = PlaybackState::Open;
        }
        effects
    }

    /// Returns the provider's steps that were not heard to their end, each with the duration that was.
    pub fn unheard_steps(&self) -> Vec<(StepId, Duration)> {
        let SpeechPosition { segment: reached, heard, .. } = self.position;
        let unheard = self.segments.iter().enumerate().skip(reached).filter_map(|(index, segment)| {
            let audio = segment.audio.as_ref()?;
            let heard = if index == reached { heard } else { Duration::ZERO };
            (heard < SampleRate::OUTPUT.duration_of(audio.samples)).then_some((audio.step, heard))
        });
        unheard.collect()
    }

    /// Cuts the assistant's text down to what was heard. Calls and results stay.
    pub fn truncate_to_heard(&self, transcript: &mut [Message]) {
        let SpeechPosition { segment: reached, heard, length } = self.position;
        let Some(cut) = self.segments.get(reached) else { return };
        let length = cut.audio.as_ref().map_or(length, |audio| SampleRate::OUTPUT.duration_of(audio.samples));
        let fraction = if heard.is_zero() { 0.0 } else { heard.div_duration_f64(length) };
        let earlier = self.segments[..reached].iter().filter(|segment| segment.message == cut.message);
        let mut kept: String = earlier.map(|segment| segment.text.as_str()).collect();
        kept += &text_prefix(&cut.text, fraction);
        for message in transcript.iter_mut().skip(cut.message) {
            if let Message::Assistant { text, .. } = message {
                *text = std::mem::take(&mut kept).trim().into();
            }
        }
    }

    fn add_sentence(&mut self, text: String) {
        let word = text.trim_matches(|c: char| !c.is_alphanumeric());
        if !text.is_empty() && word != SKIP {
            let content =
                if self.is_private { SpeechContent::PrivateText } else { SpeechContent::Text }(text.clone());
            self.ready.push(SpeechPart { segment: self.segments.len(), content });
            self.segments.push(ReplySegment { message: self.message, text, audio: None });
        }
    }

    fn segment_for(&mut self, step: StepId, message: usize) -> &mut ReplySegment {
        if self.segments.last().and_then(|last| last.audio.as_ref()).is_none_or(|audio| audio.step != step) {
            let audio = Some(ProviderAudio { step, samples: 0, held_back: Vec::new() });
            self.segments.push(ReplySegment { message, text: String::new(), audio });
        }
        self.segments.last_mut().expect("a segment was there or has been added")
    }
}

/// Returns `fraction` of the text, as if all characters took equally long, without a word that was cut.
fn text_prefix(text: &str, fraction: f64) -> String {
    let characters = (text.chars().count() as f64 * fraction) as usize;
    let Some((end, next)) = text.char_indices().nth(characters) else { return text.into() };
    let in_word = |character: char| character.is_ascii_alphanumeric();
    let heard = if in_word(next) { text[..end].trim_end_matches(in_word) } else { &text[..end] }.trim_end();
    if heard.is_empty() { String::new() } else { format!("{heard}{ELLIPSIS}") }
}
