//! Delivery of task updates to the user: queued, claimed, delivering, then delivered or queued again.

use std::time::Duration;

use base::clock::Timestamp;
use protocol::TaskView;

use super::TaskTable;
use crate::tasks::task::{NotifyState, Task};

/// Each update restarts this delay, so tasks that end together are announced together.
pub const DEBOUNCE_DELAY: Duration = Duration::from_millis(500);
const MAX_UPDATES_PER_DELIVERY: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct UpdatesPending {
    pub due: Timestamp,
    /// This rises with each result, and is zero if there is none. The box wakes at most once for each rise.
    pub batch: u64,
}

#[derive(Debug, Clone, PartialEq)]
pub enum TaskUpdates {
    /// The tasks that have a result, or that need the user to do something.
    Tasks(Vec<TaskView>),
    /// A consent question, which is said verbatim because no model may soften it.
    Question(String),
}

impl TaskTable {
    pub fn pending_updates(&self) -> Option<UpdatesPending> {
        let queued = self.tasks.values().filter(|task| task.notify == Some(NotifyState::Queued));
        let batch = queued.map(|task| if task.should_wake_user() { self.batch } else { 0 }).max()?;
        Some(UpdatesPending { due: self.last_update_at + DEBOUNCE_DELAY, batch })
    }

    pub fn claim_updates(&mut self) {
        self.move_updates(NotifyState::Queued, NotifyState::Claimed);
    }

    /// Returns the claimed updates that are still valid. Those that do not fit are queued again.
    pub fn begin_delivery(&mut self) -> Option<TaskUpdates> {
        let claimed = self.tasks.values_mut().filter(|task| task.notify == Some(NotifyState::Claimed));
        let (asking, others): (Vec<_>, Vec<_>) = claimed.partition(|task| task.question().is_some());
        let question = asking.first().and_then(|task| task.question()).map(|question| question.text.clone());
        let deliver = |task: &mut Task| {
            task.notify = Some(NotifyState::Delivering);
            task.view()
        };
        let selected = if asking.is_empty() { others } else { asking };
        let updates: Vec<_> = selected.into_iter().take(MAX_UPDATES_PER_DELIVERY).map(deliver).collect();
        if self.tasks.values().any(|task| task.notify == Some(NotifyState::Claimed)) {
            self.move_updates(NotifyState::Claimed, NotifyState::Queued);
            self.batch += 1;
        }
        question.map(TaskUpdates::Question).or((!updates.is_empty()).then_some(TaskUpdates::Tasks(updates)))
    }

    pub fn mark_delivered(&mut self) {
        for task in self.tasks.values_mut().filter(|task| task.notify == Some(NotifyState::Delivering)) {
            task.notify = None;
            self.changed.insert(task.id);
        }
    }

    /// Queues the updates again, because their delivery was cut short or never began.
    pub fn release_updates(&mut self) {
        self.move_updates(NotifyState::Claimed, NotifyState::Queued);
        self.move_updates(NotifyState::Delivering, NotifyState::Queued);
    }

    fn move_updates(&mut self, from: NotifyState, to: NotifyState) {
        let matching = self.tasks.values_mut().filter(|task| task.notify == Some(from));
        matching.for_each(|task| task.notify = Some(to));
    }
}
