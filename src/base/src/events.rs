//! The bus that broadcasts every event to all subscribers.

use protocol::Event;
use tokio::sync::broadcast;

use crate::evidence::Audience;

/// A subscriber that lags by more than this loses the oldest events, and receives `Event::Missed`.
const MAX_BACKLOG: usize = 1024;

/// An event, with its audience if it is not for everyone.
type Addressed = (Event, Option<Audience>);

#[derive(Debug, Clone)]
pub struct EventBus {
    sender: broadcast::Sender<Addressed>,
    redact: fn(&mut Event),
}

impl Default for EventBus {
    fn default() -> Self {
        Self::new(|_| {})
    }
}

impl EventBus {
    /// Every event passes through `redact` before any subscriber gets it.
    pub fn new(redact: fn(&mut Event)) -> Self {
        Self { sender: broadcast::Sender::new(MAX_BACKLOG), redact }
    }

    /// Publishes without blocking, so any thread may call it.
    pub fn publish(&self, event: Event) {
        self.send(event, None);
    }

    pub fn publish_to(&self, audience: Audience, event: Event) {
        self.send(event, Some(audience));
    }

    fn send(&self, mut event: Event, audience: Option<Audience>) {
        (self.redact)(&mut event);
        let _ = self.sender.send((event, audience));
    }

    /// Subscribes one of the box's own parts, which gets what the owner does.
    pub fn subscribe(&self) -> EventSubscriber {
        self.subscribe_as(Audience::Owner)
    }

    pub fn subscribe_as(&self, audience: Audience) -> EventSubscriber {
        EventSubscriber { receiver: self.sender.subscribe(), audience }
    }
}

pub struct EventSubscriber {
    receiver: broadcast::Receiver<Addressed>,
    audience: Audience,
}

impl EventSubscriber {
    /// Returns `None` once every publisher has been dropped.
    pub async fn next(&mut self) -> Option<Event> {
        loop {
            match self.receiver.recv().await {
                Ok((_, Some(audience))) if audience != self.audience => {}
                Ok((event, _)) => return Some(event),
                Err(broadcast::error::RecvError::Lagged(events)) => return Some(Event::Missed { events }),
                Err(broadcast::error::RecvError::Closed) => return None,
            }
        }
    }
}
