//! One spell of work on a task, as the agent and its tools hold it.

use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use parking_lot::Mutex;
use protocol::TaskId;

use super::state::TaskTable;
use super::task::{Consent, Permission, Task, WaitReason};
use super::{Interruption, RunOutcome, Tasks};

#[derive(Clone)]
pub struct TaskRun {
    pub id: TaskId,
    tasks: Tasks,
    state: Arc<Mutex<RunState>>,
}

struct RunState {
    /// Moved on by the time spent off the clock.
    began: Timestamp,
    stopped_since: Option<Timestamp>,
    pause: Option<WaitReason>,
}

impl std::fmt::Debug for TaskRun {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Run({})", self.id)
    }
}

impl TaskRun {
    pub(super) fn new(id: TaskId, tasks: Tasks) -> Self {
        let state = RunState { began: Timestamp::now(), stopped_since: None, pause: None };
        Self { id, tasks, state: Arc::new(Mutex::new(state)) }
    }

    /// Comes again and again, until a steer has been applied.
    pub async fn interruption(&self) -> Interruption {
        self.tasks.until(TaskTable::interruption).await
    }

    /// The steer to this revision is in the agent's stored context.
    pub fn mark_applied(&self, revision: u32) {
        self.tasks.change(|table| table.mark_applied(self.id, revision));
    }

    /// Without the time spent [off the clock](Self::off_the_clock).
    pub fn worked_for(&self) -> Duration {
        let state = self.state.lock();
        state.stopped_since.unwrap_or_else(Timestamp::now) - state.began
    }

    /// Asks the agent to end this run once the present call has its result.
    pub fn pause(&self, pause: WaitReason) {
        self.state.lock().pause = Some(pause);
    }

    pub fn take_pause(&self) -> Option<WaitReason> {
        self.state.lock().pause.take()
    }

    pub fn consent(&self) -> Consent {
        self.tasks.table.borrow().get(self.id).map_or(Consent::Withdrawn, |task| task.consent)
    }

    pub fn withdraw_consent(&self) {
        self.tasks.change(|table| table.withdraw_consent(self.id));
    }

    /// Returns when the user has said yes. A no comes as a cancel. Dropping it withdraws the question.
    /// `first` continues "I would first ...".
    pub async fn ask_consent(&self, first: &str) {
        let goal = self.tasks.table.borrow().get(self.id).map(|task| task.goal.clone()).unwrap_or_default();
        let question = format!(
            "May I use the keyboard and mouse for this task? {}. I would first {first}. Say yes, or press the button twice.",
            goal.trim_end_matches('.')
        );
        self.ask(Permission::Control, question, |task| task.consent == Consent::Given).await;
    }

    /// The same, for one deed. The yes allows nothing else.
    pub async fn ask_once(&self, question: String) {
        self.ask(Permission::Once, question, |task| task.is_allowed_once).await;
    }

    async fn ask(&self, permission: Permission, question: String, is_allowed: fn(&Task) -> bool) {
        let _asking = QuestionGuard(self);
        self.tasks.change(|table| table.ask(self.id, permission, question));
        let allowed = self.tasks.until(|table| table.get(self.id).filter(|task| is_allowed(task)).map(drop));
        self.with_clock_stopped(allowed).await;
    }

    /// For a wait that has a bound of its own and is not the model's doing, so no budget pays for it.
    pub async fn with_clock_stopped<T>(&self, wait: impl Future<Output = T>) -> T {
        self.state.lock().stopped_since = Some(Timestamp::now());
        let _stopped = StoppedClockGuard(self);
        wait.await
    }

    pub async fn end(self, outcome: RunOutcome) {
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
