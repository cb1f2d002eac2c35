//! The foreground agent: one conversation, one turn at a time.
//!
//! This file admits requests and keeps them in order. The rules of a turn are in [`turn`], and
//! [`driver`] carries them out.

mod answer;
mod driver;
mod ledger;
mod ocr_answer;
mod prompt;
mod ticket;
mod topic;
mod turn;

use std::collections::HashMap;
use std::sync::Arc;

use driver::Driver;
pub use driver::Faculties;
use ledger::Ledger;
use parking_lot::Mutex;
use serde::Serialize;
pub use ticket::Receipt;
use ticket::Ticket;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use uuid::Uuid;

use crate::clock::{Seconds, Timestamp};
use crate::events::{ChatState, Events, Outcome};
use crate::evidence::Delivery;
use crate::model::Message;
use crate::store::{Store, StoreError};

const MOST_WAITING: usize = 32;

#[derive(Debug, thiserror::Error)]
pub enum ChatError {
    #[error("that request_id has been used before")]
    Repeated,
    #[error("there is no request with that request_id")]
    Unknown,
    #[error("{MOST_WAITING} chat requests are already waiting, which is the limit")]
    QueueFull,
    #[error("the service is stopping")]
    Stopping,
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub struct Request {
    pub id: Option<String>,
    pub message: String,
    pub delivery: Delivery,
}

#[derive(Debug, Serialize)]
pub struct ChatStatus {
    state: &'static str,
    waiting: usize,
}

pub struct Foreground {
    faculties: Faculties,
    ledger: Ledger,
    events: Events,
    /// The requests that have not ended.
    in_hand: Mutex<HashMap<String, Arc<Ticket>>>,
    /// Held by the turn that is running. Waiters get it in order.
    floor: tokio::sync::Mutex<()>,
    tasks: TaskTracker,
    shutdown: CancellationToken,
}

impl Foreground {
    /// `shutdown` cancels every request.
    pub fn new(faculties: Faculties, store: Store, events: Events, shutdown: CancellationToken) -> Arc<Self> {
        let (in_hand, floor, tasks) = Default::default();
        Arc::new(Self { faculties, ledger: Ledger(store), events, in_hand, floor, tasks, shutdown })
    }

    /// Returns once the request is stored. It then runs to its end whether or not anyone waits.
    pub async fn submit(self: &Arc<Self>, mut request: Request) -> Result<Receipt, ChatError> {
        let id = request.id.take().unwrap_or_else(|| Uuid::new_v4().to_string());
        let (ticket, receipt) = Ticket::issue(id, self.events.clone(), self.shutdown.child_token());
        self.admit(&ticket)?;
        let (stored, acknowledgement) = oneshot::channel();
        let this = Arc::clone(self);
        self.tasks.spawn(async move {
            let _in_hand = Release(&this, &ticket.id);
            match this.ledger.open(&ticket.id, &request.message).await {
                Ok(true) => {
                    let _ = stored.send(Ok(()));
                    this.serve(&ticket, &request).await;
                }
                refused => drop(stored.send(refused.map_err(ChatError::from).and(Err(ChatError::Repeated)))),
            }
        });
        acknowledgement.await.unwrap_or(Err(ChatError::Stopping)).map(|()| receipt)
    }

    pub async fn outcome(&self, id: &str) -> Result<Outcome, ChatError> {
        let in_hand = self.in_hand.lock().get(id).map(|ticket| ticket.outcome());
        match in_hand {
            Some(outcome) => Ok(outcome),
            None => self.ledger.outcome(id).await?.ok_or(ChatError::Unknown),
        }
    }

    /// Returns when the request's work has stopped. One that had already ended stays as it was.
    pub async fn cancel(&self, id: &str) -> Result<Outcome, ChatError> {
        let ending = self.in_hand.lock().get(id).map(|ticket| ticket.cancel());
        match ending {
            Some(ending) => Ok(ending.await),
            None => self.outcome(id).await,
        }
    }

    pub fn status(&self) -> ChatStatus {
        let in_hand = self.in_hand.lock().len();
        ChatStatus { state: if in_hand == 0 { "idle" } else { "busy" }, waiting: in_hand.saturating_sub(1) }
    }

    pub fn is_busy(&self) -> bool {
        !self.in_hand.lock().is_empty()
    }

    /// After the shutdown, waits until every request has been stored as cancelled.
    pub async fn drain(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }

    fn admit(&self, ticket: &Arc<Ticket>) -> Result<(), ChatError> {
        let mut in_hand = self.in_hand.lock();
        if self.shutdown.is_cancelled() {
            Err(ChatError::Stopping)
        } else if in_hand.contains_key(&ticket.id) {
            Err(ChatError::Repeated)
        } else if in_hand.len() > MOST_WAITING {
            Err(ChatError::QueueFull)
        } else {
            in_hand.insert(ticket.id.clone(), Arc::clone(ticket));
            Ok(())
        }
    }

    async fn serve(&self, ticket: &Arc<Ticket>, request: &Request) {
        let began = Timestamp::now();
        // Kept until the turn is stored, so that the next one finds it in its history.
        let floor = ticket.cancelled.run_until_cancelled(self.floor.lock()).await;
        let (outcome, transcript) = match floor {
            Some(_) => self.take_turn(ticket, request).await,
            None => (Outcome { state: ChatState::Cancelled, ..Outcome::default() }, Vec::new()),
        };
        if let Err(error) = self.ledger.close(&ticket.id, &outcome, transcript).await {
            tracing::error!(request_id = ticket.id, "the answer could not be stored: {error}");
        }
        let error = outcome.error.as_ref().map(|error| error.code.as_str());
        tracing::info!(request_id = ticket.id, state = ?outcome.state, error, took = %Seconds(began.elapsed()), "chat ended");
        // Whoever learns of the end may at once ask again, and must find this place free.
        self.in_hand.lock().remove(&ticket.id);
        ticket.end(outcome);
    }

    async fn take_turn(&self, ticket: &Arc<Ticket>, request: &Request) -> (Outcome, Vec<Message>) {
        ticket.start();
        let history = self.ledger.history().await.unwrap_or_else(|error| {
            tracing::error!("earlier turns could not be read: {error}");
            Vec::new()
        });
        let reporter = Arc::clone(ticket);
        let emit = Arc::new(move |event| reporter.report(event));
        let driver = Driver {
            faculties: &self.faculties,
            history,
            question: &request.message,
            delivery: request.delivery,
            emit,
        };
        driver.run(&ticket.cancelled).await
    }
}

/// Frees a request's place even if it is refused or its task panics.
struct Release<'a>(&'a Foreground, &'a str);

impl Drop for Release<'_> {
    fn drop(&mut self) {
        self.0.in_hand.lock().remove(self.1);
    }
}
