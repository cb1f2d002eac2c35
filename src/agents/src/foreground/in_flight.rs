//! The table of chat requests that have not ended.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use base::events::EventBus;
use parking_lot::Mutex;
use protocol::{ChatOutcome, RequestId};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::ChatError;
use super::request::{RequestHandle, RequestState};

pub const MAX_WAITING: usize = 32;
pub const MAX_STEERS: u32 = 16;

pub struct InFlight {
    requests: watch::Sender<HashMap<RequestId, Arc<RequestState>>>,
    /// The latest answers that the deny list kept off the disk, for clients that come to fetch them.
    unstored: Mutex<VecDeque<(RequestId, ChatOutcome)>>,
    pub events: EventBus,
    pub shutdown: CancellationToken,
}

impl InFlight {
    pub fn new(events: EventBus, shutdown: CancellationToken) -> Self {
        Self { requests: watch::Sender::default(), unstored: Mutex::default(), events, shutdown }
    }

    pub fn admit(&self, id: &RequestId) -> Result<(Arc<RequestState>, RequestHandle), ChatError> {
        let (state, handle) = RequestState::new(id.clone(), self.events.clone());
        let mut error = None;
        self.requests.send_modify(|requests| {
            if self.shutdown.is_cancelled() {
                error = Some(ChatError::Stopping);
            } else if requests.contains_key(id) {
                error = Some(ChatError::DuplicateId);
            } else if requests.len() > MAX_WAITING {
                error = Some(ChatError::QueueFull);
            } else {
                requests.insert(id.clone(), Arc::clone(&state));
            }
        });
        error.map_or(Ok((state, handle)), Err)
    }

    /// Admits a request even if the queue is full, so that the user at the box is never shut out.
    pub fn force_admit(&self, id: &RequestId) {
        let (state, _) = RequestState::new(id.clone(), self.events.clone());
        self.requests.send_modify(|requests| drop(requests.insert(id.clone(), state)));
    }

    pub fn find(&self, id: &RequestId) -> Option<Arc<RequestState>> {
        self.requests.borrow().get(id).cloned()
    }

    pub fn count(&self) -> usize {
        self.requests.borrow().len()
    }

    pub fn release(&self, id: &RequestId) {
        self.requests.send_modify(|requests| drop(requests.remove(id)));
    }

    /// Frees the slot before it reports the outcome, because the client may at once ask again.
    pub fn end(&self, id: &RequestId, outcome: ChatOutcome) {
        if let Some(state) = self.find(id) {
            self.release(id);
            state.end(outcome);
        }
    }

    pub fn keep_unstored(&self, id: &RequestId, outcome: ChatOutcome) {
        let mut unstored = self.unstored.lock();
        unstored.push_front((id.clone(), outcome));
        unstored.truncate(MAX_WAITING);
    }

    pub fn unstored(&self, id: &RequestId) -> Option<ChatOutcome> {
        self.unstored.lock().iter().find(|(known, _)| known == id).map(|(_, outcome)| outcome.clone())
    }

    pub fn forget(&self, ids: &[RequestId]) {
        self.unstored.lock().retain(|(id, _)| !ids.contains(id));
    }

    pub async fn until_empty(&self) {
        let _ = self.requests.subscribe().wait_for(HashMap::is_empty).await;
    }
}
