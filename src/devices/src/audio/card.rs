//! A microphone and a speaker in the same room.

use base::config::Audio;

use super::echo::Echo;
use super::pcm::{Alsa, Input, Output};
use super::{Microphone, Rate, Speaker};
use crate::Fault;

pub struct Card {
    pub microphone: Microphone,
    pub speaker: Speaker,
    /// What the speaker plays, which the microphone is about to hear.
    pub echo: Echo,
}

impl Card {
    pub fn start(Audio { capture, playback }: &Audio) -> Self {
        Self::with(
            capture.clone().map(|name| move || Alsa::capture(&name)),
            playback.clone().map(|name| move |rate| Alsa::playback(&name, rate)),
        )
    }

    pub(super) fn with<In: Input, Out: Output>(
        capture: Option<impl Fn() -> Result<In, Fault> + Send + 'static>,
        playback: Option<impl Fn(Rate) -> Result<Out, Fault> + Send + 'static>,
    ) -> Self {
        let echo = Echo::default();
        let tap = echo.clone();
        let playback = playback.map(|open| move |rate| open(rate).map(|stream| tap.tap(stream)));
        Self { microphone: Microphone::with(capture), speaker: Speaker::with(playback), echo }
    }
}
