//! Plays the screen reader's words, which may be cut off at any moment by newer ones.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use devices::audio::{SampleRate, SoundCard};
use tokio::sync::watch;

use crate::{SpeechContent, SpeechHandle, SpeechPart, SpeechPlayer};

const PAUSE: Duration = Duration::from_millis(500);
/// If output comes faster than it can be said, the oldest goes.
const MAX_QUEUED: usize = 6;

pub struct Utterance {
    /// The words as the voice is to get them. Each line is synthesised by itself.
    pub text: String,
    pub cue: Cue,
    /// This is held until the words have been heard or dropped.
    pub playing: watch::Receiver<()>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cue {
    Interrupt,
    Follow,
    AfterPause,
}

#[derive(Default)]
pub struct UtteranceQueue(VecDeque<(SpeechHandle, watch::Receiver<()>)>);

impl UtteranceQueue {
    /// Whatever else `player` is saying is said first.
    pub fn push(
        &mut self,
        Utterance { text, cue, playing }: Utterance,
        player: &mut SpeechPlayer,
        card: Arc<SoundCard>,
    ) {
        if cue == Cue::Interrupt {
            self.clear();
        }
        let mut speech = player.speak(card);
        let pause = (cue == Cue::AfterPause)
            .then(|| SpeechContent::Audio(vec![0; SampleRate::OUTPUT.samples_in(PAUSE)]));
        for content in pause.into_iter().chain(text.lines().map(|line| SpeechContent::Verbatim(line.into())))
        {
            speech.say(SpeechPart { segment: 0, content });
        }
        speech.end();
        self.0.push_back((speech, playing));
        if self.0.len() > MAX_QUEUED {
            self.0.pop_front();
        }
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Drops each utterance once it has been heard. This never returns, and is cancel-safe.
    pub async fn run(&mut self) -> std::convert::Infallible {
        while let Some((speech, _)) = self.0.front_mut() {
            // The speaker's status says why it cannot play.
            let _ = speech.ended().await;
            self.0.pop_front();
        }
        std::future::pending().await
    }
}
