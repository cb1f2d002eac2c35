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
type Ticket = (Reverse<Priority>, u64);

#[derive(Debug)]
pub struct Gate(Mutex<Line>);

#[derive(Debug, Default)]
struct Line {
    slots: usize,
    issued: u64,
    waiting: BTreeMap<Ticket, oneshot::Sender<()>>,
    running: BTreeSet<Ticket>,
    question_waits: watch::Sender<bool>,
}

/// A place in the line and then a slot. Dropping it gives up whichever it is.
#[derive(Debug)]
pub struct Permit<'a> {
    gate: &'a Gate,
    ticket: Ticket,
}

impl Gate {
    pub fn new(slots: usize) -> Self {
        Self(Mutex::new(Line { slots, ..Line::default() }))
    }

    pub fn resize(&self, slots: usize) {
        let mut line = self.0.lock();
        line.slots = slots;
        line.advance();
    }

    /// Waits for a slot. `None`, at once, if the line is full.
    pub async fn enter(&self, priority: Priority) -> Option<Permit<'_>> {
        let (call, called) = oneshot::channel();
        let ticket = self.0.lock().join(priority, call)?;
        let permit = Permit { gate: self, ticket };
        called.await.ok().map(|()| permit)
    }
}

impl Permit<'_> {
    /// Returns when analysis holds this slot and a question waits for one, and otherwise never.
    pub async fn is_wanted(&self) {
        let mut question_waits = self.gate.0.lock().question_waits.subscribe();
        let _ = question_waits.wait_for(|&waits| waits && self.ticket.0 == Reverse(Priority::Analysis)).await;
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.gate.0.lock().leave(self.ticket);
    }
}

impl Line {
    fn join(&mut self, priority: Priority, call: oneshot::Sender<()>) -> Option<Ticket> {
        let rank = Reverse(priority);
        if self.waiting.range((rank, 0)..=(rank, u64::MAX)).count() >= MAX_WAITING {
            return None;
        }
        self.issued += 1;
        let ticket = (rank, self.issued);
        self.waiting.insert(ticket, call);
        self.advance();
        Some(ticket)
    }

    fn leave(&mut self, ticket: Ticket) {
        self.waiting.remove(&ticket);
        self.running.remove(&ticket);
        self.advance();
    }

    fn advance(&mut self) {
        while let Some(next) = self.waiting.first_entry() {
            let (Reverse(priority), _) = *next.key();
            let kept_for_conversation = usize::from(priority != Priority::Conversation && self.slots > 1);
            if self.running.len() + kept_for_conversation >= self.slots {
                break;
            }
            let (ticket, call) = next.remove_entry();
            self.running.insert(ticket);
            // A caller that has gone is about to drop its permit, which frees the slot again.
            let _ = call.send(());
        }
        let next = self.waiting.first_key_value().map(|((Reverse(priority), _), _)| *priority);
        self.question_waits.send_replace(next == Some(Priority::Conversation));
    }
}
