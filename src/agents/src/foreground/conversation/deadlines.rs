//! The conversation's timers, and what happens when each one fires.

use std::time::Duration;

use base::clock::Timestamp;
use protocol::{ErrorInfo, Seconds};
use speech::Chime;

use super::{Conversation, ConversationParams, Effect, Ending, SessionState, SpokenReply};
use crate::foreground::{spoken_errors, turn};

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
pub const CANCEL_TIMEOUT: Duration = Duration::from_secs(3);
pub const DRAIN_TIMEOUT: Duration = Duration::from_secs(30);
/// This applies when a provider reports the start of speech, and nothing after that.
const USER_SPEECH_TIMEOUT: Duration = Duration::from_secs(60);
const CHIME_INTERVAL: Duration = Duration::from_secs(4);

#[derive(Debug, Clone, Copy)]
enum Timer {
    Connect,
    CancelAck,
    Progress,
    ThinkingChime,
    UserSpeech,
    Idle,
    Drain,
}

impl Conversation {
    /// Returns when to send [`Input::Tick`](super::Input::Tick), if nothing else happens first.
    pub fn deadline(&self) -> Option<Timestamp> {
        let updates = self.notifier.pending.map(|pending| pending.due).filter(|&due| due > self.now);
        self.timers().map(|(due, _)| due).chain(updates).min()
    }

    pub(super) fn fire_due_timers(&mut self) {
        // Firing one timer may postpone another, so they are recomputed each time.
        loop {
            let due = self.timers().filter(|&(due, _)| due <= self.now).min_by_key(|&(due, _)| due);
            let Some((_, timer)) = due else { return };
            self.fire(timer);
        }
    }

    fn timers(&self) -> impl Iterator<Item = (Timestamp, Timer)> + use<> {
        let session = match self.session {
            SessionState::Connecting { since } => Some((since + CONNECT_TIMEOUT, Timer::Connect)),
            SessionState::Cancelling { since, .. } => Some((since + CANCEL_TIMEOUT, Timer::CancelAck)),
            SessionState::Closed | SessionState::Open => None,
        };
        let ConversationParams { response_timeout, idle_timeout, .. } = self.params;
        let progress = self.active.as_ref().map(|it| (it.last_progress + response_timeout, Timer::Progress));
        let is_quiet = !self.user_is_speaking() && !self.reply.as_ref().is_some_and(SpokenReply::has_begun);
        let chime = self.active.as_ref().filter(|active| active.is_aloud && is_quiet);
        let listening = self.listening.as_ref().and_then(|listening| match listening.speaking_since {
            Some(since) => Some((since + USER_SPEECH_TIMEOUT, Timer::UserSpeech)),
            None => (!self.is_talking()).then_some((listening.quiet_since + idle_timeout, Timer::Idle)),
        });
        let ending = match self.ending {
            Some(Ending::Draining { since }) => Some((since + DRAIN_TIMEOUT, Timer::Drain)),
            _ => None,
        };
        let chime = chime.map(|active| (active.next_chime, Timer::ThinkingChime));
        [session, progress, chime, listening, ending].into_iter().flatten()
    }

    fn fire(&mut self, timer: Timer) {
        let timed_out = |what: &str, time| {
            ErrorInfo::new(spoken_errors::PROVIDER_FAILED, format!("{what} within {}", Seconds(time)))
        };
        match timer {
            Timer::Connect => self.on_session_lost(timed_out("no session was opened", CONNECT_TIMEOUT)),
            Timer::CancelAck => {
                self.on_session_lost(timed_out("a cancel was not acknowledged", CANCEL_TIMEOUT));
            }
            Timer::Progress => self.on_response_timeout(),
            Timer::ThinkingChime => {
                self.active.iter_mut().for_each(|active| active.next_chime = self.now + CHIME_INTERVAL);
                self.effects.push(Effect::Chime(Chime::Thinking));
            }
            Timer::UserSpeech => self.on_user_speech_end(),
            Timer::Idle | Timer::Drain => self.dismiss(),
        }
    }

    fn on_response_timeout(&mut self) {
        let request_id = self.active.as_ref().map(|active| active.request.id.as_str());
        tracing::warn!(request_id, "response timed out");
        self.close_session();
        if self.is_answering_aloud() {
            self.stop_listening();
            self.stop_playback();
        }
        let message = format!("the response made no progress for {}", Seconds(self.params.response_timeout));
        self.feed_turn(turn::Input::TimedOut(ErrorInfo::new(spoken_errors::TIMED_OUT, message)));
    }
}
