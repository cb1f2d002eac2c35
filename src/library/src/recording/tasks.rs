//! Records each task, from its first step to its end.
//!
//! What the user does while a task waits for them is left out, and so is everything after the task
//! has typed a secret, which the screen may show.

use std::collections::HashMap;
use std::sync::Arc;

use base::blocking::catch_panic;
use base::events::EventSubscriber;
use protocol::{ActionRecord, Event, GapReason, Millis, TaskId, TaskState, TaskView};

use super::Recordings;
use super::catalog::Gap;
use super::interval::Interval;
use super::live::RecordingOptions;
use super::recordings::ActiveRecording;

/// The value is `None` for a task whose recording could not begin, or was abandoned.
type TaskRecordings = HashMap<TaskId, Option<Arc<ActiveRecording>>>;

impl Recordings {
    pub(super) async fn record_tasks(self: Arc<Self>, mut events: EventSubscriber) {
        let mut by_task = TaskRecordings::new();
        while let Some(event) = events.next().await {
            if catch_panic(self.follow_task(event, &mut by_task)).await.is_err() {
                abandon_all(&mut by_task);
            }
        }
    }

    async fn follow_task(self: &Arc<Self>, event: Event, by_task: &mut TaskRecordings) {
        match event {
            Event::Task(TaskView { id, result: Some(_), .. }) => {
                by_task.remove(&id).flatten().inspect(|active| active.stop.cancel());
            }
            Event::Task(TaskView { id, state, pending_action, .. }) => {
                let is_running = state == TaskState::Running && pending_action.is_none();
                if is_running && !by_task.contains_key(&id) {
                    let name = format!("Task {id}");
                    let options = RecordingOptions { name, task: Some(id), ..RecordingOptions::default() };
                    let begun = self.begin_live(options).await;
                    let begun =
                        begun.inspect_err(|error| tracing::warn!(task = %id, "not recorded: {error}"));
                    by_task.insert(id, begun.ok());
                } else if let Some(Some(active)) = by_task.get(&id) {
                    if is_running { active.resume() } else { active.withhold(GapReason::Paused) }
                }
            }
            Event::Action(ActionRecord { task_id: Some(id), description, .. })
                if description == ActionRecord::SECRET_DESCRIPTION =>
            {
                by_task.get(&id).into_iter().flatten().for_each(|active| active.withhold(GapReason::Denied));
            }
            // The missed events may have included a secret or a task's end.
            Event::Missed { .. } => abandon_all(by_task),
            _ => {}
        }
    }
}

fn abandon_all(by_task: &mut TaskRecordings) {
    by_task.values_mut().filter_map(Option::take).for_each(|active| active.abandon())
}

impl ActiveRecording {
    /// Withholds everything from now on.
    fn withhold(&self, reason: GapReason) {
        let mut withheld = self.withheld.lock();
        withheld.push(Gap::new(Interval { start: self.now(), end: Millis::NEVER }, reason));
    }

    /// Ends the recording, and discards what is not on disk yet.
    fn abandon(&self) {
        self.withheld.lock().push(Gap::new(Interval::ALL, GapReason::Lost));
        self.abort.cancel();
    }

    fn resume(&self) {
        for span in self.withheld.lock().iter_mut().filter(|span| span.cause.reason == GapReason::Paused) {
            span.interval.end = span.interval.end.min(self.now());
        }
    }
}
