//! Shares a host's slots by priority.
//!
//! A host serves requests in arrival order. So it is sent only as many as it has slots, and the rest wait
//! here, where a user's question can overtake them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};

use crate::message::Priority;

/// The limit is per priority, so that background work cannot crowd out a question.
const MAX_WAITING: usize = 64;

/// A priority and a sequence number, which sort in the order of service.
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

/// A position in the queue, and later a slot. Dropping the permit releases either.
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
        let mut state = self.0.lock();
        state.slots = slots;
        state.grant_slots();
    }

    /// Waits for a slot. Returns `None` at once if the queue is full.
    pub async fn acquire(&self, priority: Priority) -> Option<Permit<'_>> {
        let (grant, granted) = oneshot::channel();
        let key = self.0.lock().enqueue(priority, grant)?;
        let permit = Permit { queue: self, key };
        granted.await.ok().map(|()| permit)
    }
}

impl Permit<'_> {
    /// Completes when analysis holds this slot and a conversation is waiting for one, and otherwise never.
    pub async fn preempted(&self) {
        let mut waiting = self.queue.0.lock().conversation_waiting.subscribe();
        let _ = waiting.wait_for(|&waits| waits && self.key.0 == Reverse(Priority::Analysis)).await;
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.queue.0.lock().remove(self.key);
    }
}

impl QueueState {
    fn enqueue(&mut self, priority: Priority, grant: oneshot::Sender<()>) -> Option<QueueKey> {
        let rank = Reverse(priority);
        if self.waiting.range((rank, 0)..=(rank, u64::MAX)).count() >= MAX_WAITING {
            return None;
        }
        self.last_sequence += 1;
        let key = (rank, self.last_sequence);
        self.waiting.insert(key, grant);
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
            let reserved_for_conversation = usize::from(priority != Priority::Conversation && self.slots > 1);
            if self.running.len() + reserved_for_conversation >= self.slots {
                break;
            }
            let (key, grant) = next.remove_entry();
            self.running.insert(key);
            // A cancelled caller is about to drop its permit, which frees the slot again.
            let _ = grant.send(());
        }
        let next = self.waiting.first_key_value().map(|((Reverse(priority), _), _)| *priority);
        self.conversation_waiting.send_replace(next == Some(Priority::Conversation));
    }
}
