//! The bus that carries every event to whoever listens.

use protocol::Event;
use tokio::sync::broadcast;

/// A listener that falls further behind than this loses the oldest events, and is told so.
const MAX_BACKLOG: usize = 1024;

#[derive(Debug, Clone)]
pub struct EventBus(broadcast::Sender<Event>);

impl Default for EventBus {
    fn default() -> Self {
        Self(broadcast::Sender::new(MAX_BACKLOG))
    }
}

impl EventBus {
    /// Never waits, so any thread may call it.
    pub fn publish(&self, event: Event) {
        let _ = self.0.send(event);
    }

    pub fn subscribe(&self) -> EventSubscriber {
        EventSubscriber(self.0.subscribe())
    }
}

pub struct EventSubscriber(broadcast::Receiver<Event>);

impl EventSubscriber {
    /// `None` once nothing can publish any more.
    pub async fn next(&mut self) -> Option<Event> {
        match self.0.recv().await {
            Ok(event) => Some(event),
            Err(broadcast::error::RecvError::Lagged(events)) => Some(Event::Missed { events }),
            Err(broadcast::error::RecvError::Closed) => None,
        }
    }
}
