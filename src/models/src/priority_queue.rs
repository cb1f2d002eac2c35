//! Shares a host's slots by priority.
//!
//! A host serves requests in the order they arrive. So it is sent only as many as it has slots,
//! and the rest wait here, where a question can overtake them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};

use crate::message::Priority;

/// For each priority, so that background work cannot fill the line against a question.
const MAX_WAITING: usize = 64;

/// Sorts in the order of service.
type QueueKey = (Reverse<Priority>, u64);

#[derive(Debug)]
pub struct PriorityQueue(Mutex<QueueState>);

#[derive(Debug, Default)]
struct QueueState {
    slots: usize,
    last_sequence: u64,
    waiting: BTreeMap<QueueKey, oneshot::Sender<()>>,
    running: BTreeSet<QueueKey>,
    conversation_waiting: watch::Sender<bool>,
}

/// A place in the line and then a slot. Dropping it gives up whichever it is.
#[derive(Debug)]
pub struct Permit<'a> {
    queue: &'a PriorityQueue,
    key: QueueKey,
}

impl PriorityQueue {
    pub fn new(slots: usize) -> Self {
        Self(Mutex::new(QueueState { slots, ..QueueState::default() }))
    }

    pub fn resize(&self, slots: usize) {
        let mut line = self.0.lock();
        line.slots = slots;
        line.grant_slots();
    }

    /// Waits for a slot. `None`, at once, if the line is full.
    pub async fn acquire(&self, priority: Priority) -> Option<Permit<'_>> {
        let (call, called) = oneshot::channel();
        let key = self.0.lock().enqueue(priority, call)?;
        let permit = Permit { queue: self, key };
        called.await.ok().map(|()| permit)
    }
}

impl Permit<'_> {
    /// Returns when analysis holds this slot and a question waits for one, and otherwise never.
    pub async fn preempted(&self) {
        let mut question_waits = self.queue.0.lock().conversation_waiting.subscribe();
        let _ = question_waits.wait_for(|&waits| waits && self.key.0 == Reverse(Priority::Analysis)).await;
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.queue.0.lock().remove(self.key);
    }
}

impl QueueState {
    fn enqueue(&mut self, priority: Priority, call: oneshot::Sender<()>) -> Option<QueueKey> {
        let rank = Reverse(priority);
        if self.waiting.range((rank, 0)..=(rank, u64::MAX)).count() >= MAX_WAITING {
            return None;
        }
        self.last_sequence += 1;
        let key = (rank, self.last_sequence);
        self.waiting.insert(key, call);
        self.grant_slots();
        Some(key)
    }

    fn remove(&mut self, key: QueueKey) {
        self.waiting.remove(&key);
        self.running.remove(&key);
        self.grant_slots();
    }

    fn grant_slots(&mut self) {
        while let Some(next) = self.waiting.first_entry() {
            let (Reverse(priority), _) = *next.key();
            let kept_for_conversation = usize::from(priority != Priority::Conversation && self.slots > 1);
            if self.running.len() + kept_for_conversation >= self.slots {
                break;
            }
            let (key, call) = next.remove_entry();
            self.running.insert(key);
            // A caller that has gone is about to drop its permit, which frees the slot again.
            let _ = call.send(());
        }
        let next = self.waiting.first_key_value().map(|((Reverse(priority), _), _)| *priority);
        self.conversation_waiting.send_replace(next == Some(Priority::Conversation));
    }
}
