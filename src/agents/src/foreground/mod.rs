//! The foreground agent: the conversation, by voice or text, one turn at a time.
//!
//! This file is the agent's public interface. The state machines are [`conversation`] and [`turn`]. The
//! [`driver`] performs their effects through a [`provider`], the [`tool_runner`] and the [`store_writer`].

mod answer;
mod audio_io;
mod conversation;
mod driver;
#[cfg(feature = "testing")]
pub mod fuzz;
mod history;
mod in_flight;
mod incident_answer;
mod intent;
mod ocr_answer;
mod prompt;
mod provider;
mod quote;
mod reader_command;
mod recent;
mod request;
mod slash_commands;
mod spoken_errors;
mod standpoint;
mod store_writer;
mod task_update;
mod tool_runner;
mod turn;
mod turn_store;

use std::sync::Arc;

use base::config::Config;
use base::events::EventBus;
use base::evidence::Audience;
use base::privacy::Redactor;
use base::store::{Store, StoreError};
use conversation::Input;
pub use conversation::{TurnOrigin, TurnRequest};
use devices::audio::SoundCard;
pub use driver::ForegroundDeps;
use driver::{Driver, DriverCommand};
use in_flight::{InFlight, MAX_STEERS, MAX_WAITING};
use protocol::status::{AgentState, ChatStatus, VoiceStatus};
use protocol::{ChatOutcome, RequestId, VoiceState};
pub use provider::try_hosted_provider;
pub use recent::RecentTurn;
pub use request::RequestHandle;
use speech::{Stt, Tts};
pub use standpoint::Standpoint;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};
use turn_store::TurnStore;

const MAX_QUEUED_COMMANDS: usize = 64;

#[derive(Debug, thiserror::Error)]
pub enum ChatError {
    #[error("that request_id has been used before")]
    DuplicateId,
    #[error("there is no request with that request_id")]
    Unknown,
    #[error("that request has already ended")]
    Ended,
    #[error("{MAX_WAITING} chat requests are already waiting, which is the limit")]
    QueueFull,
    #[error("that request has been steered {MAX_STEERS} times, which is the limit")]
    TooManySteers,
    #[error("another client has the voice connection")]
    VoiceTaken,
    #[error("the service is stopping")]
    Stopping,
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// The requests that a client may fetch, steer and cancel. To that client, no others exist.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChatScope {
    All,
    /// Only those with the origin [`TurnOrigin::AskOnly`].
    AskOnly,
}

pub struct Foreground {
    in_flight: Arc<InFlight>,
    turns: TurnStore,
    commands: mpsc::Sender<DriverCommand>,
    voice_state: watch::Receiver<VoiceState>,
    provider: &'static str,
    stt: Option<Arc<Stt>>,
    tts: Arc<Tts>,
    remote: parking_lot::Mutex<Option<CancellationToken>>,
}

impl Foreground {
    /// Starts the agent. The returned task ends only if it panics. `shutdown` cancels every request.
    pub async fn start(
        config: &Config,
        deps: ForegroundDeps,
        store: Store,
        events: EventBus,
        shutdown: CancellationToken,
    ) -> Result<(Arc<Self>, JoinHandle<()>), StoreError> {
        let turns = TurnStore { store, search: Arc::clone(&deps.search) };
        let in_flight = Arc::new(InFlight::new(events, shutdown));
        let (commands, receiver) = mpsc::channel(MAX_QUEUED_COMMANDS);
        let stt = deps.stt.clone();
        let tts = Arc::clone(&deps.tts);
        let driver =
            Driver::new(config, deps, Arc::clone(&in_flight), turns.clone(), turns.histories().await?);
        let voice_state = driver.voice_state();
        let provider = config.voice.provider.name();
        let this = Self { in_flight, turns, commands, voice_state, provider, stt, tts, remote: None.into() };
        Ok((Arc::new(this), tokio::spawn(driver.run(receiver))))
    }

    /// Returns once the request is stored. It then runs to its end whether or not anyone waits.
    pub async fn submit(self: &Arc<Self>, request: TurnRequest) -> Result<RequestHandle, ChatError> {
        let (state, handle) = self.in_flight.admit(&request.id)?;
        let this = Arc::clone(self);
        // This is spawned so that a client which hangs up cannot leave the request half admitted.
        let admission = tokio::spawn(async move {
            let stored = this.turns.insert(&request).await;
            if !matches!(stored, Ok(true)) {
                this.in_flight.release(&request.id);
                return stored.map_err(ChatError::from).and(Err(ChatError::DuplicateId));
            }
            this.send_input(Input::Asked(request)).await;
            if state.was_cancelled() {
                this.send_input(Input::Cancel { id: state.id.clone() }).await;
            }
            Ok(())
        });
        admission.await.unwrap_or(Err(ChatError::Stopping)).map(|()| handle)
    }

    pub async fn outcome(
        &self,
        id: &RequestId,
        scope: ChatScope,
        audience: Audience,
    ) -> Result<ChatOutcome, ChatError> {
        self.check_scope(id, scope).await?;
        let unstored = || self.in_flight.unstored(id).filter(|_| audience == Audience::Owner);
        match self.in_flight.find(id).map(|state| state.outcome_for(audience)).or_else(unstored) {
            Some(mut outcome) => {
                Redactor::outcome(&mut outcome);
                Ok(outcome)
            }
            None => self.turns.outcome(id).await?.ok_or(ChatError::Unknown),
        }
    }

    /// Cancels a request, and returns when its work has stopped. A request that had already ended keeps its
    /// outcome, but is no longer read aloud.
    pub async fn cancel(&self, id: &RequestId, scope: ChatScope) -> Result<ChatOutcome, ChatError> {
        self.check_scope(id, scope).await?;
        let outcome = self.in_flight.find(id).map(|state| state.cancel());
        self.send_input(Input::Cancel { id: id.clone() }).await;
        match outcome {
            Some(outcome) => Ok(outcome.await),
            None => self.outcome(id, scope, Audience::Other).await,
        }
    }

    pub async fn steer(
        &self,
        id: &RequestId,
        message: String,
        scope: ChatScope,
    ) -> Result<ChatOutcome, ChatError> {
        self.check_scope(id, scope).await?;
        let Some(state) = self.in_flight.find(id) else {
            return self.outcome(id, scope, Audience::Other).await.and(Err(ChatError::Ended));
        };
        if state.count_steer() > MAX_STEERS {
            return Err(ChatError::TooManySteers);
        }
        let (reply, stored) = oneshot::channel();
        self.send(DriverCommand::Steer { id: id.clone(), message, reply }).await;
        stored.await.map_err(|_| ChatError::Ended)?;
        state.note_steer();
        Ok(state.outcome())
    }

    /// Drops turns that have been deleted from the store, and cancels those that are under way.
    pub async fn forget(&self, ids: Vec<RequestId>) {
        self.in_flight.forget(&ids);
        self.send_input(Input::Forget(ids)).await;
    }

    /// Drops the tool results of turns whose stored results have expired.
    pub async fn expire(&self, ids: Vec<RequestId>) {
        self.send_input(Input::Expire(ids)).await;
    }

    /// Handles a short press of the button, which stops playback and starts listening.
    pub async fn wake(&self) {
        self.send(DriverCommand::Wake).await;
    }

    /// Stops listening and speaking.
    pub async fn dismiss(&self) {
        self.send_input(Input::Dismissed).await;
    }

    /// Stops listening, and says `text`.
    pub async fn announce(&self, text: impl Into<String>) {
        self.send_input(Input::Announce(text.into())).await;
    }

    /// Uses `card` for the conversation instead of the box's own, until the guard is dropped.
    pub async fn attach_remote(&self, card: SoundCard) -> Result<DropGuard, ChatError> {
        let detached = CancellationToken::new();
        {
            let mut remote = self.remote.lock();
            if remote.as_ref().is_some_and(|detached| !detached.is_cancelled()) {
                return Err(ChatError::VoiceTaken);
            }
            *remote = Some(detached.clone());
        }
        let guard = detached.clone().drop_guard();
        self.send(DriverCommand::AttachRemote { card: Arc::new(card), detached }).await;
        Ok(guard)
    }

    pub fn has_remote(&self) -> bool {
        self.remote.lock().as_ref().is_some_and(|detached| !detached.is_cancelled())
    }

    pub fn voice_state(&self) -> VoiceState {
        *self.voice_state.borrow()
    }

    pub fn status(&self) -> ChatStatus {
        let count = self.in_flight.count();
        let state = if count == 0 { AgentState::Idle } else { AgentState::Busy };
        ChatStatus { state, waiting: count.saturating_sub(1) }
    }

    pub fn voice_status(&self) -> VoiceStatus {
        let hosts = self.stt.iter().map(|stt| stt.status()).chain(self.tts.status()).collect();
        VoiceStatus {
            state: self.voice_state(),
            provider: self.provider.into(),
            remote: self.has_remote(),
            hosts,
        }
    }

    /// After the shutdown, waits until every request has been stored as cancelled.
    pub async fn drain(&self) {
        self.in_flight.until_empty().await;
    }

    async fn check_scope(&self, id: &RequestId, scope: ChatScope) -> Result<(), ChatError> {
        if scope == ChatScope::All || self.turns.is_ask_only(id).await? {
            Ok(())
        } else {
            Err(ChatError::Unknown)
        }
    }

    async fn send_input(&self, input: Input) {
        self.send(DriverCommand::Input(input)).await;
    }

    async fn send(&self, command: DriverCommand) {
        // The send fails only if the driver has died, and then the service exits.
        let _ = self.commands.send(command).await;
    }
}

/// Awaits `future`, or never completes if there is none. This is for optional branches of `select!`.
async fn or_never<T>(future: Option<impl Future<Output = T>>) -> T {
    match future {
        Some(future) => future.await,
        None => std::future::pending().await,
    }
}
