//! The active turn: this feeds it the results of steps and tools, and applies its effects.

use std::time::Duration;

use base::clock::Timestamp;
use base::evidence::{Audience, ProgressReporter, Provenance};
use models::Message;
use protocol::{ChatEvent, ChatOutcome, ChatState, RequestId, Seconds};

use super::{Conversation, Effect, SessionState, SpokenReply, ToolJob, TtsSource, TurnOrigin, TurnRequest};
use crate::foreground::history::{History, without_images};
use crate::foreground::intent::refers_back;
use crate::foreground::provider::{ProviderCommand, StepId, StepRequest};
use crate::foreground::spoken_errors;
use crate::foreground::turn::{self, Author, Turn, TurnJob};
use crate::tools::CallContext;

/// Without this note, a question that has no answer reads as part of the next.
const CANCELLED_NOTE: &str = "(The user cancelled that request. It no longer holds.)";
const FAILED_NOTE: &str = "(That request failed before it was answered. What its calls did stays done.)";
const FIRST_CHIME_DELAY: Duration = Duration::from_millis(1500);

#[derive(Debug)]
pub struct ActiveTurn {
    pub request: TurnRequest,
    pub turn: Turn,
    pub activity: Activity,
    pub began: Timestamp,
    /// Lower step ids belong to earlier turns.
    first_step_id: StepId,
    pub last_progress: Timestamp,
    pub next_chime: Timestamp,
    /// The answer is spoken. This becomes false if playback fails.
    pub is_aloud: bool,
    /// The provider has something of this turn to cancel.
    pub has_stepped: bool,
}

impl ActiveTurn {
    /// The answer to "what does that mean?" comes from the last turn, even if it repeats no word of it. That
    /// does not hold for a turn that looks something up for itself.
    fn followed_up<'a>(&self, history: &'a History, acting_tools: &[&str]) -> Option<&'a Provenance> {
        let mut calls = self.turn.transcript().iter().flat_map(Message::calls);
        let has_looked = calls.any(|call| !acting_tools.contains(&call.name.as_str()));
        let is_update = matches!(self.request.origin, TurnOrigin::TaskUpdate { .. });
        history.last_provenance().filter(|_| !has_looked && !is_update && refers_back(&self.request.message))
    }
}

#[derive(Debug, PartialEq)]
pub enum Activity {
    Idle,
    /// A step waits for the session. Both a step and work wait for the user to finish speaking.
    StepDue {
        is_new_question: bool,
    },
    WorkDue(TurnJob),
    /// The provider is running a step.
    Step(StepId),
    /// A tool or OCR is running.
    Work(StepId),
}

impl Conversation {
    pub(super) fn begin(&mut self, request: TurnRequest) {
        let start = if request.origin == TurnOrigin::Button { Turn::read_out } else { Turn::begin };
        let (turn, effects) = start(request.message.clone(), self.params.messages.clone());
        if effects.iter().any(|effect| matches!(effect, turn::Effect::Ask { .. })) {
            self.effects.push(Effect::Prefetch(request.clone()));
        }
        self.begin_with(request, (turn, effects));
    }

    pub(super) fn begin_with(&mut self, request: TurnRequest, (turn, effects): (Turn, Vec<turn::Effect>)) {
        self.ending = None;
        self.effects.push(Effect::Start { id: request.id.clone() });
        self.active = Some(ActiveTurn {
            turn,
            activity: Activity::Idle,
            began: self.now,
            first_step_id: StepId(self.last_step_id.0 + 1),
            last_progress: self.now,
            next_chime: self.now + FIRST_CHIME_DELAY,
            is_aloud: request.origin.is_answered_aloud(),
            has_stepped: false,
            request,
        });
        self.apply_turn_effects(effects);
    }

    pub(super) fn start_due_activity(&mut self) {
        // The user may not have finished their question after all.
        if self.user_is_speaking() && self.is_answering_aloud() {
            return;
        }
        let step_id = self.next_step_id();
        let Some(active) = &mut self.active else { return };
        match std::mem::replace(&mut active.activity, Activity::Idle) {
            Activity::StepDue { is_new_question } if self.session == SessionState::Open => {
                active.activity = Activity::Step(step_id);
                active.has_stepped = true;
                let step = StepRequest {
                    step_id,
                    request: active.request.id.clone(),
                    question: active.request.message.clone(),
                    transcript: active.turn.transcript_with_reminders(),
                    new_question: is_new_question.then(|| active.turn.question().into()),
                    is_aloud: active.is_aloud,
                };
                self.send(ProviderCommand::Step(step));
            }
            Activity::WorkDue(work) => {
                active.activity = Activity::Work(step_id);
                let history = &self.histories[active.request.origin.party()];
                let read = [&active.request.provenance, &active.turn.provenance].into_iter();
                let current =
                    read.chain(active.followed_up(history, &self.params.acting_tools)).cloned().collect();
                let context = CallContext {
                    caller: active.request.origin.caller(),
                    sources: history.sources(current),
                    audience: Audience::Other,
                    delivery: active.turn.delivery(active.request.delivery),
                    progress: ProgressReporter::default(),
                    zone: active.request.standpoint.zone.clone(),
                };
                let (question, frame) = (active.turn.question().into(), active.request.standpoint.frame);
                self.effects.push(Effect::Work(ToolJob { step_id, work, question, frame, context }));
            }
            activity => active.activity = activity,
        }
    }

    pub(super) fn on_work_done(&mut self, step_id: StepId, result: turn::Input) {
        if let Some(active) = self.active.as_mut().filter(|active| active.activity == Activity::Work(step_id))
        {
            active.activity = Activity::Idle;
            self.feed_turn(result);
        }
    }

    pub(super) fn on_progress(&mut self, step_id: StepId, event: ChatEvent) {
        // Any step of this turn counts: calls overlap, and later stages are prepared while the model answers.
        if let Some(active) = self.active.as_ref().filter(|active| step_id.0 >= active.first_step_id.0) {
            self.emit(&active.request.id.clone(), event);
        }
    }

    pub(super) fn steer_active(&mut self, message: String) {
        self.interrupt_provider();
        self.feed_turn(turn::Input::Steer(message));
        if self.is_answering_aloud() {
            self.stop_playback();
        }
    }

    pub(super) fn cancel_active(&mut self) {
        self.feed_turn(turn::Input::Cancel);
    }

    pub(super) fn feed_turn(&mut self, input: turn::Input) {
        if let Some(active) = &mut self.active {
            let effects = active.turn.handle(input, self.now);
            self.apply_turn_effects(effects);
        }
    }

    pub(super) fn is_answering(&self, id: &RequestId) -> bool {
        self.active.as_ref().is_some_and(|active| active.request.id == *id)
    }

    pub(super) fn is_answering_aloud(&self) -> bool {
        self.active.as_ref().is_some_and(|active| active.is_aloud)
    }

    /// Returns the active turn's spoken reply, if the turn is answered aloud. Any other reply is stopped.
    pub(super) fn active_reply(&mut self) -> Option<&mut SpokenReply> {
        let id = self.active.as_ref().filter(|active| active.is_aloud)?.request.id.clone();
        if !self.reply.as_ref().is_some_and(|reply| reply.is_for(&id)) {
            self.stop_playback();
        }
        Some(self.reply.get_or_insert_with(|| SpokenReply::new(Some(id))))
    }

    pub(super) fn emit(&mut self, id: &RequestId, event: ChatEvent) {
        self.effects.push(Effect::Emit { id: id.clone(), event });
    }

    fn apply_turn_effects(&mut self, effects: Vec<turn::Effect>) {
        for effect in effects {
            let Some(active) = &mut self.active else { return };
            match effect {
                turn::Effect::Emit(event) => {
                    self.effects.push(Effect::Emit { id: active.request.id.clone(), event })
                }
                turn::Effect::KeepPrivate => {
                    self.effects.push(Effect::KeepPrivate(active.request.id.clone()));
                    self.active_reply().into_iter().for_each(SpokenReply::keep_private);
                }
                turn::Effect::Say { text, message, author } => self.say(&text, message, author),
                turn::Effect::CloseSequence => self.effects.push(Effect::CloseSequence),
                turn::Effect::Ask { is_new_question } => {
                    self.set_activity(Activity::StepDue { is_new_question })
                }
                turn::Effect::Start(work) => self.set_activity(Activity::WorkDue(work)),
                turn::Effect::Finish(outcome) => self.finish(outcome),
            }
        }
    }

    fn say(&mut self, text: &str, message: usize, author: Author) {
        let is_provider_voice = author == Author::Model && self.params.tts_source == TtsSource::Provider;
        let provider_step = match self.active.as_ref().map(|active| &active.activity) {
            Some(&Activity::Step(step)) if is_provider_voice => Some(step),
            _ => None,
        };
        let Some(reply) = self.active_reply() else { return };
        match provider_step {
            Some(step) => reply.push_caption(step, message, text),
            None => reply.push_text(message, text),
        }
    }

    fn set_activity(&mut self, activity: Activity) {
        let Some(active) = &mut self.active else { return };
        active.last_progress = self.now;
        if matches!(std::mem::replace(&mut active.activity, activity), Activity::Work(_)) {
            self.effects.push(Effect::StopWork);
        }
        self.reply.iter_mut().for_each(SpokenReply::end_sentence);
    }

    fn finish(&mut self, outcome: ChatOutcome) {
        self.set_activity(Activity::Idle);
        if outcome.state != ChatState::Completed {
            self.interrupt_provider();
        }
        if let Some(remark) =
            outcome.error.as_ref().map(|it| spoken_errors::for_speech(it, &self.params.messages))
            && let Some(reply) = self.active_reply()
        {
            reply.push_remark(&remark);
        }
        let Some(active) = self.active.take() else { return };
        let id = active.request.id.clone();
        let request_id = id.as_str();
        let took = Seconds(self.now - active.began).to_string();
        match (outcome.state, &outcome.error) {
            (_, Some(error)) => tracing::info!(request_id, took, error = error.code, "response failed"),
            (ChatState::Cancelled, _) => tracing::info!(request_id, took, "response cancelled"),
            _ => tracing::info!(request_id, took, "response completed"),
        }

        let is_cancelled = outcome.state == ChatState::Cancelled;
        self.set_delivery_complete(&id, outcome.state == ChatState::Completed);
        let remembered = self.transcript_for_history(&active, outcome.state);
        let followed =
            active.followed_up(&self.histories[active.request.origin.party()], &self.params.acting_tools);
        let mut provenance = active.turn.provenance;
        followed
            .filter(|_| !active.turn.has_own_evidence)
            .into_iter()
            .for_each(|it| provenance.inherit(it.clone()));
        self.finish_request(active.request, outcome, remembered, provenance);
        match self.reply.as_mut().filter(|reply| reply.is_for(&id)) {
            Some(_) if is_cancelled => self.stop_playback(),
            Some(reply) => reply.complete(),
            None => {}
        }
    }

    /// A turn without an answer is left out of the history, unless it was cancelled while aloud or has acted.
    /// A model that did not know of the task which it had created would create it again. No model may read a
    /// private answer.
    fn transcript_for_history(&self, active: &ActiveTurn, state: ChatState) -> Option<Vec<Message>> {
        let is_update = matches!(active.request.origin, TurnOrigin::TaskUpdate { .. });
        let mut calls = active.turn.transcript().iter().flat_map(Message::calls);
        let has_acted = active.request.origin.is_owner()
            && calls.any(|call| self.params.acting_tools.contains(&call.name.as_str()));
        let note = match state {
            _ if active.turn.is_private => return None,
            ChatState::Completed => None,
            ChatState::Cancelled if active.is_aloud && (is_update || self.user_is_speaking()) => None,
            ChatState::Cancelled if active.is_aloud || has_acted => Some(CANCELLED_NOTE),
            ChatState::Failed if has_acted => Some(FAILED_NOTE),
            _ => return None,
        };
        let mut transcript = without_images(active.turn.transcript());
        transcript.extend(note.map(|note| Message::User(note.into())));
        Some(transcript)
    }
}
