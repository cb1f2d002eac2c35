//! Delivers task updates to the user, only when nothing else is going on and never in a loop.

use protocol::RequestId;

use super::{
    Conversation, Effect, OutputMode, SessionState, SpokenReply, TtsSource, TurnOrigin, TurnRequest,
    UpdateMessage,
};
use crate::foreground::turn::Turn;
use crate::tasks::UpdatesPending;

#[derive(Debug, Default)]
pub struct TaskNotifier {
    pub pending: Option<UpdatesPending>,
    pub phase: NotifierPhase,
    /// The latest batch for which a delivery was tried.
    last_tried_batch: u64,
    /// The user is present, and no delivery has failed since their last activity.
    pub may_notify: bool,
    /// The last update could not be spoken, so the next try is text only.
    playback_failed: bool,
    /// An update counts as delivered if this many of its sentences were heard before a barge-in.
    min_heard_sentences: usize,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub enum NotifierPhase {
    #[default]
    Idle,
    Claimed,
    /// The updates are claimed, but no session could be opened. The box will say the fallback text.
    Offline,
    Resolving {
        has_model: bool,
    },
    Delivering {
        request: RequestId,
        is_complete: bool,
    },
}

impl Conversation {
    pub fn pending_updates(&self) -> Option<UpdatesPending> {
        self.notifier.pending
    }

    pub(super) fn poll_notifier(&mut self) {
        if let NotifierPhase::Delivering { request, is_complete } = &self.notifier.phase
            && !self.is_in_flight(request)
            && !self.is_speaking_update()
        {
            self.end_delivery(*is_complete);
        }
        let is_busy = self.active.is_some() || !self.waiting.is_empty() || self.reply.is_some();
        if is_busy || self.ending.is_some() || self.user_is_speaking() {
            return;
        }
        let TaskNotifier { pending, phase, last_tried_batch, may_notify, .. } = &mut self.notifier;
        *may_notify &= pending.is_some() || self.listening.is_some();
        let is_due = |pending: &mut UpdatesPending| {
            *phase == NotifierPhase::Idle
                && pending.due <= self.now
                && (*may_notify || pending.batch > *last_tried_batch)
        };
        if let Some(UpdatesPending { batch, .. }) = pending.take_if(is_due) {
            *phase = NotifierPhase::Claimed;
            *last_tried_batch = batch;
            *may_notify = false;
            self.effects.push(Effect::ClaimUpdates);
        }
        if *phase == NotifierPhase::Offline
            || *phase == NotifierPhase::Claimed && self.session == SessionState::Open
        {
            *phase = NotifierPhase::Resolving { has_model: *phase == NotifierPhase::Claimed };
            self.effects.push(Effect::ResolveUpdates);
        }
    }

    pub(super) fn on_updates_resolved(&mut self, update: Option<UpdateMessage>) {
        let NotifierPhase::Resolving { has_model } = self.notifier.phase else { return };
        let Some(UpdateMessage { id, message, fallback, provenance, is_verbatim, mode }) = update else {
            self.notifier.phase = NotifierPhase::Idle;
            self.notifier.may_notify = true;
            return;
        };
        self.notifier.phase = NotifierPhase::Delivering { request: id.clone(), is_complete: false };
        self.notifier.min_heard_sentences = is_verbatim.into();
        let mode = if std::mem::take(&mut self.notifier.playback_failed) { OutputMode::Text } else { mode };
        if mode == OutputMode::Duplex && has_model {
            self.start_listening();
        }
        let origin = TurnOrigin::TaskUpdate { is_aloud: mode != OutputMode::Text };
        let request = TurnRequest {
            id,
            message: message.clone(),
            delivery: self.params.delivery,
            origin,
            provenance,
            standpoint: Default::default(),
        };
        self.effects.push(Effect::Register(request.clone()));
        let messages = self.params.messages.clone();
        if has_model && !is_verbatim {
            return self.begin_with(request, Turn::announce(message, fallback, messages));
        }
        self.begin_with(request, Turn::verbatim(message, &fallback, messages));
        // A hosted model learns what the firmware said only from a new session's history.
        if self.params.tts_source == TtsSource::Provider {
            self.close_session();
        }
    }

    /// A barge-in counts an update as delivered, unless none of it, or too little of a question, was heard.
    pub(super) fn note_barge_in(&mut self) {
        if self.is_speaking_update()
            && self.reply.as_ref().is_some_and(|SpokenReply { position, .. }| {
                !position.heard.is_zero() && position.segment >= self.notifier.min_heard_sentences
            })
        {
            self.end_delivery(true);
        }
        self.notifier.may_notify = true;
    }

    pub(super) fn on_update_playback_failure(&mut self) {
        if self.is_speaking_update() {
            self.notifier.playback_failed = true;
            self.end_delivery(false);
        }
    }

    pub(super) fn set_delivery_complete(&mut self, id: &RequestId, in_full: bool) {
        if let NotifierPhase::Delivering { request, is_complete } = &mut self.notifier.phase
            && request == id
        {
            *is_complete = in_full;
        }
    }

    fn is_speaking_update(&self) -> bool {
        let NotifierPhase::Delivering { request, .. } = &self.notifier.phase else { return false };
        self.reply.as_ref().is_some_and(|reply| reply.is_for(request))
    }

    fn end_delivery(&mut self, is_delivered: bool) {
        self.notifier.phase = NotifierPhase::Idle;
        self.notifier.may_notify |= is_delivered;
        self.effects.push(if is_delivered { Effect::UpdatesDelivered } else { Effect::ReleaseUpdates });
    }
}
