use std::collections::HashMap;
use std::time::Duration;

use proptest::prelude::*;
use protocol::TaskState;

use super::delivery::DEBOUNCE_DELAY;
use super::*;
use crate::tasks::task::Permission;

const FIRST: TaskId = TaskId(1);

fn running() -> TaskTable {
    let mut table = TaskTable::default();
    table.create("first".into()).unwrap();
    table.begin_run().unwrap();
    table
}

fn deliver(table: &mut TaskTable) -> Option<TaskUpdates> {
    table.claim_updates();
    table.begin_delivery().inspect(|_| table.mark_delivered())
}

fn state(table: &TaskTable) -> TaskState {
    table.get(FIRST).unwrap().view().state
}

#[test]
fn a_yes_to_one_operation_allows_neither_the_keyboard_nor_the_next_operation() {
    let mut table = running();
    let permission =
        |table: &TaskTable| table.get(FIRST).map(|task| (task.is_allowed_once, task.consent)).unwrap();
    table.ask(FIRST, Permission::Once, "Add 3 files?".into());
    table.answer(FIRST, "yes").unwrap();
    assert_eq!(permission(&table), (true, Consent::Unasked));
    table.ask(FIRST, Permission::Control, "May I type?".into());
    table.answer(FIRST, "yes").unwrap();
    table.ask(FIRST, Permission::Once, "Add 1 file?".into());
    assert_eq!(permission(&table), (false, Consent::Given));
}

#[test]
fn results_that_come_close_together_are_delivered_together() {
    let mut table = running();
    let second = table.create("second".into()).unwrap();
    table.end_run(FIRST, RunOutcome::Completed("Done.".into()));
    let later = Timestamp::default() + Duration::from_millis(400);
    table.advance_to(later);
    table.cancel(second).unwrap();
    assert_eq!(table.pending_updates().unwrap().due, later + DEBOUNCE_DELAY);
    assert_eq!(table.outstanding().count(), 2);
    assert!(matches!(deliver(&mut table), Some(TaskUpdates::Tasks(tasks)) if tasks.len() == 2));
    assert_eq!((table.pending_updates(), table.outstanding().count()), (None, 0));
}

#[test]
fn a_cancel_suppresses_a_result_until_its_delivery_has_begun() {
    for has_begun in [false, true] {
        let mut table = running();
        table.end_run(FIRST, RunOutcome::Completed("Done.".into()));
        table.claim_updates();
        if has_begun {
            table.begin_delivery();
        }
        table.cancel(FIRST).unwrap();
        table.release_updates();
        assert_eq!((state(&table), deliver(&mut table).is_some()), (TaskState::Completed, has_begun));
    }
}

#[test]
fn a_paused_task_frees_the_agent_wakes_nobody_and_a_new_goal_voids_its_request() {
    let mut table = running();
    let second = table.create("second".into()).unwrap();
    assert_eq!(table.begin_run(), None);
    table.end_run(FIRST, RunOutcome::Paused(WaitReason::UserAction("Unlock it.".into())));
    assert_eq!((state(&table), table.pending_updates().unwrap().batch), (TaskState::Running, 0));
    assert_eq!(table.begin_run().unwrap().id, second);

    table.claim_updates();
    table.update(FIRST, "other".into(), Authority::User).unwrap();
    assert_eq!(table.begin_delivery(), None);
    assert!(matches!(table.respond(FIRST, "Done".into(), Authority::User), Err(TaskError::NotWaiting)));
}

#[test]
fn only_the_request_that_follows_the_question_can_say_yes() {
    let consent = |table: &TaskTable| table.get(FIRST).unwrap().consent;
    let say = |table: &mut TaskTable, request: &str, words| {
        table.note_request(&request.into());
        table.on_user_reply(&request.into(), words);
        consent(table)
    };
    let mut table = running();
    table.ask(FIRST, Permission::Control, "May I?".into());
    assert_eq!(table.allow_if_asked(), None);
    assert_eq!(say(&mut table, "before it was asked", "yes"), Consent::Unasked);
    assert!(matches!(table.respond(FIRST, "yes".into(), Authority::User), Err(TaskError::NeedsUserConsent)));
    assert_eq!(deliver(&mut table), Some(TaskUpdates::Question("May I?".into())));
    assert_eq!(say(&mut table, "next", "what time is it"), Consent::Unasked);
    assert_eq!(say(&mut table, "to something else", "yes"), Consent::Unasked);
    assert!(deliver(&mut table).is_some());
    assert_eq!(say(&mut table, "answer", "yes"), Consent::Given);

    table.update(FIRST, "the user's".into(), Authority::User).unwrap();
    assert_eq!(consent(&table), Consent::Given);
    table.update(FIRST, "perhaps the screen's".into(), Authority::Tainted).unwrap();
    assert_eq!(consent(&table), Consent::Withdrawn);
}

#[test]
fn the_queue_has_a_limit() {
    let mut table = running();
    assert_eq!((0..200).filter(|_| table.create("more".into()).is_ok()).count(), MAX_WAITING);
}

/// The table with a simulated disk, agent and user, who counts the results that they hear.
#[derive(Default)]
struct World {
    table: TaskTable,
    disk: BTreeMap<TaskId, Task>,
    /// The running task, and the goal that is in the agent's context.
    agent: Option<(TaskId, String)>,
    delivering: Option<Vec<TaskId>>,
    goals: HashMap<TaskId, String>,
    begun: HashMap<TaskId, u32>,
    /// This counts the times that each task's result has been delivered in full.
    delivered: HashMap<TaskId, u32>,
    cancelled: BTreeSet<TaskId>,
    suppressed: BTreeSet<TaskId>,
    crashed_in: BTreeSet<TaskId>,
}

impl World {
    fn store(&mut self) {
        self.disk.extend(self.table.take_changes().into_iter().map(|task| (task.id, task)));
        self.table.mark_stored();
    }

    fn work(&mut self) {
        match (self.agent.take(), self.table.interruption()) {
            (None, _) => {
                self.agent = self.table.begin_run().map(|Assignment { id, goal, resumption }| {
                    *self.begun.entry(id).or_default() += u32::from(resumption.is_none());
                    assert!(!self.crashed_in.contains(&id), "it was silently run again");
                    (id, goal)
                });
            }
            (Some((id, _)), Some(Interruption::Steer { goal, revision })) => {
                self.table.mark_applied(id, revision);
                self.agent = Some((id, goal));
            }
            (Some((id, _)), Some(Interruption::Cancel)) => self.table.end_run(id, RunOutcome::Interrupted),
            (Some((id, goal)), None) => self.table.end_run(id, RunOutcome::Completed(goal)),
        }
    }

    fn deliver(&mut self) {
        if let Some(ids) = self.delivering.take() {
            ids.into_iter().for_each(|id| *self.delivered.entry(id).or_default() += 1);
            return self.table.mark_delivered();
        }
        let Some(TaskUpdates::Tasks(tasks)) = self.table.begin_delivery() else {
            return self.table.claim_updates();
        };
        for task in tasks.iter().filter(|task| task.result.is_some()) {
            assert!(!self.suppressed.contains(&task.id), "a suppressed result is announced");
            assert!(
                task.state != TaskState::Completed || task.result.as_ref() == Some(&self.goals[&task.id]),
                "a stale result"
            );
        }
        self.delivering =
            Some(tasks.iter().filter(|task| task.result.is_some()).map(|task| task.id).collect());
    }

    fn end_conversation(&mut self) {
        self.delivering = None;
        self.table.release_updates();
    }

    fn crash(&mut self) {
        self.end_conversation();
        self.crashed_in.extend(self.agent.take().map(|(id, _)| id));
        let last = self.disk.keys().last().copied().unwrap_or_default();
        let outstanding = self.disk.values().filter(|task| !task.has_ended() || task.notify.is_some());
        let stored = outstanding
            .map(|task| Task { notify: task.notify.and(Some(NotifyState::Queued)), ..task.clone() });
        self.table = TaskTable::restore(stored.collect(), last, Timestamp::default(), Messages::default());
    }

    fn act(&mut self, choice: u8, id: TaskId, goal: String) {
        match choice {
            0..=2 => _ = self.goals.insert(self.table.create(goal.clone()).unwrap(), goal),
            3..=5 if self.table.update(id, goal.clone(), Authority::User).is_ok() => {
                _ = self.goals.insert(id, goal)
            }
            6 => {
                let is_suppressed =
                    |task: &Task| task.has_ended() && task.notify != Some(NotifyState::Delivering);
                self.suppressed.extend(self.table.get(id).is_some_and(is_suppressed).then_some(id));
                self.cancelled.extend(self.table.cancel(id).ok().map(|()| id));
            }
            7 => _ = self.table.respond(id, "Done.".into(), Authority::User),
            // The agent ends without having looked for a steer.
            8..=10 => {
                if let Some((id, goal)) = self.agent.take() {
                    let pause = RunOutcome::Paused(WaitReason::UserAction("Unlock it.".into()));
                    self.table.end_run(id, if choice == 8 { pause } else { RunOutcome::Completed(goal) });
                }
            }
            11..=14 => self.work(),
            15..=19 => self.deliver(),
            20 => self.end_conversation(),
            21 => self.crash(),
            _ => {}
        }
        self.store();
    }
}

proptest! {
    #![proptest_config(crate::tests::seeded(1000))]

    #[test]
    fn each_result_is_delivered_once_none_is_stale_and_the_latest_goal_runs(
        script in prop::collection::vec((0..22u8, 0..3i64), 0..100),
    ) {
        let mut world = World::default();
        for (number, (choice, back)) in script.into_iter().enumerate() {
            let id = TaskId(world.goals.len() as i64 - back);
            world.act(choice, id, format!("goal {number}"));
            prop_assert!(world.table.tasks.values().filter(|task| task.occupies_agent()).count() <= 1);
        }
        for id in world.goals.keys().copied().collect::<Vec<_>>().repeat(6) {
            [7, 11, 15].into_iter().for_each(|choice| world.act(choice, id, String::new()));
        }

        prop_assert_eq!(world.table.outstanding().count(), 0);
        for (id, goal) in &world.goals {
            let view = world.disk[id].view();
            let delivered = world.delivered.get(id).copied().unwrap_or(0);
            prop_assert!(
                delivered == 1 || delivered == 0 && world.suppressed.contains(id),
                "task {id} was delivered {delivered} times"
            );
            prop_assert!(world.begun.get(id).is_none_or(|&times| times <= 1));
            match view.state {
                TaskState::Completed => prop_assert_eq!(view.result.as_ref(), Some(goal)),
                TaskState::Failed => prop_assert!(world.crashed_in.contains(id)),
                state => prop_assert!(state == TaskState::Cancelled && world.cancelled.contains(id)),
            }
        }
    }
}
