//! Gets a host ready for a question that is still being asked.

use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;

use crate::message::{Priority, Prompt};
use crate::models::Models;
use crate::stream::TextSink;

/// A question and its answer take less than this, and background work must not wait for a stuck one.
const MAX_RESERVATION: Duration = Duration::from_secs(30);

/// Keeps the hosts for the conversation until it is dropped.
#[derive(Debug)]
#[must_use]
pub struct Reservation {
    _holding: AbortOnDropHandle<()>,
}

impl Models {
    /// Preempts analysis, and holds the calls of tasks, for at most 30 seconds. A tool that waits for analysis
    /// would wait that long too, so drop the reservation before one runs.
    pub fn reserve_for_conversation(&self) -> Reservation {
        let hosts = self.hosts().ok();
        let holds = Vec::from_iter(hosts.iter().flat_map(|hosts| hosts.all()).map(|host| host.queue.hold()));
        let holding = tokio::spawn(async move {
            tokio::time::sleep(MAX_RESERVATION).await;
            drop(holds);
        });
        Reservation { _holding: AbortOnDropHandle::new(holding) }
    }

    /// Has the chat host read a prompt into its cache, so that a call that begins the same way is answered sooner.
    /// The prompt must end with a user's message, as any other. Dropping the future cancels the warming.
    ///
    /// Leave it running when that call, or a later warming, is made. Either ends it, or takes over its work.
    pub async fn warm(&self, prompt: &Prompt) {
        let Ok(hosts) = self.hosts() else { return };
        let prompt = Prompt { priority: Priority::Warming, ..prompt.clone() };
        // The reply is cut off by design.
        let _ = hosts.ask(&hosts.chat, &prompt, &mut TextSink::new(&mut |_| {})).await;
    }
}
