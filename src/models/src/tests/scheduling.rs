//! Tests the breaker, the retries and the priority queue, without a clock or a network.

use std::time::Duration;

use base::clock::Timestamp;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use proptest::prelude::*;

use super::seeded;
use crate::Priority;
use crate::Priority::{Analysis, Conversation, Indexing, Task, Warming};
use crate::breaker::{Admission, CircuitBreaker};
use crate::error::CallError;
use crate::priority_queue::{Capacity, Permit, PriorityQueue};
use crate::retry::RetryBudget;

const COOLDOWN: Duration = Duration::from_secs(30);

fn at(seconds: u64) -> Timestamp {
    Timestamp::default() + Duration::from_secs(seconds)
}

fn delays(attempts: u32, error: &CallError) -> Vec<f64> {
    let mut attempts = RetryBudget::new(attempts);
    std::iter::from_fn(|| attempts.delay_after(error)).map(|delay| delay.as_secs_f64()).collect()
}

#[test]
fn the_breaker_opens_tries_again_and_closes() {
    let mut breaker = CircuitBreaker::new(2, COOLDOWN);
    breaker.record_failure(at(0));
    assert_eq!(breaker.admission(at(1)), Admission::Allowed);
    breaker.record_failure(at(1));
    breaker.record_failure(at(20));
    assert_eq!(breaker.admission(at(21)), Admission::Refused { remaining: Duration::from_secs(10) });
    assert_eq!(breaker.admission(at(31)), Admission::HalfOpen);
    breaker.record_failure(at(32));
    assert_eq!(breaker.admission(at(32)), Admission::Refused { remaining: COOLDOWN });
    breaker.end_cooldown(at(33));
    assert_eq!(breaker.admission(at(33)), Admission::HalfOpen);
    breaker.record_success();
    breaker.record_failure(at(34));
    assert_eq!(breaker.admission(at(34)), Admission::Allowed);
}

#[test]
fn delays_double_with_jitter_up_to_eight_seconds() {
    let error = CallError::Failed("busy".into());
    let (one, another) = (delays(8, &error), delays(8, &error));
    assert_eq!(one.len(), 7);
    for (delay, min) in one.iter().zip([0.5, 1.0, 2.0, 4.0, 8.0, 8.0, 8.0]) {
        assert!((min..=f64::min(min * 1.5, 8.0)).contains(delay), "{one:?}");
    }
    assert_ne!(one, another);
}

#[test]
fn retry_after_is_honoured_within_the_bound() {
    let asking = |seconds| CallError::Unavailable {
        status: 503,
        message: "full".into(),
        retry_after: Some(Duration::from_secs(seconds)),
    };
    assert_eq!(delays(2, &asking(3)), [3.0]);
    assert_eq!(delays(2, &asking(u64::MAX)), [8.0]);
    assert!(delays(2, &asking(0))[0] >= 0.5);
}

#[test]
fn permanent_errors_are_not_retried() {
    for error in [
        CallError::Rejected("no".into()),
        CallError::Unauthorized("no".into()),
        CallError::TimedOut(COOLDOWN),
    ] {
        assert!(delays(3, &error).is_empty());
    }
}

fn slots(slots: usize) -> Capacity {
    Capacity { slots, tokens: None }
}

/// A caller whose future is polled by hand.
struct Caller<'a> {
    priority: Priority,
    acquiring: BoxFuture<'a, Option<Permit<'a>>>,
    permit: Option<Permit<'a>>,
}

impl<'a> Caller<'a> {
    fn new(queue: &'a PriorityQueue, priority: Priority) -> Self {
        Self::with_tokens(queue, priority, 0)
    }

    fn with_tokens(queue: &'a PriorityQueue, priority: Priority, tokens: u32) -> Self {
        let mut caller = Self { priority, acquiring: queue.acquire(priority, tokens).boxed(), permit: None };
        caller.is_running();
        caller
    }

    fn is_running(&mut self) -> bool {
        if self.permit.is_none() {
            self.permit = self.acquiring.as_mut().now_or_never().map(|permit| permit.unwrap());
        }
        self.permit.is_some()
    }

    fn is_preempted(&self) -> bool {
        self.permit.as_ref().is_some_and(|permit| permit.preempted().now_or_never().is_some())
    }
}

#[test]
fn a_question_overtakes_and_equals_keep_their_order() {
    let queue = PriorityQueue::new(slots(1));
    let mut running = Caller::new(&queue, Indexing);
    assert!(running.is_running());
    let [indexing, first_task, question, second_task] =
        [Indexing, Task, Conversation, Task].map(|priority| Caller::new(&queue, priority));
    for mut next in [question, first_task, second_task, indexing] {
        assert!(!next.is_running());
        drop(running);
        assert!(next.is_running());
        running = next;
    }
}

#[test]
fn a_slot_given_to_a_caller_that_has_gone_passes_on() {
    let queue = PriorityQueue::new(slots(1));
    let [running, cancelled, mut waiting] = [Conversation; 3].map(|priority| Caller::new(&queue, priority));
    drop(running);
    drop(cancelled);
    assert!(waiting.is_running());
}

#[test]
fn a_full_queue_refuses_at_once_but_not_a_question() {
    let queue = PriorityQueue::new(slots(1));
    let queued: Vec<_> = (0..65).map(|_| Caller::new(&queue, Task)).collect();
    assert!(matches!(queue.acquire(Task, 0).now_or_never(), Some(None)));
    let mut question = Caller::new(&queue, Conversation);
    drop(queued);
    assert!(question.is_running());
}

#[test]
fn more_slots_let_waiting_callers_in() {
    let queue = PriorityQueue::new(slots(1));
    let [_running, mut waiting] = [Conversation; 2].map(|priority| Caller::new(&queue, priority));
    queue.resize(slots(2));
    assert!(waiting.is_running());
}

#[test]
fn a_question_preempts_only_as_many_calls_as_it_needs_the_tokens_of() {
    let queue = PriorityQueue::new(Capacity { slots: 8, tokens: Some(1000) });
    let [task, older, newer] =
        [Task, Analysis, Analysis].map(|priority| Caller::with_tokens(&queue, priority, 300));
    let mut question = Caller::with_tokens(&queue, Conversation, 400);
    assert_eq!([&task, &older, &newer].map(Caller::is_preempted), [false, false, true]);
    assert!(!question.is_running());
    drop(newer);
    assert!(question.is_running());

    let mut oversized = Caller::with_tokens(&queue, Conversation, 5000);
    assert!(!task.is_preempted(), "nothing is gained while the first question runs");
    drop(question);
    assert!(task.is_preempted() && older.is_preempted());
    drop((task, older));
    assert!(oversized.is_running());
}

#[test]
fn a_warming_waits_for_questions_and_preempts_a_task_only_under_a_hold() {
    let queue = PriorityQueue::new(slots(4));
    let [question, mut warming] = [Conversation, Warming].map(|priority| Caller::new(&queue, priority));
    assert!(!warming.is_running());
    drop(question);
    assert!(warming.is_running());

    let queue = PriorityQueue::new(slots(1));
    let [task, _warming] = [Task, Warming].map(|priority| Caller::new(&queue, priority));
    assert!(!task.is_preempted());
    let _hold = queue.hold();
    assert!(task.is_preempted());
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_breaker_refuses_only_after_enough_failures_and_never_for_long(
        threshold in 1..5u32,
        calls in prop::collection::vec((0..25u64, prop::bool::weighted(0.7)), 0..60),
    ) {
        let mut breaker = CircuitBreaker::new(threshold, COOLDOWN);
        let mut now = at(0);
        let mut failures = 0;
        let mut last_failure = at(0);
        for (wait, fails) in calls {
            now = now + Duration::from_secs(wait);
            let is_refused = matches!(breaker.admission(now), Admission::Refused { .. });
            prop_assert_eq!(is_refused, failures >= threshold && now - last_failure < COOLDOWN);
            if is_refused {
                continue;
            }
            if fails {
                breaker.record_failure(now);
                failures += 1;
                last_failure = now;
            } else {
                breaker.record_success();
                failures = 0;
            }
        }
    }

    #[test]
    fn calls_never_share_more_tokens_than_the_pool_has_and_all_get_their_turn(
        calls in prop::collection::vec((prop::sample::select(vec![Analysis, Task, Conversation]), 1..1500u32), 1..20),
    ) {
        let queue = PriorityQueue::new(Capacity { slots: 4, tokens: Some(1000) });
        let mut callers = Vec::from_iter(calls.iter().map(|&(priority, tokens)| (Caller::with_tokens(&queue, priority, tokens), tokens)));
        while !callers.is_empty() {
            let running = Vec::from_iter((0..callers.len()).filter(|&at| callers[at].0.is_running()));
            let tokens: u32 = running.iter().map(|&at| callers[at].1).sum();
            prop_assert!(running.len() == 1 || running.len() > 1 && tokens <= 1000);
            callers.remove(running[0]);
        }
    }

    #[test]
    fn the_queue_fills_its_slots_but_keeps_one_for_conversation(
        slots in 1..5usize,
        moves in prop::collection::vec(prop_oneof![
            3 => prop::sample::select(vec![Indexing, Task, Conversation]).prop_map(Ok),
            2 => any::<prop::sample::Index>().prop_map(Err),
        ], 0..60),
    ) {
        let queue = PriorityQueue::new(self::slots(slots));
        let for_background = (slots - 1).max(1);
        let mut callers = Vec::new();
        for step in moves {
            match step {
                Ok(priority) => callers.push(Caller::new(&queue, priority)),
                Err(leaver) if !callers.is_empty() => drop(callers.remove(leaver.index(callers.len()))),
                Err(_) => {}
            }
            let states: Vec<_> = callers.iter_mut().map(|caller| (caller.is_running(), caller.priority)).collect();
            let running = states.iter().filter(|(runs, _)| *runs).count();
            let background = states.iter().filter(|(runs, priority)| *runs && *priority != Conversation).count();
            prop_assert!(running <= slots && background <= for_background);
            for (_, waiting) in states.iter().filter(|(runs, _)| !runs) {
                let usable = if *waiting == Conversation { slots } else { for_background };
                prop_assert!(running >= usable, "{waiting:?} waits beside a free slot");
            }
        }
    }
}
