//! The handle to one run of a task, which the agent and its tools share.

use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use base::messages::Messages;
use base::privacy::Redactor;
use base::store::StoreError;
use base::store::provenance::ProvenanceTable;
use parking_lot::Mutex;
use protocol::TaskId;

use super::state::TaskTable;
use super::task::{Consent, Permission, Task, WaitReason};
use super::{Interruption, RunOutcome, Tasks};
use crate::hazard::Typing;
use crate::observer::Observer;

#[derive(Clone)]
pub struct TaskRun {
    pub id: TaskId,
    tasks: Tasks,
    state: Arc<Mutex<RunState>>,
    pub(crate) typing: Arc<Mutex<Typing>>,
    pub(crate) observer: Arc<Mutex<Observer>>,
}

struct RunState {
    /// The start of the run, moved later by the time for which the clock was stopped.
    began: Timestamp,
    stopped_since: Option<Timestamp>,
    pause: Option<WaitReason>,
    /// The result with which the task fails, and how many of its actions were refused so.
    refusal: Option<(String, u32)>,
}

impl std::fmt::Debug for TaskRun {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Run({})", self.id)
    }
}

impl TaskRun {
    pub(super) fn new(id: TaskId, tasks: Tasks) -> Self {
        let state = RunState { began: Timestamp::now(), stopped_since: None, pause: None, refusal: None };
        Self {
            id,
            tasks,
            state: Arc::new(Mutex::new(state)),
            typing: Arc::default(),
            observer: Arc::default(),
        }
    }

    /// Waits for a cancel or a steer. A steer is returned again until it is marked as applied.
    pub async fn interruption(&self) -> Interruption {
        if matches!(self.state.lock().refusal, Some((_, 2..))) {
            return Interruption::Cancel;
        }
        self.tasks.until(TaskTable::interruption).await
    }

    /// Records that the steer to `revision` is in the agent's stored context.
    pub fn mark_applied(&self, revision: u32) {
        self.tasks.change(|table| table.mark_applied(self.id, revision));
    }

    /// Returns the run's elapsed time, excluding waits in [`Self::with_clock_stopped`].
    pub fn worked_for(&self) -> Duration {
        let state = self.state.lock();
        state.stopped_since.unwrap_or_else(Timestamp::now) - state.began
    }

    /// Asks the agent to end this run once the current call has its result.
    pub fn pause(&self, pause: WaitReason) {
        self.state.lock().pause = Some(pause);
    }

    pub fn take_pause(&self) -> Option<WaitReason> {
        self.state.lock().pause.take()
    }

    /// Fails the task with `result`, whatever its model says. It may still look, and ends if it is refused again.
    pub fn refuse(&self, result: String) {
        let refusal = &mut self.state.lock().refusal;
        *refusal = Some((result, 1 + refusal.as_ref().map_or(0, |(_, count)| *count)));
    }

    pub fn messages(&self) -> Messages {
        self.tasks.messages()
    }

    fn goal(&self) -> String {
        self.tasks.table.borrow().get(self.id).map(|task| task.goal.clone()).unwrap_or_default()
    }

    /// Returns the goal, unless a model may have taken its words from the screen.
    pub async fn users_own_goal(&self) -> Result<Option<String>, StoreError> {
        let id = self.id.0;
        let provenance = self.tasks.store.transact(move |db| ProvenanceTable::Goal.load(db, id)).await?;
        Ok(provenance.has_no_source().then(|| self.goal()))
    }

    pub fn consent(&self) -> Consent {
        self.tasks.table.borrow().get(self.id).map_or(Consent::Withdrawn, |task| task.consent)
    }

    pub fn withdraw_consent(&self) {
        self.tasks.change(|table| table.withdraw_consent(self.id));
    }

    /// Asks for consent to send input, and returns on a yes. A no arrives as a cancel. Dropping the future
    /// withdraws the question. `first` continues the sentence "I would first ...".
    pub async fn ask_consent(&self, first: &str) {
        let goal = self.goal();
        let values = [("goal", goal.trim_end_matches('.').into()), ("action", first.into())];
        let question = self.messages().with("agent-ask-control", &values);
        self.ask(Permission::Control, question, |task| task.consent == Consent::Given).await;
    }

    /// Asks like [`Self::ask_consent`], but for one operation. The yes allows nothing else.
    pub async fn ask_once(&self, question: String) {
        self.ask(Permission::Once, question, |task| task.is_allowed_once).await;
    }

    async fn ask(&self, permission: Permission, question: String, is_allowed: fn(&Task) -> bool) {
        let _asking = QuestionGuard(self);
        self.tasks.change(|table| table.ask(self.id, permission, Redactor::text(&question)));
        let allowed = self.tasks.until(|table| table.get(self.id).filter(|task| is_allowed(task)).map(drop));
        self.with_clock_stopped(allowed).await;
    }

    /// Awaits `wait` outside the time budget. It must have its own timeout, and not be the model's doing.
    pub async fn with_clock_stopped<T>(&self, wait: impl Future<Output = T>) -> T {
        self.state.lock().stopped_since = Some(Timestamp::now());
        let _stopped = StoppedClockGuard(self);
        wait.await
    }

    pub async fn end(self, outcome: RunOutcome) {
        let outcome =
            self.state.lock().refusal.take().map_or(outcome, |(result, _)| RunOutcome::Failed(result));
        self.tasks.change(|table| table.end_run(self.id, outcome));
        self.tasks.flush_or_log().await;
    }
}

struct QuestionGuard<'a>(&'a TaskRun);

impl Drop for QuestionGuard<'_> {
    fn drop(&mut self) {
        self.0.tasks.change(|table| table.stop_asking(self.0.id));
    }
}

struct StoppedClockGuard<'a>(&'a TaskRun);

impl Drop for StoppedClockGuard<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.began = state.began + state.stopped_since.take().map_or(Duration::ZERO, Timestamp::elapsed);
    }
}
