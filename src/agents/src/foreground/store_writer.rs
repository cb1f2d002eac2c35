//! Writes to the ledger in order, so that the conversation never waits for the disk.

use std::sync::Arc;
use std::time::Duration;

use base::evidence::DenyCheck;
use base::privacy::WITHHELD;
use models::Message;
use protocol::{ChatOutcome, ChatState};
use tokio::sync::{mpsc, oneshot};

use super::history::Exchange;
use super::in_flight::InFlight;
use super::turn_store::TurnStore;
use crate::tasks::Tasks;

/// Whoever cancels is waiting, and wants no answer kept.
const CANCELLED_DENY_CHECK_TIMEOUT: Duration = Duration::from_millis(200);

pub enum WriteOp {
    Insert {
        id: String,
        question: String,
    },
    UpdateQuestion {
        id: String,
        question: String,
    },
    UpdateTranscript(Exchange),
    /// That news was delivered is stored after the turn which delivered it.
    FlushTasks(Tasks),
    /// The request ends once its tools have let go of everything, and this is stored.
    Finish {
        id: String,
        outcome: ChatOutcome,
        remembered: Option<Vec<Message>>,
        deny_check: DenyCheck,
        drained: oneshot::Receiver<()>,
    },
}

/// A request makes a few notes and holds its place at the desk until the last, which bounds the queue.
pub struct StoreWriter(mpsc::UnboundedSender<WriteOp>);

impl StoreWriter {
    pub fn start(turns: TurnStore, in_flight: Arc<InFlight>) -> Self {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            while let Some(op) = receiver.recv().await {
                let written = match op {
                    WriteOp::Insert { id, question } => turns.insert(&id, &question).await.map(drop),
                    WriteOp::UpdateQuestion { id, question } => turns.update_question(id, question).await,
                    WriteOp::UpdateTranscript(exchange) => turns.update_transcript(exchange).await,
                    WriteOp::FlushTasks(tasks) => tasks.store().await,
                    WriteOp::Finish { id, outcome, remembered, deny_check, drained } => {
                        let closing = async {
                            if may_store(&deny_check, outcome.state, &in_flight).await {
                                return turns.finish(&id, &outcome, remembered).await;
                            }
                            in_flight.keep_unstored(&id, outcome.clone());
                            turns.finish(&id, &withheld(&outcome), None).await
                        };
                        let (written, _) = tokio::join!(closing, drained);
                        in_flight.end(&id, outcome);
                        written
                    }
                };
                if let Err(error) = written {
                    tracing::error!("part of the conversation could not be stored: {error}");
                }
            }
        });
        Self(sender)
    }

    pub fn enqueue(&self, op: WriteOp) {
        let _ = self.0.send(op);
    }
}

async fn may_store(deny_check: &DenyCheck, state: ChatState, in_flight: &InFlight) -> bool {
    deny_check.start();
    let given_up = async {
        if state != ChatState::Cancelled {
            in_flight.shutdown.cancelled().await;
        }
        tokio::time::sleep(CANCELLED_DENY_CHECK_TIMEOUT).await;
    };
    tokio::select! {
        is_granted = deny_check.passes() => is_granted,
        () = given_up => false,
    }
}

fn withheld(ChatOutcome { state, response, error, .. }: &ChatOutcome) -> ChatOutcome {
    let response = if response.is_empty() { String::new() } else { WITHHELD.into() };
    ChatOutcome { state: *state, response, evidence: Vec::new(), error: error.clone() }
}
