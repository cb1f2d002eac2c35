//! The two ends of a chat request in hand: the agent's ticket and the asker's receipt.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use base::events::Events;
use futures_util::{Stream, stream};
use protocol::{ChatEvent, ChatState, Event, Failure, Outcome};
use tokio::sync::{mpsc, watch};

/// More than a turn emits at the usual token cap. A reader further behind loses events, but never `done`.
const BACKLOG: usize = 8192;

pub struct Ticket {
    pub id: String,
    is_cancelled: AtomicBool,
    steers: AtomicU32,
    outcome: watch::Sender<Outcome>,
    asker: mpsc::Sender<ChatEvent>,
    events: Events,
}

pub struct Receipt {
    pub id: String,
    outcome: watch::Receiver<Outcome>,
    events: mpsc::Receiver<ChatEvent>,
}

impl Ticket {
    pub fn issue(id: String, events: Events) -> (Arc<Self>, Receipt) {
        let ((outcome, watched), (asker, heard)) =
            (watch::channel(Outcome::default()), mpsc::channel(BACKLOG));
        let receipt = Receipt { id: id.clone(), outcome: watched, events: heard };
        let (is_cancelled, steers) = Default::default();
        (Arc::new(Self { id, is_cancelled, steers, outcome, asker, events }), receipt)
    }

    pub fn outcome(&self) -> Outcome {
        self.outcome.borrow().clone()
    }

    pub fn start(&self) {
        self.outcome.send_modify(|outcome| outcome.state = ChatState::Running);
        self.publish(ChatEvent::TurnStarted);
    }

    /// Also keeps the outcome so far, for those who poll.
    pub fn report(&self, event: ChatEvent) {
        self.outcome.send_modify(|outcome| match &event {
            ChatEvent::AssistantDelta { text } => outcome.response += text,
            ChatEvent::Evidence(entry) => outcome.evidence.push(entry.clone()),
            _ => {}
        });
        let _ = self.asker.try_send(event.clone());
        self.publish(event);
    }

    pub fn end(&self, outcome: Outcome) {
        self.publish(ChatEvent::Done(outcome.clone()));
        self.outcome.send_replace(outcome);
    }

    /// The future gives the outcome, which is another if the turn ended first.
    pub fn cancel(&self) -> impl Future<Output = Outcome> + use<> {
        self.is_cancelled.store(true, Ordering::SeqCst);
        let mut outcome = self.outcome.subscribe();
        async move { ending(&mut outcome).await }
    }

    /// A cancel may overtake the request on its way to the conversation.
    pub fn was_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::SeqCst)
    }

    pub fn count_steer(&self) -> u32 {
        self.steers.fetch_add(1, Ordering::Relaxed).saturating_add(1)
    }

    fn publish(&self, event: ChatEvent) {
        self.events.publish(Event::Chat { request_id: self.id.clone(), event });
    }
}

impl Receipt {
    pub fn outcome_so_far(&self) -> Outcome {
        self.outcome.borrow().clone()
    }

    pub async fn outcome(mut self) -> Outcome {
        drop(self.events);
        ending(&mut self.outcome).await
    }

    /// The turn's events; the last is `done`.
    pub fn into_events(self) -> impl Stream<Item = ChatEvent> {
        stream::unfold(Some(self), async |receipt| {
            let mut receipt = receipt?;
            tokio::select! {
                biased;
                Some(event) = receipt.events.recv() => Some((event, Some(receipt))),
                outcome = ending(&mut receipt.outcome) => Some(match receipt.events.try_recv() {
                    Ok(last_minute) => (last_minute, Some(receipt)),
                    Err(_) => (ChatEvent::Done(outcome), None),
                }),
            }
        })
    }
}

async fn ending(outcome: &mut watch::Receiver<Outcome>) -> Outcome {
    let ended = outcome.wait_for(|outcome| outcome.state.has_ended()).await.map(|outcome| outcome.clone());
    ended.unwrap_or_else(|_| Outcome {
        state: ChatState::Failed,
        error: Some(Failure::new("internal", "the turn was lost; the service's log says why")),
        ..Outcome::default()
    })
}
