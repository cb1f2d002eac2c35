//! Listening, giving way to the user, and going back to standby.

use base::clock::Timestamp;
use protocol::Failure;
use speech::Chime;

use super::{Conversation, Effect, Origin, Recital, Wake};
use crate::foreground::provider::Command;
use crate::foreground::trouble;

/// A session that drops more often than this with nothing said in between is not made again.
const MOST_DROPS: u32 = 2;
const READ_OUT: &str = "What last changed on the screen?";

#[derive(Debug)]
pub struct Attention {
    pub quiet_since: Timestamp,
    /// From the user's first sound until we know what, if anything, they said.
    pub speaking_since: Option<Timestamp>,
    drops: u32,
}

impl Attention {
    pub fn is_worn_out_by_drop(&mut self) -> bool {
        self.drops += 1;
        self.drops > MOST_DROPS
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Farewell {
    /// The turn that asked for it may still have words to say.
    Wished,
    Draining {
        since: Timestamp,
    },
}

impl Conversation {
    pub(super) fn on_press(&mut self, wake: Wake) {
        let was_talking = self.is_talking();
        self.farewell = None;
        self.on_cutting_in();
        self.cut_in();
        match wake {
            Wake::Listen => {
                self.pay_attention();
                self.tell(Command::Listen);
                self.effects.push(Effect::Chime(Chime::Listening));
            }
            // All that this press asked for was silence.
            Wake::ReadOut(_) | Wake::Refuse(_) if was_talking => {}
            Wake::ReadOut(id) => self.enter(id, READ_OUT.into(), Origin::Button),
            Wake::Refuse(why) => self.announce(Some(Chime::Fault), why),
        }
    }

    pub(super) fn pay_attention(&mut self) {
        let speaking_since = self.attention.as_ref().and_then(|attention| attention.speaking_since);
        self.attention = Some(Attention { quiet_since: self.now, speaking_since, drops: 0 });
    }

    pub(super) fn on_speech_began(&mut self) {
        let Some(attention) = &mut self.attention else { return };
        attention.speaking_since = Some(self.now);
        self.farewell = None;
        // An answer that is not out yet is only held back, since this may be no more than a cough.
        if self.recital.as_ref().is_some_and(Recital::has_begun) {
            self.on_cutting_in();
            self.cut_in();
        }
    }

    pub(super) fn on_speech_over(&mut self) {
        self.attention.iter_mut().for_each(|attention| attention.speaking_since = None);
    }

    pub(super) fn on_utterance(&mut self, id: String, text: String) {
        let Some(attention) = &mut self.attention else { return };
        *attention = Attention { quiet_since: self.now, speaking_since: Some(self.now), drops: 0 };
        self.farewell = None;
        self.on_cutting_in();
        self.cut_in();
        self.on_speech_over();
        self.enter(id, text, Origin::Spoken);
    }

    pub(super) fn user_is_speaking(&self) -> bool {
        self.attention.as_ref().is_some_and(|attention| attention.speaking_since.is_some())
    }

    /// Whether the box is saying something in the room, or is about to.
    pub(super) fn is_talking(&self) -> bool {
        self.recital.is_some()
            || self.is_answering_aloud()
            || self.waiting.iter().any(|it| !it.origin.is_typed())
    }

    /// Silent chat over the network does not keep the microphone open.
    pub(super) fn keep_attention(&mut self) {
        if self.is_talking() {
            self.attention.iter_mut().for_each(|attention| attention.quiet_since = self.now);
        }
    }

    pub(super) fn farewell_is_abandoned(&mut self) {
        // A new request does not wait for a goodbye that no longer holds.
        if let Some(Farewell::Draining { .. }) = self.farewell.take() {
            self.silence();
        }
    }

    pub(super) fn take_leave(&mut self) {
        if self.farewell.is_none() || self.active.is_some() || !self.waiting.is_empty() {
            return;
        }
        if self.recital.is_none() {
            self.dismiss();
        } else if self.farewell == Some(Farewell::Wished) {
            self.farewell = Some(Farewell::Draining { since: self.now });
        }
    }

    pub(super) fn dismiss(&mut self) {
        let was_listening = self.is_listening();
        self.withdraw();
        if was_listening {
            self.effects.push(Effect::Chime(Chime::Standby));
        }
    }

    pub(super) fn announce(&mut self, chime: Option<Chime>, words: &str) {
        self.withdraw();
        self.effects.extend(chime.map(Effect::Chime));
        let recital = self.recital.insert(Recital::new(None));
        recital.remark(words);
        recital.complete();
    }

    pub(super) fn give_up_listening(&mut self, failure: &Failure) {
        if self.is_listening() {
            tracing::warn!(code = failure.code, "no longer listening: {}", failure.message);
            self.announce(Some(Chime::Fault), trouble::in_plain_words(failure));
        }
    }

    pub(super) fn stop_listening(&mut self) {
        if self.attention.take().is_some() {
            self.tell(Command::Deafen);
        }
    }

    pub(super) fn recite(&mut self) {
        if !self.user_is_speaking() {
            self.effects.extend(self.recital.iter_mut().flat_map(Recital::take_effects));
        }
    }

    /// Stops the speech, and leaves in the history only what was heard of it.
    pub(super) fn silence(&mut self) {
        let Some(mut recital) = self.recital.take() else { return };
        self.effects.push(Effect::Silence);
        recital.end_sentence();
        for (step, heard) in recital.unheard_steps() {
            self.tell(Command::Truncate { step, heard });
        }
        let Some(id) = recital.request() else { return };
        self.note_news_told(id, false);
        if let Some(active) = self.active.as_mut().filter(|active| active.request.id == id) {
            recital.abridge(active.turn.transcript_mut());
        } else if let Some(exchange) = self.history.find(id) {
            recital.abridge(&mut exchange.transcript);
            self.effects.push(Effect::Abridge(exchange.clone()));
            self.tell(Command::Recall(self.history.clone()));
        }
    }

    /// The answer goes on in writing, and whoever reads it there has all of it.
    pub(super) fn on_speech_failure(&mut self) {
        self.on_news_unspoken();
        let Some(recital) = self.recital.take() else { return };
        self.active
            .iter_mut()
            .filter(|active| recital.is_for(&active.request.id))
            .for_each(|it| it.is_aloud = false);
    }

    /// A typed request that is answered in silence is somebody else's, and goes on.
    fn cut_in(&mut self) {
        if self.is_answering_aloud() {
            self.cancel_active();
        }
        self.silence();
        self.cancel_waiting(|request| !request.origin.is_typed());
    }

    fn withdraw(&mut self) {
        (self.farewell, self.herald.is_welcome) = (None, false);
        self.cut_in();
        self.stop_listening();
        if self.active.is_none() && self.waiting.is_empty() {
            self.close_session();
        }
    }
}
