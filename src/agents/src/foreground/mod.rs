//! The foreground agent: one conversation, by voice or text, one turn at a time.
//!
//! This file is its front door. The rules are in [`conversation`] and [`turn`], and [`driver`]
//! carries them out through a [`provider`], the [`hands`] that run tools, and the [`scribe`].

mod answer;
mod bulletin;
mod command;
mod conversation;
mod desk;
mod driver;
#[cfg(feature = "testing")]
pub mod fuzz;
mod hands;
mod history;
mod ledger;
mod ocr_answer;
mod prompt;
mod provider;
mod recent;
mod room;
mod scribe;
mod ticket;
mod topic;
mod trouble;
mod turn;

use std::sync::Arc;

use base::config::Config;
use base::events::Events;
use base::privacy::Oblivion;
use base::store::{Store, StoreError};
use conversation::Input;
pub use conversation::{Origin, Request};
use desk::{Desk, MOST_STEERS, MOST_WAITING};
use devices::audio::Card;
pub use driver::Faculties;
use driver::{Driver, Order};
use ledger::Ledger;
use protocol::{Outcome, Posture};
pub use recent::RecentTurn;
use serde::Serialize;
use speech::{HostStatus, Stt, Tts};
pub use ticket::Receipt;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

const QUEUED_ORDERS: usize = 64;

#[derive(Debug, thiserror::Error)]
pub enum ChatError {
    #[error("that request_id has been used before")]
    Repeated,
    #[error("there is no request with that request_id")]
    Unknown,
    #[error("that request has already ended")]
    Ended,
    #[error("{MOST_WAITING} chat requests are already waiting, which is the limit")]
    QueueFull,
    #[error("that request has been steered {MOST_STEERS} times, which is the limit")]
    TooManySteers,
    #[error("another client has the voice connection")]
    VoiceTaken,
    #[error("the service is stopping")]
    Stopping,
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Debug, Serialize)]
pub struct ChatStatus {
    state: &'static str,
    waiting: usize,
}

#[derive(Debug, Serialize)]
pub struct VoiceStatus {
    state: Posture,
    provider: &'static str,
    /// Whether a client of `/api/voice` stands in for the box's microphone and speaker.
    remote: bool,
    hosts: Vec<HostStatus>,
}

pub struct Foreground {
    desk: Arc<Desk>,
    ledger: Ledger,
    orders: mpsc::Sender<Order>,
    posture: watch::Receiver<Posture>,
    provider: &'static str,
    stt: Option<Arc<Stt>>,
    tts: Arc<Tts>,
    guest: parking_lot::Mutex<Option<CancellationToken>>,
}

impl Foreground {
    /// The task that is returned ends only if it panics. `shutdown` cancels every request.
    pub async fn start(
        config: &Config,
        faculties: Faculties,
        store: Store,
        events: Events,
        shutdown: CancellationToken,
    ) -> Result<(Arc<Self>, JoinHandle<()>), StoreError> {
        let (ledger, desk) =
            (Ledger { store, search: Arc::clone(&faculties.search) }, Arc::new(Desk::new(events, shutdown)));
        let (orders, given) = mpsc::channel(QUEUED_ORDERS);
        let (stt, tts) = (faculties.stt.clone(), Arc::clone(&faculties.tts));
        let driver =
            Driver::new(config, faculties, Arc::clone(&desk), ledger.clone(), ledger.history().await?);
        let (posture, provider) = (driver.posture(), config.voice.provider.name());
        let this = Self { desk, ledger, orders, posture, provider, stt, tts, guest: None.into() };
        Ok((Arc::new(this), tokio::spawn(driver.run(given))))
    }

    /// Returns once the request is stored. It then runs to its end whether or not anyone waits.
    pub async fn submit(self: &Arc<Self>, request: Request) -> Result<Receipt, ChatError> {
        let (ticket, receipt) = self.desk.admit(&request.id)?;
        let this = Arc::clone(self);
        // In a task of its own, so that a client which hangs up cannot leave it half admitted.
        let admission = tokio::spawn(async move {
            let stored = this.ledger.open(&request.id, &request.message).await;
            if !matches!(stored, Ok(true)) {
                this.desk.release(&request.id);
                return stored.map_err(ChatError::from).and(Err(ChatError::Repeated));
            }
            this.tell(Input::Asked(request)).await;
            if ticket.was_cancelled() {
                this.tell(Input::Cancel { id: ticket.id.clone() }).await;
            }
            Ok(())
        });
        admission.await.unwrap_or(Err(ChatError::Stopping)).map(|()| receipt)
    }

    pub async fn outcome(&self, id: &str) -> Result<Outcome, ChatError> {
        match self.desk.find(id).map(|ticket| ticket.outcome()).or_else(|| self.desk.unstored(id)) {
            Some(outcome) => Ok(outcome),
            None => self.ledger.outcome(id).await?.ok_or(ChatError::Unknown),
        }
    }

    /// Returns when the request's work has stopped. One that had already ended stays as it was,
    /// but is no longer read aloud.
    pub async fn cancel(&self, id: &str) -> Result<Outcome, ChatError> {
        let ending = self.desk.find(id).map(|ticket| ticket.cancel());
        self.tell(Input::Cancel { id: id.into() }).await;
        match ending {
            Some(ending) => Ok(ending.await),
            None => self.outcome(id).await,
        }
    }

    pub async fn steer(&self, id: &str, message: String) -> Result<Outcome, ChatError> {
        let Some(ticket) = self.desk.find(id) else {
            return self.outcome(id).await.and(Err(ChatError::Ended));
        };
        if ticket.count_steer() > MOST_STEERS {
            return Err(ChatError::TooManySteers);
        }
        let (reply, was_in_time) = oneshot::channel();
        self.order(Order::Steer { id: id.into(), message, reply }).await;
        if was_in_time.await == Ok(true) { Ok(ticket.outcome()) } else { Err(ChatError::Ended) }
    }

    /// Deletes the turns that may rest on the span, or that hold one of `quotes`. Gives their number.
    pub async fn forget(&self, oblivion: &Oblivion, quotes: Vec<String>) -> Result<usize, StoreError> {
        let ids = self.ledger.forget(oblivion.clone(), quotes).await?;
        let count = ids.len();
        self.desk.forget(&ids);
        self.tell(Input::Forget(ids)).await;
        Ok(count)
    }

    /// A short press: fall silent, and listen.
    pub async fn wake(&self) {
        self.order(Order::Wake).await;
    }

    /// Stops listening, and says this.
    pub async fn announce(&self, words: impl Into<String>) {
        self.tell(Input::Announce(words.into())).await;
    }

    /// Holds the conversation through `card`, and not the box's own, until the guard is dropped.
    pub async fn receive_guest(&self, card: Card) -> Result<DropGuard, ChatError> {
        let left = CancellationToken::new();
        {
            let mut guest = self.guest.lock();
            if guest.as_ref().is_some_and(|left| !left.is_cancelled()) {
                return Err(ChatError::VoiceTaken);
            }
            *guest = Some(left.clone());
        }
        let guard = left.clone().drop_guard();
        self.order(Order::Guest { card: Arc::new(card), left }).await;
        Ok(guard)
    }

    pub fn has_guest(&self) -> bool {
        self.guest.lock().as_ref().is_some_and(|left| !left.is_cancelled())
    }

    pub fn posture(&self) -> Posture {
        *self.posture.borrow()
    }

    pub fn status(&self) -> ChatStatus {
        let in_hand = self.desk.count();
        ChatStatus { state: if in_hand == 0 { "idle" } else { "busy" }, waiting: in_hand.saturating_sub(1) }
    }

    pub fn voice_status(&self) -> VoiceStatus {
        let hosts = self.stt.iter().map(|stt| stt.status()).chain(self.tts.status()).collect();
        VoiceStatus { state: self.posture(), provider: self.provider, remote: self.has_guest(), hosts }
    }

    /// After the shutdown, waits until every request has been stored as cancelled.
    pub async fn drain(&self) {
        self.desk.cleared().await;
    }

    async fn tell(&self, input: Input) {
        self.order(Order::Tell(input)).await;
    }

    async fn order(&self, order: Order) {
        // Without its driver the service exits.
        let _ = self.orders.send(order).await;
    }
}

/// For `select!`, on a thing that may not be there.
async fn or_never<T>(future: Option<impl Future<Output = T>>) -> T {
    match future {
        Some(future) => future.await,
        None => std::future::pending().await,
    }
}
