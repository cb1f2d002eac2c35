//! Handles listening, barge-in, and the return to standby.

use base::clock::Timestamp;
use protocol::{ErrorInfo, RequestId};
use speech::Chime;

use super::{Conversation, Effect, SpokenReply, TurnOrigin, WakeAction};
use crate::foreground::provider::ProviderCommand;
use crate::foreground::spoken_errors;

/// A session that drops more often than this, with nothing said in between, is not reconnected.
const MAX_SESSION_DROPS: u32 = 2;
const READ_OUT_QUESTION: &str = "What last changed on the screen?";

#[derive(Debug)]
pub struct ListenState {
    pub quiet_since: Timestamp,
    /// This is set from the start of the user's speech until we know what, if anything, they said.
    pub speaking_since: Option<Timestamp>,
    session_drops: u32,
}

impl ListenState {
    /// Counts a dropped session, and returns whether that exceeds the limit.
    pub fn count_drop(&mut self) -> bool {
        self.session_drops += 1;
        self.session_drops > MAX_SESSION_DROPS
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// The turn that asked to end the conversation may still have something to say.
    Requested,
    Draining {
        since: Timestamp,
    },
}

impl Conversation {
    pub(super) fn on_press(&mut self, wake: WakeAction) {
        let was_talking = self.is_talking();
        self.ending = None;
        self.note_barge_in();
        self.barge_in();
        match wake {
            WakeAction::Listen => {
                self.start_listening();
                self.send(ProviderCommand::Listen);
                self.effects.push(Effect::Chime(Chime::Listening));
            }
            // This press only asked the box to stop talking.
            WakeAction::ReadOut(_) | WakeAction::RefuseAsPaused if was_talking => {}
            WakeAction::ReadOut(id) => self.enqueue_local(id, READ_OUT_QUESTION.into(), TurnOrigin::Button),
            WakeAction::RefuseAsPaused => {
                self.announce(Some(Chime::Fault), &self.params.messages.get("button-still-paused"))
            }
        }
    }

    pub(super) fn start_listening(&mut self) {
        let speaking_since = self.listening.as_ref().and_then(|listening| listening.speaking_since);
        self.listening = Some(ListenState { quiet_since: self.now, speaking_since, session_drops: 0 });
    }

    pub(super) fn on_user_speech_start(&mut self) {
        let Some(listening) = &mut self.listening else { return };
        listening.speaking_since = Some(self.now);
        self.ending = None;
        // An answer whose playback has not begun is only held back, since this may be no more than a cough.
        if self.reply.as_ref().is_some_and(SpokenReply::has_begun) {
            self.note_barge_in();
            self.barge_in();
        }
    }

    pub(super) fn on_user_speech_end(&mut self) {
        self.listening.iter_mut().for_each(|listening| listening.speaking_since = None);
    }

    pub(super) fn on_utterance(&mut self, id: RequestId, text: String) {
        let Some(listening) = &mut self.listening else { return };
        *listening = ListenState { quiet_since: self.now, speaking_since: Some(self.now), session_drops: 0 };
        self.ending = None;
        self.note_barge_in();
        self.barge_in();
        self.on_user_speech_end();
        self.enqueue_local(id, text, TurnOrigin::Spoken);
    }

    pub(super) fn user_is_speaking(&self) -> bool {
        self.listening.as_ref().is_some_and(|listening| listening.speaking_since.is_some())
    }

    /// Returns whether the box is speaking, or is about to.
    pub(super) fn is_talking(&self) -> bool {
        self.reply.is_some()
            || self.is_answering_aloud()
            || self.waiting.iter().any(|it| !it.origin.is_typed())
    }

    /// Restarts the idle timer while the box talks. Text-only chat does not keep the microphone open.
    pub(super) fn defer_idle_timeout(&mut self) {
        if self.is_talking() {
            self.listening.iter_mut().for_each(|listening| listening.quiet_since = self.now);
        }
    }

    pub(super) fn abandon_ending(&mut self) {
        // A new request does not wait for a goodbye that no longer holds.
        if let Some(Ending::Draining { .. }) = self.ending.take() {
            self.stop_playback();
        }
    }

    pub(super) fn end_if_drained(&mut self) {
        if self.ending.is_none() || self.active.is_some() || !self.waiting.is_empty() {
            return;
        }
        if self.reply.is_none() {
            self.dismiss();
        } else if self.ending == Some(Ending::Requested) {
            self.ending = Some(Ending::Draining { since: self.now });
        }
    }

    pub(super) fn dismiss(&mut self) {
        let was_listening = self.is_listening();
        self.enter_standby();
        if was_listening {
            self.effects.push(Effect::Chime(Chime::Standby));
        }
    }

    pub(super) fn announce(&mut self, chime: Option<Chime>, text: &str) {
        self.enter_standby();
        self.effects.extend(chime.map(Effect::Chime));
        let reply = self.reply.insert(SpokenReply::new(None));
        reply.push_remark(text);
        reply.complete();
    }

    pub(super) fn fail_listening(&mut self, failure: &ErrorInfo) {
        if self.is_listening() {
            tracing::warn!(code = failure.code, "no longer listening: {}", failure.message);
            self.announce(Some(Chime::Fault), &spoken_errors::for_speech(failure, &self.params.messages));
        }
    }

    pub(super) fn stop_listening(&mut self) {
        if self.listening.take().is_some() {
            self.send(ProviderCommand::StopListening);
        }
    }

    pub(super) fn flush_reply(&mut self) {
        if !self.user_is_speaking() {
            self.effects.extend(self.reply.iter_mut().flat_map(SpokenReply::take_effects));
        }
    }

    /// Stops playback, and truncates the history to what the user heard.
    pub(super) fn stop_playback(&mut self) {
        let Some(mut reply) = self.reply.take() else { return };
        self.effects.push(Effect::StopPlayback);
        reply.end_sentence();
        for (step, heard) in reply.unheard_steps() {
            self.send(ProviderCommand::Truncate { step, heard });
        }
        let Some(id) = reply.request() else { return };
        self.set_delivery_complete(id, false);
        if let Some(active) = self.active.as_mut().filter(|active| active.request.id == *id) {
            reply.truncate_to_heard(active.turn.transcript_mut());
        } else if let Some(exchange) = self.histories.find(id) {
            reply.truncate_to_heard(&mut exchange.transcript);
            self.effects.push(Effect::Truncate(exchange.clone()));
            self.send_history();
        }
    }

    /// The answer continues as text. Its reader has all of it, so the history is not truncated.
    pub(super) fn on_playback_failure(&mut self) {
        self.on_update_playback_failure();
        let Some(reply) = self.reply.take() else { return };
        if let Some(active) = self.active.as_mut().filter(|active| reply.is_for(&active.request.id)) {
            active.is_aloud = false;
        }
    }

    /// Cancels everything that is or will be spoken. A text-only request is someone else's, and continues.
    fn barge_in(&mut self) {
        if self.is_answering_aloud() {
            self.cancel_active();
        }
        self.stop_playback();
        self.cancel_waiting(|request| !request.origin.is_typed());
    }

    fn enter_standby(&mut self) {
        self.ending = None;
        self.notifier.may_notify = false;
        self.barge_in();
        self.stop_listening();
        if self.active.is_none() && self.waiting.is_empty() {
            self.close_session();
        }
    }
}
