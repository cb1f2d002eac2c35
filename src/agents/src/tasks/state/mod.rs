//! The sans-IO state machine of tasks. It knows nothing of the agents.
//!
//! ```text
//! queued ──▶ running ──▶ completed, failed
//!    │        │  ▲ └──▶ cancelling ──▶ cancelled
//!    │        ▼  │
//!    │     paused, resuming (shown as running)
//!    └────────┴──▶ cancelled
//! ```
//!
//! One task occupies the agent at a time. A paused task frees the agent for the others.

mod consent;
mod delivery;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use base::clock::Timestamp;
use base::messages::Messages;
pub use delivery::{TaskUpdates, UpdatesPending};
use protocol::{TaskId, TaskView};

use super::TaskError;
use super::task::{Consent, NotifyState, Resumption, Task, TaskPhase, WaitReason};

pub const MAX_WAITING: usize = 100;
/// This limit also counts the ended tasks whose results have not been delivered.
const MAX_IN_MEMORY: usize = 1000;

/// The task that the agent is to run next.
#[derive(Debug, Clone, PartialEq)]
pub struct Assignment {
    pub id: TaskId,
    pub goal: String,
    /// This says why the task runs again, and is `None` on its first run.
    pub resumption: Option<Resumption>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Interruption {
    Steer { goal: String, revision: u32 },
    Cancel,
}

#[derive(Debug, Clone, PartialEq)]
pub enum RunOutcome {
    Completed(String),
    Failed(String),
    Paused(WaitReason),
    /// The task was cancelled, or the service is stopping.
    Interrupted,
}

impl RunOutcome {
    pub fn not_begun(cause: &impl ToString, messages: &Messages) -> Self {
        Self::Failed(messages.with("agent-not-begun", &[("cause", cause.to_string().into())]))
    }
}

/// Who is behind a new goal or an answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Authority {
    User,
    /// A model that has read the screen, which may have told it what to ask for.
    Tainted,
}

impl Authority {
    /// The user consented to the task as it was, and not to what a tainted source has made of it.
    fn withdraw_consent_if_tainted(self, task: &mut Task) {
        if self == Self::Tainted && task.consent == Consent::Given {
            task.consent = Consent::Withdrawn;
        }
    }
}

#[derive(Debug, Default)]
pub struct TaskTable {
    /// The outstanding tasks, and ended ones until they have been stored.
    tasks: BTreeMap<TaskId, Task>,
    last_id: TaskId,
    /// The tasks that have changed since the last [`Self::take_changes`].
    changed: BTreeSet<TaskId>,
    old_views: BTreeMap<TaskId, Option<TaskView>>,
    now: Timestamp,
    last_update_at: Timestamp,
    /// The number of updates so far that were worth waking the box for.
    batch: u64,
    pub messages: Messages,
}

impl TaskTable {
    /// Rebuilds the table from stored tasks. No run or delivery survives a restart.
    pub fn restore(stored: Vec<Task>, last_id: TaskId, now: Timestamp, messages: Messages) -> Self {
        let tasks = stored.into_iter().map(|task| (task.id, task)).collect();
        let mut table = Self { tasks, last_id, now, last_update_at: now, messages, ..Self::default() };
        table.batch = table.tasks.values().any(Task::has_ended).into();
        while let Some(id) = table.running().map(|task| task.id) {
            table.end_run(id, RunOutcome::Interrupted);
        }
        table
    }

    pub fn advance_to(&mut self, now: Timestamp) {
        self.now = now;
    }

    pub fn get(&self, id: TaskId) -> Option<&Task> {
        self.tasks.get(&id)
    }

    /// Returns the tasks that have not ended, and those whose result has not been delivered.
    pub fn outstanding(&self) -> impl Iterator<Item = &Task> {
        self.tasks.values().filter(|task| !task.has_ended() || task.notify.is_some())
    }

    pub fn running(&self) -> Option<&Task> {
        self.tasks.values().find(|task| task.occupies_agent())
    }

    pub fn waiting(&self) -> usize {
        self.tasks.values().filter(|task| !task.has_ended() && !task.occupies_agent()).count()
    }

    pub fn create(&mut self, goal: String) -> Result<TaskId, TaskError> {
        if self.waiting() >= MAX_WAITING || self.tasks.len() >= MAX_IN_MEMORY {
            return Err(TaskError::Full);
        }
        self.last_id.0 += 1;
        let id = self.last_id;
        let task = Task {
            id,
            goal,
            revision: 1,
            phase: TaskPhase::Queued,
            notify: None,
            consent: Consent::Unasked,
            is_allowed_once: false,
        };
        self.tasks.insert(id, task);
        self.changed.insert(id);
        self.old_views.insert(id, None);
        Ok(id)
    }

    pub fn update(&mut self, id: TaskId, goal: String, authority: Authority) -> Result<(), TaskError> {
        let task = self.task_mut(id)?;
        match task.phase {
            TaskPhase::Queued => {}
            TaskPhase::Running { applied, .. } => task.enter(TaskPhase::Running { applied, asking: None }),
            TaskPhase::Paused(_) | TaskPhase::Resuming(_) => {
                task.enter(TaskPhase::Resuming(Resumption::Revised))
            }
            _ => return Err(TaskError::Ended(task.view().state)),
        }
        task.goal = goal;
        task.revision += 1;
        authority.withdraw_consent_if_tainted(task);
        Ok(())
    }

    /// A task that has ended stays as it is, but its result is no longer announced.
    pub fn cancel(&mut self, id: TaskId) -> Result<(), TaskError> {
        let task = self.task_mut(id)?;
        match task.phase {
            TaskPhase::Queued => {
                self.enter(id, TaskPhase::Cancelled(self.messages.get("agent-cancelled-unstarted")))
            }
            TaskPhase::Paused(_) | TaskPhase::Resuming(_) => {
                self.enter(id, TaskPhase::Cancelled(self.messages.get("agent-cancelled-midway")))
            }
            TaskPhase::Running { .. } | TaskPhase::Cancelling => task.enter(TaskPhase::Cancelling),
            _ => _ = task.notify.take_if(|state| *state != NotifyState::Delivering),
        }
        Ok(())
    }

    pub fn respond(&mut self, id: TaskId, message: String, authority: Authority) -> Result<(), TaskError> {
        let task = self.task_mut(id)?;
        match task.phase {
            TaskPhase::Paused(_) => task.enter(TaskPhase::Resuming(Resumption::Answered(message))),
            TaskPhase::Running { asking: Some(_), .. } => return Err(TaskError::NeedsUserConsent),
            _ => return Err(TaskError::NotWaiting),
        }
        authority.withdraw_consent_if_tainted(task);
        Ok(())
    }

    pub fn wake(&mut self) {
        let waiting = self.tasks.values().filter(|task| task.phase == TaskPhase::Paused(WaitReason::Wakeup));
        for id in waiting.map(|task| task.id).collect::<Vec<_>>() {
            self.enter(id, TaskPhase::Resuming(Resumption::Woken));
        }
    }

    /// Returns the oldest task that can run, if the agent is free.
    pub fn next_ready(&self) -> Option<&Task> {
        let is_ready = |task: &&Task| matches!(task.phase, TaskPhase::Queued | TaskPhase::Resuming(_));
        self.tasks.values().find(is_ready).filter(|_| self.running().is_none())
    }

    pub fn begin_run(&mut self) -> Option<Assignment> {
        let Task { id, goal, revision, phase, .. } = self.next_ready()?.clone();
        self.enter(id, TaskPhase::Running { applied: revision, asking: None });
        let resumption = if let TaskPhase::Resuming(how) = phase { Some(how) } else { None };
        Some(Assignment { id, goal, resumption })
    }

    /// Returns the cancel or steer that the run has yet to act on. Of several steers, only the latest counts.
    pub fn interruption(&self) -> Option<Interruption> {
        let Task { goal, revision, phase, .. } = self.running()?;
        match phase {
            TaskPhase::Running { applied, .. } if applied == revision => None,
            TaskPhase::Running { .. } => {
                Some(Interruption::Steer { goal: goal.clone(), revision: *revision })
            }
            _ => Some(Interruption::Cancel),
        }
    }

    pub fn mark_applied(&mut self, id: TaskId, revision: u32) {
        if let Ok(Task { phase: TaskPhase::Running { applied, .. }, .. }) = self.task_mut(id) {
            *applied = revision;
        }
    }

    pub fn end_run(&mut self, id: TaskId, outcome: RunOutcome) {
        let phase = match (self.interruption(), outcome) {
            (Some(Interruption::Cancel), _) => {
                TaskPhase::Cancelled(self.messages.get("agent-cancelled-midway"))
            }
            (_, RunOutcome::Interrupted) => TaskPhase::Failed(self.messages.get("agent-service-stopped")),
            // The outcome is for a goal that no longer holds.
            (Some(Interruption::Steer { .. }), _) => TaskPhase::Resuming(Resumption::Revised),
            (None, RunOutcome::Completed(result)) => TaskPhase::Completed(result),
            (None, RunOutcome::Failed(why)) => TaskPhase::Failed(why),
            (None, RunOutcome::Paused(pause)) => TaskPhase::Paused(pause),
        };
        self.enter(id, phase);
    }

    /// Returns the views that have changed since the last call.
    pub fn take_new_views(&mut self) -> Vec<TaskView> {
        let touched = std::mem::take(&mut self.old_views).into_iter();
        touched
            .filter_map(|(id, old)| self.get(id).map(Task::view).filter(|new| Some(new) != old.as_ref()))
            .collect()
    }

    /// Returns the tasks to store. The caller then calls [`Self::mark_stored`] or [`Self::mark_unstored`].
    pub fn take_changes(&mut self) -> Vec<Task> {
        std::mem::take(&mut self.changed).iter().filter_map(|id| self.tasks.get(id).cloned()).collect()
    }

    pub fn mark_stored(&mut self) {
        self.tasks.retain(|id, task| !task.has_ended() || task.notify.is_some() || self.changed.contains(id));
    }

    pub fn mark_unstored(&mut self, ids: Vec<TaskId>) {
        self.changed.extend(ids);
    }

    /// Removes a task that was refused because its creation could not be stored.
    pub fn discard(&mut self, id: TaskId) {
        if self.get(id).is_some_and(|task| task.phase == TaskPhase::Queued) {
            self.tasks.remove(&id);
        }
    }

    /// Erases a part of a task from memory, after it has been erased from the store.
    pub fn erase(&mut self, id: TaskId, erase: fn(&mut Task)) {
        self.task_mut(id).into_iter().for_each(erase);
    }

    /// Removes a task that has been deleted from the store.
    pub fn remove(&mut self, id: TaskId) {
        self.tasks.remove(&id);
    }

    fn enter(&mut self, id: TaskId, phase: TaskPhase) {
        let Ok(task) = self.task_mut(id) else { return };
        task.enter(phase);
        let has_update = task.notify.is_some();
        self.batch += u64::from(task.should_wake_user());
        if has_update {
            self.last_update_at = self.now;
        }
    }

    fn task_mut(&mut self, id: TaskId) -> Result<&mut Task, TaskError> {
        let task = self.tasks.get_mut(&id).ok_or(TaskError::Unknown(id))?;
        self.changed.insert(id);
        self.old_views.entry(id).or_insert_with(|| Some(task.view()));
        Ok(task)
    }
}
