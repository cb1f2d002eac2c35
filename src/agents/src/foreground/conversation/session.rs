//! The connection to the provider. It is made when it is needed, and again after it has closed.

use base::clock::Timestamp;
use protocol::Failure;

use super::answering::Job;
use super::{Conversation, Effect, Origin, herald};
use crate::foreground::provider::{Command, Output, Report, Serial};
use crate::foreground::turn::{self, ModelFailure};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Session {
    Closed,
    Connecting {
        since: Timestamp,
    },
    Open,
    /// Open, but this request's response holds the floor until its cancel is acknowledged.
    Cancelling {
        request: String,
        since: Timestamp,
    },
}

impl Conversation {
    pub(super) fn connect(&mut self) {
        let is_wanted = self.is_listening()
            || self.herald.phase == herald::Phase::Claimed
            || match &self.active {
                Some(active) => matches!(active.job, Job::StepDue { .. }),
                None => self.waiting.front().is_some_and(|next| next.origin != Origin::Button),
            };
        if is_wanted && self.session == Session::Closed {
            self.session = Session::Connecting { since: self.now };
            self.effects.push(Effect::Connect(self.history.clone()));
            if self.is_listening() {
                self.tell(Command::Listen);
            }
        }
    }

    pub(super) fn close_session(&mut self) {
        if std::mem::replace(&mut self.session, Session::Closed) != Session::Closed {
            tracing::info!("session released");
            self.effects.push(Effect::Disconnect);
            self.on_speech_over();
        }
    }

    /// A session that is closed gets the history and the microphone's state when it is made.
    pub(super) fn tell(&mut self, command: Command) {
        if self.session != Session::Closed {
            self.effects.push(Effect::Tell(command));
        }
    }

    /// Stops whatever the provider is doing for the active request.
    pub(super) fn interrupt_provider(&mut self) {
        if let Some(active) = self.active.as_ref().filter(|active| active.has_stepped)
            && self.session == Session::Open
        {
            self.session = Session::Cancelling { request: active.request.id.clone(), since: self.now };
            self.tell(Command::Cancel);
        }
    }

    pub(super) fn on_report(&mut self, report: Report) {
        match (&self.session, report) {
            (Session::Connecting { .. }, Report::Ready) => self.session = Session::Open,
            (Session::Cancelling { request, .. }, Report::Cancelled) => {
                tracing::info!(request_id = request, "response cancellation acknowledged");
                self.session = Session::Open;
            }
            (Session::Closed, _) | (_, Report::Ready | Report::Cancelled) => {}
            (_, Report::Closed(failure)) => self.on_session_lost(failure),
            (_, Report::SpeechBegan) => self.on_speech_began(),
            (_, Report::NoWords) => self.on_speech_over(),
            (_, Report::Deaf(failure)) => self.give_up_listening(&failure),
            (_, Report::Utterance { id, text }) => self.on_utterance(id, text),
            (_, Report::Transcribed { id, text }) => self.reword(id, text),
            (_, Report::Step(serial, output)) => self.on_output(serial, output),
            (_, Report::Withdrawn(calls)) => self.feed(turn::Input::Withdrawn(calls)),
            (Session::Open, Report::Interrupted) if self.active.as_ref().is_some_and(|it| it.has_stepped) => {
                self.cancel_active();
            }
            (_, Report::Interrupted) => {}
        }
    }

    /// Each failure to connect uses up a request, or ends the listening, so retries are bounded.
    pub(super) fn on_session_lost(&mut self, failure: Failure) {
        tracing::warn!(code = failure.code, "session lost: {}", failure.message);
        let never_opened = matches!(self.session, Session::Connecting { .. });
        self.close_session();
        if never_opened && self.herald.phase == herald::Phase::Claimed {
            self.herald.phase = herald::Phase::Offline;
        }
        if never_opened
            && self.active.is_none()
            && let Some(request) = self.waiting.pop_front()
        {
            self.begin(request);
        }
        let depends_on_it = self.active.as_ref().is_some_and(|active| match active.job {
            Job::Step(_) => true,
            Job::StepDue { .. } => never_opened,
            _ => false,
        });
        let speaks_for_itself = depends_on_it && self.is_answering_aloud();
        if depends_on_it {
            self.feed(turn::Input::ModelFailed(ModelFailure::Failed(failure.clone())));
        }
        if self.attention.as_mut().is_some_and(|attention| never_opened || attention.is_worn_out_by_drop()) {
            if speaks_for_itself { self.stop_listening() } else { self.give_up_listening(&failure) }
        }
    }

    fn on_output(&mut self, serial: Serial, output: Output) {
        let Some(active) = self.active.as_mut().filter(|active| active.job == Job::Step(serial)) else {
            return;
        };
        match output {
            Output::Grounded(clearance) => self.feed(turn::Input::Grounded(clearance)),
            Output::Text(text) if text.is_empty() => {}
            Output::Text(text) => {
                active.progressed = self.now;
                self.feed(turn::Input::Text(text));
            }
            Output::Sound(sound) => {
                active.progressed = self.now;
                let (message, is_undecided) = (active.turn.transcript().len(), active.turn.is_undecided());
                if let Some(recital) = self.own_recital() {
                    recital.record(serial, message, sound);
                    if !is_undecided {
                        recital.release(serial);
                    }
                }
            }
            Output::Replied(reply) => self.feed(turn::Input::Replied(reply)),
            Output::NoTools => self.feed(turn::Input::ModelHasNoTools),
            Output::Failed(failure) => self.feed(turn::Input::ModelFailed(failure)),
        }
    }
}
