//! Telling the user's voice from noise, and from the box's own.

mod coupling;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use base::config::Duplex;
use coupling::Coupling;
use devices::Fault;
use devices::audio::convert::to_float;
use devices::audio::{BLOCK, Block, Card, Listener, Rate};
use sonora::config::EchoCanceller;
use sonora::{AudioProcessing, StreamConfig};

use crate::Chime;

/// Speech has begun once this many of the last [`ONSET_WINDOW`] blocks had a voice in them.
const ONSET_BLOCKS: u32 = 8;
const ONSET_WINDOW: u32 = 12;
/// It has paused after this many without. The gap before a stop consonant is shorter.
const PAUSE_BLOCKS: u32 = 16;
pub const PAUSE: Duration = BLOCK.saturating_mul(PAUSE_BLOCKS);

const DETECTOR_FRAME: usize = 256;
const LIKELY_VOICE: f32 = 0.5;
/// The detector also fires on fans and hum, so a voice must be 8 dB above the quietest recent block.
const ABOVE_NOISE: f32 = 6.3;
const NOISE_BLOCKS: usize = 150;
/// -60 dB of full scale.
const SILENCE: f32 = 1e-6;
/// What a canceller lets through is not trusted until it has had time to find the delay.
const SETTLING_BLOCKS: usize = 60;
/// What is left of an echo is a sliver of what the microphone heard. A voice is not.
const LEAST_SURVIVING: f32 = 0.1;

#[derive(Debug, Clone, PartialEq)]
pub struct Hearing {
    /// Without the box's own voice.
    pub block: Block,
    pub speaking: bool,
}

/// Keeps a card's microphone open until it is dropped.
pub struct Listening {
    card: Arc<Card>,
    listener: Listener,
    ear: Ear,
    has_begun: bool,
}

impl Listening {
    pub fn start(card: Arc<Card>, duplex: Duplex) -> Result<Self, Fault> {
        Ok(Self { listener: card.microphone.listen()?, card, ear: Ear::new(duplex), has_begun: false })
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Result<Hearing, Fault> {
        let recorded = self.listener.next().await?;
        if !std::mem::replace(&mut self.has_begun, true) {
            self.card.echo.catch_up();
        }
        Ok(self.ear.hear(&recorded, &self.card.echo.take()))
    }
}

struct Ear {
    duplex: Duplex,
    canceller: AudioProcessing,
    detector: Box<earshot::Detector>,
    unjudged: Vec<i16>,
    likelihood: f32,
    recent_powers: VecDeque<f32>,
    coupling: Coupling,
    /// A bit for each block that had a voice, the latest lowest.
    voiced: u32,
    speaking: bool,
}

impl Ear {
    fn new(duplex: Duplex) -> Self {
        Self {
            duplex,
            canceller: canceller(),
            detector: earshot::Detector::default_boxed(),
            unjudged: Vec::new(),
            likelihood: 0.0,
            recent_powers: VecDeque::new(),
            coupling: Coupling::new(),
            voiced: 0,
            speaking: false,
        }
    }

    fn hear(&mut self, recorded: &Block, played: &Block) -> Hearing {
        let may_be_echo = self.coupling.may_be_echo(power(played), power(recorded));
        let block = match self.duplex {
            Duplex::Full => {
                (self.coupling.age > 0).then(|| self.cancel(recorded, played)).filter(|_| may_be_echo)
            }
            Duplex::Half => (self.coupling.age > 0).then_some([0; _]),
        };
        let is_not_echo = block.is_none_or(|rest| {
            self.coupling.age > SETTLING_BLOCKS && power(&rest) >= LEAST_SURVIVING * power(recorded)
        });
        let block = block.unwrap_or(*recorded);
        let voiced =
            self.sounds_like_a_voice(&block) & self.stands_out(&block) & is_not_echo & !Chime::fills(&block);
        self.voiced = self.voiced << 1 | u32::from(voiced);
        let among_last = |blocks: u32| (self.voiced & ((1 << blocks) - 1)).count_ones();
        self.speaking = if self.speaking {
            among_last(PAUSE_BLOCKS) > 0
        } else {
            among_last(ONSET_WINDOW) >= ONSET_BLOCKS
        };
        if voiced && self.speaking {
            self.coupling.hear_voice();
        }
        Hearing { block, speaking: self.speaking }
    }

    fn cancel(&mut self, recorded: &Block, played: &Block) -> Block {
        // Each sound opens the device anew, with another delay. A canceller that trusts the old one
        // lets the echo through, while a new one is careful.
        if self.coupling.age == 1 {
            self.canceller = canceller();
        }
        let mut block = [0; _];
        let rendered = self.canceller.process_render_i16(played, &mut block);
        rendered.and(self.canceller.process_capture_i16(recorded, &mut block)).expect("a block is 10 ms");
        block
    }

    fn sounds_like_a_voice(&mut self, block: &Block) -> bool {
        self.unjudged.extend(block);
        if self.unjudged.len() >= DETECTOR_FRAME {
            self.likelihood = self.detector.predict_i16(self.unjudged.drain(..DETECTOR_FRAME).as_slice());
        }
        self.likelihood >= LIKELY_VOICE
    }

    fn stands_out(&mut self, block: &Block) -> bool {
        if self.recent_powers.len() == NOISE_BLOCKS {
            self.recent_powers.pop_front();
        }
        self.recent_powers.push_back(power(block));
        let noise = self.recent_powers.iter().copied().fold(f32::INFINITY, f32::min);
        power(block) > SILENCE.max(ABOVE_NOISE * noise)
    }
}

fn canceller() -> AudioProcessing {
    let stream = StreamConfig::new(Rate::SPEECH.hertz(), 1);
    let config = sonora::Config { echo_canceller: Some(EchoCanceller::default()), ..Default::default() };
    AudioProcessing::builder().config(config).capture_config(stream).render_config(stream).build()
}

/// Less any constant offset, which MEMS microphones have.
fn power(block: &Block) -> f32 {
    let samples = block.map(to_float);
    let mean = samples.iter().sum::<f32>() / samples.len() as f32;
    samples.iter().map(|sample| (sample - mean).powi(2)).sum::<f32>() / samples.len() as f32
}
