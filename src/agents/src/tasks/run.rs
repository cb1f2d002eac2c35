//! One spell of work on a task, as the agent and its tools hold it.

use std::sync::Arc;
use std::time::Duration;

use base::clock::Timestamp;
use parking_lot::Mutex;
use protocol::TaskId;

use super::board::Board;
use super::task::{Consent, Leave, Pause, Task};
use super::{Ending, Interruption, Tasks};

#[derive(Clone)]
pub struct Run {
    pub id: TaskId,
    tasks: Tasks,
    state: Arc<Mutex<State>>,
}

struct State {
    /// Moved on by the time spent off the clock.
    began: Timestamp,
    stopped_since: Option<Timestamp>,
    pause: Option<Pause>,
}

impl std::fmt::Debug for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Run({})", self.id)
    }
}

impl Run {
    pub(super) fn new(id: TaskId, tasks: Tasks) -> Self {
        let state = State { began: Timestamp::now(), stopped_since: None, pause: None };
        Self { id, tasks, state: Arc::new(Mutex::new(state)) }
    }

    /// Comes again and again, until a steer has been applied.
    pub async fn interruption(&self) -> Interruption {
        self.tasks.until(Board::interruption).await
    }

    /// The steer to this revision is in the agent's stored context.
    pub fn applied(&self, revision: u32) {
        self.tasks.change(|board| board.apply(self.id, revision));
    }

    /// Without the time spent [off the clock](Self::off_the_clock).
    pub fn worked_for(&self) -> Duration {
        let state = self.state.lock();
        state.stopped_since.unwrap_or_else(Timestamp::now) - state.began
    }

    /// Asks the agent to end this run once the present call has its result.
    pub fn pause(&self, pause: Pause) {
        self.state.lock().pause = Some(pause);
    }

    pub fn take_pause(&self) -> Option<Pause> {
        self.state.lock().pause.take()
    }

    pub fn consent(&self) -> Consent {
        self.tasks.board.borrow().get(self.id).map_or(Consent::Withdrawn, |task| task.consent)
    }

    pub fn withdraw_consent(&self) {
        self.tasks.change(|board| board.withdraw_consent(self.id));
    }

    /// Returns when the user has said yes. A no comes as a cancel. Dropping it withdraws the question.
    /// `first` continues "I would first ...".
    pub async fn ask_consent(&self, first: &str) {
        let goal = self.tasks.board.borrow().get(self.id).map(|task| task.goal.clone()).unwrap_or_default();
        let question = format!(
            "May I use the keyboard and mouse for this task? {}. I would first {first}. Say yes, or press the button twice.",
            goal.trim_end_matches('.')
        );
        self.ask(Leave::Control, question, |task| task.consent == Consent::Given).await;
    }

    /// The same, for one deed. The yes allows nothing else.
    pub async fn ask_once(&self, question: String) {
        self.ask(Leave::Once, question, |task| task.is_allowed_once).await;
    }

    async fn ask(&self, leave: Leave, question: String, is_allowed: fn(&Task) -> bool) {
        let _asking = Asking(self);
        self.tasks.change(|board| board.ask(self.id, leave, question));
        let allowed = self.tasks.until(|board| board.get(self.id).filter(|task| is_allowed(task)).map(drop));
        self.off_the_clock(allowed).await;
    }

    /// For a wait that has a bound of its own and is not the model's doing, so no budget pays for it.
    pub async fn off_the_clock<T>(&self, wait: impl Future<Output = T>) -> T {
        self.state.lock().stopped_since = Some(Timestamp::now());
        let _stopped = StoppedClock(self);
        wait.await
    }

    pub async fn end(self, ending: Ending) {
        self.tasks.change(|board| board.end_run(self.id, ending));
        self.tasks.store_or_log().await;
    }
}

struct Asking<'a>(&'a Run);

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        self.0.tasks.change(|board| board.stop_asking(self.0.id));
    }
}

struct StoppedClock<'a>(&'a Run);

impl Drop for StoppedClock<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.began = state.began + state.stopped_since.take().map_or(Duration::ZERO, Timestamp::elapsed);
    }
}
