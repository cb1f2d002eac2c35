//! Exercising one device, so that whoever wired it can see or hear that it works.

use std::time::Duration;

use crate::audio::{Analysis, Echoing, Rate, tone};
use crate::hid::{Buttons, InputError, Motion};
use crate::light::Signal;
use crate::{Fault, Peripherals, State};

const TONE_HERTZ: f32 = 440.0;
const TONE_LENGTH: Duration = Duration::from_secs(1);
const LISTEN_FOR: Duration = Duration::from_secs(2);
/// For a microphone that gives samples, but far too slowly.
const LISTEN_PATIENCE: Duration = Duration::from_secs(20);
const LIGHT_FOR: Duration = Duration::from_secs(3);

impl Peripherals {
    /// Gives the length that was heard.
    pub async fn test_speaker(&self) -> Result<Duration, Fault> {
        self.card.echo.set(Echoing::Copied);
        let mut playback = self.card.speaker.play(Rate::SPEECH)?;
        let _speaking = self.light.show(Signal::Speaking);
        playback.write(&tone(TONE_HERTZ, TONE_LENGTH, Rate::SPEECH)).await?;
        playback.drain().await?;
        Ok(playback.position())
    }

    pub async fn test_microphone(&self) -> Result<Analysis, Fault> {
        let mut listener = self.card.microphone.listen()?;
        let _listening = self.light.show(Signal::Listening);
        let listen = async {
            let mut samples = Vec::new();
            while samples.len() < Rate::SPEECH.samples_in(LISTEN_FOR) {
                samples.extend(listener.next().await?);
            }
            Ok(Analysis::of(&samples, Rate::SPEECH))
        };
        let too_slow = |_| Fault::new(State::Stalled, "the microphone gives too few samples");
        tokio::time::timeout(LISTEN_PATIENCE, listen).await.map_err(too_slow)?
    }

    pub async fn test_keyboard(&self, text: &str) -> Result<(), InputError> {
        let _acting = self.light.show(Signal::Acting);
        self.hid.type_text(text).await
    }

    /// Tries each pointer even if the other fails, since firmware reads only the relative one.
    pub async fn test_pointer(&self) -> Result<(), InputError> {
        let _acting = self.light.show(Signal::Acting);
        let absolute = [0.25, 0.5].map(|part| Motion::To { x: part, y: part });
        let relative = [100, -100].map(|step| Motion::By { right: step, down: step, wheel: 0 });
        let glide = |path: [Motion; 2]| path.map(|motion| (motion, Buttons::default()));
        let absolute = self.hid.point(&glide(absolute)).await;
        absolute.and(self.hid.point(&glide(relative)).await)
    }

    pub async fn test_light(&self) -> Result<(), Fault> {
        self.light.works()?;
        let _testing = self.light.show(Signal::SelfTest);
        tokio::time::sleep(LIGHT_FOR).await;
        self.light.works()
    }
}
