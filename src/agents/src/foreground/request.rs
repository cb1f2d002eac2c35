//! The two ends of a chat request in flight: the agent's state and the client's handle.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use base::events::EventBus;
use base::evidence::Audience;
use base::privacy::{StreamRedactor, WITHHELD};
use futures_util::{Stream, stream};
use parking_lot::Mutex;
use protocol::{ChatEvent, ChatOutcome, ChatState, ErrorInfo, Event, RequestId};
use tokio::sync::{mpsc, watch};

/// This exceeds what a turn emits at the usual token cap. A slower reader loses events, but never `done`.
const MAX_QUEUED_EVENTS: usize = 8192;

pub struct RequestState {
    pub id: RequestId,
    is_cancelled: AtomicBool,
    /// The answer quotes a denied screen, so only the owner gets it.
    is_private: AtomicBool,
    steers: AtomicU32,
    outcome: watch::Sender<ChatOutcome>,
    client: mpsc::Sender<ChatEvent>,
    events: EventBus,
    /// The answer as the bus gets it. Only the client that asked gets it unredacted.
    published: Mutex<StreamRedactor>,
}

pub struct RequestHandle {
    pub id: RequestId,
    outcome: watch::Receiver<ChatOutcome>,
    events: mpsc::Receiver<ChatEvent>,
}

impl RequestState {
    pub fn new(id: RequestId, events: EventBus) -> (Arc<Self>, RequestHandle) {
        let (outcome, outcome_receiver) = watch::channel(ChatOutcome::default());
        let (client, event_receiver) = mpsc::channel(MAX_QUEUED_EVENTS);
        let handle = RequestHandle { id: id.clone(), outcome: outcome_receiver, events: event_receiver };
        let state = Self {
            id,
            is_cancelled: false.into(),
            is_private: false.into(),
            steers: 0.into(),
            outcome,
            client,
            events,
            published: Mutex::default(),
        };
        (Arc::new(state), handle)
    }

    pub fn outcome(&self) -> ChatOutcome {
        self.outcome.borrow().clone()
    }

    pub fn outcome_for(&self, audience: Audience) -> ChatOutcome {
        let outcome = self.outcome();
        if self.is_private() && audience != Audience::Owner { withheld(&outcome) } else { outcome }
    }

    pub fn keep_private(&self) {
        self.is_private.store(true, Ordering::SeqCst);
    }

    pub fn is_private(&self) -> bool {
        self.is_private.load(Ordering::SeqCst)
    }

    pub fn start(&self) {
        self.outcome.send_modify(|outcome| outcome.state = ChatState::Running);
        self.publish(ChatEvent::TurnStarted);
    }

    /// Sends an event to the client, and updates the outcome so far for clients that poll.
    pub fn emit(&self, event: ChatEvent) {
        self.outcome.send_modify(|outcome| match &event {
            ChatEvent::AssistantDelta { text } => outcome.response += text,
            ChatEvent::Evidence(citation) => outcome.evidence.push(citation.clone()),
            _ => {}
        });
        let _ = self.client.try_send(event.clone());
        self.publish(event);
    }

    pub fn end(&self, outcome: ChatOutcome) {
        self.publish(ChatEvent::Done(outcome.clone()));
        self.outcome.send_replace(outcome);
    }

    /// Marks the request as cancelled. The future gives its outcome, which differs if the turn ended first.
    pub fn cancel(&self) -> impl Future<Output = ChatOutcome> + use<> {
        self.is_cancelled.store(true, Ordering::SeqCst);
        let mut outcome = self.outcome.subscribe();
        async move { final_outcome(&mut outcome).await }
    }

    /// A cancel may overtake the request on its way to the conversation.
    pub fn was_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::SeqCst)
    }

    pub fn count_steer(&self) -> u32 {
        self.steers.fetch_add(1, Ordering::Relaxed).saturating_add(1)
    }

    pub fn note_steer(&self) {
        self.broadcast(ChatEvent::Steered);
    }

    fn publish(&self, event: ChatEvent) {
        let mut published = self.published.lock();
        let (text, other) = match event {
            ChatEvent::AssistantDelta { text } => (published.push(&text), None),
            // These may come in the middle of a word.
            ChatEvent::ToolProgress { .. } | ChatEvent::Heard { .. } => (String::new(), Some(event)),
            other => (published.flush(), Some(other)),
        };
        let delta = (!text.is_empty()).then_some(ChatEvent::AssistantDelta { text });
        for event in delta.into_iter().chain(other) {
            self.broadcast(event);
        }
    }

    fn broadcast(&self, event: ChatEvent) {
        let chat = |event| Event::Chat { request_id: self.id.clone(), event };
        if !self.is_private() {
            return self.events.publish(chat(event));
        }
        if let ChatEvent::Done(outcome) = &event {
            self.events.publish_to(Audience::Other, chat(ChatEvent::Done(withheld(outcome))));
        }
        self.events.publish_to(Audience::Owner, chat(event));
    }
}

impl RequestHandle {
    pub fn outcome_so_far(&self) -> ChatOutcome {
        self.outcome.borrow().clone()
    }

    pub async fn outcome(mut self) -> ChatOutcome {
        drop(self.events);
        final_outcome(&mut self.outcome).await
    }

    /// Streams the turn's events, of which the last is `done`.
    pub fn into_events(self) -> impl Stream<Item = ChatEvent> {
        stream::unfold(Some(self), async |handle| {
            let mut handle = handle?;
            tokio::select! {
                biased;
                Some(event) = handle.events.recv() => Some((event, Some(handle))),
                outcome = final_outcome(&mut handle.outcome) => Some(match handle.events.try_recv() {
                    Ok(event) => (event, Some(handle)),
                    Err(_) => (ChatEvent::Done(outcome), None),
                }),
            }
        })
    }
}

/// Returns what is stored of a private answer, which is also all that others get.
pub fn withheld(ChatOutcome { state, response, error, .. }: &ChatOutcome) -> ChatOutcome {
    let response = if response.is_empty() { String::new() } else { WITHHELD.into() };
    ChatOutcome { state: *state, response, evidence: Vec::new(), error: error.clone() }
}

async fn final_outcome(outcome: &mut watch::Receiver<ChatOutcome>) -> ChatOutcome {
    let ended = outcome.wait_for(|outcome| outcome.state.has_ended()).await.map(|outcome| outcome.clone());
    ended.unwrap_or_else(|_| ChatOutcome {
        state: ChatState::Failed,
        error: Some(ErrorInfo::new("internal", "the turn was lost; the service's log says why")),
        ..ChatOutcome::default()
    })
}
