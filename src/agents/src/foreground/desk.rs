//! The tickets of the requests that have not ended.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use base::events::Events;
use parking_lot::Mutex;
use protocol::Outcome;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::ChatError;
use super::ticket::{Receipt, Ticket};

pub const MOST_WAITING: usize = 32;
pub const MOST_STEERS: u32 = 16;

pub struct Desk {
    in_hand: watch::Sender<HashMap<String, Arc<Ticket>>>,
    /// The latest answers that the deny list kept off the disk, for clients that come to fetch them.
    unstored: Mutex<VecDeque<(String, Outcome)>>,
    pub events: Events,
    pub shutdown: CancellationToken,
}

impl Desk {
    pub fn new(events: Events, shutdown: CancellationToken) -> Self {
        Self { in_hand: watch::Sender::default(), unstored: Mutex::default(), events, shutdown }
    }

    pub fn admit(&self, id: &str) -> Result<(Arc<Ticket>, Receipt), ChatError> {
        let (ticket, receipt) = Ticket::issue(id.into(), self.events.clone());
        let mut refusal = None;
        self.in_hand.send_modify(|in_hand| {
            if self.shutdown.is_cancelled() {
                refusal = Some(ChatError::Stopping);
            } else if in_hand.contains_key(id) {
                refusal = Some(ChatError::Repeated);
            } else if in_hand.len() > MOST_WAITING {
                refusal = Some(ChatError::QueueFull);
            } else {
                in_hand.insert(id.into(), Arc::clone(&ticket));
            }
        });
        refusal.map_or(Ok((ticket, receipt)), Err)
    }

    /// For the user in the room, whom a full queue does not shut out.
    pub fn admit_regardless(&self, id: &str) {
        let (ticket, _) = Ticket::issue(id.into(), self.events.clone());
        self.in_hand.send_modify(|in_hand| drop(in_hand.insert(id.into(), ticket)));
    }

    pub fn find(&self, id: &str) -> Option<Arc<Ticket>> {
        self.in_hand.borrow().get(id).cloned()
    }

    pub fn count(&self) -> usize {
        self.in_hand.borrow().len()
    }

    pub fn release(&self, id: &str) {
        self.in_hand.send_modify(|in_hand| drop(in_hand.remove(id)));
    }

    /// Whoever learns of the end may at once ask again, so the place is freed first.
    pub fn end(&self, id: &str, outcome: Outcome) {
        if let Some(ticket) = self.find(id) {
            self.release(id);
            ticket.end(outcome);
        }
    }

    pub fn keep_unstored(&self, id: &str, outcome: Outcome) {
        let mut unstored = self.unstored.lock();
        unstored.push_front((id.into(), outcome));
        unstored.truncate(MOST_WAITING);
    }

    pub fn unstored(&self, id: &str) -> Option<Outcome> {
        self.unstored.lock().iter().find(|(known, _)| known == id).map(|(_, outcome)| outcome.clone())
    }

    pub fn forget(&self, ids: &[String]) {
        self.unstored.lock().retain(|(id, _)| !ids.contains(id));
    }

    pub async fn cleared(&self) {
        let _ = self.in_hand.subscribe().wait_for(HashMap::is_empty).await;
    }
}
