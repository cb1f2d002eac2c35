//! A recording for each task, from its first step to its end.
//!
//! What the user does while a task waits for them is left out, and so is everything after the task
//! has typed a secret, which the screen may show.

use std::collections::HashMap;
use std::sync::Arc;

use base::events::EventSubscriber;
use protocol::{ActionRecord, Event, TaskId, TaskState, TaskView};

use super::Recordings;
use super::catalog::{Gap, GapReason};
use super::interval::{Interval, Millis};
use super::live::RecordingOptions;
use super::recordings::ActiveRecording;

impl Recordings {
    pub(super) async fn record_tasks(self: Arc<Self>, mut events: EventSubscriber) {
        // `None` for a task whose recording could not begin, or was abandoned.
        let mut all = HashMap::<TaskId, Option<Arc<ActiveRecording>>>::new();
        while let Some(event) = events.next().await {
            match event {
                Event::Task(TaskView { id, result: Some(_), .. }) => {
                    all.remove(&id).flatten().inspect(|open| open.stop.cancel());
                }
                Event::Task(TaskView { id, state, pending_action, .. }) => {
                    let is_at_work = state == TaskState::Running && pending_action.is_none();
                    if is_at_work && !all.contains_key(&id) {
                        let order = RecordingOptions {
                            name: format!("Task {id}"),
                            task: Some(id),
                            ..RecordingOptions::default()
                        };
                        let begun = self.begin_live(order).await;
                        let begun =
                            begun.inspect_err(|error| tracing::warn!(task = %id, "not recorded: {error}"));
                        all.insert(id, begun.ok());
                    } else if let Some(Some(open)) = all.get(&id) {
                        if is_at_work { open.resume() } else { open.withhold(GapReason::Paused) }
                    }
                }
                Event::Action(ActionRecord { task_id: Some(id), description, .. })
                    if description == ActionRecord::SECRET_DESCRIPTION =>
                {
                    all.get(&id).into_iter().flatten().for_each(|open| open.withhold(GapReason::Denied));
                }
                // A secret or a task's end may have been among them.
                Event::Missed { .. } => {
                    all.values_mut().filter_map(Option::take).for_each(|open| open.abandon())
                }
                _ => {}
            }
        }
    }
}

impl ActiveRecording {
    /// From now on.
    fn withhold(&self, reason: GapReason) {
        self.withheld
            .lock()
            .push(Gap { interval: Interval { start: self.now(), end: Millis::NEVER }, reason });
    }

    /// Ends it without what is not on disk yet.
    fn abandon(&self) {
        self.withheld.lock().push(Gap { interval: Interval::ALL, reason: GapReason::Lost });
        self.stop.cancel();
    }

    fn resume(&self) {
        for span in self.withheld.lock().iter_mut().filter(|span| span.reason == GapReason::Paused) {
            span.interval.end = span.interval.end.min(self.now());
        }
    }
}
