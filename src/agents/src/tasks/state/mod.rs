//! The rules of tasks. No IO happens here, and nothing is known of any agent.
//!
//! ```text
//! queued ──▶ running ──▶ completed, failed
//!    │        │  ▲ └──▶ cancelling ──▶ cancelled
//!    │        ▼  │
//!    │     paused, resuming (shown as running)
//!    └────────┴──▶ cancelled
//! ```
//!
//! One task has the agent at a time. A paused one leaves it to the others.

mod consent;
mod delivery;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use base::clock::Timestamp;
pub use delivery::{TaskUpdates, UpdatesPending};
use protocol::{TaskId, TaskView};

use super::TaskError;
use super::task::{Consent, NotifyState, Resumption, Task, TaskPhase, WaitReason};

pub const MAX_WAITING: usize = 100;
/// With the results that nobody has heard.
const MAX_IN_MEMORY: usize = 1000;
const UNKNOWN_COMPLETION: &str =
    "The service stopped while this task was running, so its completion is unknown. It was not run again.";
const CANCELLED_UNSTARTED: &str = "It was cancelled before it began.";
const CANCELLED_MIDWAY: &str = "It was cancelled part of the way through. What it had done stays done.";

/// What the agent is to do next.
#[derive(Debug, Clone, PartialEq)]
pub struct Assignment {
    pub id: TaskId,
    pub goal: String,
    /// `None` for a task that has not run before.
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
    /// By a cancel, or because the service is stopping.
    Interrupted,
}

/// Whose word a new goal rests on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Authority {
    User,
    /// A model that has read the screen, which may have told it what to ask for.
    Tainted,
}

impl Authority {
    /// The user allowed what the task was, and not what a doubtful word has made of it.
    fn withdraw_consent_if_tainted(self, task: &mut Task) {
        if self == Self::Tainted && task.consent == Consent::Given {
            task.consent = Consent::Withdrawn;
        }
    }
}

#[derive(Debug, Default)]
pub struct TaskTable {
    /// Those that are outstanding, and others until they have been stored.
    tasks: BTreeMap<TaskId, Task>,
    last_id: TaskId,
    /// Since they were last taken for storing.
    changed: BTreeSet<TaskId>,
    old_views: BTreeMap<TaskId, Option<TaskView>>,
    now: Timestamp,
    last_update_at: Timestamp,
    /// Counts the news that is worth waking the box for.
    batch: u64,
}

impl TaskTable {
    /// From what was stored. No run survives that, and no delivery.
    pub fn restore(stored: Vec<Task>, last_id: TaskId, now: Timestamp) -> Self {
        let tasks = stored.into_iter().map(|task| (task.id, task)).collect();
        let mut table = Self { tasks, last_id, now, last_update_at: now, ..Self::default() };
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

    /// Those in flight, and those whose result the foreground does not have yet.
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
        self.tasks.insert(
            id,
            Task {
                id,
                goal,
                revision: 1,
                phase: TaskPhase::Queued,
                notify: None,
                consent: Consent::Unasked,
                is_allowed_once: false,
            },
        );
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
        (task.goal, task.revision) = (goal, task.revision + 1);
        authority.withdraw_consent_if_tainted(task);
        Ok(())
    }

    /// A task that has ended stays as it is, but its result is no longer announced.
    pub fn cancel(&mut self, id: TaskId) -> Result<(), TaskError> {
        let task = self.task_mut(id)?;
        match task.phase {
            TaskPhase::Queued => self.enter(id, TaskPhase::Cancelled(CANCELLED_UNSTARTED.into())),
            TaskPhase::Paused(_) | TaskPhase::Resuming(_) => {
                self.enter(id, TaskPhase::Cancelled(CANCELLED_MIDWAY.into()))
            }
            TaskPhase::Running { .. } | TaskPhase::Cancelling => task.enter(TaskPhase::Cancelling),
            _ => _ = task.notify.take_if(|delivery| *delivery != NotifyState::Delivering),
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
        let sleepers = self.tasks.values().filter(|task| task.phase == TaskPhase::Paused(WaitReason::Wakeup));
        for id in sleepers.map(|task| task.id).collect::<Vec<_>>() {
            self.enter(id, TaskPhase::Resuming(Resumption::Woken));
        }
    }

    /// The oldest that can go on, if the agent is free.
    pub fn next_ready(&self) -> Option<&Task> {
        let is_ready = |task: &&Task| matches!(task.phase, TaskPhase::Queued | TaskPhase::Resuming(_));
        self.tasks.values().find(is_ready).filter(|_| self.running().is_none())
    }

    pub fn begin_run(&mut self) -> Option<Assignment> {
        let Task { id, goal, revision, phase, .. } = self.next_ready()?.clone();
        self.enter(id, TaskPhase::Running { applied: revision, asking: None });
        Some(Assignment {
            id,
            goal,
            resumption: if let TaskPhase::Resuming(how) = phase { Some(how) } else { None },
        })
    }

    /// What the run has yet to take note of. Of several steers it gets only the latest.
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
            (Some(Interruption::Cancel), _) => TaskPhase::Cancelled(CANCELLED_MIDWAY.into()),
            (_, RunOutcome::Interrupted) => TaskPhase::Failed(UNKNOWN_COMPLETION.into()),
            // Whatever it came to, it was for a goal that no longer holds.
            (Some(Interruption::Steer { .. }), _) => TaskPhase::Resuming(Resumption::Revised),
            (None, RunOutcome::Completed(result)) => TaskPhase::Completed(result),
            (None, RunOutcome::Failed(why)) => TaskPhase::Failed(why),
            (None, RunOutcome::Paused(pause)) => TaskPhase::Paused(pause),
        };
        self.enter(id, phase);
    }

    /// Of the tasks that look different since this was last called.
    pub fn take_new_views(&mut self) -> Vec<TaskView> {
        let touched = std::mem::take(&mut self.old_views).into_iter();
        touched
            .filter_map(|(id, old)| self.get(id).map(Task::view).filter(|new| Some(new) != old.as_ref()))
            .collect()
    }

    /// What is to be stored, and then given to [`Self::stored`] or [`Self::not_stored`].
    pub fn take_changes(&mut self) -> Vec<Task> {
        std::mem::take(&mut self.changed).iter().filter_map(|id| self.tasks.get(id).cloned()).collect()
    }

    pub fn mark_stored(&mut self) {
        self.tasks.retain(|id, task| !task.has_ended() || task.notify.is_some() || self.changed.contains(id));
    }

    pub fn mark_unstored(&mut self, ids: Vec<TaskId>) {
        self.changed.extend(ids);
    }

    /// For a task whose creation could not be stored, and so was refused.
    pub fn discard(&mut self, id: TaskId) {
        if self.get(id).is_some_and(|task| task.phase == TaskPhase::Queued) {
            self.tasks.remove(&id);
        }
    }

    /// For a result that has been forgotten in the store already.
    pub fn forget_result(&mut self, id: TaskId) {
        self.tasks.get_mut(&id).and_then(Task::forget_result);
    }

    fn enter(&mut self, id: TaskId, phase: TaskPhase) {
        let Ok(task) = self.task_mut(id) else { return };
        task.enter(phase);
        let (is_news, wakes) = (task.notify.is_some(), task.should_wake_user());
        self.batch += u64::from(wakes);
        if is_news {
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
