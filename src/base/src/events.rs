//! The bus that carries every event to whoever listens.

use protocol::Event;
use tokio::sync::broadcast;

/// A listener that falls further behind than this loses the oldest events, and is told so.
const BACKLOG: usize = 1024;

#[derive(Debug, Clone)]
pub struct Events(broadcast::Sender<Event>);

impl Default for Events {
    fn default() -> Self {
        Self(broadcast::Sender::new(BACKLOG))
    }
}

impl Events {
    /// Never waits, so any thread may call it.
    pub fn publish(&self, event: Event) {
        let _ = self.0.send(event);
    }

    pub fn listen(&self) -> Listener {
        Listener(self.0.subscribe())
    }
}

pub struct Listener(broadcast::Receiver<Event>);

impl Listener {
    /// `None` once nothing can publish any more.
    pub async fn next(&mut self) -> Option<Event> {
        match self.0.recv().await {
            Ok(event) => Some(event),
            Err(broadcast::error::RecvError::Lagged(events)) => Some(Event::Missed { events }),
            Err(broadcast::error::RecvError::Closed) => None,
        }
    }
}
