//! The microphone and speaker that the conversation is held through: the box's, or a guest's.

use std::sync::Arc;

use base::config::{Duplex, Voice};
use base::privacy::Pause;
use devices::audio::Card;
use devices::{Fault, State};
use speech::{Chime, Hearing, Listening, Mouth, Part, Position, Speech};
use tokio_util::sync::CancellationToken;

use super::or_never;

pub enum Happening {
    Heard(Box<Hearing>),
    MicrophoneFailed(Fault),
    SpeechEnded,
    SpeechFailed,
    /// By the privacy pause, or because the guest has left.
    Closed,
}

pub struct Room {
    own: Arc<Card>,
    guest: Option<(Arc<Card>, CancellationToken)>,
    pause: Pause,
    mouth: Mouth,
    duplex: Duplex,
    has_chimes: bool,
    /// With the stretch of capture that it belongs to.
    listening: Option<(Listening, CancellationToken)>,
    speech: Option<Speech>,
    chime: Option<Speech>,
}

impl Room {
    pub fn new(own: Arc<Card>, mouth: Mouth, pause: Pause, voice: &Voice) -> Self {
        let (guest, listening, speech, chime) = Default::default();
        Self {
            own,
            guest,
            pause,
            mouth,
            duplex: voice.duplex,
            has_chimes: voice.chimes,
            listening,
            speech,
            chime,
        }
    }

    pub fn receive_guest(&mut self, card: Arc<Card>, left: CancellationToken) {
        self.guest = Some((card, left));
    }

    pub fn is_paused(&self) -> bool {
        self.pause.is_engaged()
    }

    pub fn has_microphone(&self) -> bool {
        self.card().microphone.status().state != State::Off
    }

    /// One that has not been looked at yet is given the benefit of the doubt.
    pub fn has_speaker(&self) -> bool {
        matches!(self.card().speaker.status().state, State::Ready | State::Starting)
    }

    pub fn open_microphone(&mut self) -> Result<(), Happening> {
        if self.listening.is_none() {
            let period = self.pause.period().ok_or(Happening::Closed)?;
            let listening =
                Listening::start(self.card(), self.duplex).map_err(Happening::MicrophoneFailed)?;
            self.listening = Some((listening, period));
        }
        Ok(())
    }

    pub fn close_microphone(&mut self) {
        self.listening = None;
    }

    pub fn say(&mut self, part: Part) {
        self.speech().say(part);
    }

    pub fn end_speech(&mut self) {
        self.speech().end();
    }

    pub fn silence(&mut self) {
        (self.speech, self.chime) = (None, None);
    }

    pub fn chime(&mut self, chime: Chime) {
        let card = self.card();
        self.chime = self.has_chimes.then(|| self.mouth.chime(card, chime));
    }

    pub fn position(&self) -> Option<Position> {
        self.speech.as_ref().map(Speech::position)
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Happening {
        let (listening, period) =
            self.listening.as_mut().map(|(listening, period)| (listening, &*period)).unzip();
        tokio::select! {
            biased;
            () = or_never(period.map(CancellationToken::cancelled)) => {
                self.listening = None;
                Happening::Closed
            }
            () = or_never(self.guest.as_ref().map(|(_, left)| left.cancelled())) => {
                (self.guest, self.listening) = (None, None);
                Happening::Closed
            }
            ended = or_never(self.speech.as_mut().map(Speech::ended)) => {
                self.speech = None;
                ended.inspect_err(|why| tracing::warn!("nothing is said aloud: {why}"))
                    .map_or(Happening::SpeechFailed, |()| Happening::SpeechEnded)
            }
            heard = or_never(listening.map(Listening::next)) => {
                heard.map_or_else(Happening::MicrophoneFailed, |hearing| Happening::Heard(Box::new(hearing)))
            }
        }
    }

    fn speech(&mut self) -> &mut Speech {
        let card = self.card();
        self.speech.get_or_insert_with(|| self.mouth.open(card))
    }

    fn card(&self) -> Arc<Card> {
        Arc::clone(self.guest.as_ref().map_or(&self.own, |(card, _)| card))
    }
}
