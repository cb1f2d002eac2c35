//! The task manager: the one place where the two agents meet. Its state machine is in [`state`].
//!
//! Invariants:
//! - A change that was acknowledged is stored.
//! - A run begins only once its task is stored as running. So after a crash, a queued task has done
//!   nothing and can run, and a running one may have done anything and never runs again.
//! - A result is stored as delivered only after its delivery. A crash may repeat it, but cannot lose it.

mod episode;
mod forget;
mod notes;
mod reply;
mod rows;
mod run;
mod state;
mod task;

use std::sync::Arc;

use base::blocking::WorkerLostError;
use base::clock::Timestamp;
use base::events::EventBus;
use base::evidence::Provenance;
use base::messages::Messages;
use base::store::provenance::ProvenanceTable;
use base::store::{Store, StoreError};
pub use episode::{Episodes, StepPhase, TaskStep};
use protocol::status::{AgentState, TasksStatus};
use protocol::{Event, RequestId, TaskId, TaskState, TaskView, Trust};
pub use reply::PlainReply;
pub use run::TaskRun;
pub use state::{Assignment, Authority, Interruption, RunOutcome, TaskUpdates, UpdatesPending};
use state::{MAX_WAITING, TaskTable};
use task::Task;
pub use task::{Consent, Resumption, WaitReason};
use tokio::sync::watch;

/// The limit for a goal, and for the user's answer to a task.
const MAX_TEXT_CHARS: usize = 4000;

#[derive(Debug, thiserror::Error)]
pub enum TaskError {
    #[error("there is no task {0}")]
    Unknown(TaskId),
    #[error("{0}: it must have 1 to {MAX_TEXT_CHARS} characters")]
    BadText(&'static str),
    #[error("{MAX_WAITING} tasks are already waiting, which is the limit")]
    Full,
    #[error("that task is {0}, and can no longer be changed")]
    Ended(TaskState),
    #[error("task {0} is running, and its agent may remember that; cancel it or let it end first")]
    Running(TaskId),
    #[error("that task is not waiting for the user")]
    NotWaiting,
    #[error("the task no longer asks that")]
    OtherQuestion,
    #[error("only the user can allow that, by answering yes or pressing the button twice")]
    NeedsUserConsent,
    #[error("user_message: the task asks for a confirmation, so it must be yes or no")]
    NeitherYesNorNo,
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Clone)]
pub struct Tasks {
    table: watch::Sender<TaskTable>,
    /// This lock is held from taking the changes until they are stored, so an older row never overwrites a
    /// newer. Creating a task and beginning a run hold it too, so a refused task is neither stored nor run.
    write_lock: Arc<tokio::sync::Mutex<()>>,
    store: Store,
    events: EventBus,
}

impl Tasks {
    pub async fn load(store: Store, events: EventBus, messages: Messages) -> Result<Self, StoreError> {
        let (stored, last_id) = store.transact(rows::outstanding).await?;
        let table = watch::Sender::new(TaskTable::restore(stored, last_id, Timestamp::now(), messages));
        let tasks = Self { table, write_lock: Arc::default(), store, events };
        tasks.flush_or_log().await;
        Ok(tasks)
    }

    /// Returns the messages in which tasks ask and report.
    pub fn messages(&self) -> Messages {
        self.table.borrow().messages.clone()
    }

    pub async fn create(&self, goal: &str, provenance: Provenance) -> Result<TaskView, TaskError> {
        let goal = validate_text("goal", goal)?;
        let this = self.clone();
        // This is spawned so that a caller who drops the future cannot leave the task half created.
        let creating = tokio::spawn(async move {
            let _lock = this.write_lock.lock().await;
            let view = this.change(|table| table.create(goal).map(|id| table.get(id).map(Task::view)))?;
            let view = view.expect("it has just been created");
            this.write_changes(Some((view.id, provenance)))
                .await
                .inspect_err(|_| this.change(|table| table.discard(view.id)))?;
            Ok(view)
        });
        creating.await.map_err(|_| StoreError::from(WorkerLostError))?
    }

    pub async fn update(
        &self,
        id: TaskId,
        goal: &str,
        provenance: Provenance,
    ) -> Result<TaskView, TaskError> {
        let goal = validate_text("goal", goal)?;
        let authority = if provenance.trust == Trust::User { Authority::User } else { Authority::Tainted };
        match self.change(|table| table.update(id, goal, authority)) {
            Err(TaskError::Unknown(_)) => return Err(TaskError::Ended(self.get(id).await?.state)),
            updated => updated?,
        }
        self.flush_with_goal(Some((id, provenance))).await?;
        self.get(id).await
    }

    pub async fn cancel(&self, id: TaskId) -> Result<TaskView, TaskError> {
        // A task that is not in the table has ended and been delivered, or is unknown.
        let _ = self.change(|table| table.cancel(id));
        self.get(id).await
    }

    /// Answers a task that waits for the user, unless it no longer asks `question`. Only [`Authority::User`] can
    /// answer a consent question.
    pub async fn respond(
        &self,
        id: TaskId,
        question: Option<&str>,
        message: &str,
        authority: Authority,
    ) -> Result<TaskView, TaskError> {
        let message = validate_text("user_message", message)?;
        // The task cannot go on, nor be forgotten, before the answer is noted.
        let lock = self.write_lock.lock().await;
        match self.change(|table| table.respond_to(id, question, &message, authority)) {
            Err(TaskError::Unknown(_)) => {
                drop(lock);
                return self.get(id).await.and(Err(TaskError::NotWaiting));
            }
            responded => responded?,
        }
        // A model may have taken its answer from the screen, and a note has no provenance to say so.
        if authority == Authority::User {
            self.store.transact(move |db| notes::add_answer(db, id, &message)).await?;
        }
        drop(lock);
        self.get(id).await
    }

    pub async fn get(&self, id: TaskId) -> Result<TaskView, TaskError> {
        let cached = self.table.borrow().get(id).map(Task::view);
        let Some(view) = cached else { return self.stored_view(id).await?.ok_or(TaskError::Unknown(id)) };
        // A state that has been shown must survive a crash.
        if let Err(error) = self.flush().await
            && self.stored_view(id).await?.as_ref() != Some(&view)
        {
            return Err(error.into());
        }
        Ok(view)
    }

    async fn stored_view(&self, id: TaskId) -> Result<Option<TaskView>, StoreError> {
        self.store.transact(move |db| Ok(rows::find(db, id)?.as_ref().map(Task::view))).await
    }

    /// Returns the latest tasks, newest first.
    pub async fn latest(&self) -> Result<Vec<TaskView>, StoreError> {
        let stored = self.store.transact(rows::latest).await?;
        let table = self.table.borrow();
        Ok(stored.iter().map(|task| table.get(task.id).unwrap_or(task).view()).collect())
    }

    pub fn outstanding(&self) -> Vec<TaskView> {
        self.table.borrow().outstanding().map(Task::view).collect()
    }

    pub fn status(&self) -> TasksStatus {
        let table = self.table.borrow();
        let running = table.running().map(|task| task.id);
        let state = if running.is_some() { AgentState::Busy } else { AgentState::Idle };
        TasksStatus { state, running, waiting: table.waiting() }
    }

    /// Waits until a task is ready to run. This is cancel-safe.
    pub async fn until_ready(&self) {
        self.until(|table| table.next_ready().map(drop)).await;
    }

    /// Begins a run of the next ready task. Only the background agent calls this.
    pub async fn begin_run(&self) -> Option<(Assignment, TaskRun)> {
        let assignment = {
            let _lock = self.write_lock.lock().await;
            self.change(TaskTable::begin_run)?
        };
        let run = TaskRun::new(assignment.id, self.clone());
        match self.flush().await {
            Ok(()) => Some((assignment, run)),
            Err(error) => {
                run.end(RunOutcome::not_begun(&error, &self.messages())).await;
                None
            }
        }
    }

    /// Ends the run, if any, whose handle the agent lost in a panic. Until then no other task can begin.
    pub async fn end_abandoned_run(&self, outcome: RunOutcome) {
        let running = self.table.borrow().running().map(|task| task.id);
        if let Some(id) = running {
            TaskRun::new(id, self.clone()).end(outcome).await;
        }
    }

    /// Waits until the pending updates differ from `known`. This is cancel-safe.
    pub async fn next_pending_updates(&self, known: Option<UpdatesPending>) -> Option<UpdatesPending> {
        self.until(|table| Some(table.pending_updates()).filter(|pending| *pending != known)).await
    }

    pub fn claim_updates(&self) {
        self.change(TaskTable::claim_updates);
    }

    pub fn begin_delivery(&self) -> Option<TaskUpdates> {
        self.change(TaskTable::begin_delivery)
    }

    /// Does not store the change: the caller flushes it after storing the turn that made the delivery.
    pub fn mark_delivered(&self) {
        self.change(TaskTable::mark_delivered);
    }

    pub fn release_updates(&self) {
        self.change(TaskTable::release_updates);
    }

    /// Wakes the tasks that wait for the user, who has just pressed the button or made a request.
    pub fn on_user_activity(&self, request: Option<&RequestId>) {
        self.change_and_flush(|table| {
            table.wake();
            request.into_iter().for_each(|request| table.note_request(request));
        });
    }

    /// Passes on the user's own words, in case they answer a consent question.
    pub fn on_user_reply(&self, request: &RequestId, words: &str) {
        self.change_and_flush(|table| table.on_user_reply(request, words));
    }

    /// Returns whether a consent question is open.
    pub fn is_asking(&self) -> bool {
        self.table.borrow().asking().is_some()
    }

    /// Answers yes to the open consent question, if there is one.
    pub fn allow(&self) -> Option<TaskId> {
        self.change(TaskTable::allow)
    }

    /// Answers yes to the open consent question, but only if the user has been asked it.
    pub fn allow_if_asked(&self) -> Option<TaskId> {
        self.change(TaskTable::allow_if_asked)
    }

    /// Makes every task that has begun ask before it sends more input.
    pub fn withdraw_all_consent(&self) {
        self.change(TaskTable::withdraw_all_consent);
    }

    async fn flush_or_log(&self) {
        if let Err(error) = self.flush().await {
            tracing::error!("a task could not be stored: {error}");
        }
    }

    /// Stores all pending changes. This finishes even if the future is dropped.
    pub async fn flush(&self) -> Result<(), StoreError> {
        self.flush_with_goal(None).await
    }

    async fn flush_with_goal(&self, goal: Option<(TaskId, Provenance)>) -> Result<(), StoreError> {
        let this = self.clone();
        let storing = tokio::spawn(async move {
            let _lock = this.write_lock.lock().await;
            this.write_changes(goal).await
        });
        storing.await.map_err(|_| WorkerLostError)?
    }

    /// Also stores where a new `goal` came from. The caller must hold `write_lock`.
    async fn write_changes(&self, goal: Option<(TaskId, Provenance)>) -> Result<(), StoreError> {
        let goal = goal.filter(|(_, provenance)| !provenance.has_no_source());
        let changed = self.change(TaskTable::take_changes);
        let ids: Vec<_> = changed.iter().map(|task| task.id).collect();
        let stored = if ids.is_empty() && goal.is_none() {
            Ok(())
        } else {
            let write = move |db: &_| {
                rows::write(db, &changed)?;
                goal.map_or(Ok(()), |(id, provenance)| ProvenanceTable::Goal.record(db, id.0, &provenance))
            };
            self.store.transact(write).await
        };
        self.change(|table| if stored.is_ok() { table.mark_stored() } else { table.mark_unstored(ids) });
        stored
    }

    fn change_and_flush(&self, change: impl FnOnce(&mut TaskTable)) {
        self.change(change);
        let this = self.clone();
        tokio::spawn(async move { this.flush_or_log().await });
    }

    /// Applies `change` to the table, and publishes each task whose view it altered.
    fn change<T>(&self, change: impl FnOnce(&mut TaskTable) -> T) -> T {
        let mut outcome = None;
        self.table.send_modify(|table| {
            table.advance_to(Timestamp::now());
            outcome = Some(change(table));
            for view in table.take_new_views() {
                tracing::info!(task = %view.id, view.revision, "task {}", view.state);
                self.events.publish(Event::Task(view));
            }
        });
        outcome.expect("the closure has run")
    }

    async fn until<T>(&self, find: impl Fn(&TaskTable) -> Option<T>) -> T {
        let mut table = self.table.subscribe();
        let mut found = None;
        let _ = table.wait_for(|table| find(table).map(|it| found = Some(it)).is_some()).await;
        found.expect("we hold the sender, so the wait ends only by finding")
    }
}

fn validate_text(field: &'static str, text: &str) -> Result<String, TaskError> {
    let text = text.trim();
    let is_valid = (1..=MAX_TEXT_CHARS).contains(&text.chars().count());
    is_valid.then(|| text.into()).ok_or(TaskError::BadText(field))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_abandoned_run_fails_and_frees_the_agent() {
        let folder = tempfile::tempdir().unwrap();
        let tasks =
            Tasks::load(Store::open(folder.path()).unwrap(), EventBus::default(), Messages::default())
                .await
                .unwrap();
        let (first, second) = (
            tasks.create("first", Provenance::TRUSTED).await.unwrap(),
            tasks.create("second", Provenance::TRUSTED).await.unwrap(),
        );
        drop(tasks.begin_run().await);
        assert!(tasks.begin_run().await.is_none());

        tasks.end_abandoned_run(RunOutcome::Failed("It crashed.".into())).await;
        assert_eq!(tasks.stored_view(first.id).await.unwrap().unwrap().state, TaskState::Failed);
        assert_eq!(tasks.begin_run().await.unwrap().0.id, second.id);
    }

    #[tokio::test]
    async fn a_task_that_cannot_be_stored_is_never_run_and_spoils_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let jam = "CREATE TRIGGER jam BEFORE INSERT ON tasks WHEN NEW.goal = 'jammed'
            BEGIN SELECT RAISE(ABORT, 'jammed'); END";
        store.transact(move |db| db.execute_batch(jam)).await.unwrap();
        let tasks = Tasks::load(store, EventBus::default(), Messages::default()).await.unwrap();
        let agent = async {
            tasks.until_ready().await;
            tasks.begin_run().await
        };

        let create = |goal| tasks.create(goal, Provenance::TRUSTED);
        let (refused, created, begun) = tokio::join!(create("jammed"), create("fine"), agent);
        assert!(matches!(refused, Err(TaskError::Store(_))), "{refused:?}");
        assert_eq!(begun.unwrap().0.id, created.unwrap().id);
        assert_eq!(Vec::from_iter(tasks.latest().await.unwrap().into_iter().map(|task| task.goal)), ["fine"]);
        assert_eq!(tasks.outstanding().len(), 1);
    }
}
