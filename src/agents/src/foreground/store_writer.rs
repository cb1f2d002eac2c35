//! Writes to the turn store in order, so that the conversation never waits for the disk.

use std::sync::Arc;

use base::blocking::catch_panic;
use base::evidence::Provenance;
use base::store::StoreError;
use protocol::RequestId;
use tokio::sync::{mpsc, oneshot};

use super::conversation::{FinishedRequest, TurnRequest};
use super::history::Exchange;
use super::in_flight::InFlight;
use super::request::withheld;
use super::turn_store::TurnStore;
use crate::tasks::Tasks;

pub enum WriteOp {
    Insert(TurnRequest),
    UpdateQuestion {
        id: RequestId,
        question: String,
    },
    AddSteer {
        id: RequestId,
        message: String,
    },
    /// Replies once all before it is written.
    Acknowledge(oneshot::Sender<()>),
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
        WriteOp::AddSteer { id, message } => turns.add_steer(id, message).await,
        WriteOp::Acknowledge(reply) => reply.send(()).or(Ok(())),
        WriteOp::UpdateTranscript(exchange) => turns.update_transcript(exchange).await,
        WriteOp::FlushTasks(tasks) => tasks.flush().await,
        WriteOp::Finish { request, drained } => {
            let FinishedRequest { id, outcome, remembered, provenance } = request;
            let finishing = async {
                if !in_flight.find(&id).is_some_and(|state| state.is_private()) {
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
