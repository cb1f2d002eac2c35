//! Pairs a microphone with the speaker that it can hear.

use base::config::AudioConfig;

use super::echo::EchoReference;
use super::pcm::{AlsaStream, PcmInput, PcmOutput};
use super::{Microphone, SampleRate, Speaker};
use crate::DeviceError;

pub struct SoundCard {
    pub microphone: Microphone,
    pub speaker: Speaker,
    /// The AEC reference: a copy of what the speaker plays, which the microphone is about to hear.
    pub echo: EchoReference,
}

impl SoundCard {
    pub fn start(AudioConfig { capture, playback }: &AudioConfig) -> Self {
        Self::with_streams(
            capture.clone().map(|name| move || AlsaStream::capture(&name)),
            playback.clone().map(|name| move |rate| AlsaStream::playback(&name, rate)),
        )
    }

    pub(super) fn with_streams<In: PcmInput, Out: PcmOutput>(
        capture: Option<impl Fn() -> Result<In, DeviceError> + Send + 'static>,
        playback: Option<impl Fn(SampleRate) -> Result<Out, DeviceError> + Send + 'static>,
    ) -> Self {
        let echo = EchoReference::default();
        let tap = echo.clone();
        let playback = playback.map(|open| move |rate| open(rate).map(|stream| tap.tap(stream)));
        Self { microphone: Microphone::with_stream(capture), speaker: Speaker::with_stream(playback), echo }
    }
}
