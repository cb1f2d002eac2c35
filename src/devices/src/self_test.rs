//! Exercises one device, so that whoever wired it can see or hear that it works.

use std::time::Duration;

use crate::audio::{EchoMode, SampleRate, SoundLevel, tone};
use crate::hid::{Buttons, InputError, Motion};
use crate::light::LightSignal;
use crate::{DeviceError, DeviceState, Peripherals};

const TONE_HERTZ: f32 = 440.0;
const TONE_DURATION: Duration = Duration::from_secs(1);
const LISTEN_DURATION: Duration = Duration::from_secs(2);
/// This timeout covers a microphone that gives samples, but far too slowly.
const LISTEN_TIMEOUT: Duration = Duration::from_secs(20);
const LIGHT_DURATION: Duration = Duration::from_secs(3);

impl Peripherals {
    /// Plays a tone, and returns how much of it was played.
    pub async fn test_speaker(&self) -> Result<Duration, DeviceError> {
        self.card.echo.set_mode(EchoMode::Copied);
        let mut playback = self.card.speaker.play(SampleRate::INPUT)?;
        let _speaking = self.light.show(LightSignal::Speaking);
        playback.write(&tone(TONE_HERTZ, TONE_DURATION, SampleRate::INPUT)).await?;
        playback.drain().await?;
        Ok(playback.position())
    }

    pub async fn test_microphone(&self) -> Result<SoundLevel, DeviceError> {
        let mut listener = self.card.microphone.listen()?;
        let _listening = self.light.show(LightSignal::Listening);
        let listen = async {
            let mut samples = Vec::new();
            while samples.len() < SampleRate::INPUT.samples_in(LISTEN_DURATION) {
                samples.extend(listener.next().await?);
            }
            Ok(SoundLevel::measure(&samples, SampleRate::INPUT))
        };
        let too_slow = |_| DeviceError::new(DeviceState::Stalled, "the microphone gives too few samples");
        tokio::time::timeout(LISTEN_TIMEOUT, listen).await.map_err(too_slow)?
    }

    pub async fn test_keyboard(&self, text: &str) -> Result<(), InputError> {
        let _acting = self.light.show(LightSignal::Acting);
        self.hid.type_text(text).await
    }

    /// Tries each pointer even if the other fails, since firmware reads only the relative one.
    pub async fn test_pointer(&self) -> Result<(), InputError> {
        let _acting = self.light.show(LightSignal::Acting);
        let absolute = [0.25, 0.5].map(|part| Motion::To { x: part, y: part });
        let relative = [100, -100].map(|step| Motion::By { right: step, down: step, wheel: 0 });
        let unpressed = |path: [Motion; 2]| path.map(|motion| (motion, Buttons::default()));
        let absolute = self.hid.move_pointer(&unpressed(absolute)).await;
        absolute.and(self.hid.move_pointer(&unpressed(relative)).await)
    }

    pub async fn test_light(&self) -> Result<(), DeviceError> {
        self.light.ensure_working()?;
        let _testing = self.light.show(LightSignal::SelfTest);
        tokio::time::sleep(LIGHT_DURATION).await;
        self.light.ensure_working()
    }
}
