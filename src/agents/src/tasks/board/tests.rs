use std::collections::HashMap;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use protocol::TaskState;

use super::delivery::WINDOW;
use super::*;
use crate::tasks::task::Leave;

const FIRST: TaskId = TaskId(1);

fn running() -> Board {
    let mut board = Board::default();
    board.create("first".into()).unwrap();
    board.begin_run().unwrap();
    board
}

fn deliver(board: &mut Board) -> Option<Bulletin> {
    board.claim();
    board.begin_delivery().inspect(|_| board.delivered())
}

fn state(board: &Board) -> TaskState {
    board.get(FIRST).unwrap().view().state
}

#[test]
fn a_yes_to_one_deed_allows_neither_the_keyboard_nor_the_next_deed() {
    let mut board = running();
    let leave = |board: &Board| board.get(FIRST).map(|task| (task.is_allowed_once, task.consent)).unwrap();
    board.ask(FIRST, Leave::Once, "Add 3 files?".into());
    board.answer(FIRST, "yes").unwrap();
    assert_eq!(leave(&board), (true, Consent::Unasked));
    board.ask(FIRST, Leave::Control, "May I type?".into());
    board.answer(FIRST, "yes").unwrap();
    board.ask(FIRST, Leave::Once, "Add 1 file?".into());
    assert_eq!(leave(&board), (false, Consent::Given));
}

#[test]
fn results_that_come_close_together_are_told_together() {
    let mut board = running();
    let second = board.create("second".into()).unwrap();
    board.end_run(FIRST, Ending::Completed("Done.".into()));
    let later = Timestamp::default() + Duration::from_millis(400);
    board.advance_to(later);
    board.cancel(second).unwrap();
    assert_eq!(board.news().unwrap().due, later + WINDOW);
    assert_eq!(board.outstanding().count(), 2);
    assert!(matches!(deliver(&mut board), Some(Bulletin::Updates(tasks)) if tasks.len() == 2));
    assert_eq!((board.news(), board.outstanding().count()), (None, 0));
}

#[test]
fn a_cancel_suppresses_a_result_until_its_delivery_has_begun() {
    for has_begun in [false, true] {
        let mut board = running();
        board.end_run(FIRST, Ending::Completed("Done.".into()));
        board.claim();
        if has_begun {
            board.begin_delivery();
        }
        board.cancel(FIRST).unwrap();
        board.release();
        assert_eq!((state(&board), deliver(&mut board).is_some()), (TaskState::Completed, has_begun));
    }
}

#[test]
fn a_paused_task_frees_the_agent_wakes_nobody_and_a_new_goal_voids_its_request() {
    let mut board = running();
    let second = board.create("second".into()).unwrap();
    assert_eq!(board.begin_run(), None);
    board.end_run(FIRST, Ending::Paused(Pause::UserAction("Unlock it.".into())));
    assert_eq!((state(&board), board.news().unwrap().batch), (TaskState::Running, 0));
    assert_eq!(board.begin_run().unwrap().id, second);

    board.claim();
    board.update(FIRST, "other".into(), Authority::User).unwrap();
    assert_eq!(board.begin_delivery(), None);
    assert!(matches!(board.respond(FIRST, "Done".into(), Authority::User), Err(TaskError::NotWaiting)));
}

#[test]
fn only_the_request_that_follows_the_question_can_say_yes() {
    let consent = |board: &Board| board.get(FIRST).unwrap().consent;
    let say = |board: &mut Board, request, words| {
        board.note_request(request);
        board.overhear(request, words);
        consent(board)
    };
    let mut board = running();
    board.ask(FIRST, Leave::Control, "May I?".into());
    assert_eq!(board.allow_if_asked(), None);
    assert_eq!(say(&mut board, "before it was asked", "yes"), Consent::Unasked);
    assert!(matches!(board.respond(FIRST, "yes".into(), Authority::User), Err(TaskError::OnlyTheUser)));
    assert_eq!(deliver(&mut board), Some(Bulletin::Question("May I?".into())));
    assert_eq!(say(&mut board, "next", "what time is it"), Consent::Unasked);
    assert_eq!(say(&mut board, "to something else", "yes"), Consent::Unasked);
    assert!(deliver(&mut board).is_some());
    assert_eq!(say(&mut board, "answer", "yes"), Consent::Given);

    board.update(FIRST, "the user's".into(), Authority::User).unwrap();
    assert_eq!(consent(&board), Consent::Given);
    board.update(FIRST, "perhaps the screen's".into(), Authority::Doubtful).unwrap();
    assert_eq!(consent(&board), Consent::Withdrawn);
}

#[test]
fn the_queue_has_a_limit() {
    let mut board = running();
    assert_eq!((0..200).filter(|_| board.create("more".into()).is_ok()).count(), MOST_WAITING);
}

/// The board with all that surrounds it: a disk, an agent, and a user who counts what they hear.
#[derive(Default)]
struct World {
    board: Board,
    disk: BTreeMap<TaskId, Task>,
    /// With the goal that is in its context.
    agent: Option<(TaskId, String)>,
    telling: Option<Vec<TaskId>>,
    goals: HashMap<TaskId, String>,
    begun: HashMap<TaskId, u32>,
    /// To the end, that is.
    told: HashMap<TaskId, u32>,
    cancelled: BTreeSet<TaskId>,
    suppressed: BTreeSet<TaskId>,
    crashed_in: BTreeSet<TaskId>,
}

impl World {
    fn store(&mut self) {
        self.disk.extend(self.board.take_changes().into_iter().map(|task| (task.id, task)));
        self.board.stored();
    }

    fn work(&mut self) {
        match (self.agent.take(), self.board.interruption()) {
            (None, _) => {
                self.agent = self.board.begin_run().map(|Assignment { id, goal, resumption }| {
                    *self.begun.entry(id).or_default() += u32::from(resumption.is_none());
                    assert!(!self.crashed_in.contains(&id), "it was silently run again");
                    (id, goal)
                });
            }
            (Some((id, _)), Some(Interruption::Steer { goal, revision })) => {
                self.board.apply(id, revision);
                self.agent = Some((id, goal));
            }
            (Some((id, _)), Some(Interruption::Cancel)) => self.board.end_run(id, Ending::Interrupted),
            (Some((id, goal)), None) => self.board.end_run(id, Ending::Completed(goal)),
        }
    }

    fn tell(&mut self) {
        if let Some(ids) = self.telling.take() {
            ids.into_iter().for_each(|id| *self.told.entry(id).or_default() += 1);
            return self.board.delivered();
        }
        let Some(Bulletin::Updates(tasks)) = self.board.begin_delivery() else { return self.board.claim() };
        for task in tasks.iter().filter(|task| task.result.is_some()) {
            assert!(!self.suppressed.contains(&task.id), "a suppressed result is announced");
            assert!(
                task.state != TaskState::Completed || task.result.as_ref() == Some(&self.goals[&task.id]),
                "a stale result"
            );
        }
        self.telling = Some(tasks.iter().filter(|task| task.result.is_some()).map(|task| task.id).collect());
    }

    fn end_conversation(&mut self) {
        self.telling = None;
        self.board.release();
    }

    fn crash(&mut self) {
        self.end_conversation();
        self.crashed_in.extend(self.agent.take().map(|(id, _)| id));
        let last = self.disk.keys().last().copied().unwrap_or_default();
        let outstanding = self.disk.values().filter(|task| !task.has_ended() || task.news.is_some());
        let stored =
            outstanding.map(|task| Task { news: task.news.and(Some(Delivery::Queued)), ..task.clone() });
        self.board = Board::restore(stored.collect(), last, Timestamp::default());
    }

    fn act(&mut self, choice: u8, id: TaskId, goal: String) {
        match choice {
            0..=2 => _ = self.goals.insert(self.board.create(goal.clone()).unwrap(), goal),
            3..=5 if self.board.update(id, goal.clone(), Authority::User).is_ok() => {
                _ = self.goals.insert(id, goal)
            }
            6 => {
                let is_suppressed = |task: &Task| task.has_ended() && task.news != Some(Delivery::Delivering);
                self.suppressed.extend(self.board.get(id).is_some_and(is_suppressed).then_some(id));
                self.cancelled.extend(self.board.cancel(id).ok().map(|()| id));
            }
            7 => _ = self.board.respond(id, "Done.".into(), Authority::User),
            // The agent ends without having looked for a steer.
            8..=10 => {
                if let Some((id, goal)) = self.agent.take() {
                    let pause = Ending::Paused(Pause::UserAction("Unlock it.".into()));
                    self.board.end_run(id, if choice == 8 { pause } else { Ending::Completed(goal) });
                }
            }
            11..=14 => self.work(),
            15..=19 => self.tell(),
            20 => self.end_conversation(),
            21 => self.crash(),
            _ => {}
        }
        self.store();
    }
}

proptest! {
    #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn each_result_is_told_once_none_is_stale_and_the_latest_goal_runs(
        script in prop::collection::vec((0..22u8, 0..3i64), 0..100),
    ) {
        let mut world = World::default();
        for (number, (choice, back)) in script.into_iter().enumerate() {
            let id = TaskId(world.goals.len() as i64 - back);
            world.act(choice, id, format!("goal {number}"));
            prop_assert!(world.board.tasks.values().filter(|task| task.has_the_agent()).count() <= 1);
        }
        for id in world.goals.keys().copied().collect::<Vec<_>>().repeat(6) {
            [7, 11, 15].into_iter().for_each(|choice| world.act(choice, id, String::new()));
        }

        prop_assert_eq!(world.board.outstanding().count(), 0);
        for (id, goal) in &world.goals {
            let (view, told) = (world.disk[id].view(), world.told.get(id).copied().unwrap_or(0));
            prop_assert!(told == 1 || told == 0 && world.suppressed.contains(id), "task {id} was told {told} times");
            prop_assert!(world.begun.get(id).is_none_or(|&times| times <= 1));
            match view.state {
                TaskState::Completed => prop_assert_eq!(view.result.as_ref(), Some(goal)),
                TaskState::Failed => prop_assert!(world.crashed_in.contains(id)),
                state => prop_assert!(state == TaskState::Cancelled && world.cancelled.contains(id)),
            }
        }
    }
}
