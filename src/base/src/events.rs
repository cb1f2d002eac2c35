//! The bus that broadcasts every event to all subscribers.

use protocol::Event;
use tokio::sync::broadcast;

/// A subscriber that lags by more than this loses the oldest events, and receives `Event::Missed`.
const MAX_BACKLOG: usize = 1024;

#[derive(Debug, Clone)]
pub struct EventBus(broadcast::Sender<Event>);

impl Default for EventBus {
    fn default() -> Self {
        Self(broadcast::Sender::new(MAX_BACKLOG))
    }
}

impl EventBus {
    /// Publishes without blocking, so any thread may call it.
    pub fn publish(&self, event: Event) {
        let _ = self.0.send(event);
    }

    pub fn subscribe(&self) -> EventSubscriber {
        EventSubscriber(self.0.subscribe())
    }
}

pub struct EventSubscriber(broadcast::Receiver<Event>);

impl EventSubscriber {
    /// Returns `None` once every publisher has been dropped.
    pub async fn next(&mut self) -> Option<Event> {
        match self.0.recv().await {
            Ok(event) => Some(event),
            Err(broadcast::error::RecvError::Lagged(events)) => Some(Event::Missed { events }),
            Err(broadcast::error::RecvError::Closed) => None,
        }
    }
}
