//! Writes to the turn store in order, so that the conversation never waits for the disk.

use std::sync::Arc;
use std::time::Duration;

use base::blocking::catch_panic;
use base::evidence::{DenyCheck, Provenance};
use base::privacy::WITHHELD;
use base::store::StoreError;
use protocol::{ChatOutcome, ChatState, RequestId};
use tokio::sync::{mpsc, oneshot};

use super::conversation::{FinishedRequest, TurnRequest};
use super::history::Exchange;
use super::in_flight::InFlight;
use super::turn_store::TurnStore;
use crate::tasks::Tasks;

/// The wait is short, because whoever cancels is waiting and wants no answer kept.
const CANCELLED_DENY_CHECK_TIMEOUT: Duration = Duration::from_millis(200);

pub enum WriteOp {
    Insert(TurnRequest),
    UpdateQuestion {
        id: RequestId,
        question: String,
    },
    UpdateTranscript(Exchange),
    /// Stores that task updates were delivered, after the turn that delivered them.
    FlushTasks(Tasks),
    /// Ends the request, once this is stored and its tools have released their resources.
    Finish {
        request: FinishedRequest,
        drained: oneshot::Receiver<()>,
    },
}

/// The queue is bounded in effect: a request makes a few writes, and stays in flight until the last.
pub struct StoreWriter(mpsc::UnboundedSender<WriteOp>);

impl StoreWriter {
    pub fn start(turns: TurnStore, in_flight: Arc<InFlight>) -> Self {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            while let Some(op) = receiver.recv().await {
                let written = catch_panic(write(op, &turns, &in_flight)).await;
                if let Err(error) = written.map_err(StoreError::from).flatten() {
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

async fn write(op: WriteOp, turns: &TurnStore, in_flight: &InFlight) -> Result<(), StoreError> {
    match op {
        WriteOp::Insert(request) => turns.insert(&request).await.map(drop),
        WriteOp::UpdateQuestion { id, question } => turns.update_question(id, question).await,
        WriteOp::UpdateTranscript(exchange) => turns.update_transcript(exchange).await,
        WriteOp::FlushTasks(tasks) => tasks.flush().await,
        WriteOp::Finish { request, drained } => {
            let FinishedRequest { id, outcome, remembered, deny_check, provenance } = request;
            let finishing = async {
                if may_store(&deny_check, outcome.state, in_flight).await {
                    return turns.finish(&id, &outcome, remembered, provenance).await;
                }
                in_flight.keep_unstored(&id, outcome.clone());
                turns.finish(&id, &withheld(&outcome), None, Provenance::TRUSTED).await
            };
            let (written, _) = tokio::join!(catch_panic(finishing), drained);
            in_flight.end(&id, outcome);
            written?
        }
    }
}

async fn may_store(deny_check: &DenyCheck, state: ChatState, in_flight: &InFlight) -> bool {
    deny_check.start();
    let timeout = async {
        if state != ChatState::Cancelled {
            in_flight.shutdown.cancelled().await;
        }
        tokio::time::sleep(CANCELLED_DENY_CHECK_TIMEOUT).await;
    };
    tokio::select! {
        has_passed = deny_check.passes() => has_passed,
        () = timeout => false,
    }
}

fn withheld(ChatOutcome { state, response, error, .. }: &ChatOutcome) -> ChatOutcome {
    let response = if response.is_empty() { String::new() } else { WITHHELD.into() };
    ChatOutcome { state: *state, response, evidence: Vec::new(), error: error.clone() }
}
