//! Shares a host's slots and its cache of tokens by priority.
//!
//! A host serves requests in arrival order, and llama-server ends every running request once their shared cache
//! is full. So a host is sent only what it has room for. The rest wait here, where a user's question overtakes
//! them, and takes the room of a running call if it must.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::message::Priority;

/// The limit is per priority, so that background work cannot crowd out a question.
const MAX_WAITING: usize = 64;

/// A priority and a sequence number, which sort in the order of service.
type QueueKey = (Reverse<Priority>, u64);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Capacity {
    pub slots: usize,
    /// The tokens that all running calls may hold together, if the host does not see to that itself.
    pub tokens: Option<u32>,
}

#[derive(Debug, Clone)]
pub struct PriorityQueue(Arc<Mutex<QueueState>>);

#[derive(Debug)]
struct QueueState {
    capacity: Capacity,
    holds: usize,
    last_sequence: u64,
    waiting: BTreeMap<QueueKey, (Call, oneshot::Sender<()>)>,
    running: BTreeMap<QueueKey, Call>,
}

#[derive(Debug)]
struct Call {
    priority: Priority,
    tokens: u32,
    preempted: CancellationToken,
}

/// A position in the queue, and later room on the host. Dropping the permit releases either.
#[derive(Debug)]
pub struct Permit<'a> {
    queue: &'a PriorityQueue,
    key: QueueKey,
    preempted: CancellationToken,
}

/// While this exists, analysis is preempted and no background call starts.
#[derive(Debug)]
pub struct Hold(PriorityQueue);

impl PriorityQueue {
    pub fn new(capacity: Capacity) -> Self {
        let (waiting, running) = Default::default();
        Self(Arc::new(Mutex::new(QueueState { capacity, holds: 0, last_sequence: 0, waiting, running })))
    }

    pub fn resize(&self, capacity: Capacity) {
        self.change(|state| state.capacity = capacity);
    }

    pub fn hold(&self) -> Hold {
        self.change(|state| state.holds += 1);
        Hold(self.clone())
    }

    /// Waits for room. Returns `None` if the queue is full, or if a question has made a warming needless.
    pub async fn acquire(&self, priority: Priority, tokens: u32) -> Option<Permit<'_>> {
        let (grant, granted) = oneshot::channel();
        let preempted = CancellationToken::new();
        let call = Call { priority, tokens, preempted: preempted.clone() };
        let key = self.change(|state| state.enqueue(call, grant))?;
        let permit = Permit { queue: self, key, preempted };
        granted.await.ok().map(|()| permit)
    }

    fn change<T>(&self, change: impl FnOnce(&mut QueueState) -> T) -> T {
        let mut state = self.0.lock();
        let outcome = change(&mut state);
        state.start_calls();
        state.preempt_calls();
        outcome
    }
}

impl Permit<'_> {
    /// Completes when the call must give way to the conversation.
    pub async fn preempted(&self) {
        self.preempted.cancelled().await;
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.queue.change(|state| {
            state.waiting.remove(&self.key);
            state.running.remove(&self.key);
        });
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.change(|state| state.holds -= 1);
    }
}

impl QueueState {
    fn enqueue(&mut self, call: Call, grant: oneshot::Sender<()>) -> Option<QueueKey> {
        let rank = Reverse(call.priority);
        if self.waiting.range((rank, 0)..=(rank, u64::MAX)).count() >= MAX_WAITING {
            return None;
        }
        if call.priority >= Priority::Warming {
            // An earlier warming is out of date.
            self.waiting.retain(|_, (other, _)| other.priority != Priority::Warming);
            self.preempt_all(Priority::Warming);
        }
        self.last_sequence += 1;
        let key = (rank, self.last_sequence);
        self.waiting.insert(key, (call, grant));
        Some(key)
    }

    fn start_calls(&mut self) {
        while let Some((next, _)) = self.waiting.values().next()
            && self.may_start(next, &Vec::from_iter(self.running.values()))
        {
            let (key, (call, grant)) = self.waiting.pop_first().expect("it was just seen");
            self.running.insert(key, call);
            // A cancelled caller is about to drop its permit, which frees the room again.
            let _ = grant.send(());
        }
    }

    fn may_start(&self, call: &Call, running: &[&Call]) -> bool {
        let Capacity { slots, tokens } = self.capacity;
        let is_background = call.priority < Priority::Warming;
        let is_held = match call.priority {
            Priority::Warming => running.iter().any(|other| other.priority >= Priority::Warming),
            _ => is_background && self.holds > 0,
        };
        let kept_for_conversation = usize::from(is_background && slots > 1);
        let needed = running.iter().fold(call.tokens, |sum, other| sum.saturating_add(other.tokens));
        // Sizes are estimates, so the host alone decides whether a single call is too large.
        let fits = running.is_empty() || tokens.is_none_or(|tokens| needed <= tokens);
        !is_held && running.len() + kept_for_conversation < slots && fits
    }

    /// Ends as few calls as let the conversation start, the least urgent and newest first.
    fn preempt_calls(&self) {
        if self.holds > 0 {
            self.preempt_all(Priority::Analysis);
        }
        let may_preempt = if self.holds > 0 { Priority::Warming } else { Priority::Conversation };
        let Some((next, _)) = self.waiting.values().next().filter(|(next, _)| next.priority >= may_preempt)
        else {
            return;
        };
        let staying = Vec::from_iter(self.running.values().filter(|call| !call.preempted.is_cancelled()));
        let equals = staying.partition_point(|call| call.priority >= next.priority);
        if let Some(kept) = (equals..=staying.len()).rfind(|&kept| self.may_start(next, &staying[..kept])) {
            staying[kept..].iter().for_each(|call| call.preempted.cancel());
        }
    }

    fn preempt_all(&self, priority: Priority) {
        self.running
            .values()
            .filter(|call| call.priority == priority)
            .for_each(|call| call.preempted.cancel());
    }
}
