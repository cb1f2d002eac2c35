//! The session with the provider, which is opened on demand and reopened after it has closed.

use base::clock::Timestamp;
use protocol::{ErrorInfo, RequestId};

use super::answering::Activity;
use super::notifier::NotifierPhase;
use super::{Conversation, Effect, TtsSource, TurnOrigin};
use crate::foreground::history::Party;
use crate::foreground::provider::{ProviderCommand, ProviderEvent, StepId, StepOutput};
use crate::foreground::turn::{self, ModelFailure};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SessionState {
    Closed,
    Connecting {
        since: Timestamp,
    },
    Open,
    /// The session is open, but no request can begin until this request's cancel is acknowledged.
    Cancelling {
        request: RequestId,
        since: Timestamp,
    },
}

impl Conversation {
    pub(super) fn connect(&mut self) {
        let is_wanted = self.is_listening()
            || self.notifier.phase == NotifierPhase::Claimed
            || match &self.active {
                Some(active) => matches!(active.activity, Activity::StepDue { .. }),
                None => self.waiting.front().is_some_and(|next| next.origin != TurnOrigin::Button),
            };
        if is_wanted && self.session == SessionState::Closed {
            self.session = SessionState::Connecting { since: self.now };
            self.session_party = Some(self.party());
            self.effects.push(Effect::Connect(self.histories[self.party()].clone()));
            if self.is_listening() {
                self.send(ProviderCommand::Listen);
            }
        }
    }

    /// Returns the party whose turn is under way, or comes next.
    pub(super) fn party(&self) -> Party {
        let next = self.waiting.front().filter(|_| !self.is_session_hearing_owner());
        let request = self.active.as_ref().map(|active| &active.request).or(next);
        request.map_or(Party::Owner, |request| request.origin.party())
    }

    /// A hosted session keeps what the microphone hears, so it can serve nobody else meanwhile.
    pub(super) fn is_session_hearing_owner(&self) -> bool {
        self.params.tts_source == TtsSource::Provider && self.is_listening()
    }

    pub(super) fn give_session_its_history(&mut self) {
        if self.is_session_hearing_owner() && self.party() == Party::ChatToken {
            self.cancel_active();
        }
        let party = self.party();
        match (self.session_party, self.params.tts_source) {
            (Some(same), _) if same == party => return,
            (_, TtsSource::Local) => self.send(ProviderCommand::SetHistory(self.histories[party].clone())),
            (None, TtsSource::Provider) if self.active.is_some() => return,
            // A hosted model has its own copy of the history, for as long as its session lasts.
            (_, TtsSource::Provider) => self.close_session(),
        }
        self.session_party = Some(party);
    }

    /// Passes on a change that a hosted session has seen for itself.
    pub(super) fn send_history(&mut self) {
        if let Some(party) = self.session_party {
            self.send(ProviderCommand::SetHistory(self.histories[party].clone()));
        }
    }

    pub(super) fn close_session(&mut self) {
        if std::mem::replace(&mut self.session, SessionState::Closed) != SessionState::Closed {
            tracing::info!("session released");
            self.effects.push(Effect::Disconnect);
            self.on_user_speech_end();
        }
    }

    /// Drops the command if the session is closed. A new one gets the history and microphone state anyway.
    pub(super) fn send(&mut self, command: ProviderCommand) {
        if self.session != SessionState::Closed {
            self.effects.push(Effect::Send(command));
        }
    }

    /// Stops whatever the provider is doing for the active request.
    pub(super) fn interrupt_provider(&mut self) {
        if let Some(active) = self.active.as_ref().filter(|active| active.has_stepped)
            && self.session == SessionState::Open
        {
            self.session = SessionState::Cancelling { request: active.request.id.clone(), since: self.now };
            self.send(ProviderCommand::Cancel);
        }
    }

    pub(super) fn on_provider_event(&mut self, event: ProviderEvent) {
        match (&self.session, event) {
            (SessionState::Connecting { .. }, ProviderEvent::Ready) => self.session = SessionState::Open,
            (SessionState::Cancelling { request, .. }, ProviderEvent::Cancelled) => {
                tracing::info!(request_id = request.as_str(), "response cancellation acknowledged");
                self.session = SessionState::Open;
            }
            (SessionState::Closed, _) | (_, ProviderEvent::Ready | ProviderEvent::Cancelled) => {}
            (_, ProviderEvent::Closed(failure)) => self.on_session_lost(failure),
            (_, ProviderEvent::SpeechStarted) => self.on_user_speech_start(),
            (_, ProviderEvent::NoSpeech) => self.on_user_speech_end(),
            (_, ProviderEvent::SttFailed(failure)) => self.fail_listening(&failure),
            (_, ProviderEvent::Utterance { id, text }) => self.on_utterance(id, text),
            (_, ProviderEvent::Transcribed { id, text }) => self.update_question(id, text),
            (_, ProviderEvent::Step(step_id, output)) => self.on_output(step_id, output),
            (_, ProviderEvent::CallsWithdrawn(calls)) => self.feed_turn(turn::Input::CallsWithdrawn(calls)),
            (SessionState::Open, ProviderEvent::Interrupted)
                if self.active.as_ref().is_some_and(|it| it.has_stepped) =>
            {
                self.cancel_active();
            }
            (_, ProviderEvent::Interrupted) => {}
        }
    }

    /// Each failure to connect uses up a request, or ends the listening, so retries are bounded.
    pub(super) fn on_session_lost(&mut self, failure: ErrorInfo) {
        tracing::warn!(code = failure.code, "session lost: {}", failure.message);
        let never_opened = matches!(self.session, SessionState::Connecting { .. });
        self.close_session();
        if never_opened && self.notifier.phase == NotifierPhase::Claimed {
            self.notifier.phase = NotifierPhase::Offline;
        }
        if never_opened
            && self.active.is_none()
            && let Some(request) = self.waiting.pop_front()
        {
            self.begin(request);
        }
        let turn_fails = self.active.as_ref().is_some_and(|active| match active.activity {
            Activity::Step(_) => true,
            Activity::StepDue { .. } => never_opened,
            _ => false,
        });
        let turn_speaks_error = turn_fails && self.is_answering_aloud();
        if turn_fails {
            self.feed_turn(turn::Input::ModelFailed(ModelFailure::Failed(failure.clone())));
        }
        if self.listening.as_mut().is_some_and(|listening| never_opened || listening.count_drop()) {
            if turn_speaks_error { self.stop_listening() } else { self.fail_listening(&failure) }
        }
    }

    fn on_output(&mut self, step_id: StepId, output: StepOutput) {
        let Some(active) = self.active.as_mut().filter(|active| active.activity == Activity::Step(step_id))
        else {
            return;
        };
        match output {
            StepOutput::Grounded(evidence) => self.feed_turn(turn::Input::Grounded(evidence)),
            StepOutput::Text(text) if text.is_empty() => {}
            StepOutput::Text(text) => {
                active.last_progress = self.now;
                self.feed_turn(turn::Input::Text(text));
            }
            StepOutput::Audio(samples) => {
                active.last_progress = self.now;
                let message = active.turn.transcript().len();
                let is_undecided = active.turn.is_undecided();
                if let Some(reply) = self.active_reply() {
                    reply.push_audio(step_id, message, samples);
                    if !is_undecided {
                        reply.release(step_id);
                    }
                }
            }
            StepOutput::Replied(reply) => self.feed_turn(turn::Input::Replied(reply)),
            StepOutput::NoTools => self.feed_turn(turn::Input::ModelHasNoTools),
            StepOutput::Failed(failure) => self.feed_turn(turn::Input::ModelFailed(failure)),
        }
    }
}
