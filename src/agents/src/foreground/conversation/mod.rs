//! The sans-IO state machine of the conversation, which is the same for every provider.
//!
//! An [`Input`] and the time go in, and [`Effect`]s come out. An input only records what has
//! happened. [`Conversation::advance`] then does whatever has become possible, so no rule depends on
//! the order in which its conditions came true.
//!
//! - [`session`]: the connection to the provider, and what it reports.
//! - [`admission`]: which request goes next, and when.
//! - [`answering`]: the active [`Turn`](super::turn::Turn).
//! - [`listening`]: the microphone, barge-in, and the end of the conversation.
//! - [`playback`]: what is being said, and how much of it was heard.
//! - [`notifier`]: task updates.
//! - [`deadlines`]: the timers.

mod admission;
mod answering;
mod deadlines;
mod io;
mod listening;
mod notifier;
mod playback;
mod session;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use answering::ActiveTurn;
use base::clock::Timestamp;
pub use io::{
    ConversationParams, Effect, FinishedRequest, Input, OutputMode, ToolJob, TtsSource, TurnOrigin,
    TurnRequest, UpdateMessage, WakeAction,
};
use listening::{Ending, ListenState};
use notifier::TaskNotifier;
use playback::SpokenReply;
use protocol::VoiceState;
use session::SessionState;

use super::history::{Histories, Party};
use super::provider::StepId;

#[derive(Debug)]
pub struct Conversation {
    params: ConversationParams,
    now: Timestamp,
    histories: Histories,
    session: SessionState,
    /// The party whose history the session has. This is `None` while that is out of date.
    session_party: Option<Party>,
    waiting: VecDeque<TurnRequest>,
    active: Option<ActiveTurn>,
    /// This is `Some` while the microphone is open.
    listening: Option<ListenState>,
    reply: Option<SpokenReply>,
    ending: Option<Ending>,
    notifier: TaskNotifier,
    has_stopped: bool,
    last_step_id: StepId,
    effects: Vec<Effect>,
}

impl Conversation {
    pub fn new(params: ConversationParams, histories: Histories) -> Self {
        Self {
            params,
            now: Timestamp::default(),
            histories,
            session: SessionState::Closed,
            session_party: Some(Party::Owner),
            waiting: VecDeque::new(),
            active: None,
            listening: None,
            reply: None,
            ending: None,
            notifier: TaskNotifier::default(),
            has_stopped: false,
            last_step_id: StepId::default(),
            effects: Vec::new(),
        }
    }

    pub fn handle(&mut self, input: Input, now: Timestamp) -> Vec<Effect> {
        self.now = now;
        self.defer_idle_timeout();
        match input {
            Input::Asked(request) => self.on_request(request),
            Input::Steer { id, message } => self.on_steer(&id, message),
            Input::Cancel { id } => self.on_cancel(&id),
            Input::Pressed(wake) => self.on_press(wake),
            Input::Dismissed => self.dismiss(),
            Input::Announce(text) => self.announce(None, &text),
            Input::Forget(ids) => self.forget(&ids),
            Input::Expire(ids) => self.expire(&ids),
            Input::EndRequested => self.ending = Some(Ending::Requested),
            Input::MicrophoneFailed(failure) => self.fail_listening(&failure),
            Input::Provider(event) => self.on_provider_event(event),
            Input::WorkDone(step_id, result) => self.on_work_done(step_id, result),
            Input::Progress(step_id, event) => self.on_progress(step_id, event),
            Input::PlaybackPosition(position) => {
                self.reply.iter_mut().for_each(|reply| reply.position = position)
            }
            Input::PlaybackEnded => self.reply = None,
            Input::PlaybackFailed => self.on_playback_failure(),
            Input::UpdatesPending(pending) => self.notifier.pending = pending,
            Input::UpdatesResolved(update) => self.on_updates_resolved(update),
            Input::Tick => self.fire_due_timers(),
            Input::Stop => self.has_stopped = true,
        }
        self.advance();
        std::mem::take(&mut self.effects)
    }

    pub fn is_listening(&self) -> bool {
        self.listening.is_some()
    }

    pub fn voice_state(&self) -> VoiceState {
        if self.reply.as_ref().is_some_and(SpokenReply::has_begun) {
            VoiceState::Speaking
        } else if (self.active.is_some() || !self.waiting.is_empty()) && !self.user_is_speaking() {
            VoiceState::Thinking
        } else if self.is_listening() {
            VoiceState::Listening
        } else {
            VoiceState::Standby
        }
    }

    fn advance(&mut self) {
        if self.has_stopped {
            return self.cancel_everything();
        }
        self.give_session_its_history();
        self.admit();
        self.end_if_drained();
        self.poll_notifier();
        self.connect();
        self.start_due_activity();
        self.flush_reply();
    }

    fn cancel_everything(&mut self) {
        self.listening = None;
        self.close_session();
        self.cancel_active();
        self.stop_playback();
        self.cancel_waiting(|_| true);
    }

    fn next_step_id(&mut self) -> StepId {
        self.last_step_id.0 += 1;
        self.last_step_id
    }
}
