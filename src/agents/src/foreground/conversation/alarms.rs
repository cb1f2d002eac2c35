//! Every deadline of the conversation, and what happens at it.

use std::time::Duration;

use base::clock::Timestamp;
use protocol::{Failure, Seconds};
use speech::Chime;

use super::{Conversation, Effect, Farewell, Recital, Session};
use crate::foreground::{trouble, turn};

pub const CONNECT_PATIENCE: Duration = Duration::from_secs(10);
pub const CANCEL_PATIENCE: Duration = Duration::from_secs(3);
pub const DRAIN_PATIENCE: Duration = Duration::from_secs(30);
/// For a provider that has said that speech began, and nothing since.
const SPEECH_PATIENCE: Duration = Duration::from_secs(60);
const CHIME_INTERVAL: Duration = Duration::from_secs(4);

#[derive(Debug, Clone, Copy)]
enum Alarm {
    NotConnected,
    CancelUnacknowledged,
    NoProgress,
    StillThinking,
    SpeechNeverEnded,
    NobodySpeaks,
    NotDrained,
}

impl Conversation {
    /// When to send a tick, if nothing else happens first.
    pub fn deadline(&self) -> Option<Timestamp> {
        let news = self.herald.news.map(|news| news.due).filter(|&due| due > self.now);
        self.alarms().map(|(due, _)| due).chain(news).min()
    }

    pub(super) fn ring_alarms(&mut self) {
        // One may well put off another.
        loop {
            let due = self.alarms().filter(|&(due, _)| due <= self.now).min_by_key(|&(due, _)| due);
            let Some((_, alarm)) = due else { return };
            self.ring(alarm);
        }
    }

    fn alarms(&self) -> impl Iterator<Item = (Timestamp, Alarm)> + use<> {
        let session = match self.session {
            Session::Connecting { since } => Some((since + CONNECT_PATIENCE, Alarm::NotConnected)),
            Session::Cancelling { since, .. } => Some((since + CANCEL_PATIENCE, Alarm::CancelUnacknowledged)),
            Session::Closed | Session::Open => None,
        };
        let progress =
            self.active.as_ref().map(|active| (active.progressed + self.rules.timeout, Alarm::NoProgress));
        let is_quiet = !self.user_is_speaking() && !self.recital.as_ref().is_some_and(Recital::has_begun);
        let chime = self.active.as_ref().filter(|active| active.is_aloud && is_quiet);
        let attention = self.attention.as_ref().and_then(|attention| match attention.speaking_since {
            Some(since) => Some((since + SPEECH_PATIENCE, Alarm::SpeechNeverEnded)),
            None => {
                (!self.is_talking()).then_some((attention.quiet_since + self.rules.idle, Alarm::NobodySpeaks))
            }
        });
        let farewell = match self.farewell {
            Some(Farewell::Draining { since }) => Some((since + DRAIN_PATIENCE, Alarm::NotDrained)),
            _ => None,
        };
        let chime = chime.map(|active| (active.next_chime, Alarm::StillThinking));
        [session, progress, chime, attention, farewell].into_iter().flatten()
    }

    fn ring(&mut self, alarm: Alarm) {
        let silent_for =
            |what: &str, time| Failure::new(trouble::PROVIDER, format!("{what} within {}", Seconds(time)));
        match alarm {
            Alarm::NotConnected => {
                self.on_session_lost(silent_for("no session was opened", CONNECT_PATIENCE))
            }
            Alarm::CancelUnacknowledged => {
                self.on_session_lost(silent_for("a cancel was not acknowledged", CANCEL_PATIENCE));
            }
            Alarm::NoProgress => self.time_out(),
            Alarm::StillThinking => {
                self.active.iter_mut().for_each(|active| active.next_chime = self.now + CHIME_INTERVAL);
                self.effects.push(Effect::Chime(Chime::Thinking));
            }
            Alarm::SpeechNeverEnded => self.on_speech_over(),
            Alarm::NobodySpeaks | Alarm::NotDrained => self.dismiss(),
        }
    }

    fn time_out(&mut self) {
        let request_id = self.active.as_ref().map(|active| active.request.id.as_str());
        tracing::warn!(request_id, "response timed out");
        self.close_session();
        if self.is_answering_aloud() {
            self.stop_listening();
            self.silence();
        }
        let message = format!("the response made no progress for {}", Seconds(self.rules.timeout));
        self.feed(turn::Input::TimedOut(Failure::new(trouble::TIMED_OUT, message)));
    }
}
