//! The queue of waiting requests, and the conditions on which the next one begins.

use base::evidence::Provenance;
use models::Message;
use protocol::{ChatEvent, ChatOutcome, ChatState, RequestId, Seconds};

use super::answering::Activity;
use super::{Conversation, Effect, FinishedRequest, SessionState, TurnOrigin, TurnRequest};
use crate::foreground::history::{Exchange, Party};

/// Each field is a reason why a request cannot begin. The field names appear in the log.
#[derive(Debug, Default, PartialEq, Eq)]
struct AdmissionGuards {
    response_active: bool,
    cancel_unacknowledged: bool,
    not_connected: bool,
    user_speaking: bool,
    box_speaking: bool,
    session_hearing_owner: bool,
}

impl Conversation {
    pub(super) fn on_request(&mut self, request: TurnRequest) {
        self.notifier.may_notify |= request.origin.is_owner();
        self.abandon_ending();
        self.log_admission(&request);
        self.waiting.push_back(request);
    }

    /// Queues a request from the user at the box, ahead of those from the network.
    pub(super) fn enqueue_local(&mut self, id: RequestId, message: String, origin: TurnOrigin) {
        let request = TurnRequest {
            id,
            message,
            delivery: self.params.delivery,
            origin,
            provenance: Provenance::TRUSTED,
            standpoint: Default::default(),
        };
        self.log_admission(&request);
        self.effects.push(Effect::Register(request.clone()));
        if origin == TurnOrigin::Spoken && !request.message.is_empty() {
            self.emit(&request.id, ChatEvent::Heard { text: request.message.clone() });
        }
        self.waiting.push_front(request);
    }

    pub(super) fn admit(&mut self) {
        if self.waiting.front().is_some_and(|next| self.guards(next) == AdmissionGuards::default())
            && let Some(request) = self.waiting.pop_front()
        {
            self.begin(request);
        }
    }

    pub(super) fn on_steer(&mut self, id: &RequestId, message: String) {
        if let Some(request) = self.waiting.iter_mut().find(|request| request.id == *id) {
            request.message = format!("{}\n\n{message}", request.message);
            self.effects.push(Effect::UpdateQuestion { id: id.clone(), question: request.message.clone() });
        } else if self.is_answering(id) {
            self.effects.push(Effect::StoreSteer { id: id.clone(), message: message.clone() });
            self.steer_active(message);
        }
    }

    pub(super) fn on_cancel(&mut self, id: &RequestId) {
        self.cancel_waiting(|request| request.id == *id);
        if self.is_answering(id) {
            self.cancel_active();
        } else if self.reply.as_ref().is_some_and(|reply| reply.is_for(id)) {
            self.stop_playback();
        }
    }

    pub(super) fn cancel_waiting(&mut self, should_cancel: impl Fn(&TurnRequest) -> bool) {
        let (cancelled, kept): (Vec<_>, Vec<_>) = self.waiting.drain(..).partition(should_cancel);
        self.waiting = kept.into();
        for request in cancelled {
            // A spoken request may be the first half of what the user is saying now, so it is remembered.
            let remembered = (request.origin == TurnOrigin::Spoken && self.user_is_speaking()).then(Vec::new);
            let outcome = ChatOutcome { state: ChatState::Cancelled, ..ChatOutcome::default() };
            self.finish_request(request, outcome, remembered, Provenance::TRUSTED);
        }
    }

    pub(super) fn finish_request(
        &mut self,
        request: TurnRequest,
        outcome: ChatOutcome,
        remembered: Option<Vec<Message>>,
        mut provenance: Provenance,
    ) {
        let said = remembered.iter().flatten().filter(|it| matches!(it, Message::Assistant { .. }));
        let said = Vec::from_iter(said.map(Message::words).chain([outcome.response.clone()]));
        let history = &mut self.histories[request.origin.party()];
        provenance.inherit(history.sources(Provenance::TRUSTED).repeated_by(&said.join("\n")));
        provenance.merge(request.provenance);
        if let Some(transcript) = remembered.clone() {
            let exchange = Exchange::new(request.id.clone(), request.message, transcript, provenance.clone());
            history.push(exchange);
            self.send_history();
        }
        let finished = FinishedRequest { id: request.id, outcome, remembered, provenance };
        self.effects.push(Effect::Finish(finished));
    }

    pub(super) fn forget(&mut self, ids: &[RequestId]) {
        ids.iter().for_each(|id| self.on_cancel(id));
        self.histories.iter_mut().for_each(|history| history.forget(ids));
        self.session_party = None;
    }

    pub(super) fn expire(&mut self, ids: &[RequestId]) {
        if ids.iter().any(|id| self.histories.find(id).is_some()) {
            self.histories.iter_mut().for_each(|history| history.expire_results(ids));
            self.session_party = None;
        }
    }

    pub(super) fn update_question(&mut self, id: RequestId, question: String) {
        if let Some(active) = self.active.as_mut().filter(|active| active.request.id == id) {
            active.turn.update_question(&active.request.message, &question);
        }
        let mut requests =
            self.waiting.iter_mut().chain(self.active.as_mut().map(|active| &mut active.request));
        let known = requests.find(|request| request.id == id).map(|request| &mut request.message);
        if let Some(known) = known.or_else(|| self.histories.find(&id).map(|exchange| &mut exchange.question))
        {
            known.clone_from(&question);
            self.emit(&id, ChatEvent::Heard { text: question.clone() });
            self.effects.push(Effect::UpdateQuestion { id, question });
        }
    }

    /// Returns whether the request is waiting or being answered, so that a steer would still reach it.
    pub fn is_in_flight(&self, id: &RequestId) -> bool {
        self.is_answering(id) || self.waiting.iter().any(|request| request.id == *id)
    }

    fn guards(&self, request: &TurnRequest) -> AdmissionGuards {
        let is_disconnected = matches!(self.session, SessionState::Closed | SessionState::Connecting { .. });
        AdmissionGuards {
            response_active: self.active.is_some(),
            cancel_unacknowledged: matches!(self.session, SessionState::Cancelling { .. }),
            not_connected: is_disconnected && request.origin != TurnOrigin::Button,
            user_speaking: self.user_is_speaking(),
            box_speaking: self.reply.is_some() && request.origin.is_answered_aloud(),
            session_hearing_owner: self.is_session_hearing_owner() && request.origin.party() != Party::Owner,
        }
    }

    fn log_admission(&self, request: &TurnRequest) {
        let (active_id, since) = match (&self.active, &self.session) {
            (Some(active), _) => Some((active.request.id.as_str(), active.began)),
            (None, SessionState::Cancelling { request, since }) => Some((request.as_str(), *since)),
            _ => None,
        }
        .unzip();
        let response = self.active.as_ref().and_then(|active| match active.activity {
            Activity::Step(step_id) => Some(step_id.0),
            _ => None,
        });
        let guards = self.guards(request);
        tracing::info!(
            request_id = request.id.as_str(),
            active_request_id = active_id,
            response_id = response,
            occupied_for = since.map(|since| Seconds(self.now - since).to_string()),
            waiting = self.waiting.len(),
            guards.response_active,
            guards.cancel_unacknowledged,
            guards.not_connected,
            guards.user_speaking,
            guards.box_speaking,
            guards.session_hearing_owner,
            "chat admission"
        );
    }
}
