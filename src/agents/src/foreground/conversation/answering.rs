//! The one turn under way: giving it what comes back, and doing what it asks.

use std::time::Duration;

use base::clock::Timestamp;
use base::evidence::{Progress, Source};
use models::Message;
use protocol::{ChatEvent, ChatState, Outcome, Seconds};

use super::{Conversation, Effect, Origin, Recital, Request, Session, Voicing};
use crate::foreground::history::{source_of, without_pictures};
use crate::foreground::provider::{Command, Serial, Step};
use crate::foreground::turn::{self, Author, Turn, Work};
use crate::foreground::{hands, trouble};
use crate::tools::{Caller, Context};

/// Without it, a question that has no answer reads as part of the next.
const CALLED_OFF: &str = "(The user cancelled that request. It no longer holds.)";
const BROKEN_OFF: &str = "(That request failed before it was answered. What its calls did stays done.)";
const FIRST_CHIME: Duration = Duration::from_millis(1500);

#[derive(Debug)]
pub struct Active {
    pub request: Request,
    pub turn: Turn,
    pub job: Job,
    pub began: Timestamp,
    /// Lower ones are of earlier turns.
    first_serial: Serial,
    pub progressed: Timestamp,
    pub next_chime: Timestamp,
    /// Until the speaker fails.
    pub is_aloud: bool,
    /// Whether the provider has anything of this turn to cancel.
    pub has_stepped: bool,
}

#[derive(Debug, PartialEq)]
pub enum Job {
    None,
    /// These two wait for the user to finish speaking, and the first also for the session.
    StepDue {
        needs_screen: bool,
    },
    WorkDue(Work),
    /// With the provider.
    Step(Serial),
    /// With a tool, or OCR.
    Work(Serial),
}

impl Conversation {
    pub(super) fn begin(&mut self, request: Request) {
        let start = if request.origin == Origin::Button { Turn::read_out } else { Turn::begin };
        let started = start(request.message.clone());
        if started.1.iter().any(|effect| matches!(effect, turn::Effect::Ask { .. })) {
            self.effects.push(Effect::Guess(request.clone()));
        }
        self.begin_with(request, started);
    }

    pub(super) fn begin_with(&mut self, request: Request, (turn, effects): (Turn, Vec<turn::Effect>)) {
        self.farewell = None;
        self.effects.push(Effect::Start { id: request.id.clone() });
        self.active = Some(Active {
            turn,
            job: Job::None,
            began: self.now,
            first_serial: Serial(self.last_serial.0 + 1),
            progressed: self.now,
            next_chime: self.now + FIRST_CHIME,
            is_aloud: request.origin.is_answered_aloud(),
            has_stepped: false,
            request,
        });
        self.obey(effects);
    }

    pub(super) fn start_job(&mut self) {
        // The user may not have finished their question after all.
        if self.user_is_speaking() && self.is_answering_aloud() {
            return;
        }
        let serial = self.next_serial();
        let Some(active) = &mut self.active else { return };
        match std::mem::replace(&mut active.job, Job::None) {
            Job::StepDue { needs_screen } if self.session == Session::Open => {
                (active.job, active.has_stepped) = (Job::Step(serial), true);
                let step = Step {
                    serial,
                    request: active.request.id.clone(),
                    question: active.request.message.clone(),
                    transcript: active.turn.transcript().to_vec(),
                    needs_screen,
                    is_aloud: active.is_aloud,
                };
                self.tell(Command::Step(step));
            }
            Job::WorkDue(work) => {
                active.job = Job::Work(serial);
                let is_news = matches!(active.request.origin, Origin::News { .. });
                let context = Context {
                    caller: if is_news { Caller::Herald } else { Caller::Foreground },
                    source: match active.turn.has_unmarked_screen_text {
                        true => Source::Screen,
                        false => self
                            .history
                            .source()
                            .max(source_of(&active.request.message, active.turn.transcript())),
                    },
                    clearance: [&self.history.clearance(), &active.turn.clearance].into_iter().collect(),
                    delivery: active.request.delivery,
                    progress: Progress::default(),
                };
                self.effects.push(Effect::Work(hands::Job {
                    serial,
                    work,
                    question: active.turn.question().into(),
                    context,
                }));
            }
            job => active.job = job,
        }
    }

    pub(super) fn on_work_done(&mut self, serial: Serial, result: turn::Input) {
        if let Some(active) = self.active.as_mut().filter(|active| active.job == Job::Work(serial)) {
            active.job = Job::None;
            self.feed(result);
        }
    }

    pub(super) fn on_progress(&mut self, serial: Serial, event: ChatEvent) {
        // Work goes on beside other calls, and later stages are prepared while the model answers.
        if let Some(active) = self.active.as_ref().filter(|active| serial.0 >= active.first_serial.0) {
            self.emit(&active.request.id.clone(), event);
        }
    }

    pub(super) fn steer_active(&mut self, message: String) {
        self.interrupt_provider();
        self.feed(turn::Input::Steer(message));
        if self.is_answering_aloud() {
            self.silence();
        }
    }

    pub(super) fn cancel_active(&mut self) {
        self.feed(turn::Input::Cancel);
    }

    pub(super) fn feed(&mut self, input: turn::Input) {
        if let Some(active) = &mut self.active {
            let effects = active.turn.handle(input, self.now);
            self.obey(effects);
        }
    }

    pub(super) fn is_answering(&self, id: &str) -> bool {
        self.active.as_ref().is_some_and(|active| active.request.id == id)
    }

    pub(super) fn is_answering_aloud(&self) -> bool {
        self.active.as_ref().is_some_and(|active| active.is_aloud)
    }

    /// That of the active turn, if it is answered aloud.
    pub(super) fn own_recital(&mut self) -> Option<&mut Recital> {
        let id = self.active.as_ref().filter(|active| active.is_aloud)?.request.id.clone();
        if !self.recital.as_ref().is_some_and(|recital| recital.is_for(&id)) {
            self.silence();
        }
        Some(self.recital.get_or_insert_with(|| Recital::new(Some(id))))
    }

    pub(super) fn emit(&mut self, id: &str, event: ChatEvent) {
        self.effects.push(Effect::Emit { id: id.into(), event });
    }

    fn obey(&mut self, effects: Vec<turn::Effect>) {
        for effect in effects {
            let Some(active) = &mut self.active else { return };
            match effect {
                turn::Effect::Emit(event) => {
                    self.effects.push(Effect::Emit { id: active.request.id.clone(), event })
                }
                turn::Effect::Say { text, message, author } => self.say(&text, message, author),
                turn::Effect::CloseSequence => self.effects.push(Effect::CloseSequence),
                turn::Effect::Ask { needs_screen } => self.replace_job(Job::StepDue { needs_screen }),
                turn::Effect::Start(work) => self.replace_job(Job::WorkDue(work)),
                turn::Effect::Finish(outcome) => self.finish(outcome),
            }
        }
    }

    fn say(&mut self, text: &str, message: usize, author: Author) {
        let voiced_in = match self.active.as_ref().map(|active| &active.job) {
            Some(&Job::Step(step)) if author == Author::Model && self.rules.voicing == Voicing::Provider => {
                Some(step)
            }
            _ => None,
        };
        let Some(recital) = self.own_recital() else { return };
        match voiced_in {
            Some(step) => recital.caption(step, message, text),
            None => recital.write(message, text),
        }
    }

    fn replace_job(&mut self, job: Job) {
        let Some(active) = &mut self.active else { return };
        active.progressed = self.now;
        if matches!(std::mem::replace(&mut active.job, job), Job::Work(_)) {
            self.effects.push(Effect::StopWork);
        }
        self.recital.iter_mut().for_each(Recital::end_sentence);
    }

    fn finish(&mut self, outcome: Outcome) {
        self.replace_job(Job::None);
        if outcome.state != ChatState::Completed {
            self.interrupt_provider();
        }
        if let Some(failure) = &outcome.error
            && let Some(recital) = self.own_recital()
        {
            recital.remark(trouble::in_plain_words(failure));
        }
        let Some(active) = self.active.take() else { return };
        let (request_id, took) = (active.request.id.clone(), Seconds(self.now - active.began).to_string());
        match (outcome.state, &outcome.error) {
            (_, Some(error)) => tracing::info!(request_id, took, error = error.code, "response failed"),
            (ChatState::Cancelled, _) => tracing::info!(request_id, took, "response cancelled"),
            _ => tracing::info!(request_id, took, "response completed"),
        }

        let is_cancelled = outcome.state == ChatState::Cancelled;
        self.note_news_told(&request_id, outcome.state == ChatState::Completed);
        let remembered = self.to_remember(&active, outcome.state);
        self.conclude(active.request, outcome, remembered, active.turn.clearance);
        match self.recital.as_mut().filter(|recital| recital.is_for(&request_id)) {
            Some(_) if is_cancelled => self.silence(),
            Some(recital) => recital.complete(),
            None => {}
        }
    }

    /// A turn without an answer is left out, unless it was cut off in the room or has acted. A model
    /// that did not know of the task which it had created would create it again.
    fn to_remember(&self, active: &Active, state: ChatState) -> Option<Vec<Message>> {
        let is_news = matches!(active.request.origin, Origin::News { .. });
        let mut calls = active.turn.transcript().iter().flat_map(Message::calls);
        let has_acted = !is_news && calls.any(|call| self.rules.acting_tools.contains(&call.name.as_str()));
        let mark = match state {
            ChatState::Completed => None,
            ChatState::Cancelled if active.is_aloud && (is_news || self.user_is_speaking()) => None,
            ChatState::Cancelled if active.is_aloud || has_acted => Some(CALLED_OFF),
            ChatState::Failed if has_acted => Some(BROKEN_OFF),
            _ => return None,
        };
        let mut transcript = without_pictures(active.turn.transcript());
        transcript.extend(mark.map(|mark| Message::User(mark.into())));
        Some(transcript)
    }
}
