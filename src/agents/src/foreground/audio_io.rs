//! The conversation's microphone and speaker, which are the box's own or a remote client's.

use std::sync::Arc;

use base::config::{Duplex, VoiceConfig};
use base::privacy::{CaptureEpoch, PrivacyPause};
use devices::audio::SoundCard;
use devices::{DeviceError, DeviceState};
use speech::{
    AudioBlock, Chime, SpeechHandle, SpeechPart, SpeechPlayer, SpeechPosition, Utterance, UtteranceQueue,
    VoiceInput,
};
use tokio_util::sync::CancellationToken;

use super::or_never;

pub enum AudioEvent {
    Input(Box<AudioBlock>),
    MicrophoneFailed(DeviceError),
    PlaybackEnded,
    PlaybackFailed,
    /// The privacy pause has begun, or the remote client has left.
    Closed,
}

pub struct AudioIo {
    local: Arc<SoundCard>,
    remote: Option<(Arc<SoundCard>, CancellationToken)>,
    pause: PrivacyPause,
    player: SpeechPlayer,
    duplex: Duplex,
    has_chimes: bool,
    /// The open microphone, and the capture epoch that it belongs to.
    listening: Option<(VoiceInput, CaptureEpoch)>,
    speech: Option<SpeechHandle>,
    chime: Option<SpeechHandle>,
    reader: UtteranceQueue,
}

impl AudioIo {
    pub fn new(
        local: Arc<SoundCard>,
        player: SpeechPlayer,
        pause: PrivacyPause,
        voice: &VoiceConfig,
    ) -> Self {
        Self {
            local,
            remote: None,
            pause,
            player,
            duplex: voice.duplex,
            has_chimes: voice.chimes,
            listening: None,
            speech: None,
            chime: None,
            reader: UtteranceQueue::default(),
        }
    }

    pub fn attach_remote(&mut self, card: Arc<SoundCard>, detached: CancellationToken) {
        self.remote = Some((card, detached));
    }

    pub fn is_paused(&self) -> bool {
        self.pause.is_paused()
    }

    pub fn has_microphone(&self) -> bool {
        self.card().microphone.status().state != DeviceState::Off
    }

    /// A speaker that has not been probed yet counts as present.
    pub fn has_speaker(&self) -> bool {
        matches!(self.card().speaker.status().state, DeviceState::Ready | DeviceState::Starting)
    }

    pub fn open_microphone(&mut self) -> Result<(), AudioEvent> {
        if self.listening.is_none() {
            let epoch = self.pause.epoch().ok_or(AudioEvent::Closed)?;
            let listening =
                VoiceInput::start(self.card(), self.duplex).map_err(AudioEvent::MicrophoneFailed)?;
            self.listening = Some((listening, epoch));
        }
        Ok(())
    }

    pub fn close_microphone(&mut self) {
        self.listening = None;
    }

    pub fn say(&mut self, part: SpeechPart) {
        self.speech().say(part);
    }

    pub fn end_speech(&mut self) {
        self.speech().end();
    }

    pub fn stop_playback(&mut self) {
        self.speech = None;
        self.chime = None;
    }

    /// Plays the screen reader's words, after anything that the conversation is saying.
    pub fn read_aloud(&mut self, utterance: Utterance, is_task_asking: bool) {
        // The echo of a button named "Yes" could give the task its permission.
        if is_task_asking && self.listening.is_some() {
            return;
        }
        let card = self.card();
        self.reader.push(utterance, &mut self.player, card);
    }

    pub fn stop_reading(&mut self) {
        self.reader.clear();
    }

    pub fn chime(&mut self, chime: Chime) {
        let card = self.card();
        self.chime = self.has_chimes.then(|| self.player.chime(card, chime));
    }

    pub fn position(&self) -> Option<SpeechPosition> {
        self.speech.as_ref().map(SpeechHandle::position)
    }

    /// Waits for the next event. This is cancel-safe.
    pub async fn next(&mut self) -> AudioEvent {
        let (listening, epoch) =
            self.listening.as_mut().map(|(listening, epoch)| (listening, &**epoch)).unzip();
        tokio::select! {
            biased;
            () = or_never(epoch.map(CancellationToken::cancelled)) => {
                self.listening = None;
                AudioEvent::Closed
            }
            () = or_never(self.remote.as_ref().map(|(_, detached)| detached.cancelled())) => {
                self.remote = None;
                self.listening = None;
                self.reader.clear();
                AudioEvent::Closed
            }
            ended = or_never(self.speech.as_mut().map(SpeechHandle::ended)) => {
                self.speech = None;
                ended.inspect_err(|why| tracing::warn!("nothing is said aloud: {why}"))
                    .map_or(AudioEvent::PlaybackFailed, |()| AudioEvent::PlaybackEnded)
            }
            never = self.reader.run() => match never {},
            heard = or_never(listening.map(VoiceInput::next)) => {
                heard.map_or_else(AudioEvent::MicrophoneFailed, |block| AudioEvent::Input(Box::new(block)))
            }
        }
    }

    fn speech(&mut self) -> &mut SpeechHandle {
        let card = self.card();
        self.speech.get_or_insert_with(|| {
            // Reading a screen can take minutes, and a task's question would time out behind it.
            self.reader.clear();
            self.player.speak(card)
        })
    }

    fn card(&self) -> Arc<SoundCard> {
        Arc::clone(self.remote.as_ref().map_or(&self.local, |(card, _)| card))
    }
}

#[cfg(test)]
mod tests {
    use base::config::ProviderConfig;
    use base::events::EventBus;
    use base::store::Store;
    use devices::audio::RemoteCard;
    use speech::{Cue, Tts};
    use tokio::sync::watch;

    use super::*;

    #[tokio::test]
    async fn the_reader_neither_delays_the_conversation_nor_answers_a_task() {
        let folder = tempfile::tempdir().unwrap();
        let pause =
            PrivacyPause::load(Store::open(folder.path()).unwrap(), EventBus::default()).await.unwrap();
        let (card, _remote) = RemoteCard::pair();
        let voice = VoiceConfig {
            provider: ProviderConfig::Local,
            chimes: false,
            duplex: Duplex::Half,
            end_of_turn: Default::default(),
        };
        let mut audio =
            AudioIo::new(card.into(), SpeechPlayer::new(Tts::new(None, None).into()), pause, &voice);
        let playing = watch::Sender::new(());
        let yes = || Utterance { text: "Yes".into(), cue: Cue::Follow, playing: playing.subscribe() };

        audio.read_aloud(yes(), true);
        assert_eq!(playing.receiver_count(), 1);
        audio.end_speech();
        assert_eq!(playing.receiver_count(), 0);

        assert!(audio.open_microphone().is_ok());
        audio.read_aloud(yes(), true);
        assert_eq!(playing.receiver_count(), 0);
        audio.read_aloud(yes(), false);
        assert_eq!(playing.receiver_count(), 1);
    }
}
